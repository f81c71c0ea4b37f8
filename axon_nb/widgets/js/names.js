// Long names that begin alike. Cut at its end each would read the same, so the beginning is what gives way.

import { h } from "./dom.js";

const SHORT = 14; // characters that fit anywhere

/** @param {string} one @param {string} other */
function alike(one, other) {
  let at = 0;
  while (at < one.length && one[at] === other[at]) at++;
  return at;
}

/** A source keeps its first name in the record, and is shown under its file's present one. @param {Source} source */
export function called(source) {
  return source.shown ?? source.name;
}

/** Returns a function that makes the element for one of these names. @param {Iterable<string>} names */
export function namer(names) {
  const sorted = [...new Set(names)].sort();
  const shared = new Map(
    sorted.map((name, at) => [name, Math.max(alike(name, sorted[at - 1] ?? ""), alike(name, sorted[at + 1] ?? ""))]),
  );
  return (/** @type {string} */ name, look = "ax-strong") => {
    const differs = Math.min(shared.get(name) ?? 0, name.length - 1);
    if (name.length <= SHORT || differs < SHORT / 2) return h("span", look, name);
    // The part that stays begins with the word that differs.
    const cut = name.slice(0, differs).search(/[\p{L}\p{N}]{0,6}$/u);
    const parts = [h("span", "ax-name-start", name.slice(0, cut)), h("span", "ax-name-end", name.slice(cut))];
    return h("span", { class: `${look} ax-name`, role: "img", "aria-label": name }, parts);
  };
}
