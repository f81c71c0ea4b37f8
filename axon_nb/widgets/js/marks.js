// How a status looks, the same in every view. Each has a word and a shape as well as a colour.

import { figure, h, put } from "./dom.js";

/** @type {Record<string, string>} */
const TONE_WORDS = { superseded: "superseded", upheld: "upheld", untracked: "untracked", error: "failed" };

/** @param {Brief} judgment */
export function fullName({ label, turn }) {
  return turn ? `${label} [${turn}]` : label;
}

/** @param {Mark | undefined} mark */
export function toneOf(mark) {
  if (!mark) return "";
  if (mark.status === "superseded") return "superseded";
  return mark.rank ?? (mark.upheld ? "upheld" : mark.untracked ? "untracked" : "");
}

/** @param {string} tone @param {string} [words] */
export function tag(tone, words) {
  return h("span", { class: "ax-tag", "data-tone": tone || "current" }, words ?? (tone || "current"));
}

/** @param {HTMLElement} element @param {Mark | undefined} mark */
export function stamp(element, mark) {
  put(element, "data-status", mark?.status);
  put(element, "data-rank", mark?.rank);
  put(element, "data-upheld", mark?.upheld);
  put(element, "data-untracked", mark?.untracked);
}

/** Marks a row's element and its tag. A folded group shows its worst status and a count.
 * @param {HTMLElement} element @param {HTMLElement} label @param {Row} row @param {Preview} preview
 * @returns {string} its tone */
export function paintRow(element, label, row, preview) {
  const mark = row.judgment ? preview.marks[row.judgment] : undefined;
  const folded = row.group && !row.open;
  const count = folded ? (preview.tallies[row.id] ?? 0) : 0;
  const tone = count ? "some" : toneOf(mark) || (row.outcome === "error" ? "error" : "");
  const words = count ? `${figure(count)} of ${figure(row.last - row.first)} to review` : (TONE_WORDS[tone] ?? tone);
  stamp(element, mark);
  put(element, "data-flagged", folded && String(count));
  if (element.hidden) return tone; // the browser would restyle it all the same
  put(element, "data-tone", tone);
  put(label, "data-tone", tone);
  if (label.textContent !== words) label.textContent = words;
  return tone;
}

/** @param {string} tone */
export function isFlagged(tone) {
  return tone === "cited" || tone === "shown" || tone === "downstream" || tone === "some";
}
