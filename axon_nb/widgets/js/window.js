// The full-window mode. A modal dialog is the one thing that escapes a notebook's clipping and stacking.

import { h, icon, iconButton, put } from "./dom.js";

/** Moves the explorer into a dialog and back. Its place in the page keeps its height meanwhile.
 * @param {HTMLElement} root */
export function fullWindow(root) {
  const dialog = h("dialog", { class: "ax-window", "aria-label": "Explorer", "data-lm-suppress-shortcuts": true });
  const holder = h("div", "", dialog);
  const toggle = iconButton("grow", "Full window", () => (dialog.open ? dialog.close() : enter()));

  /** @param {boolean} full */
  function show(full) {
    put(root, "data-full", full);
    put(toggle, "aria-pressed", String(full));
    toggle.replaceChildren(icon(full ? "shrink" : "grow"));
    toggle.focus({ preventScroll: true });
  }

  function enter() {
    holder.style.height = `${root.offsetHeight}px`;
    root.replaceWith(holder);
    dialog.append(root);
    dialog.showModal();
    show(true);
  }

  dialog.addEventListener("close", () => {
    holder.replaceWith(root);
    show(false);
  });
  return toggle;
}
