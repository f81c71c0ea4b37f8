// What stands around a grid's table: switches for the sources that have no row of their own, and its summary and notes.

import { button, figure, h, icon, put } from "./dom.js";

/** @import { GridTable } from "./grid_table.js" */
/** @import { Cells } from "./sheet.js" */
/** @import { State } from "./state.js" */

/** What the grid was given, and the files of the cursor's row.
 * @param {State} state @param {GridTable} table @param {Cells} cells */
export function sourceSwitches(state, table, cells) {
  const { given, files } = cells.shape;
  /** @param {GivenInput} one */
  const entry = ({ id, label, source }) => {
    const open = {
      type: "button",
      class: "ax-cut",
      "data-key": id,
      onclick: () => state.select(source ? `@${id}` : id),
    };
    return h(
      "span",
      { class: "ax-line", "data-off": !table.isOn(id) },
      table.toggle(label, [id]),
      h("button", open, label),
    );
  };
  const row = Math.floor(table.cursor / cells.width);
  const own = (files[row] ?? []).map((id) => entry({ id, label: cells.called(id), source: true }));
  const hint = 0 in files && h("span", "ax-muted", "Select a cell for its row’s files.");
  return [
    given.length > 0 && [h("span", "ax-heading", "Given"), given.map(entry)],
    own.length ? [h("span", "ax-heading", "Files"), own] : hint,
  ];
}

/** @param {State} state @param {Cells} cells */
export function summaryParts(state, { sheet: { summary, notes, withdrawn }, shape: { problems }, flagged }) {
  const id = summary?.id ?? "";
  const tried = state.tried(id);
  const attributes = {
    type: "button",
    "data-key": "summary",
    "data-judgment": id,
    "data-status": id && (flagged.has(id) ? "needs_review" : "current"),
    "data-flag": flagged.has(id),
    "data-tried": tried && (tried.changed ? "changed" : "same"),
    onclick: () => id && state.select(id),
  };
  const restorable = Object.entries(withdrawn).map(([source, name]) => {
    const restore = state.host.live && button("Restore", () => state.act("restore", { source }), "quiet");
    if (restore) put(restore, "aria-label", `Restore ${name}`);
    return h("span", "ax-line", h("s", "ax-cut", name), restore);
  });
  const unread = h("summary", "", `Problems in reading the files: ${figure(problems.length)}`);
  return [
    summary &&
      h(
        "button",
        attributes,
        flagged.has(id) && icon("warn"),
        h("b", "", summary.title),
        h("span", "ax-value", summary.text),
        tried?.changed && h("span", "ax-new", tried.text),
      ),
    restorable.length > 0 && h("div", "ax-cells-withdrawn", h("b", "", "Withdrawn"), restorable),
    notes.length > 0 && h("div", "ax-wrap", notes.join("\n")),
    problems.length > 0 && h("details", "", unread, h("div", "ax-wrap", problems.join("\n"))),
  ];
}
