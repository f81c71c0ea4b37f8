// The bar that says where things stand, and what can be done next. It has room for its words, so that nothing moves.

import { button, callCount, figure, fill, h, icon, iconButton, plural, put } from "./dom.js";
import { bringIntoSight } from "./focus.js";
import { form, reasonField } from "./forms.js";
import { called } from "./names.js";
import { GONE, UNANSWERED } from "./state.js";

/** @import { State } from "./state.js" */
/** @typedef {{mode: string, symbol: string, headline: string, note: string, list?: string[]}} Words */

const LISTED = 1000; // places that a preview reaches

/** @param {number} count */
function needs(count) {
  return count === 1 ? "needs review" : "need review";
}

/** @param {string[]} names */
function few(names) {
  return names.length > 2 ? `${names[0]} and ${names.length - 1} more` : names.join("; ");
}

/** As in "2 of 6 cells and the summary need review". @param {Tally} tally */
function cellsToReview({ cells, review, summary, unit = "cell" }) {
  if (summary && !review) return "The summary needs review";
  return `${figure(review)} of ${plural(cells, unit)} ${summary ? "and the summary need review" : needs(review)}`;
}

/** @param {State} state @returns {Words} */
function previewWords({ preview: { counts, elsewhere, publications }, host, tally, off, previewed }) {
  const { total, flagged, again, already, upheld, untracked, calls, bounded = true } = counts;
  const stand = total - flagged - untracked;
  const reached = tally ? tally.flagged + Number(tally.summary) : flagged + again;
  const ofCells = tally && [
    `Preview: ${cellsToReview(tally).replace(/^The/, "the")}` +
      (tally.already ? ` (${figure(tally.already)} already)` : ""),
    untracked && "some are untracked",
  ];
  const headline = (
    ofCells ?? [
      `Preview: ${figure(reached)} of ${figure(total + already)} ${needs(reached)}` +
        (again ? ` (${figure(again)} already flagged)` : ""),
      already > again && `${figure(already - again)} more already flagged`,
      `${figure(stand)} stand${stand === 1 ? "s" : ""}${upheld ? ` (${figure(upheld)} upheld)` : ""}`,
      untracked && `${figure(untracked)} untracked`,
    ]
  )
    .filter(Boolean)
    .join(", ");
  const words = { mode: "preview", symbol: "eye", headline, note: "Nothing has changed yet." };
  if (previewed !== off) return words; // a grid's cells are counted before the rest is known
  const priced = calls !== 0 || bounded; // what a report's sentences will take is not known
  if (reached && calls !== undefined && priced) {
    words.headline += `, ${callCount(calls + (counts.pending ?? 0), bounded && counts.pendingBounded !== false)}`;
  }
  const further = [few(publications), elsewhere && `${plural(elsewhere, "judgment")} in other runs`].filter(Boolean);
  const trial = priced ? "makes those calls" : "asks the model again";
  const next = host.live && reached ? ` Try it ${trial}, to see what really changes.` : "";
  const note = `Nothing has changed yet.${further.length ? ` It also reaches ${further.join("; ")}.` : next}`;
  return { ...words, note, list: publications };
}

/** @param {Trial} trial @param {Revision} revision @param {Tally | null} tally @returns {Words} */
function trialWords({ changed, same, results, partial }, { calls, skipped }, tally) {
  let counted = `${figure(changed)} changed, ${figure(same)} came out the same`;
  if (tally) {
    const cells = Object.entries(results).filter(([id]) => tally.holds(id));
    const differ = cells.filter(([, result]) => result.changed).length;
    counted = `${partial ? "at least " : ""}${plural(differ, tally.unit ?? "cell")} changed`;
    if (!partial) counted += `, ${figure(cells.length - differ)} came out the same`;
  }
  const untried = skipped.length ? `; ${plural(skipped.length, "run")} could not be tried` : "";
  const headline = `Tried: ${counted}${untried}`;
  return {
    mode: "preview",
    symbol: "eye",
    headline,
    note: `${plural(calls, "model call")} made. No status has changed.`,
  };
}

/** What lies outside the store and is behind: a file that has changed, or one that was handed over.
 * @param {Scene} scene */
function behind({ sources, reports }) {
  const drifted = sources.filter((source) => source.drift).map((one) => `${called(one)} has ${one.drift}`);
  const written = reports.map((report) => report.name);
  if (drifted.length) {
    const note = `The file of ${few(drifted)}. A repair does not read it: update or refresh.`;
    return { note, list: drifted.map((words) => `The file of ${words}`) };
  }
  return written.length ? { note: `Out of date: ${few(written)}.`, list: written } : null;
}

