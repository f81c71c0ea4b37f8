// A repair: its progress, then old beside new, to apply or discard.

import { button, figure, fill, h, icon, plural, put } from "./dom.js";
import { tag } from "./marks.js";
import { quotation } from "./passages.js";

/** @import { State } from "./state.js" */

/** @param {State} state */
export function repairPanel(state) {
  const element = h("section", { class: "ax-repair", "aria-label": "Repair" });
  const step = h("span", "ax-muted ax-cut");
  /** @type {string[]} the tools with effects that the user has allowed */
  let effects = [];

  /** @template {"repair" | "insufficient"} K @param {K} request @param {Given<K>} given @param {Revision} [before] */
  async function work(request, given, before) {
    step.textContent = "waiting for the kernel…";
    put(element, "aria-busy", true);
    fill(element, h("div", "ax-repair-head", icon("busy"), h("b", "", "Repairing"), step));
    /** @type {Revision | undefined} */
    const revision = (await state.act(request, given)) ?? before;
    put(element, "aria-busy", false);
    if (revision) draw(revision);
    else fill(element);
  }

  /** @param {"apply" | "discard"} request */
  async function end(request) {
    await state.act(request, {});
    fill(element);
  }

  /** @param {Side | null} side */
  function cell(side) {
    return h("td", "", h("div", "ax-wrap", side?.text ?? "—"), side?.passages.map(quotation));
  }

  /** @param {Change} change @param {Revision} revision */
  function changeRows(change, revision) {
    /** @param {Side | null} side */
    const shown = (side) => side && { ...side, passages: change.compare ? side.passages : [] };
    const remark = [change.kind, change.reused && "reused"].filter(Boolean).join(", ");
    const mark = () => work("insufficient", { id: change.new?.id ?? "" }, revision);
    return h(
      "tr",
      { "data-change": change.kind, "data-compare": change.compare },
      h("th", { scope: "row" }, h("div", "ax-wrap", change.label)),
      cell(shown(change.old)),
      cell(shown(change.new)),
      h(
        "td",
        "ax-remark",
        change.newGrounds ? tag("shown", "new grounds") : h("div", "", remark),
        change.note && h("div", "ax-muted", change.note),
        change.compare && [h("div", "ax-muted", "Does the new passage support it?"), button("Mark insufficient", mark)],
      ),
    );
  }

  /** @param {Revision} revision */
  function draw(revision) {
    const { changes, redone } = revision;
    const figures = `${figure(redone)} redone, ${figure(revision.kept)} kept; ${plural(revision.calls, "model call")} made, ${figure(revision.saved)} saved.`;
    const heads = ["Step", "Old", "New", "Change"].map((name) => h("th", { scope: "col" }, name));
    const allow = (/** @type {string} */ tool) => () => {
      effects = [...effects, tool];
      work("repair", { effects });
    };
    fill(
      element,
      h(
        "div",
        "ax-repair-head",
        h("b", "", revision.applicable ? "Repair ready" : "Nothing was repaired"),
        h("span", "ax-muted", revision.applicable && `${figures} Nothing has changed yet.`),
        h(
          "div",
          "ax-buttons",
          button(revision.applicable ? "Discard" : "Close", () => end("discard")),
          revision.applicable && button("Apply", () => end("apply"), "primary"),
        ),
      ),
      !revision.applicable &&
        !revision.skipped.length &&
        h(
          "div",
          "ax-repair-note",
          "A repair cannot mend what is flagged here. Select a judgment to see what it needs.",
        ),
      revision.skipped.map((why) => h("div", "ax-repair-note ax-wrap", why)),
      revision.consent.map((tool) =>
        h(
          "div",
          "ax-repair-note",
          `${tool} has effects, so it was not called again.`,
          button(`Allow ${tool}`, allow(tool)),
        ),
      ),
      changes.length > 0 &&
        h(
          "div",
          "ax-repair-list",
          h(
            "table",
            "ax-grid",
            h("thead", "", h("tr", "", heads)),
            h(
              "tbody",
              "",
              changes.map((change) => changeRows(change, revision)),
            ),
          ),
          redone > changes.length &&
            h("div", "ax-empty", `${figure(changes.length)} of ${figure(redone)} changes are shown.`),
        ),
    );
  }

  return {
    element,
    start() {
      if (element.hasAttribute("aria-busy")) return;
      effects = [];
      work("repair", { effects });
    },
    /** @param {string} text */
    progress(text) {
      step.textContent = text;
    },
  };
}
