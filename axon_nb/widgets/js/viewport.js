// Pan, zoom and fit, with a small map when the graph does not fit. The wheel alone still scrolls the page.

import { h, put } from "./dom.js";

const READABLE = 0.8; // a graph that fits only below this zoom opens on its beginning instead
const MAP = { longest: 120, shortest: 34 };

export class Viewport {
  /** @param {HTMLElement} world */
  constructor(world) {
    this.world = world;
    this.map = h("canvas", "");
    this.window = h("div", "ax-map-window");
    this.mapFrame = h("div", { class: "ax-map", "aria-hidden": "true" }, this.map, this.window);
    this.element = h("div", "ax-viewport", world, this.mapFrame);
    this.size = { width: 0, height: 0 };
    this.frame = { width: 0, height: 0 };
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    this.onMove = () => {};
    /** Once the user has moved it, it no longer fits itself to what it shows. */
    this.moved = false;
    this.observer = new ResizeObserver(([{ contentRect }]) => {
      if (!contentRect.width) return;
      const looking = this.start && this.shows(this.start) ? this.start : null;
      this.frame = { width: contentRect.width, height: contentRect.height };
      this.settle();
      if (looking && !this.shows(looking)) this.reveal(looking); // as when the detail opens beside it
    });
    this.observer.observe(this.element);
    this.element.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.element.addEventListener("pointerdown", (event) => this.drag(event));
    /** Where to look when the graph is too large to fit. @type {Place | undefined} */
    this.start = undefined;
  }

  fitting() {
    return Math.min(1, this.frame.width / (this.size.width || 1), this.frame.height / (this.size.height || 1));
  }

  settle() {
    const { frame, size, start } = this;
    if (!this.moved) {
      const across = Math.max(frame.width / size.width, frame.height / size.height);
      this.scale = this.fitting() >= READABLE ? this.fitting() : Math.min(0.9, Math.max(READABLE, across));
      this.x = start ? frame.width / 2 - (start.x + start.w / 2) * this.scale : 0;
      this.y = start ? frame.height / 2 - (start.y + start.h / 2) * this.scale : 0;
      if (this.fitting() * 1.001 >= this.scale) this.x = this.y = 0;
    }
    this.apply();
  }

  fit() {
    this.scale = this.fitting();
    this.moved = this.scale < READABLE;
    this.apply();
  }

  apply() {
    const { frame, size, scale } = this;
    /** What is smaller than the frame is centred, and what is larger covers it.
     * @param {number} offset @param {number} room @param {number} length */
    const bounded = (offset, room, length) =>
      length <= room + 1 ? (room - length) / 2 : Math.min(0, Math.max(room - length, offset));
    this.x = bounded(this.x, frame.width, size.width * scale);
    this.y = bounded(this.y, frame.height, size.height * scale);
    this.world.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px) scale(${scale})`;
    this.onMove();
    put(this.element, "data-overflows", frame.width > 0 && scale > this.fitting() * 1.01);
    /** @param {number} part @param {number} whole */
    const share = (part, whole) => `${Math.min(100, Math.max(0, (100 * part) / (whole * scale)))}%`;
    Object.assign(this.window.style, {
      left: share(-this.x, size.width),
      top: share(-this.y, size.height),
      width: share(frame.width, size.width),
      height: share(frame.height, size.height),
    });
  }

  /** @param {number} factor */
  zoom(factor, x = this.frame.width / 2, y = this.frame.height / 2) {
    const scale = Math.min(2.5, Math.max(this.fitting(), this.scale * factor));
    this.x = x - ((x - this.x) * scale) / this.scale;
    this.y = y - ((y - this.y) * scale) / this.scale;
    this.scale = scale;
    this.moved = true;
    this.apply();
  }

  /** Whether its middle is in the frame. @param {Place} place */
  shows({ x, y, w, h: height }) {
    const [across, down] = [this.x + (x + w / 2) * this.scale, this.y + (y + height / 2) * this.scale];
    return across > 0 && across < this.frame.width && down > 0 && down < this.frame.height;
  }

  /** Pans no more than it takes to show this place. @param {Place} place */
  reveal(place) {
    /** @param {number} offset @param {number} from @param {number} length @param {number} room */
    const near = (offset, from, length, room) =>
      Math.max(Math.min(offset, room - 20 - (from + length) * this.scale), 20 - from * this.scale);
    if (!this.frame.width) this.start = place;
    else {
      const [x, y] = [this.x, this.y];
      this.x = near(x, place.x, place.w, this.frame.width);
      this.y = near(y, place.y, place.h, this.frame.height);
      this.apply();
      this.moved ||= x !== this.x || y !== this.y;
    }
  }

  /** In the middle of what is on screen of the frame, whose edge may be below the window's. @param {Place} place */
  centre(place) {
    this.reveal(place);
    const box = this.element.getBoundingClientRect();
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, window.innerHeight)];
    if (!this.frame.width || bottom <= top) return;
    const before = this.y;
    this.y = (top + bottom) / 2 - box.top - (place.y + place.h / 2) * this.scale;
    this.apply();
    this.moved ||= before !== this.y;
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const box = this.element.getBoundingClientRect();
    const notches = Math.max(-30, Math.min(30, event.deltaY));
    this.zoom(Math.exp(-notches / 120), event.clientX - box.left, event.clientY - box.top);
  }

  /** @param {PointerEvent} down */
  drag(down) {
    if (down.button !== 0) return;
    const onMap = down.target instanceof Node && this.mapFrame.contains(down.target);
    const from = { x: this.x, y: this.y };
    const dragging = new AbortController();
    /** @param {PointerEvent} event */
    const move = (event) => {
      const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
      if (!event.buttons) return dragging.abort();
      if (!onMap && Math.hypot(dx, dy) < 4 && !this.element.hasPointerCapture(event.pointerId)) return;
      this.element.setPointerCapture(event.pointerId); // which also keeps the release from being a click on a card
      const box = this.mapFrame.getBoundingClientRect();
      const { frame, size, scale } = this;
      this.x = onMap ? frame.width / 2 - ((event.clientX - box.left) / box.width) * size.width * scale : from.x + dx;
      this.y = onMap ? frame.height / 2 - ((event.clientY - box.top) / box.height) * size.height * scale : from.y + dy;
      this.moved = true;
      this.apply();
    };
    if (onMap) move(down);
    this.element.addEventListener("pointermove", move, dragging);
    for (const end of ["pointerup", "pointercancel"])
      this.element.addEventListener(end, () => dragging.abort(), dragging);
  }

  /** @param {Place[]} cards @param {Set<string>} flagged */
  paintMap(cards, flagged) {
    const { width, height } = this.size;
    const shrink = MAP.longest / Math.max(width, height, 1);
    const [w, h] = [width, height].map((length) => Math.round(Math.max(MAP.shortest, length * shrink)));
    if (this.map.width !== 2 * w || this.map.height !== 2 * h) {
      Object.assign(this.map, { width: 2 * w, height: 2 * h });
      Object.assign(this.map.style, { width: `${w}px`, height: `${h}px` });
    }
    const pen = this.map.getContext("2d");
    if (!pen) return;
    pen.clearRect(0, 0, 2 * w, 2 * h);
    const [across, down] = [(2 * w) / width, (2 * h) / height];
    for (const loud of [false, true]) {
      pen.fillStyle = loud ? "#f08c00" : "#8b95a777";
      for (const card of cards) {
        if (flagged.has(card.id) !== loud) continue;
        const least = loud ? 3 : 1;
        pen.fillRect(card.x * across, card.y * down, Math.max(least, card.w * across), Math.max(least, card.h * down));
      }
    }
  }
}
