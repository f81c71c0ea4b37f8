// A report's text. It is built once for each scene, and a switch only changes its sentences' attributes.

import { h } from "./dom.js";

/** @type {Record<string, "strong" | "em" | "s" | "u" | "sup" | "sub" | "code">} */
const STYLES = { b: "strong", i: "em", s: "s", u: "u", sup: "sup", sub: "sub", code: "code" };

/** @type {Record<string, string>} */
export const UNSOUND = {
  "not found": "not found in the sources",
  contradicted: "contradicted by a source",
  "cannot tell": "could not be verified",
};

/** @param {Stretch} stretch @returns {Child} */
function styled({ text, styles, link, note }) {
  if (note !== undefined) return h("sup", { class: "ax-own-note", title: note }, "*");
  /** @type {Child} */
  let made = text;
  for (const style of styles) made = h(STYLES[style] ?? "span", "", made);
  // A click selects the sentence, so a link is only shown.
  return link ? h("span", { class: "ax-prose-link", title: link }, made) : made;
}

/** @param {Sentence} sentence */
export function textOf({ stretches }) {
  return stretches.map((stretch) => stretch.text).join("");
}

/** The elements, with one for each sentence. @param {Prose} prose @param {(at: number) => void} choose */
export function build({ blocks, sentences }, choose) {
  let notes = 0;
  const spans = sentences.map((sentence, at) => {
    const { key, stretches, finding, person } = sentence;
    const own = finding?.passages.filter((passage) => passage.how === "cited").length ?? 0;
    const numbers = Array.from({ length: own || Math.min(finding?.passages.length ?? 0, 1) }, () => ++notes);
    const attributes = {
      class: "ax-sentence",
      role: "button",
      tabindex: -1,
      "data-key": key,
      "data-judgment": finding?.id,
      "data-support": finding?.support,
      "data-person": person,
      onclick: () => choose(at),
    };
    return h(
      "span",
      attributes,
      h("span", "ax-words", stretches.map(styled)),
      numbers.length > 0 && h("sup", "ax-note", numbers.join(",")),
      h("span", "ax-after"),
    );
  });
  /** @param {Block} block @returns {HTMLElement} */
  const element = ({ tag, children = [], sentences: own = [], code, start, align }) => {
    const inner = own.map((at, place) => [place > 0 && (sentences[at].breaks ? h("br", "") : " "), spans[at]]);
    const made = h(/** @type {"p"} */ (tag), { start: tag === "ol" && start }, code, inner, children.map(element));
    made.style.textAlign = align ?? "";
    return made;
  };
  return { elements: blocks.map(element), spans };
}

/** What follows a sentence: what is proposed in its place, or what became of it in a trial.
 * @param {Sentence} sentence @param {Finding | undefined} tried @returns {{struck: boolean, after: Child}} */
export function outlook(sentence, tried) {
  const finding = tried ?? sentence.finding;
  if (!finding) return { struck: false, after: null };
  const words = finding.proposal ?? (tried && tried.text !== sentence.finding?.text ? tried.text : undefined);
  const moved = tried?.support === "supported" && words === undefined;
  const said = moved
    ? "stands"
    : (finding.proposal === undefined || tried) && finding.support in UNSOUND && finding.support;
  return {
    struck: words !== undefined,
    after: [
      said && [" ", h("span", { class: "ax-verdict", "data-stands": moved }, said)],
      words && [" ", h("ins", "", words)],
    ],
  };
}
