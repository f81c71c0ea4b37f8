// A list of records as a table. Each item has the words that state it beneath, and opens on its place in the source.

import { figure, fill, h } from "./dom.js";
import { quotation, section } from "./passages.js";

/** @import { State } from "./state.js" */

/** @param {State} state @param {ListItem} item */
function rows(state, { values, quote }) {
  const under = h("td", { colspan: values.length });
  if (quote) {
    const open = () => fill(under, quotation(state, quote, true));
    fill(
      under,
      h("button", { type: "button", class: "ax-wrap", title: quote.place, onclick: open }, `“${quote.text}”`),
    );
  } else fill(under, h("span", "ax-unquoted", "No passage states this item."));
  const cells = values.map((value) => h("td", "", value));
  return h("tbody", "", h("tr", "", cells), h("tr", "ax-item-quote", under));
}

/** @param {State} state @param {ListTable} table */
export function itemSection(state, { headings, items, more }) {
  const head = h(
    "thead",
    "",
    h(
      "tr",
      "",
      headings.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const table = h(
    "table",
    "",
    head,
    items.map((item) => rows(state, item)),
  );
  const rest = more > 0 && h("div", "ax-muted", `And ${figure(more)} more.`);
  return section("Items", h("div", { class: "ax-items", tabindex: 0 }, table), rest);
}
