// The browser's own types. Those of the kernel's messages are in protocol.d.ts.

type Rank = NonNullable<Mark["rank"]>;
type Child = Node | string | number | false | null | undefined | Child[];

type Decision = "confirm" | "correct" | "reject" | "retract";

/** How a grid's rows are sorted: as they come, by a column (-1 for the documents), or least certain first. */
type Order = null | { column: number; sign: number } | "doubt";

/** A grid's cells or a report's sentences, counted as previewed. */
interface Tally {
  cells: number;
  review: number;
  flagged: number; // those of them that a repair redoes
  already: number; // those that need review whatever is switched off
  failed: number;
  unasked: number;
  summary: boolean; // it needs review
  noted: boolean; // there is a note on why it may be behind
  off: string[]; // what it was counted for
  holds(judgment: string): boolean;
  unit?: string; // what is counted, if not cells
  words?: { mode: string; symbol: string; headline: string; note: string }; // for the bar, while all is switched on
}

type Given<K extends keyof Requests> = Requests[K]["given"];
type Answer<K extends keyof Requests> = Requests[K]["answer"];

/** A kernel, or an exported page. */
interface Host {
  live: boolean;
  view: string;
  ask<K extends keyof Requests>(request: K, given: Given<K>, background?: boolean): Promise<Answer<K>>;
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
