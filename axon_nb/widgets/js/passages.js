// Pieces that the detail pane and the repair share.

import { h } from "./dom.js";
import { pagePictures } from "./pages.js";

/** @import { State } from "./state.js" */

/** @type {Record<string, string>} */
const HOW = { attached: " · attached: the model was shown it, and cannot cite", inherited: " · cited by an input" };

/** A cited span, highlighted in its surroundings. @param {State} state @param {Passage} passage */
export function quotation(state, passage, onItsPage = false) {
  const words = h("blockquote", "", passage.before, h("mark", "", passage.text), passage.after);
  const pictures = pagePictures(state, passage, onItsPage);
  const caption = h("figcaption", "", passage.place, HOW[passage.how]);
  return h("figure", "ax-quote", onItsPage ? [pictures, words, caption] : [words, caption, pictures]);
}

/** @param {string} title @param {Child[]} content */
export function section(title, ...content) {
  return h("div", "ax-section", h("div", "ax-heading", title), content);
}

/** @param {Check[]} checks */
export function checkList(checks) {
  return checks.map(({ name, by, result, note }) =>
    h(
      "div",
      { class: "ax-check", "data-result": result },
      h("span", "ax-check-result", result),
      h("span", "ax-wrap", h("b", "", name), " ", h("span", "ax-muted", by, note && `: ${note}`)),
    ),
  );
}
