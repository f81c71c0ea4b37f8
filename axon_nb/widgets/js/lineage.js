// The what-if in the browser. It mirrors lineage/standing.py and preview.py, and a test keeps them equal.

const LISTED = 30;
const FOUND = 200;
/** @type {Rank[]} */
const RANKS = ["downstream", "shown", "cited"];

/** @typedef {{flagged: Map<number, number>, upheld: Set<number>, grounded: Set<number>, sources: Set<string>, judgments: Set<number>}} Reach */

export class Lineage {
  /** @param {Portable} graph @param {Source[]} sources */
  constructor(graph, sources) {
    this.graph = graph;
    this.sources = sources;
    this.size = graph.judgments.length;
    this.numbers = new Map(graph.judgments.map((judgment, number) => [judgment.id, number]));
    this.sourceNumbers = new Map(sources.map((source, number) => [source.name, number]));
    this.superseded = new Set(graph.superseded);
    this.forked = new Set(graph.forked);
    this.untracked = new Set(graph.untracked);
    this.already = this.reach([]).flagged;
  }

  /** Breadth first, so that each vertex is reached by a shortest path.
   * @param {[number, number][]} seeds @param {Set<number>} blocked @param {Set<number>} past what stops it too */
  walk(seeds, blocked, past = this.superseded) {
    /** @type {Map<number, number>} */
    const reached = new Map();
    const queue = [...seeds];
    for (const [vertex, cause] of queue) {
      if (reached.has(vertex) || blocked.has(vertex) || past.has(vertex)) continue;
      reached.set(vertex, cause);
      for (const dependent of this.graph.dependents[vertex]) queue.push([dependent, vertex]);
    }
    return reached;
  }

  /** @param {Set<string>} sources @returns {[number, number][]} */
  sourceSeeds(sources) {
    return [...sources].flatMap((name) => {
      const number = this.sourceNumbers.get(name) ?? 0;
      return this.graph.hits[number].map((vertex) => /** @type {[number, number]} */ ([vertex, -1 - number]));
    });
  }

  /** What rests on the things that are switched off, whether it is flagged already or not. @param {Reach} reach */
  rests({ sources, judgments, grounded }) {
    const seeds = this.sourceSeeds(sources);
    for (const judgment of judgments) {
      for (const vertex of [judgment, ...(this.graph.elements[judgment] ?? [])]) seeds.push([vertex, judgment]);
    }
    return this.walk(seeds, grounded);
  }

  /** @param {string[]} off @returns {Reach} */
  reach(off) {
    const { graph } = this;
    const sources = new Set(off.filter((name) => this.sourceNumbers.has(name)));
    const judgments = new Set(off.flatMap((id) => (sources.has(id) ? [] : (this.numbers.get(id) ?? []))));
    const seeds = this.sourceSeeds(sources);
    // In Python's order, since it decides which of two equally short paths gives the reason.
    for (const seed of graph.seeds) if (seed[1] < 0) seeds.push(seed);
    for (const judgment of [...judgments, ...graph.fallen]) seeds.push([judgment, judgment]);
    for (const judgment of judgments) {
      for (const vertex of [...graph.dependents[judgment], ...(graph.elements[judgment] ?? [])]) {
        seeds.push([vertex, judgment]);
      }
    }
    for (const seed of graph.seeds) if (seed[1] >= 0) seeds.push(seed);
    const fallen = new Set([...judgments, ...graph.fallen]);
    /** @type {Set<number>} */
    const grounded = new Set();
    const everything = this.walk(seeds, grounded);
    let flagged = everything;
    // Start from all that is reached and let judgments out, so that two cannot uphold each other.
    const unseen = seeds.filter(([, cause]) => {
      const source = cause < 0 && this.sources[-1 - cause];
      return source ? sources.has(source.name) && source.withdrawn === undefined : judgments.has(cause);
    });
    for (;;) {
      const anew = graph.alternatives.length ? this.walk(unseen, grounded, new Set()) : new Map();
      const more = graph.alternatives.filter(
        (ground) =>
          flagged.has(ground.judgment) &&
          !fallen.has(ground.judgment) &&
          !(ground.confirmed && anew.has(ground.judgment)) &&
          !ground.on.some((other) => flagged.has(other)) &&
          !ground.quotes.some((name) => sources.has(name)),
      );
      if (!more.length) break;
      for (const ground of more) grounded.add(ground.judgment);
      flagged = this.walk(seeds, grounded);
    }
    const upheld = new Set(grounded.size ? [...everything.keys()].filter((vertex) => !flagged.has(vertex)) : []);
    return { flagged, upheld, grounded, sources, judgments };
  }

