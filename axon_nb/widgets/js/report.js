// From accepted judgments to a file: choose the paragraphs, read the diff, and commit it.

import { button, fill, h } from "./dom.js";
import { bringIntoSight } from "./focus.js";
import { checkbox, form, labelled, textField } from "./forms.js";

/** @import { State } from "./state.js" */

/** @param {string} diff */
function diffLines(diff) {
  const lines = diff.trimEnd().split("\n");
  return h(
    "pre",
    { class: "ax-code ax-diff", tabindex: "0" },
    lines.map((line, at) => h("div", { "data-sign": at > 1 && line[0] }, line || " ")),
  );
}

/** @param {State} state @param {Prepared} change @param {HTMLElement} slot @param {() => Promise<void>} again */
function commitForm(state, change, slot, again) {
  const discard = async () => {
    await state.act("drop", { change: change.id });
    fill(slot);
  };
  const commit = async () => {
    const { outcome, text } = await state.ask("commit", { change: change.id, overwrite: change.overwrites });
    const words = h("div", { class: "ax-callout ax-wrap", "aria-live": "polite", "data-commit": outcome }, text);
    const written = outcome === "committed" || outcome === "already_committed";
    if (written)
      fill(
        slot,
        words,
        button("Done", () => fill(slot), "quiet"),
      );
    else fill(slot, form("Prepare again", words, again, discard, { leave: "Discard" }));
    bringIntoSight(slot);
  };
  const fields = [
    h("div", "ax-muted ax-wrap", `Nothing has been written to ${change.paths.join(", ")} yet.`),
    change.losses.map((loss) => h("div", "ax-callout ax-wrap", loss)),
    change.diff ? diffLines(change.diff) : "It already reads like this.",
  ];
  const action = change.overwrites ? "Overwrite" : change.losses.length ? "Remove and commit" : "Commit";
  return form(action, fields, commit, discard, {
    leave: "Discard",
    grave: change.overwrites || change.losses.length > 0,
  });
}

/** A change that was prepared earlier, here or in Python.
 * @param {State} state @param {string} change @param {string} id one of its judgments @param {HTMLElement} slot */
export async function reopenChange(state, change, id, slot) {
  const prepared = await state.act("reopen", { change });
  if (prepared)
    fill(
      slot,
      commitForm(state, prepared, slot, () => openReport(state, id, slot)),
    );
}

/** @param {State} state @param {string} id a judgment that is accepted @param {HTMLElement} slot */
export async function openReport(state, id, slot) {
  const first = await state.act("draft", { id, path: "" });
  if (!first) return;
  const path = textField("File", "report.md", first.path);
  const title = textField("Title", "None");
  const list = h("div", { class: "ax-choices", role: "group", "aria-label": "Paragraphs" });
  /** @type {{id: string, input: HTMLInputElement}[]} */
  let boxes = [];
  let draft = first;

  /** What the file states already stays, and so does what the user has ticked or typed. @param {Draft} next */
  function offer(next) {
    const ticked = boxes.filter(({ input }) => input.checked && !input.defaultChecked).map((box) => box.id);
    if (!title.value || title.value === draft.title) title.value = next.title;
    draft = next;
    const made = next.entries.map((entry) => ({ id: entry.id, ...checkbox(entry.label, entry.chosen, entry.text) }));
    for (const box of made) box.input.checked ||= ticked.includes(box.id);
    boxes = made;
    fill(
      list,
      made.map((box) => box.element),
      next.lost.map((why) => h("div", "ax-callout ax-wrap", why)),
    );
  }

  async function followPath() {
    const wanted = path.value.trim() || "report.md";
    if (wanted === draft.path) return;
    const next = await state.ask("draft", { id, path: wanted });
    if (next.path !== draft.path) offer(next);
  }

  async function prepare() {
    await followPath();
    const judgments = boxes.filter((box) => box.input.checked).map((box) => box.id);
    const change = await state.ask("prepare", { judgments, path: draft.path, title: title.value });
    fill(slot, commitForm(state, change, slot, again));
  }

  /** The file has changed meanwhile, so it starts from the paragraphs that the file has now. */
  async function again() {
    offer(await state.ask("draft", { id, path: draft.path }));
    await prepare();
  }

  offer(first);
  path.addEventListener("change", () => followPath().catch(() => {})); // sending the form says what is wrong
  const words = h("div", "ax-muted", "A Markdown report. You see the diff before anything is written.");
  const fields = [words, labelled("File", path), labelled("Title", title), h("b", "", "Paragraphs"), list];
  fill(
    slot,
    form("Prepare", fields, prepare, () => fill(slot)),
  );
}
