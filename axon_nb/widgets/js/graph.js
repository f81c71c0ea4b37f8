// The lineage view. Graphviz has placed everything; a switch only changes attributes, so nothing moves.

import { groupBox, sourceChip, stepCard } from "./cards.js";
import { Culling } from "./culling.js";
import { button, figure, fill, h, iconButton, put } from "./dom.js";
import { bringIntoSight } from "./focus.js";
import { isFlagged, paintRow, tag } from "./marks.js";
import { called, namer } from "./names.js";
import { Viewport } from "./viewport.js";
import { Wires } from "./wires.js";

/** @import { State } from "./state.js" */

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const UNFOLDED = 6; // groups that Descendants opens
const LOOSE = ["range", "order", "verdict"]; // lines that no flag travels along

export class Graph {
  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.world = h("div", "ax-world");
    this.viewport = new Viewport(this.world);
    this.culling = new Culling(this.viewport, (id) => {
      const shown = this.cards.get(id);
      if (shown?.row) paintRow(shown.element, shown.label, shown.row, state.preview, state.trial());
    });
    /** @type {Map<string, {element: HTMLElement, label: HTMLElement, card: Card, row?: Row}>} */
    this.cards = new Map();
    this.wires = new Wires(state.scene.view);
    /** @type {Set<string>} the cards that are switched off or flagged */
    this.down = new Set();
    /** @type {Set<string>} */
    this.dimmed = new Set();
    /** The cards that hold descendants of the selected source, where that has no card. @type {Set<string> | null} */
    this.reached = null;
    /** The groups that were unfolded to show those. @type {Set<string>} */
    this.unfolded = new Set();
    this.drawn = "";
    this.unfold = button("Unfold all", () => this.foldAll(true), "quiet");
    this.fold = button("Fold all", () => this.foldAll(false), "quiet");
    const legend = h("div", "ax-legend", tag("cited"), tag("shown"), tag("downstream"));
    legend.title = "It cited what is switched off, was shown it, or is downstream of a judgment that did.";
    const footer = h(
      "div",
      "ax-graph-foot",
      legend,
      this.unfold,
      this.fold,
      iconButton("minus", "Zoom out", () => this.viewport.zoom(1 / 1.3)),
      iconButton("plus", "Zoom in", () => this.viewport.zoom(1.3)),
      iconButton("fit", "Fit", () => this.viewport.fit()),
    );
    this.element = h("div", { class: "ax-graph", "data-home": true, tabindex: -1 }, this.viewport.element, footer);
    this.world.addEventListener("keydown", (event) => this.key(event));
    this.world.addEventListener("focusin", (event) => this.focused(event));
    state.on(["scene"], () => this.draw());
    state.on(["preview", "revision"], () => this.paint());
    state.on(["off"], () => state.lineage || this.paint());
    state.on(["selected", "found", "focus"], () => this.highlight());
    state.on(["selected"], () => this.showSelected());
    state.on(["selected", "focus"], () => this.unfolded.clear());
    state.on(["selected", "focus", "scene"], () => this.trace());
  }

  /** @param {boolean} open */
  foldAll(open) {
    this.viewport.moved = false;
    this.element.focus({ preventScroll: true }); // the button is about to be hidden
    return this.state.act("fold", { id: null, open });
  }

  draw() {
    const { state, viewport } = this;
    const { view, unfoldable, sources } = state.scene;
    this.unfold.hidden = !unfoldable || !view.rows.some((row) => row.group && !row.open);
    this.fold.hidden = !view.rows.some((row) => row.open && (row.depth || state.scene.runs > 1));
    const drawn = JSON.stringify([view, sources.length]);
    if (drawn === this.drawn) return;
    this.drawn = drawn;
    const rows = new Map(view.rows.map((row) => [row.id, row]));
    const before = this.cards;
    const named = namer([...view.rows.map((row) => row.title), ...sources.map(called)]);
    this.cards = new Map(
      view.cards.map((card) => {
        const row = rows.get(card.id);
        const made = row
          ? stepCard(state, card, row, rows.get(card.turn ?? ""), named)
          : sourceChip(state, card, named);
        return [card.id, { ...made, card, row }];
      }),
    );
    this.wires = new Wires(view);
    const boxes = view.boxes.map((place) => {
      return { place, element: groupBox(state, place, /** @type {Row} */ (rows.get(place.id)), named) };
    });
    this.culling.cards = view.cards;
    this.culling.placed = [
      ...boxes,
      ...[...this.cards.values()].map(({ element, card }) => ({ element, place: card })),
    ];
    fill(
      this.world,
      boxes.map((box) => box.element),
      this.wires.element,
      [...this.cards.values()].map((card) => card.element),
    );
    if (!this.world.querySelector(":focus")) this.world.querySelector(".ax-face")?.setAttribute("tabindex", "0");
    viewport.size = { width: view.width, height: view.height };
    const steps = [...this.cards.values()].filter((each) => each.row);
    const opened = before.size ? steps.find(({ card }) => !before.has(card.id)) : undefined;
    const running = steps.findLast(({ row }) => row?.outcome === "running");
    const { marks, tallies } = state.preview;
    const flagged = steps
      .filter(({ card, row }) => marks[row?.judgment ?? ""]?.rank || (!row?.open && tallies[card.id]))
      .map(({ card }) => card);
    viewport.start = (running ?? opened ?? this.selectedCard())?.card ?? busiest(flagged.length ? flagged : view.cards);
    viewport.moved &&= view.cards.some((card) => viewport.shows(card)); // what it looked at may be gone
    viewport.settle();
    if (opened && !state.scene.running) viewport.reveal(opened.card);
    this.highlight();
  }

  paint() {
    const { scene, off, preview } = this.state;
    const trial = this.state.trial();
    const withdrawn = new Set(scene.sources.flatMap((source) => (source.withdrawn === undefined ? [] : source.name)));
    /** @type {Set<string>} */
    const down = new Set();
    for (const [id, { element, label, row }] of this.cards) {
      if (row) {
        if (isFlagged(paintRow(element, label, row, preview, trial))) down.add(id);
        continue;
      }
      const name = id.slice(1);
      const count = id === "@" ? scene.sources.filter((source) => off.includes(source.name)).length : 0;
      const words = withdrawn.has(name)
        ? "withdrawn"
        : off.includes(name)
          ? "off"
          : count
            ? `${figure(count)} off`
            : "";
      put(element, "data-off", Boolean(name && words));
      put(label, "data-tone", words && "off");
      if (label.textContent !== words) label.textContent = words;
      if (words) down.add(id);
    }
    // An `if` is no judgment, but what decided it is passed on through it.
    for (const { from, to } of this.wires.lines)
      if (down.has(from) && this.cards.get(to)?.card.shape === "pill") down.add(to);
    this.down = down;
    this.paintWires();
    put(this.element, "data-flagged", preview.counts.flagged + preview.counts.already > 0);
    this.viewport.paintMap(scene.view.cards, down);
  }

  selectedCard() {
    const { state } = this;
    return [...this.cards.values()].find(({ card, row }) => (row ? state.isSelected(row) : state.selected === card.id));
  }

  showSelected() {
    const selected = this.selectedCard();
    if (!selected) return;
    this.viewport.start = selected.card;
    this.viewport.reveal(selected.card);
  }

  /** The cards that a card rests on, or those that rest on it. @param {string} id @param {boolean} upward */
  cone(id, upward) {
    /** @type {Map<string, string[]>} */
    const next = new Map();
    for (const { from, to, style } of this.wires.lines) {
      const [near, far] = upward ? [to, from] : [from, to];
      if (!LOOSE.includes(style)) next.set(near, [...(next.get(near) ?? []), far]);
    }
    const found = new Set([id]);
    for (const each of found) for (const other of next.get(each) ?? []) found.add(other);
    return found;
  }

  /** A folded group hides which of its judgments rest on a source, so one that holds some of them is opened. */
  async trace() {
    const { state } = this;
    const { selected, focus, lineage, scene } = state;
    const isLatest = state.turn("trace");
    if (focus !== "descendants" || !selected?.startsWith("@") || !this.element.parentNode) {
      if (!this.reached) return;
      this.reached = null;
      return this.highlight();
    }
    const source = selected.slice(1);
    const counts = lineage
      ? lineage.descendants(source, scene.view.rows)
      : await state.attempt("descendants", { source });
    if (!counts || !isLatest()) return;
    this.reached = new Set(Object.keys(counts));
    this.highlight();
    const mixed = scene.view.rows.filter((row) => row.group && !row.open && counts[row.id] < row.last - row.first);
    const first = this.selectedCard()?.card ?? scene.view.cards.find((card) => card.id in counts);
    if (first) this.viewport.centre(first);
    const next = mixed.find((row) => !this.unfolded.has(row.id));
    if (!next || mixed.length + this.unfolded.size > UNFOLDED) return;
    this.unfolded.add(next.id);
    state.host.ask("fold", { id: next.id, open: true }).catch(() => {}); // too large to draw, so it stays lit
  }

  highlight() {
    const { focus } = this.state;
    const selected = this.selectedCard()?.card.id;
    const cone = focus && selected ? this.cone(selected, focus === "ancestors") : this.reached;
    const matching = this.state.matching();
    /** @param {string} id */
    const dim = (id) =>
      Boolean(
        (cone && !cone.has(id) && (selected || id !== "@")) ||
          (matching && !matching.has(id) && this.cards.get(id)?.row),
      );
    for (const [id, { element }] of this.cards) {
      put(element, "data-selected", id === selected);
      put(element, "data-dim", dim(id));
    }
    this.dimmed = new Set([...this.cards.keys()].filter(dim));
    this.paintWires();
  }

  paintWires() {
    const { down, dimmed } = this;
    Object.assign(this.culling, { flagged: down, dimmed }).paint();
    const selected = this.selectedCard()?.card.id;
    this.wires.paint(({ from, to, style }) => {
      if (dimmed.has(from) || dimmed.has(to)) return "dim";
      if (down.has(from) && down.has(to) && !LOOSE.includes(style)) return "flagged";
      return from === selected || to === selected ? "near" : "plain";
    });
  }

  /** @param {FocusEvent} event */
  focused({ target }) {
    if (!(target instanceof HTMLElement)) return;
    for (const stop of this.world.querySelectorAll('[tabindex="0"]')) stop.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
    const frame = target.closest(".ax-card, .ax-box");
    if (frame instanceof HTMLElement && target.matches(":focus-visible")) {
      this.viewport.reveal({ id: "", x: frame.offsetLeft, y: frame.offsetTop, w: 184, h: 50 });
      bringIntoSight(target);
    }
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
    if (key === "+" || key === "=") this.viewport.zoom(1.3);
    else if (key === "-") this.viewport.zoom(1 / 1.3);
    else if (key === "0") this.viewport.fit();
    else if (key in ARROWS)
      nearest(target, [...this.world.querySelectorAll(":scope > :not([hidden]) button")], ARROWS[key])?.focus({
        preventScroll: true,
      });
    else return;
    event.preventDefault();
  }
}

/** Where a graph that does not fit opens: on the first card whose surroundings are about as full as any.
 * @param {Card[]} cards */
function busiest(cards) {
  const some = cards.slice(0, 300);
  const around = some.map(
    ({ x, y }) => some.filter((other) => Math.abs(other.x - x) < 380 && Math.abs(other.y - y) < 220).length,
  );
  const enough = 0.7 * Math.max(...around);
  return some.find((_, at) => around[at] >= enough);
}

/** @param {HTMLElement} from @param {Element[]} others @param {[number, number]} direction */
function nearest(from, others, [dx, dy]) {
  /** @param {Element} element */
  const centre = (element) => {
    const box = element.getBoundingClientRect();
    return [box.left + box.width / 2, box.top + box.height / 2];
  };
  const [x, y] = centre(from);
  let best = null;
  let least = Number.POSITIVE_INFINITY;
  for (const other of others) {
    const [ox, oy] = centre(other);
    const ahead = (ox - x) * dx + (oy - y) * dy;
    const distance = ahead + 3 * Math.abs((ox - x) * dy + (oy - y) * dx);
    if (ahead > 1 && distance < least) [best, least] = [other, distance];
  }
  return /** @type {HTMLElement | null} */ (best);
}
