// The forms that open above a grid's table.

import { button, figure, fill, h } from "./dom.js";
import { checkbox, form, labelled, textField } from "./forms.js";

/** @import { State } from "./state.js" */

/** @param {string} words @param {HTMLElement} slot */
export function report(words, slot) {
  const done = h("div", { class: "ax-cells-report", "aria-live": "polite" }, h("span", "ax-wrap", words));
  done.append(button("Close", () => fill(slot), "quiet"));
  fill(slot, done);
}

/** @param {State} state @param {string} name @param {Forecast} plan @param {HTMLElement} slot */
export function updateForm(state, name, { text, rows, more }, slot) {
  const send = () => {
    fill(slot);
    state.work("Updating", "update", { name }).then((said) => said && report(said, slot));
  };
  const due = rows.map(([document, why, columns]) =>
    h("li", "ax-wrap", h("b", "", document), ` ${why}`, columns && h("span", "ax-muted", `: ${columns}`)),
  );
  const list = h("ul", "ax-cells-due", due, more > 0 && h("li", "ax-muted", `and ${figure(more)} more`));
  return form("Update", [h("div", "ax-wrap", text), due.length > 0 && list], send, () => fill(slot));
}

/** @param {State} state @param {string} name @param {HTMLElement} slot */
export function exportForm(state, name, slot) {
  const path = textField("", "", `${name.replace(":", "-")}.xlsx`);
  const replace = checkbox("Overwrite", false, "even if someone has edited it");
  const send = async () => {
    report(await state.ask("export", { name, path: path.value, overwrite: replace.input.checked }), slot);
  };
  return form("Export", [labelled("File", path, ".xlsx, .csv or .md"), replace.element], send, () => fill(slot));
}
