// What a person can decide on a judgment: confirm, correct or reject it, accept it under a policy, and publish it.

import { button, fill, form, h, textField } from "./dom.js";
import { tag } from "./marks.js";
import { checkList, section } from "./passages.js";

/** @import { State } from "./state.js" */

/** @param {State} state @param {Detail} detail @param {HTMLElement} slot where the form opens */
export function verdictButtons(state, detail, slot) {
  /** @param {"Confirm" | "Correct" | "Reject"} verdict @param {string} meaning */
  const offer = (verdict, meaning) =>
    button(`${verdict}…`, () => {
      const reason = textField("Reason", "Why? The reason is kept with the record.");
      const value = h("textarea", { class: "ax-input", "aria-label": "Value", rows: 3 }, detail.draft);
      const send = async () => {
        const given = { id: detail.judgment ?? "", reason: reason.value };
        const done = await (verdict === "Correct"
          ? state.act("correct", { ...given, value: value.value })
          : state.act(verdict === "Confirm" ? "confirm" : "reject", given));
        if (done !== undefined) fill(slot);
      };
      fill(
        slot,
        form(verdict, [h("div", "ax-muted", meaning), verdict === "Correct" && value, reason], send, () => fill(slot)),
      );
    });
  return [
    offer("Confirm", "It then stays current even if its sources fall."),
    detail.draft !== undefined && offer("Correct", "This value takes its place, in later runs too."),
    offer("Reject", "It and what rests on it will need review."),
  ];
}

/** @param {string} diff */
function diffLines(diff) {
  const lines = diff.trimEnd().split("\n");
  return h(
    "pre",
    "ax-code ax-diff",
    lines.map((line, at) => h("div", { "data-sign": at > 1 && line[0] }, line || " ")),
  );
}

/** @param {State} state @param {string} id @param {string} policy @param {HTMLElement} slot */
function prepareForm(state, id, policy, slot) {
  const path = textField("File", "report.md");
  path.value = "report.md";
  const prepare = async () => {
    const change = await state.act("prepare", { id, policy, path: path.value });
    if (!change) return;
    const commit = async () => {
      const done = await state.act("commit", { change: change.id });
      if (done)
        fill(
          slot,
          h("div", { class: "ax-callout ax-wrap", "aria-live": "polite", "data-commit": done.outcome }, done.text),
        );
    };
    const drop = async () => {
      await state.act("drop", { change: change.id });
      fill(slot);
    };
    const words = h("div", "ax-muted ax-wrap", `Nothing has been written to ${change.paths.join(", ")} yet.`);
    fill(
      slot,
      form("Commit", [words, change.diff ? diffLines(change.diff) : "It already reads like this."], commit, drop),
    );
  };
  const words = h("div", "ax-muted", "A Markdown report. You see the diff before anything is written.");
  fill(
    slot,
    form("Prepare", [words, path], prepare, () => fill(slot)),
  );
}

/** @param {State} state @param {string} id @param {Acceptance} acceptance @param {HTMLElement} slot */
function acceptanceEntry(state, id, { policy, outcome, problem, waiting, findings }, slot) {
  const lapsed = outcome === "accepted" && problem;
  const tone = outcome === "rejected" ? "error" : outcome === "accepted" && !lapsed ? "upheld" : "shown";
  const { live } = state.host;
  /** @param {string} check */
  const question = (check) => {
    const reason = textField(`Reason for: ${check}`, "Why?");
    /** @param {boolean} yes */
    const answer = (yes) => () => state.act("answer", { id, policy, check, yes, reason: reason.value });
    const buttons = h("div", "ax-buttons", button("No", answer(false)), button("Yes", answer(true), "primary"));
    return h("div", "ax-form", h("b", "ax-wrap", check), reason, buttons);
  };
  return h(
    "div",
    { class: "ax-acceptance", "data-policy": policy },
    h("div", "ax-wrap", tag(tone, outcome), " under policy ", h("b", "", policy)),
    lapsed && h("div", "ax-callout ax-wrap", `That no longer holds: ${problem}.`),
    outcome === "rejected" && !findings.length && h("div", "ax-muted ax-wrap", problem),
    checkList(findings),
    live && waiting.map(question),
    live &&
      !problem &&
      h(
        "div",
        "ax-buttons",
        button("Prepare…", () => prepareForm(state, id, policy, slot)),
      ),
  );
}

/** @param {State} state @param {Detail} detail @param {HTMLElement} slot where the report's form opens */
export function acceptanceSection(
  state,
  { judgment: id = "", acceptances = [], policies = [], publishedIn = [] },
  slot,
) {
  const holding = acceptances.filter((each) => !each.problem || each.waiting.length).map((each) => each.policy);
  const offered = state.host.live ? policies.filter((policy) => !holding.includes(policy)) : [];
  if (!acceptances.length && !offered.length) return null;
  return section(
    "Acceptance",
    acceptances.map((each) => acceptanceEntry(state, id, each, slot)),
    offered.length > 0 &&
      h(
        "div",
        "ax-buttons",
        offered.map((policy) => button(`Accept under ${policy}`, () => state.act("accept", { id, policy }))),
      ),
    publishedIn.map((name) => h("div", "ax-muted ax-wrap", `Stated in ${name}.`)),
    slot,
  );
}