  /** @param {Reach} reach @returns {(vertex: number, explained?: boolean) => Mark} */
  marker(reach) {
    const { reads, dependents } = this.graph;
    const resting = this.already.size ? this.rests(reach) : new Map();
    /** @type {Set<number>} the junctions with a fallen source in them */
    const tainted = new Set();
    /** @param {number} vertex */
    const closeness = (vertex) => {
      let closest = 0;
      for (const [on, close, fallen] of reads[vertex]) {
        const down = on < 0 ? fallen || reach.sources.has(this.sources[-1 - on].name) : tainted.has(on);
        if (down) closest = Math.max(closest, close);
      }
      return closest;
    };
    for (let junction = this.size; junction < reads.length; junction++) if (closeness(junction)) tainted.add(junction);
    for (const junction of tainted) {
      for (const outer of dependents[junction]) if (outer >= this.size && closeness(outer)) tainted.add(outer);
    }
    return (vertex, explained = false) => {
      if (this.superseded.has(vertex)) return { status: this.forked.has(vertex) ? "forked" : "superseded" };
      if (reach.flagged.has(vertex)) {
        const rank = reach.flagged.get(vertex) === vertex ? "cited" : RANKS[closeness(vertex)];
        const reason = explained ? this.reason(reach, vertex, rank) : undefined;
        const fresh = !this.already.has(vertex);
        return { status: "needs_review", rank, fresh, again: !fresh && resting.has(vertex), reason };
      }
      if (reach.upheld.has(vertex)) return { status: "current", upheld: true };
      return this.untracked.has(vertex) ? { status: "current", untracked: true } : { status: "current" };
    };
  }

  /** @param {Reach} reach @param {number} vertex @param {Rank} rank */
  reason(reach, vertex, rank) {
    const steps = [vertex];
    for (let at = vertex, cause = reach.flagged.get(at); cause !== undefined && cause !== at; ) {
      steps.push(cause);
      at = cause;
      cause = reach.flagged.get(at);
    }
    const path = steps.filter((step) => step < this.size).reverse();
    /** @param {number} step */
    const name = (step) =>
      step < 0 ? (this.sources[-1 - step].shown ?? this.sources[-1 - step].name) : this.graph.judgments[step].label;
    const [first] = path;
    const off = first < 0 ? reach.sources.has(this.sources[-1 - first].name) : reach.judgments.has(first);
    const withdrawn = first < 0 && this.sources[-1 - first].withdrawn !== undefined;
    const cause = off && !withdrawn ? `${name(first)} is switched off` : this.graph.causes[first];
    if (path.length === 1) return `${cause}.`;
    if (rank !== "downstream" && path.length === 2) {
      const exact = this.graph.exact[vertex]?.includes(first) ?? true;
      return `${cause}, and this ${rank === "cited" ? "cited" : exact ? "was shown" : "may have seen"} it.`;
    }
    const inner = path.slice(1, -1);
    const between =
      path.length < 8 ? inner.map(name) : [...inner.slice(0, 2).map(name), "…", ...inner.slice(-2).map(name)];
    return `${cause}, and this depends on it${between.length ? ` through ${between.join(" → ")}` : ""}.`;
  }

