"""Random tables, forms and columns: no word is lost, and no value comes to stand under another's label."""

import io
import os
import random
import re
import textwrap
from itertools import count, product

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from axon_nb.evidence.formats import spanned
from axon_nb.evidence.formats.pdf import layout, printed, read_pdf

SEEDS = range(int(os.environ.get("AXON_TEST_SEEDS", "150")))
SYLLABLES = ["ta", "ne", "ri", "so", "la", "te", "no", "si", "ra", "de", "mo", "en"]


class Sheet:
    """A page on which every word and number is unique, so that the text shows where each one went."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.canvas = Canvas(io.BytesIO(), pagesize=(600, 900))
        self.size = self.random.choice([8, 9, 10])
        self.y = 850
        self.words, self.sentences = [], []
        self.beside = {}  # value -> the label on its line
        self.under = {}  # value -> its column's name, and all the names of its table
        self._stems = ["".join(parts) for parts in product(SYLLABLES, repeat=3)]
        self.random.shuffle(self._stems)
        self._numbers = count(self.random.randrange(3000, 8000), 7)
        for _ in range(3):
            self.random.choice([self.table, self.table, self.form, self.columns])()
            self.y -= self.size * self.random.choice([2, 3, 5])
            if self.random.random() < 0.6:
                self.draw([(50, self.y, self.sentence(10))])
                self.y -= 3 * self.size

    def word(self):
        return self._stems.pop()

    def name(self):
        return self.word().title()

    def amount(self):
        return self.random.choice(["{}", "{:,}", "${:,}", "({:,})", "{}.50"]).format(next(self._numbers))

    def sentence(self, length):
        self.sentences.append(" ".join([self.name(), *(self.word() for _ in range(length))]) + ".")
        return self.sentences[-1]

    def draw(self, pieces, bold=()):
        for x, y, text in pieces:
            self.canvas.setFont("Helvetica-Bold" if text in bold else "Helvetica", self.size)
            self.canvas.drawString(x, y, text)
            self.words += text.split()

    def in_some_order(self, pieces):
        order = self.random.choice([lambda p: (-p[1], p[0]), lambda p: (p[0] // 80, -p[1]), lambda p: p[2]])
        return sorted(pieces, key=order)

    def table(self):
        choose, chance = self.random.choice, self.random.random
        width, step = self.random.randint(2, 6), self.size * choose([1.3, 1.6, 2.2])
        edges = [50 + at * 80 + (20 if at else 0) for at in range(width + 1)]
        kinds = [self.name, *(choose([self.amount, self.amount, self.name]) for _ in range(width - 1))]
        shares = [0, *(choose([0, 0.5, 1]) for _ in range(width - 1))]  # left, centred or right
        names = [self.name() for _ in range(width)]
        rows = [names] if (headed := chance() < 0.85) else []
        for _ in range(self.random.randint(2, 6)):
            if chance() < 0.15:
                rows.append([self.name()])  # a section
            row = [kind() if not at or chance() < 0.85 else "" for at, kind in enumerate(kinds)]
            rows.append(row)
            self.beside |= dict.fromkeys(filter(None, row[1:]), row[0])
            self.under |= {cell: (names[at] if headed else "", names) for at, cell in enumerate(row) if at and cell}
        pieces = []
        for number, row in enumerate(rows):
            for at, cell in enumerate(row):
                room = edges[at + 1] - edges[at] - 12 - stringWidth(cell, "Helvetica", self.size)
                pieces += [(edges[at] + 6 + room * shares[at], self.y - number * step, cell)] if cell else []
        self.draw(self.in_some_order(pieces), bold=names if chance() < 0.5 else ())
        ys = [self.y + 0.3 * self.size + step / 2 - number * step for number in range(len(rows) + 1)]
        # A label alone in a ruled band cannot be told from the second line of the label above it.
        sparse = [[*ys[:2], ys[-1]], [*ys[::2], ys[-1]]] if all(any(row[1:]) for row in rows) else []
        for y in choose([[], ys, ys, *sparse]):
            self.canvas.line(edges[0], y, edges[-1], y)
        bottom = choose([ys[-1], ys[-1], ys[1]])
        for x in choose([[], edges, edges, edges[1:-1], edges[::width]]):
            self.canvas.line(x, ys[0], x, bottom if edges[0] < x < edges[-1] else ys[-1])
        self.y = ys[-1]

    def form(self):
        """Blocks of labels and values side by side, each with a line spacing of its own unless they are boxed."""
        choose = self.random.choice
        pieces, labels, colon, boxed = [], [], choose(["", ":"]), self.random.random() < 0.3
        lefts, height = choose([[50], [50, 300]]), self.random.randint(2, 5)
        for x in lefts:
            step = self.size * (2 if boxed else choose([1.2, 1.5, 2.23]))
            for number in range(height):
                label, value = self.name() + colon, choose([self.name, self.amount])()
                pieces += [(x, self.y - number * step, label), (x + 90, self.y - number * step, value)]
                labels.append(label)
                self.beside[value] = label
        self.draw(self.in_some_order(pieces), bold=choose([labels, ()]))
        if boxed:
            xs = [x - 5 + offset for x in lefts for offset in (0, 90)] + [550]
            self.canvas.grid(xs, [self.y + 1.3 * self.size - number * step for number in range(height + 1)])
        self.y = min(y for _, y, _ in pieces) - self.size

    def columns(self):
        number = self.random.choice([2, 3])
        text = " ".join(self.sentence(self.random.randint(8, 16)) for _ in range(7))
        lines = textwrap.wrap(text, int(500 / number / self.size / 0.55))
        height = -(-len(lines) // number)
        step = 1.25 * self.size
        self.draw([(50 + at // height * 510 / number, self.y - at % height * step, s) for at, s in enumerate(lines)])
        self.y -= height * step


def faults(seed):
    sheet = Sheet(seed)
    content = read_pdf(sheet.canvas.getpdfdata(), None)
    text = content.text
    found = [*content.warnings, *(f"{word} is lost" for word in sheet.words if word not in text)]
    found += [f"{sentence} is cut" for sentence in sheet.sentences if sentence not in text]
    lines = text.split("\n")
    for value, label in sheet.beside.items():
        line = next((line for line in lines if value in line), "")
        before = [
            other for other in re.findall(r"[A-Z]\w+:?", line.partition(value)[0]) if other in sheet.beside.values()
        ]
        if before[-1:] != [label]:
            found.append(f"{value} is not beside {label}")
        name, names = sheet.under.get(value, ("", []))
        named = re.search(rf"(\w+): {re.escape(value)}", line)
        if " | " in line and named and named[1] not in (name, label.rstrip(":")):
            found.append(f"{value} is named {named[1]}")
        elif name and not named and name not in columns_of(value, line, names, lines):
            found.append(f"{value} is not under {name}")
    return found, text


def columns_of(value, line, names, lines):
    """The names that a value may be under: that of its place among bars, or over it, or else on either side of it."""
    head = next((head for head in lines if all(name in head for name in names)), "")
    if not head or (" | " in head) != (" |" in line):
        return []
    if " | " in head:
        return [names[line.partition(value)[0].count("|")]]
    start, end = line.index(value), line.index(value) + len(value)
    left = [name for name in names if head.index(name) + len(name) <= start]
    right = [name for name in names if head.index(name) >= end]
    return [name for name in names if name not in left + right] or left[-1:] + right[:1]


def test_no_word_is_lost_and_no_value_is_under_anothers_label():
    for seed in SEEDS:
        found, text = faults(seed)
        assert not found, f"seed {seed}:\n{text}"


@pytest.mark.parametrize(
    ("module", "name", "wrong"),
    [
        (spanned, "header_depth", lambda rows: 1),
        (printed, "spaced", lambda lines, text: [[(20 * at, text(p)) for at, p in enumerate(own)] for own in lines]),
    ],
    ids=["every first row is a header", "empty cells close up"],
)
def test_the_property_can_fail(monkeypatch, module, name, wrong):
    monkeypatch.setattr(module, name, wrong)
    assert any(faults(seed)[0] for seed in range(50))


def test_a_page_that_would_lose_a_word_is_kept_as_printed(monkeypatch):
    blocks = layout._blocks
    monkeypatch.setattr(layout, "_blocks", lambda *arguments: blocks(*arguments)[1:])
    sheet = Sheet(1)
    content = read_pdf(sheet.canvas.getpdfdata(), None)
    assert [word for word in sheet.words if word not in content.text] == []
    assert not content.warnings


def test_words_that_are_lost_all_the_same_are_named(monkeypatch):
    arrange = layout.arrange
    monkeypatch.setattr(layout, "arrange", lambda pages, _: (arrange(pages, set())[0][1:], []))
    (warning,) = read_pdf(Sheet(1).canvas.getpdfdata(), None).warnings
    assert "some words on page 1 of 1" in warning
