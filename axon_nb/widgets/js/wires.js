// The graph's lines. Those that look alike are one SVG path, which repaints far faster than an element for each.

import { put, svg } from "./dom.js";

/** @typedef {"dim" | "plain" | "near" | "flagged"} Look */

/** @type {Look[]} from the back to the front */
const LOOKS = ["dim", "plain", "near", "flagged"];

/** An arrowhead that continues the curve's last stretch. @param {string} path */
function arrowhead(path) {
  const [fromX, fromY, x, y] = path.slice(1).split(/[ C]/).slice(-4).map(Number);
  const angle = Math.atan2(y - fromY, x - fromX);
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  const corners = [x + 6.5 * dx, y + 6.5 * dy, x + 3.5 * dy, y - 3.5 * dx, x - 3.5 * dy, y + 3.5 * dx];
  return `M${corners.map((number) => number.toFixed(1)).join(" ")}Z`;
}

export class Wires {
  /** @param {View} view */
  constructor({ edges, width, height }) {
    this.lines = edges.map((line) => ({ ...line, head: arrowhead(line.path) }));
    const styles = [...new Set(edges.map((line) => line.style)), "head"];
    this.paths = LOOKS.flatMap((look) =>
      styles.map((style) => ({
        key: `${look} ${style}`,
        element: svg("path", { "data-look": look, "data-style": style }),
      })),
    );
    const attributes = { class: "ax-edges", width, height, "aria-hidden": "true" };
    this.element = svg("svg", attributes, ...this.paths.map((path) => path.element));
  }

  /** @param {(line: Line) => Look} lookOf */
  paint(lookOf) {
    /** @type {Record<string, string>} */
    const drawn = Object.fromEntries(this.paths.map(({ key }) => [key, ""]));
    for (const line of this.lines) {
      const look = lookOf(line);
      drawn[`${look} ${line.style}`] += line.path;
      drawn[`${look} head`] += line.head;
    }
    for (const { key, element } of this.paths) put(element, "d", drawn[key]);
  }
}
