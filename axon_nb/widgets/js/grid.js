// The grid view: a strip of filters, the table, the summary, and going through the cells by keyboard.

import { button, figure, fill, h, icon } from "./dom.js";
import { checkbox, form, labelled, textField } from "./forms.js";
import { GridTable, ROW } from "./grid_table.js";
import { Cells } from "./sheet.js";

/** @import { State } from "./state.js" */

const KEYS = "Enter corrects · C confirms · N next · Space previews without the row";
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
    this.slot = h("div", "ax-question");
    this.summary = h("div", "ax-cells-summary");
    this.foot = h("div", { class: "ax-cells-foot", "aria-live": "polite" });
    const parts = [this.strip, this.slot, this.table.element, this.summary, this.foot];
    this.element = h("div", { class: "ax-grid-view", "data-home": true, tabindex: -1 }, parts);
    this.name = "";
    this.filter = "";
    /** What N goes through. Like the rows it stays put while cells are decided. @type {number[]} */
    this.queue = [];
    /** The scene that the sheet was asked for. @type {unknown} */
    this.loaded = null;
    this.arranged = "";
    /** Whether the keyboard went to a form from here, and should come back. */
    this.away = false;
    this.table.element.addEventListener("keydown", (event) => this.press(event));
    this.table.element.addEventListener("dblclick", () => this.correct());
    state.on(["scene"], () => this.draw());
    state.on(["off"], () => this.mark());
    state.on(["found"], () => this.arrange());
    state.on(["revision", "work", "connection"], () => this.paint());
    state.on(["selected"], () => this.showSelected());
  }

  get cells() {
    return this.element.parentNode ? this.table.cells : null;
  }

  async draw() {
    const { state } = this;
    const { grids, events, running } = state.scene;
    if (!this.element.parentNode) return;
    if (!grids.names.includes(this.name)) this.name = grids.names[0];
    const wanted = running ? state.scene : `${events} ${this.name}`;
    if (wanted === this.loaded) return this.mark();
    this.loaded = wanted;
    if (!this.cells) fill(this.foot, "Asking the kernel…");
    const isLatest = state.turn("sheet");
    const [sheet, flagged] = await Promise.all([state.attempt("sheet", { name: this.name }), this.flagged()]);
    if (!isLatest()) return;
    if (!sheet || !flagged) {
      this.loaded = null;
      return;
    }
    /** @param {Sheet | undefined} one */
    const shape = (one) => JSON.stringify([one?.name, one?.documents, one?.columns]);
    const reshaped = shape(sheet) !== shape(this.table.cells?.sheet);
    this.table.take(new Cells(sheet, flagged), reshaped);
    if (reshaped) {
      Object.assign(this.table, { cursor: -1, order: this.table.order === "doubt" ? "doubt" : null });
      this.arranged = "";
      const root = this.element.closest(".axon");
      const height =
        (sheet.documents.length + 1) * ROW +
        (sheet.summary ? 150 : 96) +
        28 * (sheet.notes.length + Number(sheet.problems.length > 0));
      if (root instanceof HTMLElement) root.style.setProperty("--sheet", `${height}px`);
    }
    this.arrange();
    const { cursor } = this.table;
    // An update has put another judgment where the selected one was.
    if (cursor >= 0 && !state.selected) this.table.point(cursor);
    else this.showSelected();
    if (state.off.length) this.mark(); // a switch may have moved meanwhile
  }

  /** The judgments that need review, as previewed. */
  async flagged() {
    const { lineage, off } = this.state;
    if (!lineage) {
      const ids = await this.state.attempt("flagged", { off });
      return ids && new Set(ids);
    }
    const vertices = [...lineage.reach(off).flagged.keys()];
    return new Set(vertices.flatMap((vertex) => lineage.graph.judgments[vertex]?.id ?? []));
  }

  async mark() {
    if (!this.cells) return;
    const isLatest = this.state.turn("flagged");
    if (!this.state.lineage) this.paint(); // the switch moves before the kernel answers
    const flagged = await this.flagged();
    if (!flagged || !isLatest() || !this.cells) return;
    this.cells.flagged = flagged;
    this.arrange();
  }

  /** Lists the rows anew if the filter, the search or the order has changed. A verdict moves no row. */
  arrange() {
    const { cells, table, state } = this;
    if (!cells) return;
    const { texts, documents } = cells.sheet;
    const passes = cells.filters().find(([words]) => words === this.filter)?.[1] ?? (() => true);
    const query = state.query.trim().toLowerCase();
    table.wanted = (cell) =>
      passes(cell) &&
      (!query || `${documents[Math.floor(cell / cells.width)]}\n${texts[cell]}`.toLowerCase().includes(query));
    const arranged = JSON.stringify([this.filter, query, table.order, this.filter === "to review" && state.off]);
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
    this.paintSummary(cells);
    this.tell();
  }

  /** @param {Cells} cells */
  paintStrip(cells) {
    const { state, table } = this;
    const { names } = state.scene.grids;
    const all = [...cells.sheet.ids.keys()];
    /** @param {string} key @param {string} label @param {boolean} pressed @param {() => void} act */
    const chip = (key, label, pressed, act) => {
      const onclick = () => {
        act();
        this.arrange();
      };
      const attributes = { type: "button", class: "ax-chip", "data-key": key, "aria-pressed": String(pressed) };
      return h("button", { ...attributes, onclick }, label);
    };
    const filters = cells.filters().map(([words, passes]) => {
      const count = all.filter(passes).length;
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
      filters,
      cells.sheet.confidences.some((confidence) => confidence !== null) && doubt,
      h(
        "div",
        "ax-buttons",
        button("Next", () => this.next(1), "quiet"),
        able && [
          button("Update…", () => this.offerUpdate(), "quiet"),
          button("Export…", () => this.offerExport(), "quiet"),
        ],
      ),
    );
  }

  /** @param {Cells} cells */
  paintSummary({ sheet: { summary, problems, notes }, flagged }) {
    const { state } = this;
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
    const unread = h("summary", "", `Problems in reading the files: ${figure(problems.length)}`);
    fill(
      this.summary,
      summary &&
        h(
          "button",
          attributes,
          flagged.has(id) && icon("warn"),
          h("b", "", summary.title),
          h("span", "ax-value", summary.text),
          tried?.changed && h("span", "ax-new", tried.text),
        ),
      notes.length > 0 && h("div", "ax-wrap", notes.join("\n")),
      problems.length > 0 && h("details", "", unread, h("div", "ax-wrap", problems.join("\n"))),
    );
  }

  /** The line under the table: some news, or what the cursor's column asks. @param {string} [news] */
  tell(news) {
    const { cells, table, state } = this;
    if (!cells) return;
    const { remarks, columns, documents } = cells.sheet;
    const about = table.cursor >= 0 && (remarks[table.cursor]?.[1] || columns[table.cursor % cells.width].question);
    const listed = table.rows.length < documents.length ? `${figure(table.rows.length)} of ` : "";
    const words = news || about || `${listed}${figure(documents.length)} row${documents.length === 1 ? "" : "s"}`;
    const keys = h("span", "ax-cells-keys", state.host.live ? KEYS : PAGE_KEYS);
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
    this.away = false;
    this.table.point(cell);
    this.state.select(this.cells?.sheet.ids[cell] || null);
    this.table.point(cell); // the detail pane has taken some of the width
    this.tell();
  }

  showSelected() {
    const { cells, table, state } = this;
    if (!cells || !state.selected) return;
    const { ids } = cells.sheet;
    const cell = ids[table.cursor] === state.selected ? table.cursor : ids.indexOf(state.selected);
    if (cell >= 0) table.point(cell);
    this.tell();
  }

  /** Under a filter or by certainty it goes through every cell listed; otherwise through those that need a look.
   * @param {1 | -1} step */
  next(step) {
    const { cells, table, queue } = this;
    if (!cells) return false;
    const at = queue.indexOf(table.cursor);
    const ahead = [...queue.slice(at + 1), ...queue.slice(0, Math.max(at, 0))];
    const every = table.order === "doubt" || this.filter;
    const found = (step > 0 ? ahead : ahead.reverse()).find((cell) =>
      every ? table.wanted(cell) : cells.needsLook(cell),
    );
    if (found === undefined) this.tell(every ? "No other cell is listed." : "No other cell needs review.");
    else this.choose(found);
    table.element.focus({ preventScroll: true });
    return found !== undefined;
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
    const id = this.decidable;
    if (!id) return;
    this.away = true;
    this.state.decide(id, "correct");
  }

  async confirm() {
    const { state, cells, table, decidable: id } = this;
    if (!id || !cells) return;
    if (cells.sheet.kinds[table.cursor] === "error") return this.tell("An error can be corrected, and not confirmed.");
    // The cursor moves at once, so that a second C is meant for the next cell.
    const settled = cells.sheet.people[table.cursor] === "confirmed" && !cells.isFlagged(table.cursor);
    if (!this.next(1)) this.move(1, 0);
    if (!settled) await state.act("confirm", { id, reason: "" });
  }

  /** A form that was opened from here has closed, and its pane has taken the keyboard. @param {FocusEvent} event */
  regain({ target }) {
    if (!(this.away && target instanceof Element && target.matches(".ax-detail"))) return;
    this.away = false;
    this.table.element.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cells, table, state } = this;
    if (!cells || event.ctrlKey || event.metaKey || event.altKey || table.head.contains(document.activeElement)) return;
    const page = Math.max(1, Math.floor(table.element.clientHeight / ROW) - 2);
    const name = cells.sheet.documents[Math.floor(table.cursor / cells.width)];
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
      n: () => this.next(event.shiftKey ? -1 : 1),
      " ": () => name && state.toggle(name),
    };
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key]();
  }

  async offerUpdate() {
    const { state, name } = this;
    const close = () => fill(this.slot);
    const plan = await state.act("forecast", { name });
    if (!plan) return;
    if (!plan.due) return this.tell(plan.text);
    const send = () => {
      close();
      state.work("Updating", "update", { name }).then((said) => said && this.report(said));
    };
    fill(this.slot, form("Update", h("div", "ax-wrap", plan.text), send, close));
  }

  offerExport() {
    const { state, name } = this;
    const path = textField("", "", `${name.replace(":", "-")}.xlsx`);
    const replace = checkbox("Overwrite", false, "even if someone has edited it");
    const send = async () => {
      this.report(await state.ask("export", { name, path: path.value, overwrite: replace.input.checked }));
    };
    const fields = [labelled("File", path, ".xlsx, .csv or .md"), replace.element];
    fill(
      this.slot,
      form("Export", fields, send, () => fill(this.slot)),
    );
  }

  /** @param {string} words */
  report(words) {
    const done = h("div", { class: "ax-cells-report", "aria-live": "polite" }, h("span", "ax-wrap", words));
    done.append(button("Close", () => fill(this.slot), "quiet"));
    fill(this.slot, done);
  }
}
