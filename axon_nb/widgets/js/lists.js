// The two list views: the call tree with its timeline, and the table of judgments.

import { foldButton, kindIcon } from "./cards.js";
import { figure, h, put, refill } from "./dom.js";
import { fullName, paintRow, stamp, tag, toneOf } from "./marks.js";

/** @import { State } from "./state.js" */

/** @param {number} milliseconds */
function duration(milliseconds) {
  if (milliseconds >= 60_000) return `${(milliseconds / 60_000).toFixed(1)} min`;
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return milliseconds < 1 ? "<1 ms" : `${Math.round(milliseconds)} ms`;
}

/** Up and down move among a list's rows, of which one is a tab stop. @param {HTMLElement} list */
function rove(list) {
  list.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement && target.matches(".ax-pick"))) return;
    list.querySelector('.ax-pick[tabindex="0"]')?.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
  });
  list.addEventListener("keydown", (event) => {
    const picks = /** @type {HTMLElement[]} */ ([...list.querySelectorAll(".ax-pick")]);
    const at = picks.indexOf(/** @type {HTMLElement} */ (event.target));
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: picks.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    picks[to]?.focus();
  });
}

/** Scrolls the list, and never the page. @param {HTMLElement} list */
function scrollToSelected(list) {
  const row = list.querySelector("[data-selected]")?.getBoundingClientRect();
  const frame = list.getBoundingClientRect();
  if (row && (row.top < frame.top || row.bottom > frame.bottom))
    list.scrollTop += row.top - frame.top - frame.height / 3;
}

/** @param {string} key @param {boolean} first @param {Child[]} children */
function pick(key, first, ...children) {
  return h("button", { type: "button", class: "ax-pick", tabindex: first ? "0" : "-1", "data-key": key }, children);
}

/** @param {State} state */
export function callTree(state) {
  const element = h("div", "ax-calls");
  /** @type {{row: Row, line: HTMLElement, label: HTMLElement}[]} */
  let drawn = [];

  /** @param {Row} row @param {{from: number, to: number}} span @param {boolean} first */
  function callLine(row, { from, to }, first) {
    const label = h("span", "ax-tag");
    const [started, ended] = [row.started ?? from, row.ended ?? to];
    const bar = h("span", { class: "ax-span", "data-kind": row.kind, "data-reused": row.reused });
    Object.assign(bar.style, {
      left: `${(100 * (started - from)) / (to - from || 1)}%`,
      width: `${(100 * (ended - started)) / (to - from || 1)}%`,
    });
    const name = pick(row.id, first, kindIcon(row), h("span", "ax-strong", row.title));
    name.addEventListener("keydown", ({ key }) => {
      if (row.group && key === (row.open ? "ArrowLeft" : "ArrowRight"))
        state.act("fold", { id: row.id, open: !row.open });
    });
    const fold = row.group ? foldButton(state, row) : h("span", "ax-fold");
    fold.style.marginLeft = `${Math.min(row.depth, 10) * 14}px`;
    if (row.group) fold.addEventListener("click", (/** @type {Event} */ event) => event.stopPropagation());
    const chosen = row.chosen && h("span", "ax-chosen", "model’s choice");
    const line = h(
      "div",
      {
        class: "ax-call",
        "data-judgment": row.judgment,
        "data-outcome": row.outcome,
        onclick: () => state.select(row.judgment ?? row.id),
      },
      h("div", "ax-call-name", fold, name, chosen, h("span", { class: "ax-value", title: row.text }, row.text), label),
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
    drawn = rows.map((row, at) => callLine(row, spans.get(runOf(row)) ?? { from: 0, to: 0 }, at === 0));
    refill(
      element,
      drawn.map((each) => each.line),
    );
    paint();
  }

  function paint() {
    if (!element.parentNode) return;
    const matching = state.matching();
    for (const { row, line, label } of drawn) {
      paintRow(line, label, row, state.preview);
      put(line, "data-selected", state.isSelected(row));
      put(line, "data-dim", Boolean(matching && !matching.has(row.id)));
    }
  }

  rove(element);
  state.on(["scene"], draw);
  state.on(["preview", "selected", "found"], paint);
  state.on(["selected"], () => element.parentNode && scrollToSelected(element));
  return { element, draw, showSelected: () => scrollToSelected(element) };
}

/** @param {State} state */
export function judgmentTable(state) {
  const element = h("div", "ax-table");

  /** @param {Brief & {mark: Mark}} judgment @param {number} at */
  function tableRow(judgment, at) {
    const { id, text, kind, mark } = judgment;
    const label = fullName(judgment);
    const row = h(
      "tr",
      { "data-judgment": id, "data-selected": id === state.selected, onclick: () => state.select(id) },
      h("td", { title: label }, pick(id, at === 0, h("span", "ax-strong", label))),
      h("td", { title: text }, text),
      h("td", "ax-muted", kind),
      h("td", { title: mark.reason }, tag(toneOf(mark))),
    );
    stamp(row, mark);
    put(row, "data-tone", toneOf(mark));
    return row;
  }

  function draw() {
    if (!element.parentNode) return;
    const { found } = state;
    const heads = ["Step", "Value", "Kind", "Status"].map((name) => h("th", { scope: "col" }, name));
    const rest =
      found &&
      found.total > found.found.length &&
      `The first ${found.found.length} of ${figure(found.total)}. Search or filter to see others.`;
    const note = found ? (found.total ? rest : "No judgment matches.") : "Asking the kernel…";
    refill(
      element,
      h("table", "ax-grid", h("thead", "", h("tr", "", heads)), h("tbody", "", found?.found.map(tableRow))),
      note && h("div", "ax-empty", note),
    );
  }

  rove(element);
  state.on(["found", "selected"], draw);
  return { element, draw, showSelected: () => scrollToSelected(element) };
}
