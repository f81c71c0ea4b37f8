// Forms. What goes wrong shows inside the form, above its buttons, and what was typed stays.

import { button, fill, h, once, put } from "./dom.js";
import { bringIntoSight } from "./focus.js";

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** A few fields with a button to send them and one to cancel. Enter sends, and Escape cancels.
 * @param {string} action @param {Child} fields @param {() => unknown} send It throws to say what is wrong.
 * @param {() => unknown} cancel @param {{leave?: string, grave?: boolean | (() => boolean)}} options the other button's label, and
 * whether sending loses something */
export function form(action, fields, send, cancel, { leave = "Cancel", grave = false } = {}) {
  const problem = h("div", { class: "ax-callout ax-wrap ax-problem", role: "alert" });
  const submit = h(
    "button",
    { type: "submit", class: "ax-button", "data-look": grave === true ? "grave" : "primary" },
    action,
  );
  const foot = h("div", "ax-form-foot", problem, h("div", "ax-buttons", button(leave, cancel), submit));
  const element = h("form", { class: "ax-form", "data-lm-suppress-shortcuts": true }, fields, foot);
  const attempt = once(submit, async () => {
    fill(problem);
    try {
      await send();
    } catch (error) {
      fill(problem, messageOf(error));
      bringIntoSight(element);
    }
  });
  // The second click of a double click may land on the form that the first one opened.
  submit.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt();
  });
  element.addEventListener("keydown", (event) => {
    // With a modifier, Enter would have the notebook run the cell again, and the form would be gone.
    const modified = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
    const sends = event.key === "Enter" && (modified || event.target instanceof HTMLSelectElement);
    if (!sends && event.key !== "Escape") return;
    event.stopPropagation();
    event.preventDefault();
    // Who presses Shift+Enter from habit means to run a cell, and not to lose anything.
    if (!sends) cancel();
    else if (!(typeof grave === "function" ? grave() : grave)) attempt();
  });
  queueMicrotask(() => {
    const first = element.querySelector("textarea, input, select") ?? foot.querySelector("button");
    if (first instanceof HTMLElement) enter(first);
    bringIntoSight(element);
  });
  return element;
}

/** What is typed next replaces what it holds. @param {HTMLElement} field */
export function enter(field) {
  field.focus({ preventScroll: true });
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
}

/** @param {string} label @param {string} placeholder */
export function textField(label, placeholder, value = "") {
  return h("input", { type: "text", class: "ax-input", "aria-label": label, placeholder, value });
}

export function reasonField() {
  return textField("Reason", "Why? The reason is kept with the record.");
}

/** @param {string} label @param {HTMLElement} input */
export function labelled(label, input, hint = "") {
  put(input, "aria-label", label);
  return h(
    "label",
    "ax-field",
    h("span", "ax-wrap", h("b", "", label), hint && h("span", "ax-muted", ` ${hint}`)),
    input,
  );
}

/** @param {string} label @param {boolean} checked @param {Child} note */
export function checkbox(label, checked, note = "") {
  const input = h("input", { type: "checkbox", checked, "aria-label": label });
  return { input, element: h("label", "ax-line", input, h("span", "ax-strong", label), h("span", "ax-value", note)) };
}