/** @param {State} state @param {Tally} tally @returns {Words} */
function gridWords({ scene, host }, tally) {
  const { cells, review, flagged, summary, failed, unasked } = tally;
  const among = `of ${plural(cells, "cell")}`;
  if (scene.running) {
    return { mode: "running", symbol: "busy", headline: "Running", note: `${figure(cells - unasked)} ${among} so far` };
  }
  const [outside, headline] = [behind(scene), cellsToReview(tally)];
  if (flagged || summary) {
    const note = host.live ? "A repair redoes only these, and shows old beside new first." : "The rest stand.";
    return { mode: "review", symbol: "warn", headline, note, ...outside };
  }
  if (review) {
    const note = "Their answers are held back until a person confirms or corrects them.";
    return { mode: "reports", symbol: "warn", headline, note, ...outside };
  }
  if (failed || unasked) {
    const words = failed ? `${figure(failed)} ${among} failed` : `${figure(unasked)} ${among} not asked yet`;
    const note = `An update asks ${failed ? "them again" : "them"}.`;
    return { mode: failed ? "failed" : "empty", symbol: failed ? "cross" : "flow", headline: words, note, ...outside };
  }
  const current = cells === 1 ? "1 cell, current" : `${plural(cells, "cell")}, all current`;
  if (outside) return { mode: "reports", symbol: "warn", headline: current, ...outside };
  if (tally.noted) {
    return { mode: "reports", symbol: "warn", headline: plural(cells, "cell"), note: "See the note under the table." };
  }
  return { mode: "current", symbol: "check", headline: current, note: "Switch a source off to see what rests on it." };
}

