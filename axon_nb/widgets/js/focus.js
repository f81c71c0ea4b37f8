// Where the keyboard and the eye are: lists with one tab stop, and bringing things into sight.

/** @type {Record<string, number>} */
const STEPS = { ArrowDown: 1, ArrowUp: -1, Home: -Infinity, End: Infinity };

/** Makes a list one tab stop, within which the arrow keys move. Call what it returns after each refill.
 * @param {HTMLElement} list @param {string} selector its items
 * @param {Record<string, number>} more further keys, or other steps for these */
export function rove(list, selector, more = {}) {
  const items = () => /** @type {HTMLElement[]} */ ([...list.querySelectorAll(selector)]);
  const settle = () => {
    const all = items();
    const stop = all.find((item) => item === document.activeElement) ?? all[0];
    for (const item of all) item.tabIndex = item === stop ? 0 : -1;
  };
  list.addEventListener("focusin", settle);
  list.addEventListener("keydown", (event) => {
    const all = items();
    const at = all.indexOf(/** @type {HTMLElement} */ (event.target));
    const step = { ...STEPS, ...more }[event.key];
    if (at < 0 || step === undefined) return;
    event.preventDefault();
    all[Math.max(0, Math.min(all.length - 1, at + step))].focus();
  });
  return settle;
}

/** Scrolls no more than it takes, once the element has been laid out. @param {Element} element */
export function bringIntoSight(element) {
  requestAnimationFrame(() => element.scrollIntoView({ block: "nearest", inline: "nearest" }));
}
