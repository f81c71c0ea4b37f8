// A grid's cells, and the order in which a person goes through them. A cell is its number: row by row, from 0.

export const TO_REVIEW = "to review";
/** Each kind of gap, with its icon and what it means. @type {Record<string, [string, string]>} */
export const GAPS = {
  "not stated": ["minus", "All of it was read, and it does not say."],
  "not found": ["find", "Only part of it was read, so it may still say."],
  "cannot tell": ["unsure", "The model met a language, a conflict or a form that it does not read."],
};
const KINDS = { answer: "", void: "", silent: "", open: "held back", error: "failed", pending: "not asked" };
const PEOPLE = { set: "corrected", confirmed: "confirmed", rejected: "rejected" };
const COLLATOR = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

/** @param {string} one @param {string} other */
function compare(one, other) {
  const difference = Number(one) - Number(other);
  return Number.isNaN(difference) ? COLLATOR.compare(one, other) : difference;
}

export class Cells {
  /** @param {Sheet} sheet @param {SheetShape} shape */
  constructor(sheet, shape) {
    this.sheet = sheet;
    this.shape = shape;
    this.width = shape.columns.length;
    /** The judgments that need review as things stand, and then as previewed. */
    this.standing = new Set(sheet.flagged);
    this.flagged = this.standing;
    /** Two cells can hold one judgment. @type {Map<string, number[]>} */
    this.places = new Map();
    /** How many cells each filter passes. @type {Map<string, number>} */
    this.counts = new Map();
    for (let cell = 0; cell < sheet.ids.length; cell++) this.note(cell, 1);
  }

  /** Whether it has all of its rows. */
  get complete() {
    return this.shape.documents.length === this.shape.size;
  }

  /** Counts a cell in, or out. @param {number} cell @param {1 | -1} sign */
  note(cell, sign) {
    for (const word of this.words(cell)) this.counts.set(word, (this.counts.get(word) ?? 0) + sign);
    const id = this.sheet.ids[cell];
    const others = this.places.get(id);
    if (!id) return;
    if (sign < 0) others?.splice(others.indexOf(cell), 1);
    else if (others) others.push(cell);
    else this.places.set(id, [cell]);
  }

  /** @param {Sheet} news the rows that have changed */
  patch(news) {
    const { sheet, standing } = this;
    const cells = (news.rows ?? []).flatMap((row) => this.inRow(row));
    standing.delete(sheet.summary?.id ?? "");
    cells.forEach((cell, at) => {
      if (cell >= sheet.ids.length) return;
      this.note(cell, -1);
      standing.delete(sheet.ids[cell]);
      [sheet.ids[cell], sheet.texts[cell], sheet.kinds[cell]] = [news.ids[at], news.texts[at], news.kinds[at]];
      sheet.confidences[cell] = news.confidences[at];
      [sheet.people[cell], sheet.remarks[cell]] = [news.people[at], news.remarks[at]];
      this.note(cell, 1);
    });
    for (const id of news.flagged) standing.add(id);
    const { stamp, summary, notes, withdrawn } = news;
    Object.assign(sheet, { stamp, summary, notes, withdrawn });
  }

  /** What a row or a source is called now. @param {string} name its name in the record */
  called(name) {
    return Object.hasOwn(this.shape.names, name) ? this.shape.names[name] : name;
  }

  /** @param {number} row */
  nameOf(row) {
    return this.called(this.shape.documents[row]);
  }

  /** @param {number} cell */
  label(cell) {
    return `${this.shape.columns[cell % this.width].name} [${this.nameOf(Math.floor(cell / this.width))}]`;
  }

  /** @param {number} row */
  sourcesOf(row) {
    return this.shape.files[row] ?? [this.shape.documents[row]];
  }

  /** @param {number} row */
  inRow(row) {
    return Array.from({ length: this.width }, (_, column) => row * this.width + column);
  }

  /** @param {number} cell */
  isFlagged(cell) {
    return this.flagged.has(this.sheet.ids[cell]);
  }

  /** @param {number} cell */
  toReview(cell) {
    return this.isFlagged(cell) || this.sheet.kinds[cell] === "open";
  }

  /** @param {number} cell */
  needsLook(cell) {
    return this.toReview(cell) || this.sheet.kinds[cell] === "error";
  }

  /** The filters that it passes whatever is switched off. @param {number} cell */
  words(cell) {
    const { kinds, texts, people, remarks } = this.sheet;
    const words = [kinds[cell] === "silent" ? texts[cell] : KINDS[kinds[cell]]];
    if (people[cell]) words.push(PEOPLE[people[cell]]);
    if (remarks[cell]?.[0]) words.push(remarks[cell][0]);
    return words;
  }

