// The grid view: a strip of filters, the table, the summary, and going through the cells by keyboard.

import { button, figure, fill, h, plural } from "./dom.js";
import { exportForm, report, updateForm } from "./grid_forms.js";
import { sourceSwitches, summaryParts } from "./grid_parts.js";
import { GridTable, ROW } from "./grid_table.js";
import { Cells, GAPS, TO_REVIEW } from "./sheet.js";

/** @import { State } from "./state.js" */

const KEYS = "Enter corrects · C confirms · U takes back · N next · Space previews without the row";
const PAGE_KEYS = "N next · Space previews without the row";

export class GridView {
  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.table = new GridTable(
      state,
      (cell) => this.choose(cell),
      (column) => this.sortBy(column),
    );
    this.strip = h("div", "ax-cells-strip");
    this.switches = h("div", "ax-cells-sources");
    this.slot = h("div", "ax-question");
    this.summary = h("div", "ax-cells-summary");
    this.foot = h("div", { class: "ax-cells-foot", "aria-live": "polite" });
    const parts = [this.strip, this.switches, this.slot, this.table.element, this.summary, this.foot];
    this.element = h("div", { class: "ax-grid-view", "data-home": true, tabindex: -1 }, parts);
    this.name = "";
    this.filter = "";
    /** What N goes through. Like the rows it stays put while cells are decided. @type {number[]} */
    this.queue = [];
    /** The last scene that was heard. @type {Scene | null} */
    this.heard = null;
    this.asking = false;
    /** What the cells' marks are for. @type {string[]} */
    this.marked = [];
    this.arranged = "";
    /** The cell that C has just confirmed and left, which is the one that U means. */
    this.left = -1;
    this.table.element.addEventListener("keydown", (event) => this.press(event));
    this.table.element.addEventListener("dblclick", () => this.correct());
    state.on(["scene"], () => this.draw());
    state.on(["off"], () => this.mark());
    state.on(["revision", "work", "connection"], () => this.paint());
    state.on(["selected"], () => this.showSelected());
  }

  get cells() {
    return this.element.parentNode ? this.table.cells : null;
  }

  draw() {
    const { state } = this;
    const { scene } = state;
    if (!scene.grids.names.includes(this.name)) this.name = scene.grids.names[0];
    if (!this.element.parentNode) return;
    const fresh = scene !== this.heard;
    this.heard = scene;
    const taken = fresh && scene.sheet && this.take(scene.sheet);
    const { cells } = this.table;
    const behind = fresh && !taken && (state.host.live || !cells);
    if (behind || !cells?.complete || cells.sheet.name !== this.name) this.fetch();
    if (cells) this.mark();
    else fill(this.foot, "Asking the kernel…");
  }

  /** One request at a time. Changes that pass meanwhile are asked for after it. */
  async fetch() {
    const { state, table, name } = this;
    if (this.asking) return;
    this.asking = true;
    const since = table.cells?.complete && table.cells.sheet.name === name ? table.cells.sheet.stamp : 0;
    const sheet = await state.attempt("sheet", { name, since });
    this.asking = false;
    if (!sheet) return;
    this.take(sheet);
    this.mark();
    const told = state.scene.sheet;
    if (name !== this.name || (told?.name === name && told.stamp > sheet.stamp)) this.fetch();
  }

  /** Returns whether that brought the table up to its stamp. @param {Sheet} sheet */
  take(sheet) {
    const { state, table } = this;
    const { shape, since = 0 } = sheet;
    const old = table.cells?.sheet.name === sheet.name ? table.cells : null;
    if (sheet.name !== this.name) return false;
    if (old && sheet.stamp < old.sheet.stamp && old.complete) return true;
    if (!shape) {
      if (!old || since > old.sheet.stamp) return false;
      old.patch(sheet);
    } else {
      const cells = new Cells(sheet, shape);
      if (old?.complete && !cells.complete) return false; // the rows in sight stay until all have come
      this.reshape(cells, old);
    }
    // An update has put another judgment where the selected one was.
    if (table.cursor >= 0 && !state.selected) table.point(table.cursor);
    return true;
  }

  /** @param {Cells} cells @param {Cells | null} old */
  reshape(cells, old) {
    const { state, table } = this;
    const { documents, columns, size, problems, files, given } = cells.shape;
    const alike = old !== null && JSON.stringify(old.shape.columns) === JSON.stringify(columns);
    const row =
      alike && table.cursor >= 0 ? documents.indexOf(old.shape.documents[Math.floor(table.cursor / old.width)]) : -1;
    table.cursor = row < 0 ? -1 : row * cells.width + (table.cursor % cells.width);
    if (!alike && table.order !== "doubt") table.order = null;
    table.take(cells, !alike);
    this.arranged = "";
    this.left = -1;
    const sources = [
      ...documents.flatMap((_, at) => cells.sourcesOf(at)),
      ...given.filter((one) => one.source).map((one) => one.id),
    ];
    state.sheetSources = new Map(sources.map((name) => [name, cells.called(name)]));
    const { summary, notes } = cells.sheet;
    const strips = notes.length + Number(problems.length > 0) + Number(given.length + Object.keys(files).length > 0);
    const root = this.element.closest(".axon");
    const height = (size + 1) * ROW + (summary ? 150 : 96) + 30 * strips;
    if (root instanceof HTMLElement) root.style.setProperty("--sheet", `${height}px`);
    this.arrange();
    this.showSelected();
  }

  async mark() {
    const { off, lineage } = this.state;
    if (!this.cells) return;
    const isLatest = this.state.turn("flagged");
    const asked = off.length ? this.state.flagged() : null;
    if (asked && !lineage) this.paint(); // the switch moves before the kernel answers
    const flagged = asked ? await asked : this.cells.standing;
    if (!flagged || !isLatest() || !this.cells) return;
    this.cells.flagged = flagged;
    this.marked = off;
    this.arrange();
  }

  /** Lists the rows anew if the filter, the search or the order has changed. A verdict moves no row. */
  arrange() {
    const { cells, table, state, filter } = this;
    if (!cells) return;
    const query = state.query.trim().toLowerCase();
    table.wanted = (cell) =>
      cells.passes(cell, filter) &&
      (!query ||
        `${cells.nameOf(Math.floor(cell / cells.width))}\n${cells.sheet.texts[cell]}`.toLowerCase().includes(query));
    const arranged = JSON.stringify([filter, query, table.order, filter === TO_REVIEW && this.marked]);
    if (arranged !== this.arranged) {
      if (this.arranged) table.element.scrollTop = 0;
      this.arranged = arranged;
      table.rows = cells.rows(table.wanted, table.order);
      this.queue = cells.queue(table.rows, table.wanted, table.order === "doubt");
    }
    this.paint();
  }

  paint() {
    const { cells, table } = this;
    if (!cells) return;
    table.draw();
    this.paintStrip(cells);
    fill(this.summary, summaryParts(this.state, cells));
    this.tell();
    this.state.count(cells.complete ? cells.tally(this.marked) : null);
  }

  /** @param {Cells} cells */
  paintStrip(cells) {
    const { state, table } = this;
    const { names } = state.scene.grids;
    /** @param {string} key @param {string} label @param {boolean} pressed @param {() => void} act */
    const chip = (key, label, pressed, act) => {
      const onclick = () => {
        act();
        this.arrange();
      };
      const attributes = { type: "button", class: "ax-chip", "data-key": key, "aria-pressed": String(pressed) };
      return h("button", { ...attributes, onclick }, label);
    };
    const filters = cells.filters().map(([words, count]) => {
      const pressed = words === this.filter;
      const toggle = () => {
        this.filter = pressed ? "" : words;
      };
      return (count > 0 || pressed) && chip(words, `${figure(count)} ${words}`, pressed, toggle);
    });
    const byDoubt = table.order === "doubt";
    const doubt = chip("doubt", "Least certain first", byDoubt, () => {
      table.order = byDoubt ? null : "doubt";
    });
    const options = names.map((name) => new Option(name, name, false, name === this.name));
    const chooser = h("select", { class: "ax-input", "aria-label": "Grid", "data-key": "grid" }, options);
    chooser.addEventListener("change", () => {
      this.name = chooser.value;
      this.draw();
    });
    const able = state.host.live && state.connected && !state.working;
    fill(
      this.strip,
      names.length > 1 && chooser,
      cells.complete && [filters, cells.sheet.confidences.some((confidence) => confidence !== null) && doubt],
      h(
        "div",
        "ax-buttons",
        button("Next", () => this.next(1), "quiet"),
        able && [
          button("Update…", () => this.offerUpdate(), "quiet"),
          button("Export…", () => fill(this.slot, exportForm(state, this.name, this.slot)), "quiet"),
        ],
      ),
    );
  }

  /** The line under the table: some news, or what the cursor's column asks. @param {string} [news] */
  tell(news) {
    const { cells, table, state } = this;
    if (!cells) return;
    const [{ remarks, kinds, texts }, { columns, documents, size }] = [cells.sheet, cells.shape];
    const { cursor } = table;
    const gap = kinds[cursor] === "silent" ? GAPS[texts[cursor]]?.[1] : "";
    const about =
      cursor >= 0 && (remarks[cursor]?.[1] || [columns[cursor % cells.width].question, gap].join(" ").trim());
    const listed = table.rows.length < size ? `${figure(table.rows.length)} of ` : "";
    const coming = documents.length < size ? ". The others are on their way." : "";
    const words = news || about || `${listed}${plural(size, "row")}${coming}`;
    const keys = h("span", "ax-cells-keys", state.host.live ? KEYS : PAGE_KEYS);
    fill(this.switches, sourceSwitches(state, table, cells));
    fill(this.foot, h("span", { class: "ax-cut", title: words }, words), keys);
  }

  /** @param {number} column -1 for the documents */
  sortBy(column) {
    const { order } = this.table;
    const sign = order && order !== "doubt" && order.column === column ? order.sign : 0;
    this.table.order = sign < 0 ? null : { column, sign: sign ? -1 : 1 };
    this.arrange();
  }

  /** @param {number} cell */
  choose(cell) {
    this.left = -1;
    this.table.point(cell);
    this.state.select(this.cells?.sheet.ids[cell] || null);
    this.table.point(cell); // the detail pane has taken some of the width
    this.tell();
  }

  showSelected() {
    const { cells, table, state } = this;
    if (!cells || !state.selected) return;
    const places = cells.places.get(state.selected) ?? [];
    if (places.length) table.point(places.includes(table.cursor) ? table.cursor : places[0]);
    this.tell();
  }

  /** Under a filter or by certainty it goes through every cell listed; otherwise through those that need a look.
   * @param {1 | -1} step @param {boolean} focus whether the table takes the keyboard */
  next(step, focus = true) {
    const { cells, table, queue, state } = this;
    if (!cells) return false;
    const every = table.order === "doubt" || this.filter || state.query.trim();
    const any = every || !state.tally || state.tally.review + state.tally.failed > 0;
    const at = any ? queue.indexOf(table.cursor) : -1;
    let found = -1;
    for (let ahead = 1; any && found < 0 && ahead <= queue.length - Number(at >= 0); ahead++) {
      const cell = queue[((step < 0 ? Math.max(at, 0) : at) + step * ahead + queue.length) % queue.length];
      if (every ? table.wanted(cell) : cells.needsLook(cell)) found = cell;
    }
    if (found < 0) this.tell(every ? "No other cell is listed." : "No other cell needs review.");
    else this.choose(found);
    if (focus) table.element.focus({ preventScroll: true });
    return found >= 0;
  }

  /** @param {number} down @param {number} across */
  move(down, across) {
    const { cells, table } = this;
    if (!cells || !table.rows.length || !cells.width) return;
    const place = table.cursor < 0 ? -1 : table.rows.indexOf(Math.floor(table.cursor / cells.width));
    /** @param {number} value @param {number} size */
    const within = (value, size) => Math.max(0, Math.min(size - 1, value));
    const row = table.rows[place < 0 ? 0 : within(place + down, table.rows.length)];
    this.choose(row * cells.width + (place < 0 ? 0 : within((table.cursor % cells.width) + across, cells.width)));
  }

  /** The judgment under the cursor, if a person can decide on it here. */
  get decidable() {
    return (this.state.host.live && this.cells?.sheet.ids[this.table.cursor]) || null;
  }

  correct() {
    const { cells, table, decidable: id } = this;
    if (!id || !cells) return;
    const text = cells.sheet.kinds[table.cursor] === "answer" ? cells.sheet.texts[table.cursor] : "";
    this.left = -1;
    this.state.correct(id, cells.label(table.cursor), text);
  }

  async confirm() {
    const { state, cells, decidable: id } = this;
    const { cursor } = this.table;
    if (!id || !cells) return;
    if (cells.sheet.kinds[cursor] === "error") return this.tell("An error can be corrected, and not confirmed.");
    const settled = cells.sheet.people[cursor] === "confirmed" && !cells.isFlagged(cursor);
    const given = settled || state.act("confirm", { id, reason: "" });
    // The cursor moves at once, so that a second C is meant for the next cell.
    if (!this.next(1)) this.move(1, 0);
    if (!settled) this.left = cursor;
    await given;
  }

  async retract() {
    const { state, cells, table, left } = this;
    if (!cells || (!this.decidable && left < 0)) return;
    const cell = left < 0 ? table.cursor : left;
    if (left < 0 && !cells.sheet.people[cell]) return this.tell("This cell has no verdict to take back.");
    const taken = state.act("retract", { id: cells.sheet.ids[cell], reason: "" });
    this.choose(cell);
    if ((await taken) === undefined || table.cursor !== cell) return;
    this.choose(cell); // a correction has given way to the model's answer
    this.tell(`Took back the verdict on ${cells.label(cell)}.`);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cells, table, state } = this;
    if (!cells || event.ctrlKey || event.metaKey || event.altKey || table.head.contains(document.activeElement)) return;
    const page = Math.max(1, Math.floor(table.element.clientHeight / ROW) - 2);
    const sources = table.cursor < 0 ? [] : cells.sourcesOf(Math.floor(table.cursor / cells.width));
    /** @type {Record<string, () => unknown>} */
    const keys = {
      arrowdown: () => this.move(1, 0),
      arrowup: () => this.move(-1, 0),
      arrowright: () => this.move(0, 1),
      arrowleft: () => this.move(0, -1),
      pagedown: () => this.move(page, 0),
      pageup: () => this.move(-page, 0),
      home: () => this.move(-Infinity, 0),
      end: () => this.move(Infinity, 0),
      enter: () => this.correct(),
      c: () => event.repeat || this.confirm(),
      u: () => event.repeat || this.retract(),
      n: () => this.next(event.shiftKey ? -1 : 1),
      " ": () => state.toggle(...sources.filter((name) => !table.withdrawn.has(name))),
    };
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key]();
  }

  async offerUpdate() {
    const { state, name, slot } = this;
    const plan = await state.act("forecast", { name });
    if (plan?.due) fill(slot, updateForm(state, name, plan, slot));
    else if (plan) report(plan.text, slot);
  }
}
