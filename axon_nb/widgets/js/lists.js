// The two list views: the call tree with its timeline, and the table of judgments.

import { foldButton, kindIcon } from "./cards.js";
import { figure, fill, h, put } from "./dom.js";
import { rove } from "./focus.js";
import { fullName, paintRow, personChip, stamp, tag, toneOf } from "./marks.js";
import { namer } from "./names.js";

/** @import { State } from "./state.js" */

/** @param {number} milliseconds */
function duration(milliseconds) {
  if (milliseconds >= 60_000) return `${(milliseconds / 60_000).toFixed(1)} min`;
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return milliseconds < 1 ? "<1 ms" : `${Math.round(milliseconds)} ms`;
}

/** Scrolls the list, and never the page. @param {HTMLElement} list */
function scrollToSelected(list) {
  const row = list.querySelector("[data-selected]")?.getBoundingClientRect();
  const frame = list.getBoundingClientRect();
  if (row && (row.top < frame.top || row.bottom > frame.bottom))
    list.scrollTop += row.top - frame.top - frame.height / 3;
}

/** @param {string} key @param {Child[]} children */
function pick(key, ...children) {
  return h("button", { type: "button", class: "ax-pick", "data-key": key }, children);
}

/** @param {State} state */
export function callTree(state) {
  const element = h("div", { class: "ax-calls", "data-home": true, tabindex: -1 });
  const settle = rove(element, ".ax-pick");
  /** @type {{row: Row, line: HTMLElement, label: HTMLElement}[]} */
  let drawn = [];

  /** @param {Row} row @param {{from: number, to: number}} span @param {HTMLElement} title */
  function callLine(row, { from, to }, title) {
    const label = h("span", "ax-tag");
    const [started, ended] = [row.started ?? from, row.ended ?? to];
    const bar = h("span", { class: "ax-span", "data-kind": row.kind, "data-reused": row.reused });
    Object.assign(bar.style, {
      left: `${(100 * (started - from)) / (to - from || 1)}%`,
      width: `${(100 * (ended - started)) / (to - from || 1)}%`,
    });
    const name = pick(row.id, kindIcon(row), title);
    name.addEventListener("keydown", ({ key }) => {
      if (row.group && key === (row.open ? "ArrowLeft" : "ArrowRight"))
        state.act("fold", { id: row.id, open: !row.open });
    });
    const fold = row.group ? foldButton(state, row) : h("span", "ax-fold");
    fold.style.marginLeft = `calc(${Math.min(row.depth, 10)} * var(--indent))`;
    if (row.group) fold.addEventListener("click", (/** @type {Event} */ event) => event.stopPropagation());
    const chosen = row.chosen && h("span", "ax-chosen", "model’s choice");
    const line = h(
      "div",
      {
        class: "ax-call",
        "data-judgment": row.judgment ?? row.shares,
        "data-outcome": row.outcome,
        onclick: () => state.select(row.judgment ?? row.shares ?? row.id),
      },
      h(
        "div",
        "ax-call-name",
        fold,
        name,
        chosen,
        personChip(row.person),
        h("span", { class: "ax-value", title: row.text }, row.text),
        label,
      ),
      h("div", "ax-track", row.started && bar),
      h("div", "ax-time", row.reused ? "reused" : row.ended && row.started && duration(ended - started)),
    );
    return { row, line, label };
  }

  function draw() {
    if (!element.parentNode) return;
    const { rows } = state.scene.view;
    // Runs may lie days apart, so each has the whole timeline to itself.
    /** @type {Map<string, {from: number, to: number}>} */
    const spans = new Map();
    /** @param {Row} row */
    const runOf = (row) => (row.id.includes(".") ? row.id.split(".")[0] : row.id);
    for (const row of rows) {
      const span = spans.get(runOf(row)) ?? { from: row.started ?? 0, to: 0 };
      spans.set(runOf(row), { from: span.from, to: Math.max(span.to, row.ended ?? row.started ?? 0) });
    }
    const name = namer(rows.map((row) => row.title));
    drawn = rows.map((row) => callLine(row, spans.get(runOf(row)) ?? { from: 0, to: 0 }, name(row.title)));
    fill(
      element,
      drawn.map((each) => each.line),
    );
    settle();
    paint();
  }

  function paint() {
    if (!element.parentNode) return;
    const matching = state.matching();
    for (const { row, line, label } of drawn) {
      paintRow(line, label, row, state.preview, state.trial());
      put(line, "data-selected", state.isSelected(row));
      put(line, "data-dim", Boolean(matching && !matching.has(row.id)));
    }
  }

  state.on(["scene"], draw);
  state.on(["preview", "selected", "found", "revision"], paint);
  state.on(["selected"], () => element.parentNode && scrollToSelected(element));
  return { element, draw, showSelected: () => scrollToSelected(element) };
}

/** @param {State} state */
export function judgmentTable(state) {
  const element = h("div", { class: "ax-table", "data-home": true, tabindex: -1 });
  const settle = rove(element, ".ax-pick");

  /** @param {Match} judgment @param {ReturnType<typeof namer>} name */
  function tableRow(judgment, name) {
    const { id, text, kind, mark } = judgment;
    const label = fullName(judgment);
    const tried = state.tried(id);
    const value = tried?.changed ? `${text} → ${tried.text}` : text;
    const row = h(
      "tr",
      { "data-judgment": id, "data-selected": id === state.selected, onclick: () => state.select(id) },
      h("td", { title: label }, pick(id, name(label))),
      h("td", { title: value }, value),
      h("td", "ax-muted", kind),
      h("td", { title: mark.reason }, tag(tried ? (tried.changed ? "changed" : "same") : toneOf(mark))),
    );
    stamp(row, mark);
    put(row, "data-tone", toneOf(mark));
    return row;
  }

  function draw() {
    if (!element.parentNode) return;
    const { found } = state;
    const name = namer(found?.found.map(fullName) ?? []);
    const rows = found?.found.map((judgment) => tableRow(judgment, name));
    const heads = ["Step", "Value", "Kind", "Status"].map((name) => h("th", { scope: "col" }, name));
    const rest =
      found &&
      found.total > found.found.length &&
      `The first ${found.found.length} of ${figure(found.total)}. Search or filter to see others.`;
    const note = found ? (found.total ? rest : "No judgment matches.") : "Asking the kernel…";
    fill(
      element,
      h("table", "ax-grid", h("thead", "", h("tr", "", heads)), h("tbody", "", rows)),
      note && h("div", "ax-empty", note),
    );
    settle();
  }

  state.on(["found", "selected", "revision"], draw);
  return { element, draw, showSelected: () => scrollToSelected(element) };
}
