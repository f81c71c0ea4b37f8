// How a status looks, the same in every view. Each has a word and a shape as well as a colour.

import { figure, h, put } from "./dom.js";

/** @type {Record<string, string>} */
const TONE_WORDS = {
  superseded: "superseded",
  upheld: "upheld",
  untracked: "untracked",
  error: "failed",
  same: "came out the same",
};
const PERSON_WORDS = { set: "a person’s value", confirmed: "confirmed", rejected: "rejected" };

/** @param {Brief} judgment */
export function fullName({ label, turn }) {
  return turn ? `${label} [${turn}]` : label;
}

/** @param {Mark | undefined} mark */
export function toneOf(mark) {
  if (!mark) return "";
  if (mark.status === "superseded" || mark.status === "forked") return mark.status;
  return mark.rank ?? (mark.upheld ? "upheld" : mark.untracked ? "untracked" : "");
}

/** @param {string} tone @param {string} [words] */
export function tag(tone, words) {
  return h(
    "span",
    { class: "ax-tag", "data-tone": tone || "current" },
    words ?? TONE_WORDS[tone] ?? (tone || "current"),
  );
}

/** @param {Row["person"]} word */
export function personChip(word, author = "") {
  const by = author && `${word === "set" ? "corrected" : word} by ${author}`;
  return word && h("span", { class: "ax-person", "data-word": word }, by || PERSON_WORDS[word]);
}

/** @param {HTMLElement} element @param {Mark | undefined} mark */
export function stamp(element, mark) {
  put(element, "data-status", mark?.status);
  put(element, "data-rank", mark?.rank);
  put(element, "data-upheld", mark?.upheld);
  put(element, "data-untracked", mark?.untracked);
}

/** The tone and the words of a row's tag. A folded group shows its worst status and a count.
 * @param {Row} row @param {Mark | undefined} mark @param {number} count @param {Trial | null} trial */
function tagOf(row, mark, count, trial) {
  const tried = trial?.results[row.judgment ?? row.shares ?? ""];
  if (count) {
    const size = figure(row.last - row.first + (row.shared?.length ?? 0));
    const inside = Object.values(trial?.results ?? {}).filter(({ place }) => place >= row.first && place < row.last);
    const changed = inside.filter((each) => each.changed).length;
    if (changed) return ["changed", `${figure(changed)} of ${size} changed`];
    return inside.length >= count ? ["same", TONE_WORDS.same] : ["some", `${figure(count)} of ${size} to review`];
  }
  const tone = tried ? (tried.changed ? "changed" : "same") : toneOf(mark) || (row.outcome === "error" ? "error" : "");
  return [tone, TONE_WORDS[tone] ?? tone];
}

/** Marks a row's element and its tag, and after a rehearsal puts the new value beside the old.
 * @param {HTMLElement} element @param {HTMLElement} label @param {Row} row @param {Preview} preview
 * @param {Trial | null} trial @returns {string} its tone */
export function paintRow(element, label, row, preview, trial) {
  const id = row.judgment ?? row.shares ?? "";
  const mark = preview.marks[id];
  const folded = row.group && !row.open;
  const count = folded ? (preview.tallies[row.id] ?? 0) : 0;
  const [tone, words] = tagOf(row, mark, count, trial);
  stamp(element, mark);
  put(element, "data-flagged", folded && String(count));
  if (element.hidden) return tone; // the browser would restyle it all the same
  put(element, "data-tone", tone);
  put(label, "data-tone", tone);
  if (label.textContent !== words) label.textContent = words;
  const tried = trial?.results[id];
  if (tried || element.hasAttribute("data-tried")) {
    put(element, "data-tried", tried && (tried.changed ? "changed" : "same"));
    element.querySelector(".ax-new")?.remove();
    if (tried?.changed) {
      element.querySelector(".ax-value")?.after(h("span", { class: "ax-new", title: tried.text }, tried.text));
    }
  }
  return tone;
}

/** @param {string} tone */
export function isFlagged(tone) {
  return ["cited", "shown", "downstream", "some", "changed"].includes(tone);
}
