// Putting a judgment to a policy, and answering the checks that are a person's.

import { button, fill, h } from "./dom.js";
import { textField } from "./forms.js";
import { tag } from "./marks.js";
import { checkList, section } from "./passages.js";
import { openReport, reopenChange } from "./report.js";

/** @import { State } from "./state.js" */

/** @param {State} state @param {string} id @param {string} policy @param {string} check */
function question(state, id, policy, check) {
  const reason = textField(`Reason for: ${check}`, "Why?");
  /** @param {boolean} yes */
  const answer = (yes) => () => state.act("answer", { id, policy, check, yes, reason: reason.value });
  const buttons = h("div", "ax-buttons", button("No", answer(false)), button("Yes", answer(true), "primary"));
  return h("div", { class: "ax-form", "data-lm-suppress-shortcuts": true }, h("b", "ax-wrap", check), reason, buttons);
}

/** @param {State} state @param {string} id @param {Acceptance} acceptance */
function acceptanceEntry(state, id, { policy, outcome, problem, waiting, answered, findings }) {
  const lapsed = outcome === "accepted" && problem;
  const tone = outcome === "rejected" ? "error" : outcome === "accepted" && !lapsed ? "upheld" : "shown";
  const again = h("div", { "data-home": true, tabindex: -1 });
  const ask = (/** @type {string} */ check) => question(state, id, policy, check);
  if (answered.length && !lapsed)
    fill(
      again,
      button("Answer again…", () => fill(again, answered.map(ask)), "quiet"),
    );
  return h(
    "div",
    { class: "ax-acceptance", "data-policy": policy },
    h("div", "ax-wrap", tag(tone, outcome), " under policy ", h("b", "", policy)),
    lapsed && h("div", "ax-callout ax-wrap", `That no longer holds: ${problem}.`),
    outcome === "rejected" && !findings.length && h("div", "ax-muted ax-wrap", problem),
    checkList(findings),
    state.host.live && [waiting.map(ask), again],
  );
}

/** @param {State} state @param {Detail} detail @param {HTMLElement} slot where the report's form opens */
export function acceptanceSection(state, detail, slot) {
  const { judgment: id = "", acceptances = [], policies = [], publishedIn = [], pending = {} } = detail;
  const { live } = state.host;
  const holding = acceptances.filter((each) => !each.problem || each.waiting.length).map((each) => each.policy);
  const offered = live && detail.decidable ? policies.filter((policy) => !holding.includes(policy)) : [];
  if (!acceptances.length && !offered.length && !publishedIn.length) return null;
  const buttons = [
    ...offered.map((policy) => button(`Accept under ${policy}`, () => state.act("accept", { id, policy }))),
    live && acceptances.some((each) => !each.problem) && button("Prepare…", () => openReport(state, id, slot)),
    ...Object.entries(pending).map(([change, files]) =>
      button(`Review the change to ${files}…`, () => reopenChange(state, change, id, slot)),
    ),
  ];
  return section(
    "Acceptance",
    acceptances.map((each) => acceptanceEntry(state, id, each)),
    h("div", "ax-buttons", buttons),
    publishedIn.map((name) => h("div", "ax-muted ax-wrap", `Stated in ${name}.`)),
  );
}
