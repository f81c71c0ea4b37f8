// The detail pane: what is selected, or else the overview.

import { acceptanceSection } from "./acceptance.js";
import { button, fill, h, icon, iconButton, put } from "./dom.js";
import { bringIntoSight } from "./focus.js";
import { messageOf } from "./forms.js";
import { personChip, tag, toneOf } from "./marks.js";
import { overview } from "./overview.js";
import { citedSection, recordSections, textSections } from "./sections.js";
import { openSensitivity, sensitivitySection } from "./sensitivity.js";
import { PATIENCE, UNANSWERED } from "./state.js";
import { openCorrection, verdictButtons } from "./verdicts.js";

/** @import { State } from "./state.js" */

/** @type {Record<string, string>} */
const STANDING = {
  upheld: "It is reached, but stands on other grounds.",
  untracked: "It was handed text of unknown origin, so nothing can be promised of it.",
  forked: "Only a fork has it, so it is none of the results, and no switch or repair follows it.",
  superseded: "Another judgment has taken its place.",
};

/** @param {State} state @param {Detail} detail */
function heading(state, detail) {
  const unfinished = detail.outcome && detail.outcome !== "completed" && detail.outcome;
  return [
    h(
      "div",
      "ax-line",
      icon(detail.person === "set" ? "person" : detail.kind),
      h("span", "ax-strong ax-wrap", detail.title),
      unfinished && tag(unfinished === "error" ? "error" : "plain", unfinished),
      iconButton("cross", "Close", () => state.select(null)),
    ),
    detail.claim && h("div", { class: "ax-claim", "data-long": detail.claim.length > 120 }, detail.claim),
    detail.error && h("div", { class: "ax-callout ax-wrap", "data-tone": "error" }, detail.error),
    detail.note && h("div", "ax-muted ax-wrap", detail.note),
  ];
}

/** @param {string} label @param {boolean} pressed @param {() => void} onclick */
function toggle(label, pressed, onclick) {
  const made = button(label, onclick, "quiet");
  put(made, "aria-pressed", String(pressed));
  return made;
}

/** @param {State} state */
export function detailPane(state) {
  const element = h("section", { class: "ax-detail", "aria-label": "Detail", "data-home": true, tabindex: -1 });
  const [title, standing, decisions, views] = [
    "ax-detail-title",
    "ax-standing",
    "ax-buttons ax-decisions",
    "ax-buttons",
  ].map((look) => h("div", look));
  const slot = h("div", "ax-slot"); // an open form outlives a refresh of the detail around it
  const head = h("div", "ax-detail-head", title, standing, h("div", "ax-offers", decisions, views), slot);
  const sections = h("div", "ax-sections");
  /** @type {Detail | null} */
  let shown = null;
  /** @type {string | null} */
  let loading = null;
  let listing = 0;

  function paint() {
    clearTimeout(listing);
    if (!state.selected) {
      const list = () => fill(element, overview(state));
      // A long list waits until the graph has been repainted.
      if (state.preview.listed.length > 12 || element.querySelector(".ax-flagged:nth-child(13)"))
        listing = setTimeout(list, 40);
      else list();
      return;
    }
    if (!shown) return;
    const id = shown.judgment;
    const mark = id ? state.preview.marks[id] : undefined;
    const tried = id ? state.tried(id) : undefined;
    const tone = toneOf(mark);
    const words = mark?.rank ? (mark.fresh ? "would need review" : "needs review") : undefined;
    const why = mark?.reason ?? STANDING[tone];
    const waits = (shown.outcome === "undetermined" || shown.outcome === "unverified") && !shown.person;
    put(standing, "data-tone", tone);
    fill(
      standing,
      mark && (waits && !tone ? tag("shown", "waits for a person") : tag(tone, words)),
      personChip(shown.person, shown.verdicts?.at(-1)?.author),
      why && h("span", "ax-wrap", why),
      tried && h("div", "ax-tried ax-wrap", tried.changed ? [tag("changed"), ` to ${tried.text}`] : tag("same")),
    );
    /** @param {"ancestors" | "descendants"} focus @param {string} label */
    const narrow = (focus, label) =>
      toggle(label, state.focus === focus, () => state.narrow(state.focus === focus ? "" : focus));
    fill(
      views,
      shown.kind !== "source" && narrow("ancestors", "Ancestors"),
      narrow("descendants", "Descendants"),
      id &&
        tone !== "superseded" &&
        tone !== "forked" &&
        toggle("Switch off", state.off.includes(id), () => state.toggle(id)),
    );
  }

  async function showSensitivity() {
    await load();
    const measured = sections.querySelector(".ax-sensitivity");
    if (measured) bringIntoSight(measured);
  }

  /** @param {Detail} detail */
  function draw(detail) {
    if (JSON.stringify(detail) === JSON.stringify(shown)) return;
    const open = [...element.querySelectorAll("details[open]")].map((each) => each.getAttribute("data-title"));
    const another = detail.id !== shown?.id;
    const measure = () => openSensitivity(state, detail.judgment ?? "", slot, showSensitivity);
    shown = detail;
    fill(title, heading(state, detail));
    fill(
      decisions,
      state.host.live && [
        verdictButtons(state, detail, slot),
        detail.measurable && !detail.sensitivity && button("Sensitivity…", measure),
      ],
    );
    fill(
      sections,
      textSections(detail),
      detail.sensitivity && sensitivitySection(state, detail.sensitivity),
      citedSection(state, detail),
      acceptanceSection(state, detail, slot),
      recordSections(state, detail),
    );
    if (head.parentNode !== element) fill(element, head, sections);
    for (const each of element.querySelectorAll("details")) each.open = open.includes(each.getAttribute("data-title"));
    if (!another) return;
    element.scrollTop = 0;
    const text = element.querySelector(".ax-document");
    if (text) text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - 40;
    if (state.chosen) bringIntoSight(element);
  }

  async function load() {
    const id = state.selected;
    const isLatest = state.turn("detail");
    put(element, "data-open", Boolean(id));
    if (id !== loading) {
      loading = id;
      shown = null;
      fill(slot);
    }
    put(element, "aria-busy", Boolean(id) && !shown && !slot.firstChild);
    if (!id) return paint();
    /** @param {string} words */
    const say = (words) => {
      if (!isLatest()) return;
      if (slot.firstChild && !shown) return fill(standing, h("span", "ax-muted ax-wrap", words));
      shown = null;
      const close = button("Close", () => state.select(null));
      fill(element, h("div", "ax-hint", words, close));
    };
    const waiting = setTimeout(() => shown || say(UNANSWERED), PATIENCE);
    try {
      const detail = await state.host.ask("detail", { id });
      if (isLatest()) {
        draw(detail);
        paint();
      }
    } catch (error) {
      say(messageOf(error));
    }
    clearTimeout(waiting);
    if (isLatest()) put(element, "aria-busy", false);
  }

  /** The next key must find the form, so it cannot wait for the detail. */
  function correct() {
    if (!state.decision) return;
    const { id, label, text } = state.decision;
    if (!shown) {
      for (const part of [standing, decisions, views, sections]) fill(part);
      fill(title, heading(state, { id, title: label, kind: "ask", facts: [] }));
      if (head.parentNode !== element) fill(element, head, sections);
      put(element, "aria-busy", false);
    }
    openCorrection(state, id, shown?.fields, slot, text);
  }

  state.on(["selected"], load);
  state.on(["decision"], correct);
  state.on(["scene"], () => state.selected && load());
  state.on(["preview", "focus", "revision"], paint);
  return element;
}
