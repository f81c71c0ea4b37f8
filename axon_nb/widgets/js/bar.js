// The bar that says where things stand, and what can be done next. Its height is fixed, so that nothing moves.

import { button, figure, fill, form, h, icon, iconButton, plural, put, refill, textField } from "./dom.js";

import { UNANSWERED } from "./state.js";

/** @import { State } from "./state.js" */
/** @typedef {{mode: string, symbol: string, headline: string, note: string}} Words */

/** @param {number} count */
function needs(count) {
  return count === 1 ? "needs review" : "need review";
}

/** @param {Preview} preview @returns {Words} */
function previewWords({ counts, elsewhere, publications }) {
  const { total, flagged, upheld, untracked, calls } = counts;
  const stand = total - flagged - untracked;
  const parts = [
    `Preview: ${figure(flagged)} of ${figure(total)} ${needs(flagged)}`,
    `${figure(stand)} stand${stand === 1 ? "s" : ""}${upheld ? ` (${figure(upheld)} upheld)` : ""}`,
    untracked && `${figure(untracked)} untracked`,
    flagged && calls !== undefined && `${counts.bounded ? "at most" : "about"} ${plural(calls, "model call")}`,
  ];
  const further = [...publications, ...(elsewhere ? [`${plural(elsewhere, "judgment")} in other runs`] : [])];
  const note = `Nothing has changed yet.${further.length ? ` It also reaches ${further.join("; ")}.` : ""}`;
  return { mode: "preview", symbol: "eye", headline: parts.filter(Boolean).join(", "), note };
}

/** @param {State} state @returns {Words} */
function barWords({ scene, preview, off, previewed, host }) {
  if (off.length && previewed !== off) {
    return {
      mode: "preview",
      symbol: "busy",
      headline: "Preview: asking the kernel…",
      note: "Nothing has changed yet.",
    };
  }
  if (off.length) return previewWords(preview);
  const { already } = preview.counts;
  const total = preview.counts.total + already;
  const hint = scene.sources.length
    ? "Switch a source off to see what rests on it."
    : "Select a step to see how it was made.";
  if (scene.running || (scene.following && !scene.runs)) {
    return { mode: "running", symbol: "busy", headline: "Running", note: `${plural(total, "judgment")} so far` };
  }
  if (already) {
    const note = host.live ? "A repair redoes only these, and shows old beside new first." : "The rest stand.";
    return {
      mode: "review",
      symbol: "warn",
      headline: `${figure(already)} of ${figure(total)} ${needs(already)}`,
      note,
    };
  }
  if (scene.failed) {
    const headline =
      scene.runs === 1 ? "The run failed" : `${figure(scene.failed)} of ${plural(scene.runs, "run")} failed`;
    return {
      mode: "failed",
      symbol: "cross",
      headline,
      note: `Finished steps are kept: ${plural(total, "judgment")}.`,
    };
  }
  if (!total)
    return { mode: "empty", symbol: "flow", headline: "No judgments yet", note: "Run a flow, and it shows here." };
  const headline = total === 1 ? "1 judgment, current" : `${plural(total, "judgment")}, all current`;
  return { mode: "current", symbol: "check", headline, note: hint };
}

/** @param {State} state @param {() => void} repair */
export function statusBar(state, repair) {
  const symbol = h("span", "ax-bar-symbol");
  const headline = h("div", "ax-bar-headline");
  const note = h("div", "ax-bar-note");
  const buttons = h("div", "ax-buttons");
  const meter = h("div", "ax-meter");
  const bar = h(
    "div",
    "ax-bar",
    symbol,
    h("div", { class: "ax-bar-words", role: "status" }, headline, note),
    buttons,
    meter,
  );
  const question = h("div", "ax-question");
  const alert = h("div", { class: "ax-alert", role: "alert" });
  const sourcesOff = () => state.off.filter((name) => state.scene.sources.some((source) => source.name === name));
  let offered = "";

  function askReason() {
    const sources = sourcesOff();
    const reason = textField("Reason", "Why? The reason is kept with the record.");
    const withdraw = async () => {
      if ((await state.act("withdraw", { sources, reason: reason.value })) !== undefined) fill(question);
    };
    const words = h(
      "div",
      "ax-wrap",
      "Withdraw ",
      h("b", "", sources.join(", ")),
      " from every notebook on this store.",
    );
    fill(
      question,
      form("Withdraw", [words, reason], withdraw, () => fill(question)),
    );
    draw();
  }

  function draw() {
    const words = barWords(state);
    const { counts } = state.preview;
    if (bar.dataset.symbol !== words.symbol) fill(symbol, icon(words.symbol));
    put(bar, "data-symbol", words.symbol);
    put(bar, "data-mode", words.mode);
    headline.textContent = headline.title = words.headline;
    note.textContent = note.title = words.note;
    meter.style.transform = `scaleX(${(counts.flagged + counts.already) / (counts.total + counts.already || 1)})`;
    const { live } = state.host;
    const offers = [state.off.length > 0, live && sourcesOff().length > 0, live && words.mode === "review"];
    if (offered === String(offers)) return;
    offered = String(offers);
    refill(
      buttons,
      offers[0] && button("Reset", () => state.switchOff([])),
      offers[1] && button("Withdraw…", askReason, "primary"),
      offers[2] && button("Repair", repair, "primary"),
    );
  }

  state.on(["preview", "off"], draw);
  state.on(["off"], () => fill(question));
  state.on(["error"], () => {
    const dismiss = iconButton("cross", "Dismiss", () => state.complain(""));
    put(alert, "data-waiting", state.error === UNANSWERED);
    fill(
      alert,
      state.error && [icon(state.error === UNANSWERED ? "busy" : "warn"), h("div", "ax-wrap", state.error), dismiss],
    );
  });
  return [bar, question, alert];
}
