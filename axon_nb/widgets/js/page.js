// The explorer in an exported page, which holds everything that it can show.

import { mount } from "./explorer.js";
import { State } from "./state.js";

/** @type {Exported} */
const record = JSON.parse(document.getElementById("record")?.textContent ?? "");

/** The stored layout that does what was asked, and otherwise differs least from the one on screen.
 * @param {string | null} id @param {boolean} open */
function storedView(id, open) {
  if (id === null) return record.views[open ? "open" : "folded"] ?? record.views.first;
  /** @param {View} view */
  const opened = (view) => new Set(view.rows.filter((row) => row.open).map((row) => row.id));
  const now = opened(pageState.scene.view);
  /** @param {View} view */
  const distance = (view) => {
    const then = opened(view);
    return now.size + then.size - 2 * [...then].filter((each) => now.has(each)).length;
  };
  const fitting = Object.values(record.views).filter((view) =>
    view.rows.some((row) => row.id === id && Boolean(row.open) === open),
  );
  if (!fitting.length) throw new Error("This page holds no layout for that. Its judgments are under Judgments.");
  return fitting.reduce((best, view) => (distance(view) < distance(best) ? view : best));
}

/** @type {Host} */
const pageHost = {
  live: false,
  view: "",
  async ask(request, given) {
    const { id, open, source, version, start, end, page } = /** @type {Given<"fold"> & Given<"page">} */ (given);
    if (request === "sheet") return /** @type {never} */ (record.sheets[/** @type {Given<"sheet">} */ (given).name]);
    if (request === "fold") pageState.show({ ...record.scene, view: storedView(id, open) });
    else if (request === "page") return /** @type {never} */ (record.pages[[source, version, start, end, page].join()]);
    else if (!Object.hasOwn(record.details, id ?? "")) throw new Error("This page does not hold the detail of that.");
    return /** @type {never} */ (record.details[id ?? ""]);
  },
  share() {},
};

const pageState = new State(pageHost, { ...record.scene, view: record.views.first }, [], record.selected);
mount(document.getElementById("explorer") ?? document.body, pageState);
