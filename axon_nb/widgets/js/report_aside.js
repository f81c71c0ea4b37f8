// What stands beside a report: the selected sentence with its passages, or else those that need a look.

import { button, figure, fill, h, iconButton } from "./dom.js";
import { checkbox, form, labelled, textField } from "./forms.js";
import { report } from "./grid_forms.js";
import { tag } from "./marks.js";
import { quotation, section } from "./passages.js";
import { textOf, UNSOUND } from "./report_prose.js";

/** @import { ReportView } from "./report_view.js" */
/** @import { State } from "./state.js" */

const LISTED = 30;
const PERSON = { edited: "edited", struck: "struck", opinion: "your own opinion" };

/** @param {Finding} finding */
function supportTag({ support }) {
  return tag(support === "supported" ? "current" : support in UNSOUND ? "error" : "plain", support);
}

/** @param {State} state @param {Finding} finding @param {boolean} onPage whether the first shows on its page */
function evidence(state, { passages, against, support, proposal, grounds = [] }, onPage) {
  /** @param {string} title @param {Passage[]} some */
  const part = (title, some) =>
    some.length > 0 &&
    section(
      title,
      some.map((passage) => quotation(state, passage, onPage && passage === passages[0])),
    );
  const own = passages.slice(against).filter((passage) => passage.how === "cited");
  return [
    proposal !== undefined &&
      section(
        "Proposed",
        h("div", "ax-proposal ax-wrap", proposal || "Strike it."),
        grounds.map((passage) => quotation(state, passage)),
      ),
    part("Says otherwise", passages.slice(0, against)),
    part(support === "cannot tell" ? "Nearest" : "Supported by", own),
    part(
      "Its values cite",
      passages.filter((passage) => passage.how !== "cited"),
    ),
  ];
}

/** @param {ReportView} view @param {Sentence} sentence */
export function sentenceHead(view, sentence) {
  const { state } = view;
  const { finding, person, due } = sentence;
  const mark = finding && state.preview.marks[finding.id];
  const flagged = view.isFlagged(sentence);
  const offers = view.offers(sentence);
  return [
    h(
      "div",
      "ax-detail-title",
      h(
        "div",
        "ax-line",
        flagged && tag("cited", mark?.fresh ? "would need review" : due && !finding ? "not checked" : "needs review"),
        finding && person !== "opinion" && !flagged && supportTag(finding),
        person && h("span", "ax-person", PERSON[person]),
        iconButton("cross", "Close", () => view.choose(-1)),
      ),
      h("div", { class: "ax-claim", "data-long": true }, textOf(sentence)),
    ),
    (mark?.reason || finding?.note) && h("div", "ax-muted ax-wrap", mark?.reason || finding?.note),
    person === "edited" && h("div", "ax-muted ax-wrap", `It said: ${sentence.was}`),
    h(
      "div",
      "ax-buttons ax-decisions",
      offers.accept && button("Accept", () => view.accept(), "primary"),
      offers.edit && [button("Edit…", () => view.edit()), button("Strike", () => view.strike())],
      offers.own && button("My opinion", () => view.own()),
      offers.undo && button("Take back", () => view.takeBack()),
    ),
  ];
}

/** @param {State} state @param {Sentence} sentence @param {Finding | undefined} tried */
export function sentenceSections(state, { finding }, tried) {
  if (!tried) return finding && evidence(state, finding, true);
  const text = tried.text !== finding?.text && h("div", "ax-proposal ax-wrap", tried.text);
  return [
    section("Tried", h("div", "ax-line", supportTag(tried)), text, tried.note && h("div", "ax-muted", tried.note)),
    evidence(state, tried, false),
    finding && finding.passages.length > 0 && h("div", "ax-before", section("Before"), evidence(state, finding, false)),
  ];
}

/** @param {ReportView} view @param {Prose} prose */
export function overview(view, { sentences, tally }) {
  const wanting = sentences.flatMap((sentence, at) => (view.needsLook(sentence) ? [at] : []));
  const entry = (/** @type {number} */ at) => {
    const sentence = sentences[at];
    const why = view.isFlagged(sentence) ? "needs review" : UNSOUND[sentence.finding?.support ?? ""];
    const attributes = { type: "button", class: "ax-flagged", "data-key": `to ${at}`, onclick: () => view.choose(at) };
    return h("button", attributes, h("span", "ax-cut", textOf(sentence)), h("span", "ax-muted", why));
  };
  return h(
    "div",
    "ax-overview",
    h("div", "ax-muted", `${tally}. Click a sentence for its passages.`),
    wanting.length > 0 && [
      h("div", "ax-heading", "To look at", h("span", "ax-count", figure(wanting.length))),
      h("div", "ax-flagged-list", wanting.slice(0, LISTED).map(entry)),
    ],
  );
}

/** @param {Sentence} sentence @param {(words: string) => Promise<unknown>} send @param {() => void} cancel */
export function editForm({ words, finding }, send, cancel) {
  // A proposal is plain text, and the field holds Markdown.
  const proposal = finding?.proposal?.replace(/[\\`*_[\]<~]|\$(?=\{)|&(?=#?\w+;)/g, "\\$&");
  const field = h("textarea", { class: "ax-input", rows: 4 }, proposal || words);
  const made = form("Save", labelled("Sentence", field, "Markdown. It is checked."), () => send(field.value), cancel);
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    made.requestSubmit();
  });
  return made;
}

/** @param {State} state @param {string} name @param {HTMLElement} slot */
export function exportForm(state, name, slot) {
  const path = textField("", "", `${name}.docx`);
  const changes = checkbox("Track changes", false, "since the last export, in Word");
  const replace = checkbox("Overwrite", false, "even if someone has edited it");
  const send = async () => {
    const given = { name, path: path.value, changes: changes.input.checked, overwrite: replace.input.checked };
    report(await state.ask("hand_over", given), slot);
  };
  const fields = [labelled("File", path, ".docx, .md or .html"), changes.element, replace.element];
  return form("Export", fields, send, () => fill(slot), { grave: () => replace.input.checked });
}
