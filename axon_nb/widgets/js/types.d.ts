// The shapes that the Python side sends.

type Status = "current" | "needs_review" | "superseded";
type Rank = "cited" | "shown" | "downstream";
type Child = Node | string | number | false | null | undefined | Child[];

interface Source {
  name: string;
  version: number;
  withdrawn?: string;
}

/** A node of the call tree. It holds the judgments numbered from `first` up to `last`. */
interface Row {
  id: string;
  depth: number;
  kind: string;
  title: string;
  text: string;
  outcome: string;
  first: number;
  last: number;
  judgment?: string;
  group?: boolean;
  open?: boolean;
  size?: number;
  started?: number;
  ended?: number;
  applies?: string;
  chosen?: boolean;
  reused?: boolean;
}

interface Place {
  id: string;
  x: number;
  y: number;
  w: number;
  h: number;
}

interface Card extends Place {
  shape: "card" | "pill" | "source";
  turn?: string;
}

interface Line {
  from: string;
  to: string;
  style: string;
  path: string;
}

interface View {
  rows: Row[];
  width: number;
  height: number;
  cards: Card[];
  boxes: Place[];
  edges: Line[];
}

interface Brief {
  id: string;
  label: string;
  turn?: string;
  text: string;
  kind: string;
}

/** Vertices are numbered: the judgments, then the junctions. Source n is -1 - n. */
interface Portable {
  judgments: Brief[];
  dependents: number[][];
  elements: Record<number, number[]>;
  reads: [on: number, closeness: number, fallen: number][][];
  exact: Record<number, number[] | undefined>;
  hits: number[][];
  calls: number[];
  superseded: number[];
  untracked: number[];
  seeds: [vertex: number, cause: number][];
  causes: Record<number, string>;
  fallen: number[];
  alternatives: { for: number; on: number[]; quotes: string[] }[];
  publications: { name: string; judgment: string; quotes: string[] }[];
}

interface Mark {
  status: Status;
  rank?: Rank;
  reason?: string;
  fresh?: boolean;
  upheld?: boolean;
  untracked?: boolean;
}

interface Counts {
  total: number;
  flagged: number;
  upheld: number;
  untracked: number;
  already: number;
  calls?: number; // the kernel's first answer has no estimate yet
  bounded?: boolean;
}

interface Preview {
  counts: Counts;
  marks: Record<string, Mark>;
  tallies: Record<string, number>;
  listed: Brief[];
  elsewhere: number;
  publications: string[];
}

interface Found {
  total: number;
  found: (Brief & { mark: Mark })[];
  rows: string[];
}

interface Scene {
  title: string;
  whole: boolean;
  runs: number;
  nodes: number;
  running: boolean;
  failed: number;
  modelCalls: number;
  unfoldable: boolean;
  sources: Source[];
  view: View;
  lineage: Portable | null;
  preview?: Preview;
  following?: boolean;
  key?: string;
}

interface Passage {
  source: string;
  place: string;
  how: string;
  before: string;
  text: string;
  after: string;
}

interface Link {
  id?: string;
  label: string;
  relation: string;
}

type Check = [name: string, by: string, result: string, note: string];

interface Acceptance {
  policy: string;
  outcome: string;
  problem: string | null;
  waiting: string[];
  findings: Check[];
}

interface Detail {
  id: string;
  title: string;
  kind: string;
  facts: [string, string][];
  judgment?: string;
  outcome?: string;
  claim?: string;
  draft?: string;
  note?: string;
  error?: string;
  traceback?: string;
  document?: string[];
  passages?: Passage[];
  grounds?: Link[];
  usedBy?: Link[];
  checks?: Check[];
  mishaps?: string[];
  exchanges?: { prompt: string; raw: string; problem: string | null }[];
  sent?: string;
  versions?: { text: string; time: number }[];
  verdicts?: { kind: string; reason: string; time: number }[];
  acceptances?: Acceptance[];
  policies?: string[];
  publishedIn?: string[];
}

interface Side {
  id: string;
  text: string;
  passages: Passage[];
}

interface Change {
  label: string;
  kind: string;
  newGrounds: boolean;
  compare: boolean;
  reused: boolean;
  note: string;
  old: Side | null;
  new: Side | null;
}

interface Revision {
  changes: Change[];
  redone: number;
  kept: number;
  calls: number;
  saved: number;
  applicable: boolean;
  skipped: string[];
  consent: string[];
}

/** A kernel, or an exported page. */
interface Host {
  live: boolean;
  ask<T>(request: string, given: Record<string, unknown>): Promise<T>;
  share(trait: "off" | "selected", value: string[] | string | null): void;
}

/** The part of anywidget's model that is used. */
interface Model {
  get(trait: "_scene"): string;
  get(trait: "off"): string[];
  get(trait: "selected"): string | null;
  set(trait: string, value: unknown): void;
  save_changes(): void;
  send(message: unknown): void;
  on(event: string, listener: (message: Message) => void): void;
  off(event: string, listener: (message: Message) => void): void;
}

interface Message {
  to?: string;
  answer?: string;
  error?: string;
  progress?: string;
}