  /** @param {number} cell @param {string} filter */
  passes(cell, filter) {
    return filter === TO_REVIEW ? this.toReview(cell) : !filter || this.words(cell).includes(filter);
  }

  /** The words on each filter's button, with how many cells it passes. @returns {[string, number][]} */
  filters() {
    const fixed = [KINDS.error, KINDS.pending, ...Object.keys(GAPS), PEOPLE.set, PEOPLE.confirmed, PEOPLE.rejected];
    const remarked = [...this.counts.keys()].filter((word) => word && word !== KINDS.open && !fixed.includes(word));
    /** @type {[string, number][]} */
    const counted = [...fixed, ...remarked.sort()].map((word) => [word, this.counts.get(word) ?? 0]);
    return [[TO_REVIEW, this.reviewed(this.flagged).review], ...counted];
  }

  /** @param {Set<string>} judgments those that need review */
  reviewed(judgments) {
    let [flagged, review] = [0, this.counts.get(KINDS.open) ?? 0];
    for (const id of judgments) {
      for (const cell of this.places.get(id) ?? []) {
        flagged++;
        if (this.sheet.kinds[cell] !== "open") review++;
      }
    }
    return { flagged, review };
  }

  /** @param {string[]} off what `flagged` is for @returns {Tally} */
  tally(off) {
    const { sheet, counts } = this;
    return {
      ...this.reviewed(this.flagged),
      cells: sheet.ids.length,
      already: this.reviewed(this.standing).review,
      failed: counts.get(KINDS.error) ?? 0,
      unasked: counts.get(KINDS.pending) ?? 0,
      summary: this.flagged.has(sheet.summary?.id ?? ""),
      noted: sheet.notes.length > 0,
      off,
      holds: (id) => this.places.has(id),
    };
  }

  /** Low where a look is most needed. Where the model reported nothing it is 1, and above that a person has looked.
   * @param {number} cell */
  certainty(cell) {
    const { kinds, people, confidences } = this.sheet;
    if (this.needsLook(cell)) return -1;
    if (people[cell] || kinds[cell] === "pending") return 2;
    return confidences[cell] ?? 1;
  }

  /** The rows that hold a wanted cell, in order.
   * @param {(cell: number) => boolean} wanted @param {Order} order */
  rows(wanted, order) {
    const [{ texts, kinds }, { documents }] = [this.sheet, this.shape];
    const rows = [...documents.keys()].filter(
      (row) => !this.width || wanted(row * this.width) || this.inRow(row).some(wanted),
    );
    if (order === "doubt") {
      const least = documents.map((_, row) =>
        Math.min(...this.inRow(row).map((cell) => (wanted(cell) ? this.certainty(cell) : 2))),
      );
      return rows.sort((one, other) => least[one] - least[other]);
    }
    if (!order) return rows;
    const { column, sign } = order;
    if (column < 0) return rows.sort((one, other) => sign * COLLATOR.compare(this.nameOf(one), this.nameOf(other)));
    return rows.sort((oneRow, otherRow) => {
      const [one, other] = [oneRow * this.width + column, otherRow * this.width + column];
      const lacking = Number(kinds[one] !== "answer") - Number(kinds[other] !== "answer"); // last, either way round
      return lacking || sign * compare(texts[one], texts[other]);
    });
  }

  /** The cells to go through, among those wanted in these rows.
   * @param {number[]} rows @param {(cell: number) => boolean} wanted @param {boolean} byDoubt */
  queue(rows, wanted, byDoubt) {
    const cells = [];
    for (const row of rows) {
      for (let cell = row * this.width; cell < (row + 1) * this.width; cell++) if (wanted(cell)) cells.push(cell);
    }
    return byDoubt ? cells.sort((one, other) => this.certainty(one) - this.certainty(other)) : cells;
  }

  /** In pixels, from what its first rows hold. @param {number} column */
  widthOf(column) {
    const { columns, documents } = this.shape;
    const rows = [...documents.slice(0, 50).keys()];
    const sample = rows.map((row) => (column < 0 ? this.nameOf(row) : this.sheet.texts[row * this.width + column]));
    const lengths = sample.map((text) => text.length).sort((one, other) => one - other);
    const usual = lengths[Math.floor(lengths.length * 0.9)] ?? 0;
    const heading = column < 0 ? "document" : [columns[column].name, ...columns[column].needs].join(" ← ");
    const wanted = Math.max(usual, heading.length + 2) * (column < 0 ? 8.5 : 7) + (column < 0 ? 62 : 44);
    return Math.min(Math.max(wanted, 120), column < 0 ? 220 : 280);
  }
}
