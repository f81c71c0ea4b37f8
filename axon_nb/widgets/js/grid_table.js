// The table of a grid. Only the rows and columns in sight are in the page, so that thousands scroll as well as ten.

import { fill, h, icon, put } from "./dom.js";
import { namer } from "./names.js";
import { GAPS } from "./sheet.js";

/** @import { State } from "./state.js" */
/** @import { Cells } from "./sheet.js" */

export const ROW = 30; // pixels, as in grid.css
const SPARE = 6; // rows drawn beyond each edge
const FEW = 10; // columns, which are then all drawn
const NAMES = 0.4; // the most of its width that the rows' names take, which stay while the rest scrolls
const UNSURE = 0.5;
const PERSON = { set: ["person", "corrected"], confirmed: ["check", "confirmed"], rejected: ["cross", "rejected"] };

export class GridTable {
  /** @param {State} state @param {(cell: number) => void} pick @param {(column: number) => void} sort */
  constructor(state, pick, sort) {
    this.state = state;
    this.pick = pick;
    this.sort = sort;
    this.key = `ax-${Math.random().toString(36).slice(2)}`;
    this.head = h("div", { class: "ax-cells-row ax-cells-head", role: "row", "aria-rowindex": 1 });
    this.body = h("div", { class: "ax-cells-body", role: "rowgroup" });
    this.element = h(
      "div",
      { class: "ax-cells", role: "grid", tabindex: 0, "data-lm-suppress-shortcuts": true },
      this.head,
      this.body,
    );
    /** @type {Cells | null} */
    this.cells = null;
    /** The rows of the sheet that are listed, in order. @type {number[]} */
    this.rows = [];
    /** @type {(cell: number) => boolean} */
    this.wanted = () => true;
    /** @type {Order} */
    this.order = null;
    this.cursor = -1;
    /** By their place in `rows`. @type {Map<number, {line: HTMLElement, looks: string}>} */
    this.drawn = new Map();
    this.headed = "";
    /** @type {number[]} */
    this.widths = [];
    /** The columns that are drawn: from the first, up to the second. */
    this.span = [0, 0];
    this.nameOf = namer([]);
    /** @type {Set<string>} */
    this.withdrawn = new Set();
    this.element.addEventListener("scroll", () => this.cover(), { passive: true });
    this.observer = new ResizeObserver(() => {
      this.measure();
      this.cover();
    });
    this.observer.observe(this.element);
    this.body.addEventListener("click", ({ target }) => {
      const cell = target instanceof Element && target.closest("[data-cell]");
      if (cell) pick(Number(cell.getAttribute("data-cell")));
    });
  }

