// The detail pane. With nothing selected, it lists what needs review and why.

import { acceptanceSection, verdictButtons } from "./decisions.js";
import { button, figure, fill, h, icon, iconButton, plural, put, refill } from "./dom.js";
import { fullName, tag, toneOf } from "./marks.js";
import { checkList, quotation, section } from "./passages.js";
import { PATIENCE, UNANSWERED } from "./state.js";

/** @import { State } from "./state.js" */

/** @type {Record<string, string>} */
const STANDING = {
  upheld: "It is reached, but stands on other grounds.",
  untracked: "It was handed text of unknown origin, so nothing can be promised of it.",
  superseded: "Another judgment has taken its place.",
};

/** @param {number} time */
function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {State} state */
function overview(state) {
  const { scene, preview } = state;
  const flagged = preview.counts.flagged + preview.counts.already;
  if (!flagged && !preview.publications.length) {
    const sizes = [plural(scene.runs, "run"), plural(scene.nodes, "node"), plural(scene.modelCalls, "model call")];
    const words = state.off.length
      ? "Nothing here rests on what is switched off."
      : "Select a step to see its grounds, prompt and checks.";
    return h("div", "ax-hint", h("div", "", words), h("div", "ax-muted", sizes.join(" · ")));
  }
  const entries = preview.listed.map((judgment) => {
    const { id, text } = judgment;
    const label = fullName(judgment);
    return h(
      "button",
      { type: "button", class: "ax-flagged", "data-key": id, onclick: () => state.select(id) },
      h("span", "ax-line", h("span", "ax-strong", label), h("span", "ax-value", text), tag(toneOf(preview.marks[id]))),
      h("span", "ax-muted ax-wrap", preview.marks[id].reason),
    );
  });
  const rest = flagged - entries.length;
  return h(
    "div",
    "ax-overview",
    preview.publications.length > 0 &&
      section(
        "Reports it reaches",
        preview.publications.map((name) => h("div", "ax-wrap", name)),
      ),
    h(
      "div",
      "ax-heading",
      state.off.length ? "Would need review" : "Needs review",
      h("span", "ax-count", figure(flagged)),
    ),
    h("div", "ax-flagged-list", entries),
    rest > 0 && entries.length > 0 && h("div", "ax-empty", `And ${figure(rest)} more, under Judgments.`),
  );
}

/** @param {State} state @param {Link[]} links */
function linkList(state, links) {
  const relations = [...new Set(links.map((link) => link.relation))];
  /** @param {Link} link */
  const chip = ({ id, label }) =>
    id
      ? h(
          "button",
          { type: "button", class: "ax-link", title: label, onclick: () => state.select(id) },
          id[0] === "@" && icon("source"),
          h("span", "ax-cut", label),
        )
      : h("span", "ax-muted", label);
  return relations.map((relation) =>
    h(
      "div",
      "ax-links",
      relation && h("span", "ax-muted", relation),
      links.filter((link) => link.relation === relation).map(chip),
    ),
  );
}

/** @param {string} title @param {string} text @param {boolean} open */
function folded(title, text, open = false) {
  return h(
    "details",
    { class: "ax-details", open, "data-title": title },
    h("summary", "", icon("right"), title),
    h("pre", "ax-code", text),
  );
}

/** @param {Detail} detail */
function exchanges({ exchanges: all = [], sent }) {
  const attempts = all.map(({ prompt, raw, problem }, at) => {
    const number = all.length > 1 ? `, attempt ${at + 1}` : "";
    return [
      folded(`Prompt${number}`, prompt),
      folded(`Raw reply${number}`, raw),
      problem && h("div", "ax-muted ax-wrap", `Not used: ${problem}`),
    ];
  });
  return all.length > 0 && section("Model", attempts, sent && folded("As sent to the model", sent));
}

/** @param {State} state @param {Detail} detail @param {HTMLElement} report */
function sections(state, detail, report) {
  const { passages = [], grounds = [], usedBy = [], checks = [], versions = [], verdicts = [], mishaps = [] } = detail;
  const pieces = detail.document?.map((piece, at) => (at % 2 ? h("mark", "", piece) : piece));
  return [
    detail.traceback && section("Traceback", h("pre", "ax-code", detail.traceback)),
    pieces && section("Text", h("div", "ax-document", pieces)),
    passages.length > 0 && section("Cites", passages.map(quotation)),
    acceptanceSection(state, detail, report),
    checks.length + mishaps.length > 0 &&
      section(
        "Checks",
        checkList(checks),
        mishaps.map((text) => h("div", "ax-muted ax-wrap", text)),
      ),
    exchanges(detail),
    grounds.length > 0 && section("Grounds", linkList(state, grounds)),
    usedBy.length > 0 && section("Used by", linkList(state, usedBy)),
    verdicts.length > 0 &&
      section(
        "A person’s word",
        verdicts.map(({ kind, reason, time }) =>
          h("div", "ax-wrap", h("b", "", kind), reason && `: ${reason}`, h("div", "ax-muted", moment(time))),
        ),
      ),
    versions.length > 0 &&
      section(
        "Earlier versions",
        versions.map(({ text, time }) => h("div", "ax-wrap", text, h("div", "ax-muted", moment(time)))),
      ),
    detail.facts.length > 0 &&
      section(
        "Record",
        h(
          "dl",
          "ax-facts",
          detail.facts.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
        ),
      ),
  ];
}

