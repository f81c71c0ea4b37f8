// The parts of a detail that only show the record.

import { h, icon } from "./dom.js";
import { itemSection } from "./items.js";
import { checkList, quotation, section } from "./passages.js";

/** @import { State } from "./state.js" */

/** @param {number} time */
function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {State} state @param {Link[]} links */
function linkList(state, links) {
  const relations = [...new Set(links.map((link) => link.relation))];
  /** @param {Link} link */
  const chip = ({ id, label }) =>
    id
      ? h(
          "button",
          { type: "button", class: "ax-link", title: label, onclick: () => state.select(id) },
          id[0] === "@" && icon("source"),
          h("span", "ax-cut", label),
        )
      : h("span", "ax-muted", label);
  return relations.map((relation) =>
    h(
      "div",
      "ax-links",
      relation && h("span", "ax-muted", relation),
      links.filter((link) => link.relation === relation).map(chip),
    ),
  );
}

/** @param {string} title @param {string} text @param {boolean} open */
function folded(title, text, open = false) {
  return h(
    "details",
    { class: "ax-details", open, "data-title": title },
    h("summary", "", icon("right"), title),
    h("pre", "ax-code", text),
  );
}

/** @param {Detail} detail */
function exchanges({ exchanges: all = [], sent }) {
  const attempts = all.map(({ label, prompt, raw, problem }) => {
    const number = label && `, ${label}`;
    return [
      folded(`Prompt${number}`, prompt),
      folded(`Raw reply${number}`, raw),
      problem && h("div", "ax-muted ax-wrap", `Not used: ${problem}`),
    ];
  });
  return all.length > 0 && section("Model", attempts, sent && folded("As sent to the model", sent));
}

/** @param {[string, string][]} facts */
function factList(facts) {
  const lines = facts.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]);
  return h("dl", "ax-facts", lines);
}

/** @param {Detail} detail */
export function textSections(detail) {
  const pieces = detail.document?.map((piece, at) => (at % 2 ? h("mark", "", piece) : piece));
  return [
    detail.inputs && section("Inputs", factList(detail.inputs)),
    detail.traceback && section("Traceback", h("pre", "ax-code", detail.traceback)),
    pieces && section("Text", h("div", "ax-document", pieces)),
  ];
}

/** The first passage from a PDF opens on its page. @param {State} state @param {Detail} detail */
export function citedSection(state, { passages = [], table, rivals }) {
  if (table) return itemSection(state, table);
  const inVain = passages[0]?.how === "read";
  const first = !inVain && !rivals && passages.find((passage) => passage.pages.length);
  const quotations = passages.map((passage) => quotation(state, passage, passage === first));
  return passages.length > 0 && section(inVain ? "What it read" : rivals ? "The files differ" : "Cites", quotations);
}

/** @param {State} state @param {Detail} detail */
export function recordSections(state, detail) {
  const { grounds = [], usedBy = [], checks = [], versions = [], verdicts = [], mishaps = [] } = detail;
  return [
    checks.length + mishaps.length > 0 &&
      section(
        "Checks",
        checkList(checks),
        mishaps.map((text) => h("div", "ax-muted ax-wrap", text)),
      ),
    exchanges(detail),
    grounds.length > 0 && section("Grounds", linkList(state, grounds)),
    usedBy.length > 0 && section("Used by", linkList(state, usedBy)),
    verdicts.length > 0 &&
      section(
        "A person’s word",
        verdicts.map(({ kind, reason, author, time }) =>
          h(
            "div",
            "ax-wrap",
            h("b", "", kind),
            author && ` by ${author}`,
            reason && `: ${reason}`,
            h("div", "ax-muted", moment(time)),
          ),
        ),
      ),
    versions.length > 0 &&
      section(
        "Earlier versions",
        versions.map(({ text, time }) => h("div", "ax-wrap", text, h("div", "ax-muted", moment(time)))),
      ),
    detail.facts.length > 0 && section("Record", factList(detail.facts)),
  ];
}
