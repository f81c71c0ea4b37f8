// The frame: a toolbar, the bar, and three panes.

import { statusBar } from "./bar.js";
import { detailPane } from "./detail.js";
import { figure, fill, h, icon, put } from "./dom.js";
import { Graph } from "./graph.js";
import { GridView } from "./grid.js";
import { callTree, judgmentTable } from "./lists.js";
import { repairPanel } from "./repair.js";
import { ReportView } from "./report_view.js";
import { sourcesPane } from "./sources.js";
import { fullWindow } from "./window.js";

/** @import { State } from "./state.js" */

const FILTERS = { "": "Any status", needs_review: "Needs review", current: "Current", superseded: "Superseded" };

/** @param {State} state @param {GridView} grid @param {ReportView} report */
function searchControls(state, grid, report) {
  const search = h("input", {
    type: "search",
    class: "ax-input",
    "aria-label": "Search judgments",
    placeholder: "Search",
  });
  const options = Object.entries(FILTERS).map(([value, name]) => new Option(name, value));
  const filter = h("select", { class: "ax-input", "aria-label": "Filter by status" }, options);
  const count = h("span", "ax-found");
  let typing = 0;
  search.addEventListener("input", () => {
    state.query = search.value;
    grid.arrange();
    clearTimeout(typing);
    if (state.lineage) state.search();
    else typing = setTimeout(() => state.search(), 200);
  });
  // Enter steps through the matches.
  search.addEventListener("keydown", ({ key }) => {
    const ids = state.found?.found.map((judgment) => judgment.id) ?? [];
    if (key !== "Enter") return;
    if (grid.cells) grid.next(1, false);
    else if (report.prose) report.next(1);
    else if (ids.length) state.select(ids[(ids.indexOf(state.selected ?? "") + 1) % ids.length]);
  });
  filter.addEventListener("change", () => {
    state.status = filter.value;
    state.search();
  });
  state.on(["found"], () => fill(count, state.found && state.matching() && figure(state.found.total)));
  return [h("div", "ax-search", icon("find"), search, count), filter];
}

/** @param {HTMLElement} parent @param {State} state */
export function mount(parent, state) {
  const graph = new Graph(state);
  const grid = new GridView(state);
  const report = new ReportView(state);
  const views = { Lineage: graph, Calls: callTree(state), Judgments: judgmentTable(state), Grid: grid, Report: report };
  const sources = sourcesPane(state);
  const stage = h("div", { class: "ax-stage", role: "tabpanel" });
  const tabs = Object.entries(views).map(([name, view]) => {
    const show = () => {
      for (const tab of tabs) put(tab, "aria-selected", String(tab.textContent === name));
      put(stage, "aria-label", name);
      put(root, "data-view", name);
      if (view === grid) sources.remove();
      else if (!sources.parentNode) stage.before(sources);
      const { live, view: here } = state.host;
      if (live && state.scene.grids.names.length) state.attempt("front", { view: here, grid: view === grid });
      fill(stage, view.element);
      if (view !== grid) state.count(null);
      report.aside.hidden = view !== report;
      state.listing = name === "Judgments";
      state.search();
      if (view !== graph) view.draw();
      view.showSelected();
    };
    return h("button", { type: "button", role: "tab", class: "ax-tab", onclick: show }, name);
  });
  const title = h("div", "ax-title");
  const toolbar = h(
    "div",
    "ax-toolbar",
    title,
    h("div", { class: "ax-tabs", role: "tablist" }, tabs),
    searchControls(state, grid, report),
  );
  const repair = repairPanel(state);
  const root = h(
    "div",
    {
      class: "axon tex2jax_ignore mathjax_ignore",
      role: "group",
      "aria-label": "Explorer",
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        const typing = event.target instanceof HTMLInputElement;
        const runs = event.shiftKey && event.key === "Enter" && !typing;
        if (event.ctrlKey || event.metaKey || event.altKey || runs) return;
        event.stopPropagation(); // or the notebook takes arrows, Enter and letters for its own commands
        if (event.key !== "Escape" || typing || !state.selected) return;
        event.preventDefault(); // the next one leaves the full window
        state.select(null);
      },
    },
    toolbar,
    statusBar(state, repair.start),
    repair.element,
    h("div", "ax-panes", sources, stage, detailPane(state), report.aside),
  );
  state.on(["scene"], () => {
    const { view, running } = state.scene;
    title.textContent = title.title = state.scene.title || "Explorer";
    tabs[3].hidden = !state.scene.grids.names.length;
    if (tabs[3].hidden && grid.element.parentNode) tabs[0].click();
    tabs[4].hidden = !state.scene.prose;
    // The graph pane is as tall as its graph needs, and while a run grows it never shrinks.
    const least = running ? Number.parseInt(root.style.getPropertyValue("--graph"), 10) || 0 : 0;
    root.style.setProperty("--graph", `${Math.max(least, view.height + 44)}px`);
  });
  state.on(["connection"], () => put(root, "data-gone", !state.connected));
  state.on(["selected"], () => put(root, "data-selecting", Boolean(state.selected)));
  // In a frame that grows with its content, as in Colab, `vh` says nothing of the screen.
  if (window.self !== window.top) root.style.setProperty("--screen", `${screen.availHeight - 100}px`);
  toolbar.append(fullWindow(root));
  parent.append(root);
  tabs[state.scene.proseFirst ? 4 : state.scene.grids.first ? 3 : 0].click();
  state.start();
  const dispose = () => {
    graph.viewport.observer.disconnect();
    grid.table.observer.disconnect();
  };
  return { root, dispose };
}