/** @param {State} state */
export function detailPane(state) {
  const element = h("section", { class: "ax-detail", "aria-label": "Detail" });
  const standing = h("div", "ax-standing");
  const views = h("div", "ax-buttons");
  // Open forms outlive a refresh of the detail around them.
  const verdict = h("div", "ax-slot");
  const report = h("div", "ax-slot");
  /** @type {Detail | null} */
  let shown = null;
  let listing = 0;

  function paint() {
    clearTimeout(listing);
    if (!state.selected) {
      const list = () => refill(element, overview(state));
      // A long list waits until the graph has been repainted.
      if (state.preview.listed.length > 12 || element.querySelector(".ax-flagged:nth-child(13)"))
        listing = setTimeout(list, 40);
      else list();
      return;
    }
    if (!shown) return;
    const id = shown.judgment;
    const mark = id ? state.preview.marks[id] : undefined;
    const tone = toneOf(mark);
    const words = mark?.rank ? (mark.fresh ? "would need review" : "needs review") : undefined;
    const why = mark?.reason ?? STANDING[tone];
    put(standing, "data-tone", tone);
    fill(standing, mark && tag(tone, words), why && h("span", "ax-wrap", why));
    /** @param {string} label @param {boolean} pressed @param {() => void} onclick */
    const toggle = (label, pressed, onclick) => {
      const made = button(label, onclick, "quiet");
      put(made, "aria-pressed", String(pressed));
      return made;
    };
    /** @param {"ancestors" | "descendants"} focus @param {string} label */
    const narrow = (focus, label) =>
      toggle(label, state.focus === focus, () => state.narrow(state.focus === focus ? "" : focus));
    refill(
      views,
      shown.kind !== "source" && narrow("ancestors", "Ancestors"),
      narrow("descendants", "Descendants"),
      id && tone !== "superseded" && toggle("Switch off", state.off.includes(id), () => state.toggle(id)),
    );
  }

  /** @param {Detail} detail */
  function draw(detail) {
    if (JSON.stringify(detail) === JSON.stringify(shown)) return paint();
    const open = [...element.querySelectorAll("details[open]")].map((each) => each.getAttribute("data-title"));
    const another = detail.id !== shown?.id;
    shown = detail;
    const unfinished = detail.outcome && detail.outcome !== "completed" && detail.outcome;
    const decidable =
      state.host.live && detail.judgment && state.preview.marks[detail.judgment]?.status !== "superseded";
    const close = iconButton("cross", "Close", () => state.select(null));
    const head = h(
      "div",
      "ax-detail-head",
      h(
        "div",
        "ax-line",
        icon(detail.kind),
        h("span", { class: "ax-strong", title: detail.title }, detail.title),
        unfinished && tag(unfinished === "error" ? "error" : "plain", unfinished),
        close,
      ),
      detail.claim && h("div", { class: "ax-claim", "data-long": detail.claim.length > 120 }, detail.claim),
      detail.error && h("div", { class: "ax-callout ax-wrap", "data-tone": "error" }, detail.error),
      detail.note && h("div", "ax-muted ax-wrap", detail.note),
      standing,
      h("div", "ax-offers", decidable && h("div", "ax-buttons", verdictButtons(state, detail, verdict)), views),
      verdict,
    );
    refill(element, head, h("div", "ax-sections", sections(state, detail, report)));
    for (const each of element.querySelectorAll("details")) each.open = open.includes(each.getAttribute("data-title"));
    if (another) element.scrollTop = 0;
    const text = element.querySelector(".ax-document");
    if (text && another) text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - 40;
    paint();
  }

  async function load() {
    const id = state.selected;
    const isLatest = state.turn("detail");
    put(element, "data-open", Boolean(id));
    if (id !== shown?.id) {
      shown = null;
      fill(verdict);
      fill(report);
    }
    if (!id) return paint();
    /** @param {string} words */
    const say = (words) => {
      if (!isLatest()) return;
      shown = null;
      fill(
        element,
        h(
          "div",
          "ax-hint",
          words,
          button("Close", () => state.select(null)),
        ),
      );
    };
    const waiting = setTimeout(() => shown || say(UNANSWERED), PATIENCE);
    put(element, "aria-busy", !shown);
    try {
      const detail = await state.host.ask("detail", { id });
      if (isLatest()) draw(detail);
    } catch (error) {
      say(error instanceof Error ? error.message : String(error));
    }
    clearTimeout(waiting);
    if (isLatest()) put(element, "aria-busy", false);
  }

  state.on(["selected"], load);
  state.on(["scene"], () => state.selected && load());
  state.on(["preview", "focus"], paint);
  return element;
}
