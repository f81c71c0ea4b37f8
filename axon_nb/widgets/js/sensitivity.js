// What the selected judgment would be without each source under it.

import { button, callCount, fill, h, plural } from "./dom.js";
import { form } from "./forms.js";
import { tag } from "./marks.js";
import { namer } from "./names.js";
import { section } from "./passages.js";

/** @import { State } from "./state.js" */

/** @param {State} state @param {string} id @param {HTMLElement} slot @param {() => unknown} reload */
export async function openSensitivity(state, id, slot, reload) {
  const plan = await state.act("plan", { id });
  if (!plan) return;
  const start = async () => {
    if (!plan.sources) return fill(slot);
    fill(slot);
    await state.work("Measuring", "measure", { id });
    await reload();
  };
  const words = plan.sources
    ? `Leave out each of the ${plural(plan.sources, "source")} under it in turn, and see what it comes to. ` +
      `That takes ${callCount(plan.calls, plan.bounded)}, and changes no status.`
    : "No source lies under it.";
  fill(
    slot,
    form("Measure", h("div", "ax-wrap", words), start, () => fill(slot)),
  );
}

/** @param {State} state @param {Sensitivity} sensitivity */
export function sensitivitySection(state, { rows, caveat }) {
  const name = namer(rows.map((row) => state.called(row.source)));
  const lines = rows.map(({ source, text, changed, note }) => {
    const link = button("", () => state.select(`@${source}`), "quiet");
    link.title = state.called(source);
    fill(link, name(state.called(source)));
    const mark = changed === null ? tag("untracked", "unknown") : changed ? tag("changed") : tag("same", "the same");
    return h(
      "div",
      { class: "ax-without", "data-changed": String(changed) },
      h("div", "ax-line", h("span", "ax-muted", "Without"), link, mark),
      changed !== false && h("div", "ax-wrap", changed ? text : note),
    );
  });
  const made = section("Sensitivity", lines, h("div", "ax-muted", caveat));
  made.classList.add("ax-sensitivity");
  return made;
}
