// The report view: readable prose whose sentences follow the switches, and going through them by keyboard.

import { button, figure, fill, h, plural, put } from "./dom.js";
import { report } from "./grid_forms.js";
import { editForm, exportForm, overview, sentenceHead, sentenceSections } from "./report_aside.js";
import { build, outlook, UNSOUND } from "./report_prose.js";

/** @import { State } from "./state.js" */

const KEYS = "N next · A accepts · Enter edits · S strikes · C my opinion · U takes back";
const PAGE_KEYS = "Arrows go from sentence to sentence · N next to look at";

export class ReportView {
  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.strip = h("div", "ax-cells-strip");
    this.slot = h("div", "ax-question");
    this.text = h("article", { class: "ax-prose", "aria-label": "Report", "data-home": true, tabindex: 0 });
    this.notes = h("div", "ax-prose-notes ax-wrap");
    this.foot = h("div", { class: "ax-cells-foot", "aria-live": "polite" });
    this.element = h("div", "ax-report-view", this.strip, this.slot, this.text, this.notes, this.foot);
    this.head = h("div", "ax-aside-head");
    this.form = h("div", "ax-slot");
    this.sections = h("div", "ax-sections");
    this.pane = h("div", "", h("div", "ax-detail-head", this.head, this.form), this.sections);
    this.aside = h("section", { class: "ax-detail ax-aside", "aria-label": "Sentence", hidden: true });
    this.name = "";
    /** The selected sentence. It outlasts an edit, which gives it another judgment. */
    this.key = "";
    /** The one that a key has just decided and left, which is the one that U means. */
    this.left = "";
    /** @type {HTMLElement[]} */
    this.spans = [];
    /** @type {Set<string>} */
    this.flagged = new Set();
    /** What `flagged` is for. @type {string[]} */
    this.marked = [];
    this.choosing = false;
    this.built = "";
    this.described = "";
    this.text.addEventListener("keydown", (event) => this.press(event));
    this.text.addEventListener("dblclick", () => this.edit());
    state.on(["scene"], () => this.draw());
    state.on(["off"], () => this.mark());
    state.on(["preview", "revision", "work", "connection", "found"], () => this.paint());
    state.on(["selected"], () => this.showSelected());
  }

  get prose() {
    const all = this.state.scene.prose ?? [];
    return this.element.parentNode ? (all.find((one) => one.name === this.name) ?? all[0]) : undefined;
  }

  get cursor() {
    return this.prose?.sentences.findIndex((sentence) => sentence.key === this.key) ?? -1;
  }

  get sentence() {
    return this.prose?.sentences[this.cursor];
  }

  draw() {
    const { prose, state } = this;
    if (!prose) return;
    const built = JSON.stringify([prose.blocks, prose.sentences]);
    if (built !== this.built) {
      const { elements, spans } = build(prose, (at) => this.choose(at));
      this.built = built;
      this.spans = spans;
      fill(this.text, elements);
    }
    const id = this.sentence?.finding?.id;
    if (id && state.selected?.[0] !== "@") state.select(id, false);
    this.mark();
  }

  async mark() {
    const { state } = this;
    if (!this.prose) return;
    const { off } = state;
    const isLatest = state.turn("sentences");
    const flagged = await state.flagged();
    if (!flagged || !isLatest()) return;
    this.flagged = flagged;
    this.marked = off;
    this.paint();
  }

  /** @param {Sentence} sentence */
  isFlagged({ finding, due }) {
    return due || (finding !== undefined && this.flagged.has(finding.id));
  }

  /** @param {Sentence} sentence */
  needsLook(sentence) {
    return this.isFlagged(sentence) || (sentence.finding?.support ?? "") in UNSOUND;
  }

  /** @param {Sentence} sentence */
  tried({ finding }) {
    return finding && this.state.tried(finding.id)?.sentence;
  }

  paint() {
    const { prose, state } = this;
    if (!prose || this.spans.length !== prose.sentences.length) return;
    const query = state.query.trim().toLowerCase();
    prose.sentences.forEach((sentence, at) => {
      const span = this.spans[at];
      const { struck, after } = outlook(sentence, this.tried(sentence));
      const gone = sentence.person === "struck";
      put(span, "data-status", !gone && (this.isFlagged(sentence) ? "needs_review" : "current"));
      put(span, "data-replaced", struck);
      put(span, "data-match", query !== "" && span.textContent.toLowerCase().includes(query));
      put(span, "aria-current", sentence.key === this.key);
      if (span.lastElementChild) fill(span.lastElementChild, after);
    });
    this.paintStrip(prose);
    this.paintAside(prose);
    fill(this.notes, [...prose.behind, ...prose.notes].join("\n"));
    if (!this.foot.firstChild) this.tell("");
    state.count(this.tally(prose));
  }

  /** @param {Prose} prose @returns {Tally} */
  tally({ sentences, behind, tally }) {
    const present = sentences.filter((sentence) => sentence.person !== "struck");
    const flagged = present.filter((sentence) => this.isFlagged(sentence));
    const already = this.marked.length ? flagged.filter(({ finding, due }) => due || this.stoodFlagged(finding)) : [];
    const unsound = present.filter((sentence) => this.needsLook(sentence)).length;
    const ids = new Set(present.map((sentence) => sentence.finding?.id));
    const among = `of ${plural(present.length, "sentence")}`;
    let words = {
      mode: "current",
      symbol: "check",
      headline: tally,
      note: "Switch a source off to see what rests on it.",
    };
    if (flagged.length) {
      const headline = `${figure(flagged.length)} ${among} ${flagged.length === 1 ? "needs" : "need"} review`;
      const note = this.state.host.live ? "An update looks for other evidence, or proposes other words." : "";
      words = { mode: "review", symbol: "warn", headline, note };
    } else if (unsound) {
      const headline = `${figure(unsound)} ${among} ${unsound === 1 ? "is" : "are"} not supported`;
      words = { mode: "reports", symbol: "warn", headline, note: "Each is marked in what is exported." };
    } else if (behind.length) words = { ...words, mode: "reports", symbol: "warn", note: behind[0] };
    return {
      ...{ cells: present.length, review: flagged.length, flagged: flagged.length, already: already.length },
      ...{ failed: 0, unasked: 0, summary: false, noted: false, off: this.marked },
      holds: (id) => ids.has(id),
      unit: "sentence",
      words,
    };
  }

  /** Whether it needs review whatever is switched off. @param {Finding | undefined} finding */
  stoodFlagged(finding) {
    const { lineage } = this.state;
    return lineage ? lineage.already.has(lineage.graph.judgments.findIndex(({ id }) => id === finding?.id)) : false;
  }

  /** @param {Prose} prose */
  paintStrip({ name }) {
    const { state } = this;
    const options = (state.scene.prose ?? []).map((one) => new Option(one.name, one.name, false, one.name === name));
    const chooser = h("select", { class: "ax-input", "aria-label": "Which report", "data-key": "report" }, options);
    chooser.addEventListener("change", () => {
      this.name = chooser.value;
      this.choose(-1);
      this.draw();
    });
    const update = async () => {
      fill(this.slot);
      const said = await state.work("Updating", "update_report", { name });
      if (said) report(said, this.slot);
    };
    fill(
      this.strip,
      options.length > 1 && chooser,
      h(
        "div",
        "ax-buttons",
        button("Next", () => this.next(1), "quiet"),
        this.able && [
          button("Update", update, "quiet"),
          button("Export…", () => fill(this.slot, exportForm(state, name, this.slot)), "quiet"),
        ],
      ),
    );
  }

  /** @param {Prose} prose */
  paintAside(prose) {
    const { sentence, state } = this;
    this.aside.hidden = state.selected?.[0] === "@";
    if (!sentence) return fill(this.aside, overview(this, prose));
    if (!this.pane.parentNode) fill(this.aside, this.pane);
    fill(this.head, sentenceHead(this, sentence));
    // A page's picture is asked of the kernel, so the passages are only drawn when they change.
    const described = JSON.stringify([sentence.key, sentence.finding, this.tried(sentence)]);
    if (described === this.described) return;
    this.described = described;
    fill(this.sections, sentenceSections(state, sentence, this.tried(sentence)));
    this.aside.scrollTop = 0;
  }

  /** @param {string} news */
  tell(news) {
    fill(this.foot, h("span", "ax-cut", news), h("span", "ax-cells-keys", this.state.host.live ? KEYS : PAGE_KEYS));
  }

  /** @param {number} at -1 for none */
  choose(at) {
    const sentence = this.prose?.sentences[at];
    if (this.key !== (sentence?.key ?? "")) fill(this.form);
    this.key = sentence?.key ?? "";
    this.left = "";
    this.choosing = true;
    this.state.select(sentence?.finding?.id ?? null);
    this.choosing = false;
    (this.spans[at] ?? this.text).focus({ preventScroll: true });
    this.spans[at]?.scrollIntoView({ block: "nearest" });
    this.tell("");
    this.paint();
  }

  /** For a selection that was made elsewhere. */
  showSelected() {
    const { prose, state } = this;
    if (!prose || this.choosing) return;
    const at = prose.sentences.findIndex((sentence) => sentence.finding?.id === state.selected);
    if (at >= 0 && at !== this.cursor) this.spans[at]?.scrollIntoView({ block: "nearest" });
    if (at >= 0) this.key = prose.sentences[at].key;
    this.paint();
  }

  /** To the next that needs a look, or with a search to the next that matches. @param {1 | -1} step */
  next(step) {
    const { prose, cursor } = this;
    const size = prose?.sentences.length ?? 0;
    const searching = this.state.query.trim() !== "";
    for (let ahead = 1; prose && ahead <= size - Number(cursor >= 0); ahead++) {
      const at = ((step < 0 ? Math.max(cursor, 0) : cursor) + step * ahead + size) % size;
      if (searching ? this.spans[at].hasAttribute("data-match") : this.needsLook(prose.sentences[at])) {
        this.choose(at);
        return true;
      }
    }
    this.tell(searching ? "No other sentence has those words." : "No other sentence needs a look.");
    return false;
  }

  get able() {
    const { host, connected, working } = this.state;
    return host.live && connected && !working;
  }

  /** What a person can do with it now. @param {Sentence | undefined} sentence */
  offers(sentence) {
    const open = this.able && sentence !== undefined && sentence.person !== "struck";
    return {
      accept: open && sentence.finding?.proposal !== undefined,
      edit: open,
      own: open && !this.state.off.length && this.needsLook(sentence),
      undo: this.able && sentence?.person !== undefined,
    };
  }

  get place() {
    return { name: this.prose?.name ?? "", key: this.key };
  }

  /** The cursor moves at once, so that a second key is meant for the next sentence. @param {Promise<unknown>} sent */
  decided(sent) {
    const { key } = this;
    if (!this.next(1)) this.spans[this.cursor]?.focus({ preventScroll: true });
    this.left = key;
    return sent;
  }

  accept() {
    const proposal = this.sentence?.finding?.proposal;
    if (proposal === undefined || !this.able) return this.tell("This sentence has no proposal.");
    return this.decided(this.state.act("take_proposal", { ...this.place, proposal }));
  }

  strike() {
    return this.offers(this.sentence).edit && this.decided(this.state.act("reword", { ...this.place, words: null }));
  }

  own() {
    if (!this.offers(this.sentence).own) return this.tell("That is for a sentence which no source supports.");
    return this.decided(this.state.act("own", this.place));
  }

  edit() {
    const { sentence, place } = this;
    if (!sentence || !this.offers(sentence).edit) return;
    const close = () => {
      fill(this.form);
      this.spans[this.cursor]?.focus({ preventScroll: true });
    };
    const send = async (/** @type {string} */ words) => {
      await this.state.ask("reword", { ...place, words });
      if (this.key === place.key) close();
    };
    fill(this.form, editForm(sentence, send, close));
  }

  takeBack() {
    const { left, prose } = this;
    if (left && prose) this.choose(prose.sentences.findIndex((sentence) => sentence.key === left));
    if (!left && !this.offers(this.sentence).undo) return this.tell("This sentence has no edit to take back.");
    return this.state.act("take_back", this.place);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter")) return;
    const last = (this.prose?.sentences.length ?? 0) - 1;
    const move = (/** @type {number} */ to) => () => this.choose(Math.max(0, Math.min(last, to)));
    /** @type {Record<string, () => unknown>} */
    const moves = {
      ...{ arrowright: move(this.cursor + 1), arrowdown: move(this.cursor + 1), home: move(0), end: move(last) },
      ...{ arrowleft: move(this.cursor - 1), arrowup: move(this.cursor - 1) },
      n: () => this.next(event.shiftKey ? -1 : 1),
      ...(this.key ? { escape: () => this.choose(-1) } : {}),
    };
    /** @type {Record<string, () => unknown>} */
    const decisions = {
      ...{ a: () => this.accept(), enter: () => this.edit(), e: () => this.edit() },
      ...{ s: () => this.strike(), delete: () => this.strike(), c: () => this.own(), u: () => this.takeBack() },
    };
    const key = event.key.toLowerCase();
    const act = moves[key] ?? (this.state.host.live && !event.repeat ? decisions[key] : undefined);
    if (!act) return;
    event.preventDefault();
    act();
  }
}
