// What the detail pane shows while nothing is selected: what needs review and why, or what a rehearsal found.

import { figure, h, plural } from "./dom.js";
import { rove } from "./focus.js";
import { fullName, tag, toneOf } from "./marks.js";
import { namer } from "./names.js";
import { section } from "./passages.js";

/** @import { State } from "./state.js" */
/** @typedef {{id: string, label: string, text: string, mark: HTMLElement, note: string | undefined}} Entry */

const TRIED = 30; // of each kind

/** @param {State} state @param {string} title @param {number} count @param {Entry[]} entries */
function list(state, title, count, entries) {
  if (!count) return null;
  const name = namer(entries.map((entry) => entry.label));
  const buttons = entries.map(({ id, label, text, mark, note }) =>
    h(
      "button",
      { type: "button", class: "ax-flagged", "data-key": id, title: label, onclick: () => state.select(id) },
      h("span", "ax-line", name(label), h("span", "ax-value", text), mark),
      h("span", "ax-muted ax-wrap", note),
    ),
  );
  const element = h("div", "ax-flagged-list", buttons);
  rove(element, ".ax-flagged")();
  const rest = count - entries.length;
  return [
    h("div", "ax-heading", title, h("span", "ax-count", figure(count))),
    element,
    rest > 0 && h("div", "ax-empty", `${entries.length ? "And " : ""}${figure(rest)} more, under Judgments.`),
  ];
}

/** @param {State} state @param {Trial} trial */
function triedLists(state, { results, changed, same }) {
  /** @param {boolean} differs */
  const entries = (differs) =>
    Object.entries(results)
      .filter(([, result]) => result.changed === differs)
      .slice(0, TRIED)
      .map(([id, { label, old, text }]) => {
        const mark = differs ? tag("changed") : tag("same");
        return { id, label, text: "", mark, note: differs ? `${old} → ${text}` : text };
      });
  return [list(state, "Changed", changed, entries(true)), list(state, "Came out the same", same, entries(false))];
}

/** @param {State} state */
function flaggedLists(state) {
  const { counts, listed, marks } = state.preview;
  /** @param {boolean} reached */
  const entries = (reached) =>
    listed
      .filter(({ id }) => Boolean(marks[id].fresh || marks[id].again) === reached)
      .map((judgment) => {
        const { id, text } = judgment;
        return { id, text, label: fullName(judgment), mark: tag(toneOf(marks[id])), note: marks[id].reason };
      });
  const other = state.off.length ? "Already flagged for other reasons" : "Needs review";
  return [
    list(state, "Would need review", counts.flagged + counts.again, entries(true)),
    list(state, other, counts.already - counts.again, entries(false)),
  ];
}

/** @param {State} state */
export function overview(state) {
  const { scene, preview } = state;
  const trial = state.trial();
  const { flagged, already } = preview.counts;
  if (!flagged && !already && !preview.publications.length && !scene.reports.length) {
    const sizes = [plural(scene.runs, "run"), plural(scene.nodes, "node"), plural(scene.modelCalls, "model call")];
    const words = state.off.length
      ? "Nothing here rests on what is switched off."
      : "Select a step to see its grounds, prompt and checks.";
    return h("div", "ax-hint", h("div", "", words), h("div", "ax-muted", sizes.join(" · ")));
  }
  const outdated = scene.reports.map(({ name, problem }) => h("div", "ax-wrap", h("b", "", name), `: ${problem}.`));
  const reached = preview.publications.map((name) => h("div", "ax-wrap", name));
  return h(
    "div",
    "ax-overview",
    outdated.length > 0 && section("Published, and out of date", outdated),
    reached.length > 0 && section("Reports it reaches", reached),
    trial?.changed || trial?.same ? triedLists(state, trial) : flaggedLists(state),
  );
}
