// What one explorer shows, and the one place that asks its host. The panes listen, and never talk to each other.

import { messageOf } from "./forms.js";
import { Lineage } from "./lineage.js";

/** @typedef {"scene" | "off" | "preview" | "selected" | "found" | "focus" | "decision" | "error" | "work" | "revision" | "connection" | "tally"} Topic */

export const PATIENCE = 2500; // milliseconds until it says that the kernel has not answered
export const UNANSWERED = "Waiting for the kernel, which may be busy. If it was restarted, run this cell again.";
export const GONE =
  "The kernel has stopped or was restarted, so this may be out of date. Your work is in the store: run this cell again.";

export class State {
  /** @param {Host} host @param {Scene} scene @param {string[]} off @param {string | null} selected */
  constructor(host, scene, off, selected) {
    this.host = host;
    this.scene = scene;
    this.off = off;
    this.selected = selected;
    this.lineage = scene.lineage && new Lineage(scene.lineage, scene.sources);
    this.preview = this.lineage?.preview([], scene.view.rows, []) ?? /** @type {Preview} */ (scene.preview);
    /** What `preview` was made for. It lags behind `off` while the kernel is asked. @type {string[]} */
    this.previewed = [];
    this.query = "";
    this.status = "";
    this.listing = false;
    /** @type {Found | null} */
    this.found = null;
    /** @type {"" | "ancestors" | "descendants"} */
    this.focus = "";
    this.error = "";
    this.connected = true;
    /** Whether the user made the selection here, so that the page may scroll to its detail. */
    this.chosen = false;
    /** The cells of the grid that is in front. @type {Tally | null} */
    this.tally = null;
    /** What that grid calls its sources, by their names in the record. @type {Map<string, string>} */
    this.sheetSources = new Map();
    /** The correction to open. @type {{id: string, label: string, text: string} | null} */
    this.decision = null;
    /** Judgments that a view shows apart from the rows, and needs the marks of. @type {string[]} */
    this.wanted = [];
    /** @type {{label: string, step: string} | null} */
    this.working = null;
    /** The repair or rehearsal that waits. @type {Revision | null} */
    this.revision = null;
    /** @type {[Topic, () => void][]} */
    this.listeners = [];
    /** @type {Map<string, number>} */
    this.turns = new Map();
  }

  /** @param {Topic[]} topics @param {() => void} listener */
  on(topics, listener) {
    for (const topic of topics) this.listeners.push([topic, listener]);
  }

  /** @param {Topic} topic */
  tell(topic) {
    for (const [wanted, listener] of this.listeners) if (wanted === topic) listener();
  }

  start() {
    this.tell("scene");
    this.tell("off");
    this.tell("preview");
    this.recompute();
    this.tell("selected");
  }

  /** @param {Scene} scene */
  show(scene) {
    if (scene.lineage !== this.scene.lineage) this.lineage = scene.lineage && new Lineage(scene.lineage, scene.sources);
    this.scene = scene;
    this.tell("scene");
    if (!this.lineage && scene.preview) this.adopt(scene.preview, []);
    this.recompute();
  }

  /** @param {string[]} off @param {boolean} share */
  switchOff(off, share = true) {
    if (JSON.stringify(off) === JSON.stringify(this.off)) return;
    this.off = off;
    this.tell("off");
    this.recompute();
    if (share) this.host.share("off", off);
  }

  /** Together: they all come on if all were off. @param {string[]} names */
  toggle(...names) {
    const others = this.off.filter((other) => !names.includes(other));
    this.switchOff(names.every((name) => this.off.includes(name)) ? others : [...others, ...names]);
  }

  /** @param {string | null} id @param {boolean} share */
  select(id, share = true) {
    if (id === this.selected) return;
    this.selected = id;
    this.chosen = share;
    if (!id) this.focus = "";
    this.tell("selected");
    const mark = id ? this.preview.marks[id] : undefined;
    if (id && id[0] !== "@" && (!mark || (mark.rank && !mark.reason))) this.recompute(false);
    if (share) this.host.share("selected", id);
  }

  /** Selects a judgment, and opens the form that corrects it, without waiting for the kernel.
   * @param {string} id @param {string} label @param {string} text its value, as far as it is known */
  correct(id, label, text) {
    this.select(id);
    this.decision = { id, label, text };
    this.tell("decision");
  }

  /** @param {Tally | null} tally */
  count(tally) {
    this.tally = tally;
    this.tell("tally");
  }

  /** @param {string} name */
  isSource(name) {
    return this.sheetSources.has(name) || this.scene.sources.some((source) => source.name === name);
  }

  /** Has the preview mark these judgments too, from now on. @param {string[]} ids */
  want(ids) {
    if (JSON.stringify(ids) === JSON.stringify(this.wanted)) return;
    this.wanted = ids;
    this.recompute(false);
  }

  /** What a source is called now. @param {string} name its name in the record */
  called(name) {
    return this.sheetSources.get(name) ?? this.scene.sources.find((source) => source.name === name)?.shown ?? name;
  }

  /** @param {Row} row */
  isSelected(row) {
    return this.selected === row.id || this.selected === (row.judgment ?? row.shares);
  }

  /** @param {State["focus"]} focus */
  narrow(focus) {
    this.focus = focus;
    this.tell("focus");
  }

  /** @param {Preview} preview @param {string[]} off */
  adopt(preview, off) {
    this.preview = preview;
    this.previewed = off;
    this.tell("preview");
  }