  /** @param {Cells} cells @param {boolean} reshaped whether it has other columns than before */
  take(cells, reshaped) {
    this.cells = cells;
    if (this.body.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.body.replaceChildren();
    this.drawn.clear();
    this.rows = [];
    this.nameOf = namer(cells.shape.documents.map((name) => cells.called(name)));
    if (reshaped) this.widths = [-1, ...cells.shape.columns.keys()].map((column) => cells.widthOf(column));
    this.measure();
    put(this.element, "aria-label", cells.sheet.name);
  }

  measure() {
    const { element, cells, widths } = this;
    if (!cells) return;
    widths[0] = Math.min(cells.widthOf(-1), Math.max(110, Math.round(element.clientWidth * NAMES) || Infinity));
    element.style.setProperty("--columns", widths.map((width) => `${width}px`).join(" "));
    element.style.setProperty("--wide", `${widths.reduce((sum, width) => sum + width)}px`);
  }

  draw() {
    const gone = this.state.scene.sources.filter((source) => source.withdrawn !== undefined);
    this.withdrawn = new Set(gone.map((source) => source.name));
    /** @type {SheetColumn[]} */
    const headings = [
      { name: "document", question: "", needs: [], computed: false },
      ...(this.cells?.shape.columns ?? []),
    ];
    const sorted = this.order === "doubt" ? null : this.order;
    const headed = JSON.stringify([headings, sorted]);
    if (headed !== this.headed)
      fill(
        this.head,
        headings.map(({ name, question, needs, computed }, at) => {
          const direction = sorted?.column === at - 1 && (sorted.sign > 0 ? "ascending" : "descending");
          const attributes = { type: "button", title: question, "data-key": `sort ${at}`, class: "ax-cells-sort" };
          const basis =
            needs.length > 0 &&
            h("span", { class: "ax-cut ax-cells-basis", "aria-hidden": true }, `← ${needs.join(", ")}`);
          const words = [computed && icon("tool"), h("span", "ax-strong", name), basis];
          const control = h("button", { ...attributes, onclick: () => this.sort(at - 1) }, words);
          return h("div", { role: "columnheader", "aria-sort": direction }, control);
        }),
      );
    this.headed = headed;
    put(this.element, "aria-colcount", headings.length);
    put(this.element, "aria-rowcount", this.rows.length + 1);
    this.body.style.height = `${this.rows.length * ROW}px`;
    // The switch that has the keyboard goes with its row.
    if (this.body.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    for (const [place, { line, looks }] of this.drawn) {
      if (place < this.rows.length && looks === this.looks(place)) continue;
      line.remove();
      this.drawn.delete(place);
    }
    this.cover();
  }

  /** All that decides how a line is drawn, so that only those are drawn again which have changed.
   * @param {number} place */
  looks(place) {
    const cells = /** @type {Cells} */ (this.cells);
    const { ids, texts, kinds, people, remarks } = cells.sheet;
    const row = this.rows[place];
    const switches = cells.sourcesOf(row).map((source) => [this.isOn(source), this.withdrawn.has(source)]);
    const marks = cells
      .inRow(row)
      .slice(...this.span)
      .map((cell) => {
        const id = ids[cell];
        return [
          id,
          texts[cell],
          kinds[cell],
          people[cell],
          remarks[cell],
          cells.isFlagged(cell),
          this.wanted(cell),
          this.state.tried(id),
        ];
      });
    return JSON.stringify([row, switches, marks, this.order === "doubt"]);
  }

  /** Draws the rows that have come into sight, and drops those that have left it. */
  cover() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW) - SPARE);
    const last = Math.min(this.rows.length, Math.ceil((scrollTop + (clientHeight || 600)) / ROW) + SPARE);
    const span = this.columnsInSight();
    const same = span.join() === this.span.join();
    this.span = span;
    for (const [place, { line }] of this.drawn) {
      if (same && place >= first && place < last) continue;
      line.remove();
      this.drawn.delete(place);
    }
    // In the page they stand in order, for a screen reader and for copying.
    /** @type {HTMLElement | null} */
    let after = null;
    for (let place = last - 1; place >= first; place--) {
      if (!this.drawn.has(place)) {
        this.drawn.set(place, { line: this.body.insertBefore(this.line(place), after), looks: this.looks(place) });
      }
      after = this.drawn.get(place)?.line ?? null;
    }
  }

  columnsInSight() {
    const { scrollLeft, clientWidth } = this.element;
    const widths = this.widths.slice(1);
    if (widths.length <= FEW || !clientWidth) return [0, widths.length];
    let edge = 0;
    const ends = widths.map((width) => {
      edge += width;
      return edge;
    });
    /** @param {number} left */
    const passed = (left) => ends.filter((end) => end <= left).length;
    return [Math.max(0, passed(scrollLeft) - 1), passed(scrollLeft + clientWidth - this.widths[0]) + 1];
  }

  /** @param {string} source */
  isOn(source) {
    return !(this.withdrawn.has(source) || this.state.off.includes(source));
  }

  /** A switch for one source, or for all of a row's. @param {string} name @param {string[]} sources */
  toggle(name, sources) {
    const { state } = this;
    const standing = sources.filter((source) => !this.withdrawn.has(source));
    return h("button", {
      type: "button",
      role: "switch",
      class: "ax-switch",
      title: standing.length ? `Preview without ${name}` : "Withdrawn",
      "aria-label": name,
      "data-key": `switch ${name}`,
      "aria-checked": String(sources.some((source) => this.isOn(source))),
      disabled: !standing.length,
      onclick: () => state.toggle(...standing),
    });
  }

  /** @param {number} place */
  line(place) {
    const cells = /** @type {Cells} */ (this.cells);
    const row = this.rows[place];
    const [from, to] = this.span;
    const [name, sources] = [cells.nameOf(row), cells.sourcesOf(row)];
    const toggle = this.toggle(name, sources);
    toggle.tabIndex = -1;
    // A row of several files has no text of its own. The cursor's row lists its files above the table.
    const onclick = () => (sources.length > 1 ? this.pick(row * cells.width) : this.state.select(`@${sources[0]}`));
    const open = { type: "button", tabindex: -1, title: name, onclick };
    const on = sources.filter((source) => this.isOn(source)).length;
    const count = on < sources.length ? `${on} of ${sources.length}` : sources.length;
    const files = sources.length > 1 && h("span", { class: "ax-cells-sure", title: "Files" }, count);
    const line = h(
      "div",
      { class: "ax-cells-row", role: "row", "aria-rowindex": place + 2, "data-off": toggle.ariaChecked === "false" },
      h("div", { role: "rowheader" }, toggle, h("button", open, this.nameOf(name)), files),
      cells
        .inRow(row)
        .slice(from, to)
        .map((cell) => this.cell(cells, cell)),
    );
    if (line.children[1] instanceof HTMLElement) line.children[1].style.gridColumnStart = String(from + 2);
    line.style.top = `${place * ROW}px`;
    return line;
  }

  /** @param {Cells} cells @param {number} cell */
  cell(cells, cell) {
    const { ids, texts, kinds, people, remarks, confidences } = cells.sheet;
    const [id, person, flagged, confidence] = [ids[cell], people[cell], cells.isFlagged(cell), confidences[cell]];
    const tried = this.state.tried(id);
    const unsure = confidence !== null && !person && (confidence < UNSURE || this.order === "doubt");
    const gap = kinds[cell] === "silent" && Object.hasOwn(GAPS, texts[cell]) && texts[cell];
    const said = [texts[cell], person && PERSON[person][1], flagged && "needs review", remarks[cell]?.[0]];
    return h(
      "div",
      {
        id: `${this.key}-${cell}`,
        role: "gridcell",
        title: said.filter(Boolean).join(" · "),
        "aria-selected": cell === this.cursor && "true",
        "aria-colindex": (cell % cells.width) + 2,
        "data-cell": String(cell),
        "data-judgment": id,
        "data-status": id && (flagged ? "needs_review" : "current"),
        "data-kind": kinds[cell],
        "data-gap": gap,
        "data-word": person,
        "data-flag": flagged,
        "data-tried": tried && (tried.changed ? "changed" : "same"),
        "data-dim": !this.wanted(cell),
      },
      cells.toReview(cell) && icon("warn"),
      kinds[cell] === "error" && icon("cross"),
      person && icon(PERSON[person][0]),
      gap && !person && !flagged && icon(GAPS[gap][0]),
      h("span", "ax-value", texts[cell]),
      tried?.changed && h("span", "ax-new", tried.text),
      remarks[cell]?.[0] && h("span", { class: "ax-cells-remark", "data-word": remarks[cell][0] }, remarks[cell][0]),
      unsure && h("span", { class: "ax-cells-sure", title: "Confidence" }, confidence.toFixed(2).replace(/^0/, "")),
    );
  }

  /** Puts the cursor on a cell, and scrolls the table, never the page, until that is in sight. @param {number} cell */
  point(cell) {
    const { element, cells, widths } = this;
    put(this.body.querySelector("[aria-selected]") ?? this.body, "aria-selected", false);
    this.cursor = cell;
    const place = cells && cell >= 0 ? this.rows.indexOf(Math.floor(cell / cells.width)) : -1;
    put(element, "aria-activedescendant", place >= 0 && `${this.key}-${cell}`);
    if (!cells || place < 0) return;
    const column = (cell % cells.width) + 1;
    const left = widths.slice(1, column).reduce((sum, width) => sum + width, 0);
    const right = widths[0] + left + widths[column] - element.clientWidth;
    element.scrollLeft = Math.min(left, Math.max(element.scrollLeft, right));
    element.scrollTop = Math.min(place * ROW, Math.max(element.scrollTop, (place + 2) * ROW - element.clientHeight));
    this.cover();
    this.body.querySelector(`[data-cell="${cell}"]`)?.setAttribute("aria-selected", "true");
  }
}
