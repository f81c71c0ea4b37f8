// A grid's cells, and the order in which a person goes through them. A cell is its number: row by row, from 0.

const GAPS = ["not stated", "not found", "cannot tell"];
const COLLATOR = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

/** @param {string} one @param {string} other */
function compare(one, other) {
  const difference = Number(one) - Number(other);
  return Number.isNaN(difference) ? COLLATOR.compare(one, other) : difference;
}

export class Cells {
  /** @param {Sheet} sheet @param {Set<string>} flagged */
  constructor(sheet, flagged) {
    this.sheet = sheet;
    this.width = sheet.columns.length;
    this.flagged = flagged;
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

  /** What a cell can be filtered by, each under the words on its button.
   * @returns {[string, (cell: number) => boolean][]} */
  filters() {
    const { kinds, texts, people, remarks } = this.sheet;
    const words = new Set(Object.values(remarks).map(([word]) => word));
    words.delete("");
    /** @type {[string, (cell: number) => boolean][]} */
    const remarked = [...words].sort().map((word) => [word, (cell) => remarks[cell]?.[0] === word]);
    /** @type {[string, (cell: number) => boolean][]} */
    const gaps = GAPS.map((gap) => [gap, (cell) => kinds[cell] === "silent" && texts[cell] === gap]);
    return [
      ["to review", (cell) => this.toReview(cell)],
      ["failed", (cell) => kinds[cell] === "error"],
      ["not asked", (cell) => kinds[cell] === "pending"],
      ...gaps,
      ["corrected", (cell) => people[cell] === "set"],
      ["confirmed", (cell) => people[cell] === "confirmed"],
      ...remarked,
    ];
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
    const { documents, texts, kinds } = this.sheet;
    const rows = documents.map((_, row) => row).filter((row) => !this.width || this.inRow(row).some(wanted));
    if (order === "doubt") {
      const least = documents.map((_, row) =>
        Math.min(...this.inRow(row).map((cell) => (wanted(cell) ? this.certainty(cell) : 2))),
      );
      return rows.sort((one, other) => least[one] - least[other]);
    }
    if (!order) return rows;
    const { column, sign } = order;
    if (column < 0) return rows.sort((one, other) => sign * COLLATOR.compare(documents[one], documents[other]));
    return rows.sort((oneRow, otherRow) => {
      const [one, other] = [oneRow * this.width + column, otherRow * this.width + column];
      const lacking = Number(kinds[one] !== "answer") - Number(kinds[other] !== "answer"); // last, either way round
      return lacking || sign * compare(texts[one], texts[other]);
    });
  }

  /** The cells to go through, among those wanted in these rows.
   * @param {number[]} rows @param {(cell: number) => boolean} wanted @param {boolean} byDoubt */
  queue(rows, wanted, byDoubt) {
    const cells = rows.flatMap((row) => this.inRow(row)).filter(wanted);
    return byDoubt ? cells.sort((one, other) => this.certainty(one) - this.certainty(other)) : cells;
  }

  /** In pixels, from what its first rows hold. @param {number} column */
  widthOf(column) {
    const { columns, texts, documents } = this.sheet;
    const sample = documents.slice(0, 200).map((name, row) => (column < 0 ? name : texts[row * this.width + column]));
    const lengths = sample.map((text) => text.length).sort((one, other) => one - other);
    const usual = lengths[Math.floor(lengths.length * 0.9)] ?? 0;
    const wanted =
      Math.max(usual, (columns[column]?.name ?? "document").length + 2) * (column < 0 ? 8.5 : 7) +
      (column < 0 ? 62 : 44);
    return Math.min(Math.max(wanted, 120), column < 0 ? 220 : 280);
  }
}