  async recompute(search = true) {
    const { off, scene, lineage } = this;
    const wanted = this.selected ? [this.selected, ...this.wanted] : this.wanted;
    const isLatest = this.turn("preview");
    if (lineage) this.adopt(lineage.preview(off, scene.view.rows, wanted), off);
    else if (!off.length && scene.preview) this.adopt(scene.preview, off);
    else if (this.previewed !== off && !scene.aside) {
      const glance = await this.attempt("glance", { off });
      if (!glance || !isLatest()) return;
      this.adopt(glance, off);
    }
    if (search) this.search();
    if (lineage ? this.host.live && off.length && !scene.whole : off.length || wanted.length) {
      const rest = await (lineage ? this.attempt("beyond", { off }) : this.attempt("preview", { off, wanted }));
      if (rest && isLatest()) this.adopt({ ...this.preview, ...rest }, off);
    }
  }

  /** The judgments that need review without what is switched off. */
  async flagged() {
    const { lineage, off } = this;
    if (!lineage) {
      const ids = await this.attempt("flagged", { off });
      return ids && new Set(ids);
    }
    const vertices = [...lineage.reach(off).flagged.keys()];
    return new Set(vertices.flatMap((vertex) => lineage.graph.judgments[vertex]?.id ?? []));
  }

  async search() {
    const { off, query, status } = this;
    const isLatest = this.turn("search");
    if (!(query.trim() || status || this.listing)) {
      if (!this.found) return;
      this.found = null;
    } else if (this.lineage) this.found = this.lineage.search(off, query, status, this.scene.view.rows);
    else {
      const found = await this.attempt("search", { off, query, status });
      if (!found || !isLatest()) return;
      this.found = found;
    }
    this.tell("found");
  }

  /** The rows in sight that the search and the filter leave, or null if neither is set. */
  matching() {
    const words = this.query.trim().toLowerCase();
    if (!this.found || !(words || this.status)) return null;
    const named = this.scene.view.rows.filter((row) => !this.status && row.title.toLowerCase().includes(words));
    return new Set([...this.found.rows, ...named.map((row) => row.id)]);
  }

  /** Answers may overtake each other. @param {string} kind @returns {() => boolean} whether no later turn began */
  turn(kind) {
    const mine = (this.turns.get(kind) ?? 0) + 1;
    this.turns.set(kind, mine);
    return () => this.turns.get(kind) === mine;
  }

  /** Asks the host. A failure shows inside the widget, and gives undefined.
   * @template {keyof Requests} K @param {K} request @param {Given<K>} given */
  async attempt(request, given, background = false) {
    try {
      return await this.host.ask(request, given, background);
    } catch (error) {
      this.complain(messageOf(error));
      return undefined;
    }
  }

  /** For what the user asked for: it clears the last error, and says so if the kernel is slow. A failure is thrown.
   * @template {keyof Requests} K @param {K} request @param {Given<K>} given */
  async ask(request, given) {
    this.complain("");
    const slow = setTimeout(() => this.complain(UNANSWERED), PATIENCE);
    try {
      return await this.host.ask(request, given);
    } finally {
      clearTimeout(slow);
      if (this.error === UNANSWERED) this.complain("");
    }
  }

  /** The same, with a failure shown inside the widget.
   * @template {keyof Requests} K @param {K} request @param {Given<K>} given */
  act(request, given) {
    return this.ask(request, given).catch((error) => void this.complain(messageOf(error)));
  }

  /** For what may take minutes: the kernel does it on the side, so that it hears of a stop.
   * @template {keyof Requests} K @param {string} label @param {K} request @param {Given<K>} given */
  async work(label, request, given) {
    if (this.working) return undefined;
    this.complain("");
    this.working = { label, step: "waiting for the kernel…" };
    this.tell("work");
    const answer = await this.attempt(request, given, true);
    this.working = null;
    this.tell("work");
    return answer;
  }

  /** @param {string} step */
  progress(step) {
    if (this.working) this.working.step = step;
    this.tell("work");
  }

  stop() {
    this.progress("stopping after the call that is under way. Its reply is kept.");
    return this.act("stop", {});
  }

  /** @template {"repair" | "rehearse" | "insufficient"} K @param {string} label @param {K} request
   * @param {Given<K>} given */
  async revise(label, request, given) {
    if (this.working || (request === "rehearse" && !this.makeWay())) return;
    this.propose(null);
    this.propose((await this.work(label, request, given)) ?? null);
  }

  /** A repair that waits may hold a person's marks, so nothing but Discard gives it up. */
  makeWay() {
    const { revision, scene } = this;
    const waiting = revision?.applicable && !revision.trial && revision.id !== scene.outdated;
    if (waiting) this.complain("A repair is waiting. Apply it or discard it first.");
    return !waiting;
  }

  /** @param {Revision | null} revision */
  propose(revision) {
    this.revision = revision;
    this.tell("revision");
  }

  /** What a rehearsal found, for as long as it speaks of these switches and this evidence. */
  trial() {
    const { revision, off, scene } = this;
    if (!revision?.trial || revision.id === scene.outdated) return null;
    const { trial } = revision;
    return trial.off.length === off.length && trial.off.every((name) => off.includes(name)) ? trial : null;
  }

  /** @param {string} judgment @returns {Tried | undefined} */
  tried(judgment) {
    return this.trial()?.results[judgment];
  }

  /** @param {boolean} connected */
  connect(connected) {
    if (connected === this.connected) return;
    this.connected = connected;
    this.error = "";
    if (!connected) this.propose(null);
    this.tell("connection");
  }

  /** @param {string} error */
  complain(error) {
    this.error = error;
    this.tell("error");
  }
}
