// Building elements. Text only ever goes in as text nodes, so nothing that a user or a model wrote becomes markup.

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Record<string, unknown>} attributes A string is the class. `on…` adds a listener.
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), (event) => value(event));
    else put(element, name, value);
  }
  fill(element, children);
  return element;
}

/** Sets or removes an attribute, and leaves the element alone if it is already so.
 * @param {Element} element @param {string} name @param {unknown} value */
export function put(element, name, value) {
  if (value === undefined || value === null || value === false || value === "") element.removeAttribute(name);
  else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
}

/** Fills it anew. If that removes what had the keyboard's focus, the focus goes to the element with the same
 * `data-key`, or else to a grid's table, or to the nearest one that is marked `data-home`.
 * @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  /** @type {(Node | string)[]} */
  const nodes = [];
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) nodes.push(child instanceof Node ? child : String(child));
  };
  add(children);
  const focused = document.activeElement;
  const inside = focused !== element && element.contains(focused);
  element.replaceChildren(...nodes);
  if (!inside) return;
  const key = focused?.getAttribute("data-key");
  const again = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const root = element.closest(".axon");
  const home =
    root?.querySelector("[role=grid]") || element.closest("[data-home]") || root?.querySelector("[data-home]");
  const next = again || home;
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/** @param {string} tag @param {Record<string, unknown>} attributes @param {Element[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) put(element, name, value);
  element.append(...children);
  return element;
}

/** @type {Record<string, string>} */
const ICONS = {
  source: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  ask: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z",
  find: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5L14 14",
  tool: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  flow: "M2.5 2.5h4v4h-4zM9.5 9.5h4v4h-4zM4.5 6.5v5h5",
  loop: "M13 8a5 5 0 11-1.5-3.6M12 1.8v3H9",
  turn: "M4 3v6h8M9.5 6.5L12 9l-2.5 2.5",
  branch: "M8 2l6 6-6 6-6-6z",
  choice: "M8 14V9L3.5 3.5M8 9l4.5-5.5M3 6.5V3h3.5M13 6.5V3H9.5",
  par: "M2.5 5h11M2.5 11h11M11 3l2.5 2L11 7M11 9l2.5 2-2.5 2",
  page: "M8 2.5L14 6 8 9.5 2 6zM2 9.5L8 13l6-3.5",
  person: "M8 2.5a2.5 2.5 0 100 5 2.5 2.5 0 000-5zM3 13.5c.5-5 9.5-5 10 0",
  memory: "M4 2.5h8v11L8 10.5l-4 3z",
  computed: "M3.5 6h9M3.5 10h9",
  off: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 11.8l7.6-7.6",
  check: "M3 8.5l3.5 3.5L13 4.5",
  warn: "M8 2.2l6.2 11H1.8zM8 6.5v3M8 11.3v.2",
  eye: "M1.5 8C4.5 2.5 11.5 2.5 14.5 8 11.5 13.5 4.5 13.5 1.5 8zM8 6.3a1.7 1.7 0 100 3.4 1.7 1.7 0 000-3.4z",
  cross: "M4 4l8 8M12 4l-8 8",
  plus: "M3.5 8h9M8 3.5v9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  right: "M6 3.5L10.5 8 6 12.5",
  down: "M3.5 6L8 10.5 12.5 6",
  grow: "M9.5 2.5h4v4M13.5 2.5l-4.5 4.5M6.5 13.5h-4v-4M2.5 13.5L7 9",
  shrink: "M13 7H9V3M9 7l4.5-4.5M3 9h4v4M7 9l-4.5 4.5",
  unsure: "M5.3 5.8a2.7 2.7 0 114 2.4C8.4 8.7 8 9.2 8 10.2M8 13v.2",
  busy: "M8 2.5A5.5 5.5 0 112.5 8",
};
/** @type {Record<string, string>} */
const SAME_ICON = { exec: "ask", llm: "ask", function: "tool", runs: "page" };

/** @param {string} name An icon, or a kind of node. */
export function icon(name) {
  const shape = [SAME_ICON[name], name].find((each) => Object.hasOwn(ICONS, each)) ?? "computed";
  const attributes = { class: "ax-icon", "data-icon": shape, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[shape] }));
}

/** The work, made to do nothing while it is still under way. `disabled` would cost the button its focus.
 * @param {HTMLElement} control @param {() => unknown} work */
export function once(control, work) {
  return async () => {
    if (control.hasAttribute("aria-disabled")) return;
    put(control, "aria-disabled", true);
    try {
      await work();
    } finally {
      put(control, "aria-disabled", false);
    }
  };
}

/** @param {string} label @param {() => unknown} onclick @param {"primary" | "quiet" | ""} look */
export function button(label, onclick, look = "") {
  const made = h("button", { type: "button", class: "ax-button", "data-look": look, "data-key": label }, label);
  const work = once(made, onclick);
  // The second click of a double click may land on the button that has taken the first one's place.
  made.addEventListener("click", (event) => event.detail > 1 || work());
  return made;
}

/** @param {string} name @param {string} label @param {() => unknown} onclick */
export function iconButton(name, label, onclick) {
  return h("button", { type: "button", class: "ax-tool", title: label, "aria-label": label, onclick }, icon(name));
}

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} count */
export function figure(count) {
  return NUMBERS.format(count);
}

/** @param {number} calls @param {boolean} bounded */
export function callCount(calls, bounded) {
  return `${bounded ? "at most" : "about"} ${plural(calls, "model call")}`;
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}