/** @param {State} state @returns {Words} */
function standingWords(state) {
  const { scene, preview, host, tally } = state;
  if (tally?.words && !scene.running) return tally.words;
  if (tally && !tally.words) return gridWords(state, tally);
  if (scene.aside) return { mode: "empty", symbol: "busy", headline: "Asking the kernel…", note: "" };
  const { already } = preview.counts;
  const total = preview.counts.total + already;
  const outside = behind(scene);
  if (scene.running || (scene.following && !scene.runs)) {
    return { mode: "running", symbol: "busy", headline: "Running", note: `${plural(total, "judgment")} so far` };
  }
  if (scene.fork) return { mode: "empty", symbol: "choice", headline: "A fork, beside the results", note: scene.fork };
  if (already) {
    const note = host.live ? "A repair redoes only these, and shows old beside new first." : "The rest stand.";
    const headline = `${figure(already)} of ${figure(total)} ${needs(already)}`;
    return { mode: "review", symbol: "warn", headline, note, ...outside };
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
  if (!total) {
    return { mode: "empty", symbol: "flow", headline: "No judgments yet", note: "Run a flow, and it shows here." };
  }
  const headline = total === 1 ? "1 judgment, current" : `${plural(total, "judgment")}, all current`;
  if (outside) return { mode: "reports", symbol: "warn", headline, ...outside };
  const note = scene.sources.length
    ? "Switch a source off to see what rests on it."
    : "Select a step to see how it was made.";
  return { mode: "current", symbol: "check", headline, note };
}

/** @param {State} state @returns {Words} */
function barWords(state) {
  const trial = state.trial();
  if (!state.off.length) {
    const words = standingWords(state);
    return state.connected ? words : { ...words, mode: "empty", symbol: "off", note: "As of when its kernel stopped." };
  }
  if (trial && state.revision) return trialWords(trial, state.revision, state.tally);
  const { tally, scene, previewed, off } = state;
  if (tally ? tally.off === off : previewed === off && !scene.aside) return previewWords(state);
  return { mode: "preview", symbol: "busy", headline: "Preview: asking the kernel…", note: "Nothing has changed yet." };
}

/** @param {State} state @param {string[]} sources @param {string | null} rehearsal one to apply as well
 * @param {() => void} close */
function withdrawalForm(state, sources, rehearsal, close) {
  const reason = reasonField();
  const ending = rehearsal ? ", and make what was tried the current state." : ".";
  const words = h(
    "div",
    "ax-wrap",
    "Withdraw ",
    h("b", "", sources.map((name) => state.called(name)).join(", ")),
    ` from every notebook on this store${ending}`,
  );
  state.attempt("copies", { sources }).then((copies) => {
    words.append(...(copies ?? []).map((copy) => h("div", "ax-callout", copy)));
  });
  const send = async () => {
    if (rehearsal) await state.ask("adopt", { id: rehearsal, reason: reason.value });
    else await state.ask("withdraw", { sources, reason: reason.value });
    close();
    if (state.revision?.trial) state.propose(null);
  };
  return form(rehearsal ? "Withdraw and apply" : "Withdraw", [words, reason], send, close);
}

/** @param {State} state */
function alertLine(state) {
  const alert = h("div", { class: "ax-alert", role: "alert" });
  state.on(["error", "connection"], () => {
    const words = state.connected ? state.error : GONE;
    const dismiss = state.connected && iconButton("cross", "Dismiss", () => state.complain(""));
    put(alert, "data-waiting", words === UNANSWERED || words === GONE);
    fill(alert, words && [icon(words === UNANSWERED ? "busy" : "warn"), h("div", "ax-wrap", words), dismiss]);
    if (words && words === state.error && alert.parentElement?.matches(":focus-within")) bringIntoSight(alert);
  });
  return alert;
}

/** @param {State} state @param {() => unknown} repair */
export function statusBar(state, repair) {
  const symbol = h("span", "ax-bar-symbol");
  const headline = h("div", "ax-bar-headline");
  const note = h("div", "ax-bar-note");
  const buttons = h("div", "ax-buttons");
  const meter = h("div", "ax-meter");
  const words = h("div", { class: "ax-bar-words", role: "status" }, headline, note);
  const bar = h("div", { class: "ax-bar", "data-home": true, tabindex: -1 }, symbol, words, buttons, meter);
  const question = h("div", "ax-question");
  const close = () => fill(question);
  const sourcesOff = () => state.off.filter((name) => state.isSource(name));
  /** @param {string | null} rehearsal */
  const askReason = (rehearsal) => fill(question, withdrawalForm(state, sourcesOff(), rehearsal, close));
  const list = h("ul", { class: "ax-bar-list", hidden: true, tabindex: 0, "aria-label": "All of them" });
  let offered = "";

  function toggleList() {
    list.hidden = !list.hidden;
    draw();
  }

  function draw() {
    const said = barWords(state);
    const { counts } = state.preview;
    if (bar.dataset.symbol !== said.symbol) fill(symbol, icon(said.symbol));
    put(bar, "data-symbol", said.symbol);
    put(bar, "data-mode", said.mode);
    headline.textContent = said.headline;
    const listed = said.list ?? [];
    const opener = listed.length > 2 && button(list.hidden ? "Show all" : "Hide", toggleList, "quiet");
    if (opener) put(opener, "data-key", "list");
    fill(note, said.note, opener);
    list.hidden ||= !opener;
    const more = listed.length > LISTED && h("li", "ax-muted", `and ${figure(listed.length - LISTED)} more`);
    fill(list, !list.hidden && [listed.slice(0, LISTED).map((name) => h("li", "ax-wrap", name)), more]);
    const { off, revision, tally } = state;
    const [part, all] = tally
      ? [tally.review, tally.cells]
      : [counts.flagged + counts.already, counts.total + counts.already];
    meter.style.transform = `scaleX(${part / (all || 1)})`;
    const able = state.host.live && state.connected && !state.working;
    const tried = state.trial() !== null;
    const priced = state.previewed === off && counts.calls !== undefined;
    const offers = {
      reset: off.length > 0,
      rehearse:
        able &&
        off.length > 0 &&
        !tried &&
        priced &&
        (tally ? tally.flagged > 0 || tally.summary : counts.flagged + counts.again > 0),
      withdraw: able && sourcesOff().length > 0,
      adopt: able && tried && revision?.applicable && sourcesOff().length === off.length,
      repair: able && said.mode === "review" && !state.scene.onDisk && (!revision || Boolean(revision.trial)),
    };
    if (offered === JSON.stringify(offers)) return;
    offered = JSON.stringify(offers);
    fill(
      buttons,
      offers.reset && button("Reset", () => state.switchOff([])),
      offers.rehearse && button("Try it", () => state.revise("Trying it", "rehearse", { off: state.off })),
      offers.withdraw && button("Withdraw…", () => askReason(null), offers.adopt ? "" : "primary"),
      offers.adopt && button("Withdraw and apply…", () => askReason(state.revision?.id ?? null), "primary"),
      offers.repair && button("Repair", repair, "primary"),
    );
  }

  state.on(["preview", "off", "work", "revision", "connection", "tally"], draw);
  state.on(["off"], close);
  return [bar, list, question, alertLine(state)];
}
