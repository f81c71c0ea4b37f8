// Asking the checker in a kernel. axon_nb/editor/findings.py is the other side.

export interface Fix {
  title: string;
  edits: { start: number; end: number; text: string }[];
  /** The source of a new cell, to go above this one. */
  above: string;
  /** Code to run in the kernel. */
  run: string;
}

export interface Finding {
  start: number;
  end: number;
  severity: "error" | "warning" | "hint";
  code: string;
  message: string;
  advice: string;
  fix: Fix | null;
}

export interface Question {
  text: string;
  /** Of a file. */
  path?: string;
  /** Of a cell: its id, and whether another cell of its notebook loads axon_nb. */
  cell?: string;
  loads?: boolean;
}

const NOT_INSTALLED: Finding = {
  start: 0,
  end: 0,
  severity: "error",
  code: "not-installed",
  message: "axon-nb is not installed in this kernel's Python.",
  advice: "Install it there, or choose another kernel.",
  fix: null,
};

/** A silent request leaves no output, no history and no number, and its failure stops no queued cell. */
export async function execute(kernel: Jupyter.Kernel, code: string, expressions: Record<string, string> = {}) {
  const request = { code, user_expressions: expressions, silent: true, allow_stdin: false, stop_on_error: false };
  return (await kernel.requestExecute(request).done).content;
}

async function ask(kernel: Jupyter.Kernel, question: Question): Promise<Finding[]> {
  if ((await kernel.info).language_info.name !== "python") return [];
  // A JSON string is also a Python string, so the text is only ever data.
  const literal = JSON.stringify(JSON.stringify(question));
  const expressions = { found: `__import__("importlib").import_module("axon_nb.editor.findings").answer(${literal})` };
  let reply = await execute(kernel, "", expressions);
  // A cell that fails takes the requests behind it along.
  while (reply.status.startsWith("abort")) reply = await execute(kernel, "", expressions);
  const found = reply.user_expressions?.found;
  if (found?.status === "ok") return found.data?.["application/json"] as Finding[];
  if (found?.ename === "ModuleNotFoundError") return [NOT_INSTALLED];
  console.warn("The AXON checker gave no answer:", found?.ename, found?.evalue);
  return [];
}

const queues = new WeakMap<Jupyter.Kernel, Promise<unknown>>();

/** One question at a time, so that typing beside a busy kernel piles nothing up: the outdated ones are never sent. */
export function check(kernel: Jupyter.Kernel, question: Question, isOutdated: () => boolean): Promise<Finding[]> {
  const turn = (queues.get(kernel) ?? Promise.resolve()).then(() => (isOutdated() ? [] : ask(kernel, question)));
  // A restart cancels the request. The editors ask again once the kernel is back.
  const answer = turn.catch(() => []);
  queues.set(kernel, answer);
  return answer;
}
