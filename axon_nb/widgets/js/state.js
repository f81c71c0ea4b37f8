// What one explorer shows, and the one place that asks its host. The panes listen, and never talk to each other.

import { Lineage } from "./lineage.js";

/** @typedef {"scene" | "off" | "preview" | "selected" | "found" | "focus" | "error"} Topic */

export const PATIENCE = 2500; // milliseconds until it says that the kernel has not answered
export const UNANSWERED = "Waiting for the kernel, which may be busy. If it was restarted, run this cell again.";
const OWN_PROGRESS = ["repair", "insufficient"];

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

  /** @param {string} name */
  toggle(name) {
    this.switchOff(this.off.includes(name) ? this.off.filter((other) => other !== name) : [...this.off, name]);
  }

  /** @param {string | null} id @param {boolean} share */
  select(id, share = true) {
    if (id === this.selected) return;
    this.selected = id;
    if (!id) this.focus = "";
    this.tell("selected");
    const mark = id ? this.preview.marks[id] : undefined;
    if (id && id[0] !== "@" && (!mark || (mark.rank && !mark.reason))) this.recompute(false);
    if (share) this.host.share("selected", id);
  }

  /** @param {Row} row */
  isSelected(row) {
    return this.selected === row.id || this.selected === row.judgment;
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
    const wanted = this.selected ? [this.selected] : [];
    const isLatest = this.turn("preview");
    if (lineage) this.adopt(lineage.preview(off, scene.view.rows, wanted), off);
    else if (!off.length && scene.preview) this.adopt(scene.preview, off);
    else if (this.previewed !== off) {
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
  async attempt(request, given) {
    try {
      return await this.host.ask(request, given);
    } catch (error) {
      this.complain(error instanceof Error ? error.message : String(error));
      return undefined;
    }
  }

  /** The same for what the user asked for, which clears the last error.
   * @template {keyof Requests} K @param {K} request @param {Given<K>} given */
  async act(request, given) {
    this.complain("");
    const slow = OWN_PROGRESS.includes(request) ? 0 : setTimeout(() => this.complain(UNANSWERED), PATIENCE);
    const answer = await this.attempt(request, given);
    clearTimeout(slow);
    if (this.error === UNANSWERED) this.complain("");
    return answer;
  }

  /** @param {string} error */
  complain(error) {
    this.error = error;
    this.tell("error");
  }
}
