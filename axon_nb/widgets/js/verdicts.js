// A person's word on a judgment: confirm it, correct it, reject it, or take that back.

import { button, fill, h, put } from "./dom.js";
import { checkbox, enter, form, labelled, reasonField, textField } from "./forms.js";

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

/** The inputs of a value. Until the kernel has said what its parts are, one line of text stands in for them. */
class Inputs {
  /** @param {Field[] | undefined} fields @param {string} text */
  constructor(fields, text) {
    this.element = h("div", "ax-fields");
    this.text = text;
    /** @type {(HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement)[]} */
    this.inputs = [];
    const line = textField("", "", text);
    /** Whether what was typed took the place of all of it. Undefined while nothing was. @type {boolean | undefined} */
    this.replaced = undefined;
    line.addEventListener("beforeinput", () => {
      this.replaced ||= line.selectionStart === 0 && line.selectionEnd === line.value.length;
    });
    if (fields) this.show(fields, fields.map(inputOf));
    else this.show([{ name: "Value", kind: "text" }], [line]);
  }

  /** @param {Pick<Field, "name" | "kind">[]} fields @param {Inputs["inputs"]} inputs */
  show(fields, inputs) {
    this.inputs = inputs;
    this.element.replaceChildren(...fields.map(({ name, kind }, at) => labelled(name, inputs[at], HINTS[kind])));
  }

  /** Returns whether what was typed so far, if anything, is the whole value. @param {Field[]} fields */
  adopt(fields) {
    const [line] = this.inputs;
    const [{ value, kind }] = fields;
    const typed = this.replaced !== undefined;
    // A cell shows a long value cut short and a list on one line, so an edit of that is no value.
    const whole = fields.length === 1 && (this.replaced || value === this.text);
    if (typed && whole && kind !== "lines") return true;
    const inputs = fields.map(inputOf);
    const focused = document.activeElement === line;
    const carried = this.replaced && !(inputs[0] instanceof HTMLSelectElement);
    if (carried) inputs[0].value = line.value;
    for (const input of inputs) input.disabled = line.disabled;
    this.show(fields, inputs);
    if (focused && carried) inputs[0].focus({ preventScroll: true });
    else if (focused) enter(inputs[0]);
    return !typed || Boolean(whole && carried);
  }
}

/** @param {State} state @param {string} id @param {Field[] | undefined} fields @param {HTMLElement} slot
 * @param {string} text the value as its cell shows it, for as long as the fields are not known */
export function openCorrection(state, id, fields, slot, text = "") {
  const value = new Inputs(fields, text);
  const silent = checkbox("Not stated", false, "the sources do not say");
  const quote = textField("Quotation", "The words in the source that say so");
  const reason = reasonField();
  let known = Boolean(fields);
  async function learn() {
    const detail = await state.host.ask("detail", { id });
    if (!detail.fields) throw new Error("This value cannot be corrected here.");
    const whole = value.adopt(detail.fields);
    known = true;
    return whole;
  }
  const learnt = known ? Promise.resolve(true) : learn();
  learnt.catch(() => {}); // sending the form says so
  silent.input.addEventListener("change", () => {
    for (const input of [...value.inputs, quote]) input.disabled = silent.input.checked;
  });
  const close = () => element.parentNode && fill(slot);
  const send = async () => {
    if (!known && !(await learnt) && !silent.input.checked) {
      throw new Error("The cell did not show all of this value. Check it as it stands here, and send it again.");
    }
    const values = silent.input.checked ? null : value.inputs.map((input) => input.value);
    const made = await state.ask("correct", { id, values, quote: values ? quote.value : "", reason: reason.value });
    close();
    if (state.selected === id) state.select(made);
  };
  const words = h("div", "ax-muted", "Your value takes its place, in later runs too.");
  const rows = [words, value.element, silent.element, labelled("Quotation", quote, "optional"), reason];
  const element = form("Correct", rows, send, close);
  fill(slot, element);
}

const PLAIN = {
  confirm: ["Confirm", "It was read rightly. If its source is withdrawn or changes later, it needs review again."],
  reject: ["Reject", "It and what rests on it will need review."],
  retract: ["Take back", "The latest verdict on it is taken back. What was made from that will need review."],
};

/** @param {State} state @param {Detail} detail @param {Decision} verdict @param {HTMLElement} slot */
function openVerdict(state, { judgment: id = "", fields }, verdict, slot) {
  const close = () => fill(slot);
  if (verdict === "correct") return openCorrection(state, id, fields, slot);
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
