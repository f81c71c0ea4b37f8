// Made by `npm run build` from protocol.py and the requests of explorer.py. Do not edit.

interface Source {
  name: string;
  version: number;
  withdrawn?: string;
}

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

interface Card {
  id: string;
  x: number;
  y: number;
  w: number;
  h: number;
  shape: "card" | "pill" | "source";
  turn?: string;
}

interface Line {
  from: string;
  to: string;
  style: string;
  path: string;
}

interface Geometry {
  direction: string;
  width: number;
  height: number;
  cards: Array<Card>;
  boxes: Array<Place>;
  edges: Array<Line>;
}

interface View {
  direction: string;
  width: number;
  height: number;
  cards: Array<Card>;
  boxes: Array<Place>;
  edges: Array<Line>;
  rows: Array<Row>;
}

interface Brief {
  id: string;
  label: string;
  text: string;
  kind: string;
  turn?: string;
}

interface Seconded {
  judgment: number;
  on: Array<number>;
  quotes: Array<string>;
}

interface Publication {
  name: string;
  judgment: string;
  quotes: Array<string>;
}

interface Portable {
  judgments: Array<Brief>;
  dependents: Array<Array<number>>;
  elements: Record<number, Array<number>>;
  reads: Array<Array<[number, number, boolean]>>;
  exact: Record<number, Array<number>>;
  hits: Array<Array<number>>;
  calls: Array<number>;
  superseded: Array<number>;
  untracked: Array<number>;
  seeds: Array<[number, number]>;
  causes: Record<number, string>;
  fallen: Array<number>;
  alternatives: Array<Seconded>;
  publications: Array<Publication>;
}

interface Mark {
  status: "current" | "needs_review" | "superseded";
  rank?: "cited" | "shown" | "downstream";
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
  calls?: number;
  bounded?: boolean;
}

interface Beyond {
  elsewhere: number;
  publications: Array<string>;
}

interface Preview {
  elsewhere: number;
  publications: Array<string>;
  counts: Counts;
  marks: Record<string, Mark>;
  tallies: Record<string, number>;
  listed: Array<Brief>;
}

interface Match {
  id: string;
  label: string;
  text: string;
  kind: string;
  turn?: string;
  mark: Mark;
}

interface Found {
  total: number;
  found: Array<Match>;
  rows: Array<string>;
}

interface Heading {
  title: string;
  whole: boolean;
  runs: number;
  nodes: number;
  running: boolean;
  failed: number;
  modelCalls: number;
  unfoldable: boolean;
  sources: Array<Source>;
  lineage: Portable | null;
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
  sources: Array<Source>;
  lineage: Portable | null;
  view: View;
  preview?: Preview;
  following?: boolean;
  key?: string;
  events?: number;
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
  label: string;
  relation: string;
  id?: string;
}

interface Check {
  name: string;
  by: string;
  result: string;
  note: string;
}

interface Acceptance {
  policy: string;
  outcome: string;
  problem: string | null;
  waiting: Array<string>;
  findings: Array<Check>;
}

interface Exchange {
  prompt: string;
  raw: string;
  problem: string | null;
}

interface Version {
  text: string;
  time: number;
}

interface Verdict {
  kind: string;
  reason: string;
  time: number;
}

interface Detail {
  id: string;
  title: string;
  kind: string;
  facts: Array<[string, string]>;
  judgment?: string;
  outcome?: string;
  claim?: string;
  draft?: string;
  note?: string;
  error?: string;
  traceback?: string;
  document?: Array<string>;
  passages?: Array<Passage>;
  grounds?: Array<Link>;
  usedBy?: Array<Link>;
  checks?: Array<Check>;
  mishaps?: Array<string>;
  exchanges?: Array<Exchange>;
  sent?: string;
  versions?: Array<Version>;
  verdicts?: Array<Verdict>;
  acceptances?: Array<Acceptance>;
  policies?: Array<string>;
  publishedIn?: Array<string>;
}

interface Side {
  id: string;
  text: string;
  passages: Array<Passage>;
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
  changes: Array<Change>;
  redone: number;
  kept: number;
  calls: number;
  saved: number;
  applicable: boolean;
  skipped: Array<string>;
  consent: Array<string>;
}

interface Prepared {
  id: string;
  paths: Array<string>;
  diff: string;
}

interface Committed {
  outcome: string;
  text: string;
}

interface Message {
  to?: string;
  answer?: string;
  error?: string;
  progress?: string;
}

interface Exported {
  scene: Heading;
  views: Record<string, View>;
  details: Record<string, Detail>;
  selected: string | null;
}

interface Requests {
  accept: { given: { id: string; policy: string; }; answer: null };
  answer: { given: { id: string; policy: string; check: string; yes: boolean; reason: string; }; answer: null };
  apply: { given: {  }; answer: null };
  commit: { given: { change: string; }; answer: Committed };
  confirm: { given: { id: string; reason: string; }; answer: null };
  correct: { given: { id: string; value: string; reason: string; }; answer: null };
  discard: { given: {  }; answer: null };
  drop: { given: { change: string; }; answer: null };
  insufficient: { given: { id: string; }; answer: Revision };
  prepare: { given: { id: string; policy: string; path: string; }; answer: Prepared };
  reject: { given: { id: string; reason: string; }; answer: null };
  repair: { given: { effects: Array<string>; }; answer: Revision };
  restore: { given: { source: string; }; answer: null };
  withdraw: { given: { sources: Array<string>; reason: string; }; answer: null };
  beyond: { given: { off: Array<string>; }; answer: Beyond };
  detail: { given: { id: string; }; answer: Detail };
  glance: { given: { off: Array<string>; }; answer: Preview };
  preview: { given: { off: Array<string>; wanted: Array<string>; }; answer: Preview };
  resting: { given: { names: Array<string>; }; answer: Record<string, number> };
  search: { given: { off: Array<string>; query: string; status: string; }; answer: Found };
  sight: { given: { view: string; visible: boolean; }; answer: null };
  fold: { given: { id: string | null; open: boolean; }; answer: null };
}
