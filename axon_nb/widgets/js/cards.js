// The elements of the graph: a card for a step or a folded group, a box for an open one, a chip for a source.

import { h, icon, plural } from "./dom.js";
import { personChip } from "./marks.js";

/** @import { State } from "./state.js" */
/** @typedef {(name: string, look?: string) => HTMLElement} Namer */

/** @param {HTMLElement} element @param {Place} place */
function placed(element, { x, y, w, h: height }) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${height}px` });
  return element;
}

/** The arrow keys move among these, so only one of them at a time is a tab stop.
 * @param {string} look @param {string} key @param {string | undefined} label @param {() => unknown} onclick
 * @param {Child[]} children */
function control(look, key, label, onclick, ...children) {
  return h(
    "button",
    { type: "button", class: look, tabindex: -1, "data-key": key, "aria-label": label, onclick },
    children,
  );
}

/** @param {State} state @param {Row} row */
export function foldButton(state, row) {
  const label = `${row.open ? "Fold" : "Unfold"} ${row.title}`;
  const fold = () => state.act("fold", { id: row.id, open: !row.open });
  const element = control("ax-fold", `fold ${row.id}`, label, fold, icon(row.open ? "down" : "right"));
  element.title = label;
  return element;
}

/** @param {Row} row */
export function kindIcon(row) {
  return icon(row.outcome === "running" && !row.open ? "busy" : row.person === "set" ? "person" : row.kind);
}

/** @param {State} state @param {Place} place @param {Row} row @param {Namer} named */
export function groupBox(state, place, row, named) {
  const title = row.applies ?? row.title;
  const name = control(
    "ax-box-name",
    `box ${row.id}`,
    undefined,
    () => state.select(row.judgment ?? row.id),
    named(title, "ax-cut"),
  );
  name.title = title;
  const chosen = row.chosen && h("span", "ax-chosen", "model’s choice");
  const head = h("div", "ax-box-head", foldButton(state, row), name, chosen);
  return placed(h("div", { class: "ax-box", "data-outcome": row.outcome, "data-chosen": row.chosen }, head), place);
}

/** @param {State} state @param {Card} card @param {Row} row @param {Row | undefined} turn
 * @param {Namer} named */
export function stepCard(state, card, row, turn, named) {
  const folded = row.group && !row.open;
  const label = h("span", "ax-tag");
  const inside = folded && plural(row.last - row.first || (row.size ?? 0), row.last > row.first ? "judgment" : "node");
  const face = control(
    "ax-face",
    row.id,
    undefined,
    () => state.select(row.judgment ?? row.id),
    h("span", "ax-line", kindIcon(row), named(row.title), turn && named(turn.title, "ax-turn")),
    h("span", "ax-value", row.text || inside),
    label,
    personChip(row.person),
    row.chosen && h("span", "ax-chosen", "model’s choice"),
  );
  face.title = [row.title, turn?.title, row.text, inside].filter(Boolean).join("\n");
  const attributes = {
    class: "ax-card",
    "data-shape": card.shape,
    "data-node": row.id,
    "data-judgment": row.judgment,
    "data-outcome": row.outcome,
    "data-folded": folded,
    "data-person": row.person,
    "data-chosen": row.chosen,
  };
  return { element: placed(h("div", attributes, face, folded && foldButton(state, row)), card), label };
}

/** @param {State} state @param {Card} card @param {Namer} named */
export function sourceChip(state, card, named) {
  const real = card.id.length > 1;
  const name =
    card.id === "?" ? "unknown origin" : state.called(card.id.slice(1)) || plural(state.scene.sources.length, "source");
  const choose = () => real && state.select(card.id);
  const label = h("span", "ax-tag");
  const line = h("span", "ax-line", icon(card.id === "?" ? "warn" : "source"), icon("off"), named(name));
  const face = control("ax-face", card.id, undefined, choose, line, label);
  face.title = name;
  const attributes = { class: "ax-card", "data-shape": "source", "data-node": card.id };
  return { element: placed(h("div", attributes, face), card), label };
}