  /** @param {string[]} off @param {Row[]} rows @param {string[]} wanted @returns {Preview} */
  preview(off, rows, wanted) {
    const { graph, already, size } = this;
    const reach = this.reach(off);
    const mark = this.marker(reach);
    const flagged = [...reach.flagged.keys()].filter((vertex) => vertex < size);
    const fresh = flagged.filter((vertex) => !already.has(vertex));
    const costs = [...reach.flagged.keys()].filter((vertex) => !already.has(vertex)).map((v) => graph.calls[v]);
    /** @param {number} vertex */
    const stands = (vertex) => vertex < size && !reach.flagged.has(vertex) && !already.has(vertex);
    const before = [...already.keys()].filter((vertex) => vertex < size).length;
    const old = flagged.filter((vertex) => already.has(vertex));
    const again = new Set(old.filter((vertex) => mark(vertex).again));
    const others = old.filter((vertex) => !again.has(vertex));
    const listed = [...[...fresh, ...again].slice(0, LISTED), ...others.slice(0, LISTED)];
    const waiting = [...already.keys()].map((vertex) => graph.calls[vertex]);

    /** @type {Record<string, Mark>} */
    const marks = {};
    for (const row of rows) {
      const id = row.judgment ?? row.shares;
      if (id) marks[id] = mark(this.numbers.get(id) ?? 0);
    }
    for (const vertex of [...listed, ...wanted.flatMap((id) => this.numbers.get(id) ?? [])]) {
      marks[graph.judgments[vertex].id] = mark(vertex, true);
    }
    const upTo = runningCount(flagged, size);
    /** @type {Record<string, number>} */
    const tallies = {};
    for (const row of rows) {
      const shared = row.shared?.filter((vertex) => reach.flagged.has(vertex)).length ?? 0;
      const count = upTo[row.last] - upTo[row.first] + shared;
      if (row.group && count) tallies[row.id] = count;
    }
    const publications = graph.publications.filter((each) => {
      const vertex = this.numbers.get(each.judgment) ?? -1;
      return (reach.flagged.has(vertex) && !already.has(vertex)) || each.quotes.some((name) => reach.sources.has(name));
    });
    return {
      counts: {
        total: size - this.superseded.size - before - graph.verdicts.filter(stands).length,
        flagged: fresh.length,
        upheld: [...reach.upheld].filter(stands).length,
        untracked: graph.untracked.filter((vertex) => stands(vertex) && !reach.upheld.has(vertex)).length,
        already: before,
        again: again.size,
        pending: waiting.reduce((sum, calls) => sum + Math.max(calls, 0), 0),
        calls: costs.reduce((sum, calls) => sum + Math.max(calls, 0), 0),
        bounded: costs.every((calls) => calls >= 0),
        pendingBounded: waiting.every((calls) => calls >= 0),
      },
      marks,
      tallies,
      listed: listed.map((vertex) => graph.judgments[vertex]),
      elsewhere: 0,
      publications: [...new Set(publications.map((each) => each.name))],
    };
  }

  /** @param {string[]} off @param {string} query @param {string} status @param {Row[]} rows @returns {Found} */
  search(off, query, status, rows) {
    const { judgments } = this.graph;
    const mark = this.marker(this.reach(off));
    const words = query.trim().toLowerCase();
    const places = [...judgments.keys()].filter((vertex) => {
      const { id, label, text } = judgments[vertex];
      return (!status || mark(vertex).status === status) && `${id} ${label} ${text}`.toLowerCase().includes(words);
    });
    const upTo = runningCount(places, this.size);
    return {
      total: places.length,
      found: places.slice(0, FOUND).map((vertex) => ({ ...judgments[vertex], mark: mark(vertex, true) })),
      rows: rows.filter((row) => upTo[row.last] > upTo[start(row)]).map((row) => row.id),
    };
  }

  /** How many judgments rest on it, whatever their status. @param {string} source */
  resting(source) {
    return this.restingOn(source).length;
  }

  /** @param {string} source */
  restingOn(source) {
    return [...this.walk(this.sourceSeeds(new Set([source])), new Set()).keys()].filter((vertex) => vertex < this.size);
  }

  /** How many of those each row stands for, if any. @param {string} source @param {Row[]} rows */
  descendants(source, rows) {
    const upTo = runningCount(this.restingOn(source), this.size);
    const counts = rows.map((row) => /** @type {const} */ ([row.id, upTo[row.last] - upTo[start(row)]]));
    return Object.fromEntries(counts.filter(([, count]) => count));
  }
}

/** Of the judgments that a row stands for. An open group stands for its own alone. @param {Row} row */
function start(row) {
  return row.open ? row.last - (row.judgment ? 1 : 0) : row.first;
}

/** For each place, how many of `places` lie before it. @param {number[]} places @param {number} size */
function runningCount(places, size) {
  const counts = new Int32Array(size + 1);
  for (const place of places) counts[place + 1] = 1;
  for (let at = 0; at < size; at++) counts[at + 1] += counts[at];
  return counts;
}
