// Made by `npm run build` from protocol.py and the requests of explorer.py. Do not edit.

interface Block {
  tag: string;
  children?: Array<Block>;
  sentences?: Array<number>;
  code?: string;
  start?: number;
  align?: string;
}

interface Stretch {
  text: string;
  styles: Array<string>;
  link?: string;
  note?: string;
}

interface Source {
  name: string;
  version: number;
  shown?: string;
  withdrawn?: string;
  drift?: string;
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
  shares?: string;
  shared?: Array<number>;
  person?: "set" | "confirmed" | "rejected";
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
  confirmed: boolean;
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
  verdicts: Array<number>;
  forked: Array<number>;
  untracked: Array<number>;
  seeds: Array<[number, number]>;
  causes: Record<number, string>;
  fallen: Array<number>;
  alternatives: Array<Seconded>;
  publications: Array<Publication>;
}

interface Mark {
  status: "current" | "needs_review" | "superseded" | "forked";
  rank?: "cited" | "shown" | "downstream";
  reason?: string;
  fresh?: boolean;
  again?: boolean;
  upheld?: boolean;
  untracked?: boolean;
}

interface Counts {
  total: number;
  flagged: number;
  upheld: number;
  untracked: number;
  already: number;
  again: number;
  calls?: number;
  bounded?: boolean;
  pending?: number;
  pendingBounded?: boolean;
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

interface Report {
  name: string;
  problem: string;
}

interface Grids {
  names: Array<string>;
  first: boolean;
}

interface Heading {
  title: string;
  fork: string;
  whole: boolean;
  runs: number;
  nodes: number;
  running: boolean;
  failed: number;
  modelCalls: number;
  unfoldable: boolean;
  sources: Array<Source>;
  reports: Array<Report>;
  grids: Grids;
  prose?: Array<Prose>;
  proseFirst?: boolean;
  lineage: Portable | null;
}

interface SheetColumn {
  name: string;
  question: string;
  needs: Array<string>;
  computed: boolean;
}

interface Conclusion {
  id: string;
  title: string;
  text: string;
}

interface GivenInput {
  id: string;
  label: string;
  source: boolean;
}

interface SheetShape {
  documents: Array<string>;
  size: number;
  columns: Array<SheetColumn>;
  names: Record<string, string>;
  files: Record<number, Array<string>>;
  given: Array<GivenInput>;
  problems: Array<string>;
}

interface Sheet {
  name: string;
  stamp: number;
  shape?: SheetShape;
  since?: number;
  rows?: Array<number>;
  ids: Array<string>;
  texts: Array<string>;
  kinds: Array<"answer" | "silent" | "void" | "open" | "error" | "pending">;
  confidences: Array<number | null>;
  people: Record<number, "set" | "confirmed" | "rejected">;
  remarks: Record<number, [string, string]>;
  flagged: Array<string>;
  notes: Array<string>;
  withdrawn: Record<string, string>;
  summary: Conclusion | null;
}

interface Forecast {
  due: boolean;
  text: string;
  rows: Array<Array<string>>;
  more: number;
}

interface Scene {
  title: string;
  fork: string;
  whole: boolean;
  runs: number;
  nodes: number;
  running: boolean;
  failed: number;
  modelCalls: number;
  unfoldable: boolean;
  sources: Array<Source>;
  reports: Array<Report>;
  grids: Grids;
  prose?: Array<Prose>;
  proseFirst?: boolean;
  lineage: Portable | null;
  view: View;
  preview?: Preview;
  sheet?: Sheet;
  aside?: boolean;
  onDisk?: boolean;
  following?: boolean;
  key?: string;
  outdated?: string;
  events?: number;
}

interface Passage {
  source: string;
  version: number;
  start: number;
  end: number;
  pages: Array<number>;
  place: string;
  how: string;
  before: string;
  text: string;
  after: string;
}

interface Area {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

interface PagePicture {
  image: string;
  areas: Array<Area>;
  around: Area | null;
}

interface Field {
  name: string;
  kind: "text" | "number" | "integer" | "date" | "choice" | "lines" | "json";
  value: string;
  choices: Array<string>;
  optional: boolean;
}

interface Without {
  source: string;
  changed: boolean | null;
  text: string;
  note: string;
}

interface Sensitivity {
  rows: Array<Without>;
  caveat: string;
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
  answered: Array<string>;
  findings: Array<Check>;
}

interface Exchange {
  label: string;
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
  author: string;
  time: number;
}

interface ListItem {
  values: Array<string>;
  quote: Passage | null;
}

interface ListTable {
  headings: Array<string>;
  items: Array<ListItem>;
  more: number;
}

interface Detail {
  id: string;
  title: string;
  kind: string;
  facts: Array<[string, string]>;
  judgment?: string;
  outcome?: string;
  claim?: string;
  table?: ListTable;
  rivals?: boolean;
  person?: "set" | "confirmed" | "rejected";
  fields?: Array<Field>;
  decidable?: boolean;
  retractable?: boolean;
  measurable?: boolean;
  sensitivity?: Sensitivity;
  note?: string;
  error?: string;
  traceback?: string;
  inputs?: Array<[string, string]>;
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
  pending?: Record<string, string>;
}

interface Side {
  id: string;
  text: string;
  passages: Array<Passage>;
}

interface Support {
  verdict: boolean | null;
  label: string;
  reason: string;
}

interface Change {
  label: string;
  kind: string;
  newGrounds: boolean;
  compare: boolean;
  support: Support | null;
  reused: boolean;
  note: string;
  old: Side | null;
  new: Side | null;
}

interface Finding {
  id: string;
  text: string;
  support: string;
  note: string;
  passages: Array<Passage>;
  against: number;
  proposal?: string;
  grounds?: Array<Passage>;
}

interface Sentence {
  key: string;
  stretches: Array<Stretch>;
  words: string;
  breaks: boolean;
  due: boolean;
  finding?: Finding;
  person?: "edited" | "struck" | "opinion";
  was?: string;
}

interface Prose {
  name: string;
  blocks: Array<Block>;
  sentences: Array<Sentence>;
  tally: string;
  behind: Array<string>;
  notes: Array<string>;
}

interface Tried {
  changed: boolean;
  label: string;
  old: string;
  text: string;
  place: number;
  sentence?: Finding;
}

interface Trial {
  off: Array<string>;
  results: Record<string, Tried>;
  changed: number;
  same: number;
  partial: boolean;
}

interface Revision {
  id: string;
  changes: Array<Change>;
  redone: number;
  kept: number;
  calls: number;
  saved: number;
  applicable: boolean;
  skipped: Array<string>;
  consent: Array<string>;
  trial: Trial | null;
}

interface Plan {
  sources: number;
  calls: number;
  bounded: boolean;
}

interface DraftEntry {
  id: string;
  label: string;
  text: string;
  chosen: boolean;
}

interface Draft {
  path: string;
  title: string;
  entries: Array<DraftEntry>;
  lost: Array<string>;
}

interface Prepared {
  id: string;
  paths: Array<string>;
  diff: string;
  losses: Array<string>;
  overwrites: boolean;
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
  sheets: Record<string, Sheet>;
  pages: Record<string, PagePicture>;
  selected: string | null;
}

interface Requests {
  accept: { given: { id: string; policy: string; }; answer: null };
  answer: { given: { id: string; policy: string; check: string; yes: boolean; reason: string; }; answer: null };
  commit: { given: { change: string; overwrite: boolean; }; answer: Committed };
  confirm: { given: { id: string; reason: string; }; answer: null };
  copies: { given: { sources: Array<string>; }; answer: Array<string> };
  correct: { given: { id: string; values: Array<string> | null; quote: string; reason: string; }; answer: string };
  draft: { given: { id: string; path: string; }; answer: Draft };
  drop: { given: { change: string; }; answer: null };
  export: { given: { name: string; path: string; overwrite: boolean; }; answer: string };
  hand_over: { given: { name: string; path: string; changes: boolean; overwrite: boolean; }; answer: string };
  own: { given: { name: string; key: string; }; answer: null };
  prepare: { given: { judgments: Array<string>; path: string; title: string; }; answer: Prepared };
  reject: { given: { id: string; reason: string; }; answer: null };
  reopen: { given: { change: string; }; answer: Prepared };
  restore: { given: { source: string; }; answer: null };
  retract: { given: { id: string; reason: string; }; answer: null };
  reword: { given: { name: string; key: string; words: string | null; }; answer: null };
  take_back: { given: { name: string; key: string; }; answer: null };
  take_proposal: { given: { name: string; key: string; proposal: string; }; answer: null };
  withdraw: { given: { sources: Array<string>; reason: string; }; answer: null };
  adopt: { given: { id: string; reason: string; }; answer: null };
  apply: { given: { id?: string | null; }; answer: null };
  discard: { given: {  }; answer: null };
  forecast: { given: { name: string; }; answer: Forecast };
  insufficient: { given: { id: string; }; answer: Revision | null };
  measure: { given: { id: string; }; answer: null };
  plan: { given: { id: string; }; answer: Plan };
  rehearse: { given: { off: Array<string>; }; answer: Revision | null };
  repair: { given: { effects: Array<string>; }; answer: Revision | null };
  stop: { given: {  }; answer: null };
  update: { given: { name: string; }; answer: string };
  update_report: { given: { name: string; }; answer: string };
  beyond: { given: { off: Array<string>; }; answer: Beyond };
  descendants: { given: { source: string; }; answer: Record<string, number> };
  detail: { given: { id: string; }; answer: Detail };
  flagged: { given: { off: Array<string>; }; answer: Array<string> };
  glance: { given: { off: Array<string>; }; answer: Preview };
  page: { given: { source: string; version: number; start: number; end: number; page: number; }; answer: PagePicture };
  preview: { given: { off: Array<string>; wanted: Array<string>; }; answer: Preview };
  resting: { given: { names: Array<string>; }; answer: Record<string, number> };
  search: { given: { off: Array<string>; query: string; status: string; }; answer: Found };
  sight: { given: { view: string; visible: boolean; }; answer: null };
  fold: { given: { id: string | null; open: boolean; }; answer: null };
  front: { given: { view: string; grid: boolean; }; answer: null };
  hello: { given: { view: string; }; answer: null };
  sheet: { given: { name: string; since: number; }; answer: Sheet };
}
