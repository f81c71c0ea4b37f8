// A repair or a rehearsal: its progress, then old beside new, to apply or discard.

import { button, figure, fill, h, icon, plural, put } from "./dom.js";
import { bringIntoSight } from "./focus.js";
import { tag } from "./marks.js";
import { quotation } from "./passages.js";

/** @import { State } from "./state.js" */

/** @param {State} state @param {Change} change */
function changeRow(state, change) {
  const { support } = change;
  /** @param {Side | null} side @param {string} name */
  const cell = (side, name) =>
    h(
      "td",
      { "data-side": name },
      h("div", "ax-wrap", side?.text ?? "—"),
      side?.passages.map((passage) => quotation(state, passage)),
    );
  const kind = change.kind === "same value" ? "came out the same" : change.kind;
  const mark = () => state.revise("Repairing", "insufficient", { id: change.new?.id ?? "" });
  const tone = support?.verdict ? "upheld" : support?.verdict === false ? "error" : "untracked";
  return h(
    "tr",
    { "data-change": change.kind, "data-compare": change.compare },
    h("th", { scope: "row" }, h("div", "ax-wrap", change.label)),
    cell(change.old, "Old"),
    cell(change.new, "New"),
    h(
      "td",
      "ax-remark",
      h("div", "", change.reused ? `${kind}, reused` : kind),
      change.newGrounds && h("div", "", tag("shown", "new grounds")),
      support && [h("div", "", tag(tone, support.label)), h("div", "ax-muted", support.reason)],
      change.note && h("div", "ax-muted", change.note),
      change.compare && !support && h("div", "ax-muted", "Does the new passage support it?"),
      change.compare && button("Mark insufficient", mark),
    ),
  );
}

/** @param {State} state @param {Revision} revision */
function changeTable(state, { changes, redone }) {
  const heads = ["Step", "Old", "New", "Change"].map((name) => h("th", { scope: "col" }, name));
  const rows = changes.map((change) => changeRow(state, change));
  return h(
    "div",
    "ax-repair-list",
    h("table", "ax-grid", h("thead", "", h("tr", "", heads)), h("tbody", "", rows)),
    redone > changes.length &&
      h("div", "ax-empty", `${figure(changes.length)} of ${figure(redone)} changes are shown.`),
  );
}

/** @param {Child} title @param {Child} words @param {Child[]} buttons */
function head(title, words, ...buttons) {
  const said = h("div", { class: "ax-repair-words", "aria-live": "polite" }, title, words);
  return h("div", "ax-repair-head", said, h("div", "ax-buttons", buttons));
}

/** @param {State} state */
export function repairPanel(state) {
  const element = h("section", { class: "ax-repair", "aria-label": "Repair" });
  const step = h("span", "ax-muted ax-cut");
  /** @type {string[]} the tools with effects that the user has allowed */
  let effects = [];
  let comparing = false; // a rehearsal shows on the cards, and its table opens on request
  let drawn = "";

  function start() {
    effects = [];
    return state.revise("Repairing", "repair", { effects });
  }

  async function discard() {
    await state.act("discard", {});
    state.propose(null);
  }

  /** @param {Revision} revision */
  function notes({ applicable, skipped, consent, trial }) {
    const allow = (/** @type {string} */ tool) => () => {
      effects = [...effects, tool];
      return state.revise("Repairing", "repair", { effects });
    };
    const idle = trial
      ? "Nothing had to be redone."
      : "A repair cannot mend this. Select a judgment to see what it needs.";
    const spared = (/** @type {string} */ tool) => `${tool} has effects, so it was not called again.`;
    return [
      ...(applicable || skipped.length || consent.length ? [] : [idle]),
      ...skipped,
      ...consent.map((tool) => [spared(tool), !trial && button(`Allow ${tool}`, allow(tool))]),
    ].map((note) => h("div", "ax-repair-note ax-wrap", note));
  }

  /** @param {Revision} revision */
  function repaired(revision) {
    const { id, applicable, redone, kept, calls, saved } = revision;
    const figures = `${figure(redone)} redone, ${figure(kept)} kept; ${plural(calls, "model call")} made, ${figure(saved)} saved.`;
    const apply = async () => (await state.act("apply", { id })) !== undefined && state.propose(null);
    return [
      head(
        h("b", "", applicable ? "Repair ready" : "Nothing was repaired"),
        h("span", "ax-muted", applicable && `${figures} Nothing has changed yet.`),
        button(applicable ? "Discard" : "Close", discard),
        applicable && button("Apply", apply, "primary"),
      ),
      notes(revision),
      revision.changes.length > 0 && changeTable(state, revision),
    ];
  }

  /** The bar says what it found. @param {Revision} revision */
  function rehearsed(revision) {
    const doubtful = revision.changes.filter((change) => change.compare).length;
    const compare = button("Compare", () => {
      comparing = !comparing;
      draw();
    });
    put(compare, "aria-expanded", String(comparing));
    const words = doubtful
      ? [tag("shown", "read first"), `${plural(doubtful, "new answer")} should be checked against the passages.`]
      : h("span", "ax-muted", "The cards show old and new.");
    return [
      revision.changes.length > 0 && head(null, words, compare),
      notes(revision),
      comparing && changeTable(state, revision),
    ];
  }

  /** @param {Revision} revision */
  function outdated({ trial }) {
    const words = `The evidence or the judgments have changed since this ${trial ? "rehearsal" : "repair"} was made.`;
    const again = !trial && state.preview.counts.already > 0 && button("Repair again", start, "primary");
    return head(h("b", "", "Out of date"), h("span", "ax-muted", words), button("Close", discard), again);
  }

  function draw() {
    const { working, revision, scene } = state;
    const stale = revision !== null && revision.id === scene.outdated;
    const trying = state.trial() !== null;
    comparing &&= trying;
    step.textContent = working?.step ?? "";
    const key = JSON.stringify([
      working?.label,
      revision?.id,
      stale && state.preview.counts.already,
      trying,
      comparing,
    ]);
    if (key === drawn) return;
    drawn = key;
    put(element, "aria-busy", Boolean(working));
    if (working) {
      const stop = button("Stop", () => state.stop());
      fill(element, head([icon("busy"), h("b", "", working.label)], step, stop));
    } else if (!revision || (revision.trial && !trying && (!stale || !state.off.length))) fill(element);
    else fill(element, stale ? outdated(revision) : trying ? rehearsed(revision) : repaired(revision));
    if (working) bringIntoSight(element);
  }

  state.on(["work", "revision", "scene", "preview"], draw);
  return { element, start };
}
