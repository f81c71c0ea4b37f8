// A large graph repaints quickly because little of it is rendered: only the cards near the frame, and from afar,
// where no word could be read, plain blocks on a canvas instead.

import { h, put } from "./dom.js";

/** @import { Viewport } from "./viewport.js" */

const LARGE = 100; // cards
const FAR = 0.4; // zoom
const NEAR = 130; // pixels around the frame, enough for the arrow keys to find the next card

export class Culling {
  /** @param {Viewport} viewport @param {(id: string) => void} onShown Told of each card that comes into sight. */
  constructor(viewport, onShown) {
    this.viewport = viewport;
    this.onShown = onShown;
    this.canvas = h("canvas", { class: "ax-far", hidden: true });
    /** @type {{element: HTMLElement, place: Place}[]} */
    this.placed = [];
    /** @type {Place[]} */
    this.cards = [];
    /** @type {Set<string>} */
    this.flagged = new Set();
    /** @type {Set<string>} */
    this.dimmed = new Set();
    viewport.world.after(this.canvas);
    viewport.onMove = () => this.cull();
    this.canvas.addEventListener("click", (event) => viewport.zoom(0.9 / viewport.scale, event.offsetX, event.offsetY));
  }

  cull() {
    const { x, y, scale, frame } = this.viewport;
    const large = this.cards.length > LARGE;
    const far = large && scale < FAR;
    /** @param {number} start @param {number} length @param {number} room */
    const outside = (start, length, room) => start > room + NEAR || start + length < -NEAR;
    const stop = this.viewport.world.querySelector('[tabindex="0"]');
    for (const { element, place } of large ? this.placed : []) {
      const away =
        outside(x + place.x * scale, place.w * scale, frame.width) ||
        outside(y + place.y * scale, place.h * scale, frame.height);
      const hidden = (far || away) && !element.contains(stop);
      if (hidden === element.hidden) continue;
      element.hidden = hidden;
      if (!hidden) this.onShown(place.id);
    }
    put(this.canvas, "hidden", !far);
    this.paint();
  }

  paint() {
    const pen = !this.canvas.hidden && this.canvas.getContext("2d");
    if (!pen) return;
    const { x, y, scale, frame } = this.viewport;
    const [width, height] = [frame.width, frame.height].map((length) => Math.round(length * devicePixelRatio));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, frame.width, frame.height);
    for (const loud of [false, true]) {
      const least = loud ? 3 : 1;
      pen.fillStyle = loud ? "#f08c00" : "#98a2b3";
      for (const card of this.cards) {
        if (this.flagged.has(card.id) !== loud) continue;
        pen.globalAlpha = this.dimmed.has(card.id) ? 0.2 : 1;
        const [w, tall] = [card.w, card.h].map((length) => Math.max(least, length * scale));
        pen.fillRect(x + card.x * scale, y + card.y * scale, w, tall);
      }
    }
  }
}
