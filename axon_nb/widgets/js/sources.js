// The sources pane: a switch for each, with its version and how much rests on it.

import { button, figure, fill, h, plural, put } from "./dom.js";
import { rove } from "./focus.js";
import { called, namer } from "./names.js";

/** @import { State } from "./state.js" */

const SOURCES_SHOWN = 60;
const SEARCHABLE = 7;

/** @param {Source} source */
function versionOf({ version, withdrawn }) {
  return withdrawn === undefined ? `v${version}` : "withdrawn";
}

/** @param {State} state */
export function sourcesPane(state) {
  const count = h("span", "ax-count");
  const search = h("input", {
    type: "search",
    class: "ax-input",
    "aria-label": "Search sources",
    placeholder: "Search",
  });
  const list = h("ul", "ax-source-list");
  /** @type {Map<string, {item: HTMLElement, toggle: HTMLElement, note: HTMLElement, source: Source}>} */
  let drawn = new Map();
  let limit = SOURCES_SHOWN;
  let listed = "";
  let nameOf = namer([]);
  // Each source has two controls: a switch, or Restore in its place, and its name.
  const settle = rove(list, "button:enabled", { ArrowDown: 2, ArrowUp: -2, ArrowRight: 1, ArrowLeft: -1 });

  /** @param {Source} source */
  function entry(source) {
    const { name } = source;
    const withdrawn = source.withdrawn !== undefined;
    const toggle = h("button", {
      type: "button",
      role: "switch",
      class: "ax-switch",
      "aria-label": called(source),
      "data-key": `switch ${name}`,
      disabled: withdrawn,
      onclick: () => state.toggle(name),
    });
    const note = h("span", "ax-source-note", versionOf(source));
    const label = h(
      "button",
      {
        type: "button",
        class: "ax-source-name",
        title: called(source),
        "data-key": name,
        onclick: () => state.select(`@${name}`),
      },
      nameOf(called(source)),
      note,
    );
    const restore =
      withdrawn && state.host.live && button("Restore", () => state.act("restore", { source: name }), "quiet");
    const item = h("li", { class: "ax-source", "data-withdrawn": withdrawn }, toggle, label, restore);
    drawn.set(name, { item, toggle, note, source });
    return item;
  }

  function more() {
    limit += 4 * SOURCES_SHOWN;
    draw();
  }

  function draw() {
    const { sources } = state.scene;
    const words = search.value.trim().toLowerCase();
    const found = sources.filter((source) => called(source).toLowerCase().includes(words));
    const shown = found.filter((source, at) => at < limit || state.off.includes(source.name));
    count.textContent = figure(sources.length);
    search.hidden = sources.length < SEARCHABLE;
    // While a run grows, the switches stay the same elements, so that a click on one is never lost.
    if (listed !== JSON.stringify([shown, found.length])) {
      listed = JSON.stringify([shown, found.length]);
      drawn = new Map();
      nameOf = namer(sources.map(called));
      fill(
        list,
        shown.map(entry),
        found.length > shown.length &&
          h("li", "", button(`${figure(found.length - shown.length)} more…`, more, "quiet")),
        !found.length && h("li", "ax-empty", sources.length ? "No source has that name." : "No evidence here."),
      );
      settle();
    }
    paint();
    tally();
  }

  async function tally() {
    const isLatest = state.turn("resting");
    let names = [...drawn.keys()];
    while (names.length && isLatest() && (state.lineage || !state.scene.running)) {
      const { lineage } = state;
      const counts = lineage
        ? Object.fromEntries(names.map((name) => [name, lineage.resting(name)]))
        : await state.attempt("resting", { names });
      if (!counts || !isLatest()) return;
      for (const [name, resting] of Object.entries(counts)) {
        const row = drawn.get(name);
        if (row) row.note.textContent = `${versionOf(row.source)} · ${plural(resting, "judgment")}`;
      }
      names = names.filter((name) => !Object.hasOwn(counts, name));
    }
  }

  function paint() {
    for (const [name, { item, toggle, source }] of drawn) {
      const on = source.withdrawn === undefined && !state.off.includes(name);
      put(toggle, "aria-checked", String(on));
      put(item, "data-off", !on);
      put(item, "data-selected", state.selected === `@${name}`);
    }
  }

  search.addEventListener("input", draw);
  state.on(["scene"], draw);
  state.on(["selected"], paint);
  state.on(["off"], () => (state.off.every((name) => drawn.has(name)) ? paint() : draw()));
  return h(
    "section",
    { class: "ax-sources", "aria-label": "Sources", "data-home": true, tabindex: -1 },
    h("div", "ax-heading", "Sources", count),
    search,
    list,
  );
}
