// A person's word on a judgment: confirm it, correct it, reject it, or take that back.

import { button, fill, h, put } from "./dom.js";
import { checkbox, form, labelled, reasonField, textField } from "./forms.js";

/** @import { State } from "./state.js" */

/** @type {Partial<Record<Field["kind"], string>>} */
const HINTS = { number: "a number", integer: "a whole number", lines: "one on each line", json: "as JSON" };

/** @param {Field} field */
function inputOf({ kind, value, choices, optional }) {
  if (kind === "choice") {
    const blank = optional || !choices.includes(value) ? [""] : [];
    const options = [...blank, ...choices].map((choice) => new Option(choice, choice, false, choice === value));
    return h("select", "ax-input", options);
  }
  if (kind === "lines" || kind === "json" || value.length > 60 || value.includes("\n")) {
    return h("textarea", { class: "ax-input", "data-kind": kind, rows: 4 }, value);
  }
  const input = textField("", kind === "date" ? "2030-06-30" : "", value);
  put(input, "inputmode", (kind === "number" || kind === "integer") && "decimal");
  return input;
}

/** @param {State} state @param {string} id @param {Field[]} fields @param {() => void} close */
function correctionForm(state, id, fields, close) {
  const inputs = fields.map(inputOf);
  const silent = checkbox("Not stated", false, "the sources do not say");
  const quote = textField("Quotation", "The words in the source that say so");
  const reason = reasonField();
  silent.input.addEventListener("change", () => {
    for (const input of [...inputs, quote]) input.disabled = silent.input.checked;
  });
  const send = async () => {
    const values = silent.input.checked ? null : inputs.map((input) => input.value);
    const made = await state.ask("correct", { id, values, quote: values ? quote.value : "", reason: reason.value });
    close();
    state.select(made);
  };
  const rows = [
    fields.map(({ name, kind }, at) => labelled(name, inputs[at], HINTS[kind])),
    silent.element,
    labelled("Quotation", quote, "optional"),
    reason,
  ];
  return form("Correct", [h("div", "ax-muted", "Your value takes its place, in later runs too."), rows], send, close);
}

const PLAIN = {
  confirm: ["Confirm", "It then stays current even if its sources are withdrawn."],
  reject: ["Reject", "It and what rests on it will need review."],
  retract: ["Take back", "The latest verdict on it is taken back. What was made from that will need review."],
};

/** @param {State} state @param {Detail} detail @param {Decision} verdict @param {HTMLElement} slot */
export function openVerdict(state, { judgment: id = "", fields }, verdict, slot) {
  const close = () => fill(slot);
  if (verdict === "correct") return fields && fill(slot, correctionForm(state, id, fields, close));
  const [label, meaning] = PLAIN[verdict];
  const reason = reasonField();
  const send = () => state.ask(verdict, { id, reason: reason.value }).then(close);
  fill(slot, form(label, [h("div", "ax-muted", meaning), reason], send, close));
}

/** @param {State} state @param {Detail} detail @param {HTMLElement} slot where the form opens */
export function verdictButtons(state, detail, slot) {
  /** @param {Decision} verdict @param {string} label */
  const offer = (verdict, label) => button(`${label}…`, () => openVerdict(state, detail, verdict, slot));
  return [
    detail.decidable && [
      offer("confirm", "Confirm"),
      detail.fields && offer("correct", "Correct"),
      offer("reject", "Reject"),
    ],
    detail.retractable && offer("retract", "Take back"),
  ];
}
