"""Random lives of a grid, against a fresh grid and a list of what a person said of which document.

For more of them, with a count of what happened: AXON_TEST_SEEDS=100 python -m tests.grids.test_random_lives
"""

import os
import re
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from axon_nb import Reply, Session
from axon_nb.evidence import copies, identity
from axon_nb.results.views import value_of
from axon_nb.runtime.record import verdict_index
from tests.grids.reviewing import lives

SEEDS = int(os.environ.get("AXON_TEST_SEEDS", "2"))
ROUNDS = 14
TOPICS = ("fee", "term", "cap")
TYPES = (int, float, str)


class Reader:
    name = "reader"

    def __init__(self):
        self.prompts = []

    def __call__(self, request):
        self.prompts.append(request.prompt)
        topic = re.search(r"What is the (\w+)", request.prompt)[1]
        found = re.search(rf"The {topic} is (\d+)", request.prompt)
        if not found:
            return Reply(abstain=True)
        return Reply(found[1] if request.schema.get("type") == "string" else int(found[1]), cites=[found[0]])


class Column(NamedTuple):
    name: str
    question: str
    type: type


class Said(NamedTuple):
    kind: str
    value: object
    text: str
    question: tuple
    sentence: str | None


@dataclass(eq=False)
class Document:
    path: object
    sentences: dict
    marks: list  # a word for each of its versions, that no other document has
    out: str = ""  # withdrawn, purged or copy
    original: object = None
    said: dict = field(default_factory=dict)

    @property
    def text(self):
        return " ".join([f"Deal {self.marks[-1]}.", *self.sentences.values()])


class Life:
    def __init__(self, seed, home):
        self.random, self.home, self.folder = Random(seed), home, home / "docs"
        self.numbers, self.model, self.seen = count(100), Reader(), Counter()
        (self.folder / "signed").mkdir(parents=True)
        self.documents, self.freed, self.touched = [], [], set()
        self.columns = {topic: Column(topic, f"What is the {topic}?", int) for topic in TOPICS}
        self.dropped = {}
        self.sessions = [self.open(), self.open()]
        for _ in range(4):
            self.add()

    def open(self):
        return Session(self.home / "axon.duckdb", self.model)

    @property
    def s(self):
        return self.random.choice(self.sessions)

    @property
    def ask(self):
        return {column.name: (column.question, column.type) for column in self.columns.values()}

    @property
    def standing(self):
        return [one for one in self.documents if not one.out]

    # Files. Between two updates a document is not both renamed and amended, since nothing could then recognise it.

    def twins(self, document):
        return [other for other in self.documents if other is not document and document.marks[-1] in other.marks]

    def pick(self, *, out=("", "withdrawn", "purged", "copy"), alone=False):
        free = [one for one in self.documents if one.out in out and one not in self.touched]
        free = [one for one in free if not (alone and self.twins(one))]
        if not free:
            raise LookupError
        chosen = self.random.choice(free)
        self.touched |= {chosen, *self.twins(chosen)}
        return chosen

    def new_path(self):
        if self.freed and self.random.random() < 0.5:
            self.seen["name taken again"] += 1
            return self.freed.pop()
        return self.folder / f"d{next(self.numbers)}.txt"

    def write(self, document):
        document.path.write_text(document.text)

    def add(self):
        sentences = {t: f"The {t} is {next(self.numbers)}." for t in TOPICS if self.random.random() < 0.8}
        self.enter(Document(self.new_path(), sentences, [f"mark{next(self.numbers)}x"]))

    def enter(self, document):
        self.documents.append(document)
        self.touched.add(document)
        self.write(document)

    def amend(self):
        document, topic = self.pick(out=("", "withdrawn", "copy")), self.random.choice(TOPICS)
        document.marks = [*document.marks, f"mark{next(self.numbers)}x"]
        if (how := self.random.random()) < 0.3:
            document.sentences[topic] = f"The {topic} is {next(self.numbers)}."
        elif how < 0.5 and topic in document.sentences:
            document.sentences[topic] = document.sentences[topic][:-1] + ", net."
        if document.out == "copy":
            document.out = ""
        if self.random.random() < 0.3:  # in another format, or into another folder
            document.path.unlink()
            folder = self.random.choice([self.folder, self.folder / "signed"])
            document.path = folder / f"{document.path.stem}{self.random.choice(['.txt', '.md'])}"
        self.write(document)

    def rename(self):
        document = self.pick()
        old, document.path = document.path, self.new_path()
        old.rename(document.path)
        if document.out != "purged":
            self.freed.append(old)

    def swap(self):
        one, other = self.pick(alone=True), self.pick(alone=True)
        one.path, other.path = other.path, one.path
        self.write(one)
        self.write(other)

    def copy(self):
        first = self.pick(alone=True)
        out = {"withdrawn": "copy"}.get(first.out, first.out)
        original = first.original if first.out == "copy" else first
        self.enter(Document(self.new_path(), dict(first.sentences), first.marks[-1:], out, original))

    def delete(self):
        document = self.pick(out=("",), alone=True)
        if len(self.standing) < 3:
            raise LookupError
        document.path.unlink()
        self.documents.remove(document)

    # Columns

    def column(self):
        topics = [topic for topic in self.columns if topic not in self.touched]
        if not topics:
            raise LookupError
        self.touched.add(topic := self.random.choice(topics))
        return topic, self.columns[topic]

    def rename_column(self):
        topic, column = self.column()
        self.columns[topic] = column._replace(name=f"column {next(self.numbers)}")

    def swap_columns(self):
        (one, first), (other, second) = self.column(), self.column()
        self.columns |= {one: first._replace(name=second.name), other: second._replace(name=first.name)}

    def reword(self):
        topic, column = self.column()
        self.columns[topic] = column._replace(question=f"What is the {topic} under rule {next(self.numbers)}?")

    def retype(self):
        topic, column = self.column()
        self.columns[topic] = column._replace(type=TYPES[min(TYPES.index(column.type) + 1, 2)])

    def drop_or_bring_back(self):
        if not self.dropped:
            topic, _ = self.column()
            self.dropped[topic] = self.columns.pop(topic)
        elif self.touched.isdisjoint(self.dropped):
            self.touched.update(self.dropped)
            self.columns |= self.dropped
            self.dropped = {}

    # People, who name things as the grid shows them

    def cell(self):
        document, topic = self.random.choice(self.standing), self.random.choice(list(self.columns))
        spoken = [(one, t) for one in self.standing for t in self.columns if one.said.get(t)]
        if spoken and self.random.random() < 0.4:
            document, topic = self.random.choice(spoken)
        if (document, topic) in self.touched:
            raise LookupError
        self.touched.add((document, topic))
        s = self.s
        return s, s.grid("g")[document.path.stem, self.columns[topic].name], document, topic

    def note(self, kind, value, document, topic):
        said = Said(kind, value, document.text, self.columns[topic][1:], document.sentences.get(topic))
        document.said.setdefault(topic, []).append(said)

    def correct(self):
        s, cell, document, topic = self.cell()
        value = None if self.random.random() < 0.25 else self.columns[topic].type(next(self.numbers))
        if cell.kind == "human" and value_of(cell) == value:
            raise LookupError
        s.correct(cell, value)
        self.note("corrected", value, document, topic)

    def confirm(self):
        s, cell, document, topic = self.cell()
        if document.said.get(topic) and cell.status == "current":
            raise LookupError
        s.confirm(cell)
        self.note("corrected" if cell.kind == "human" else "confirmed", value_of(cell), document, topic)

    def reject(self):
        s, cell, document, topic = self.cell()
        if document.said.get(topic) or value_of(cell) is None:
            raise LookupError
        s.reject(cell)
        self.note("rejected", value_of(cell), document, topic)

    def retract(self):
        s, cell, document, topic = self.cell()
        if not document.said.get(topic) or document.said[topic][-1].kind == "rejected":
            raise LookupError
        s.retract(cell)
        document.said[topic].pop()

    def withdraw(self, how="withdrawn"):
        document = self.pick(out=("",), alone=True)
        if len(self.standing) < 3 or any(
            set(document.marks) & set(o.marks) for o in self.documents if o is not document
        ):
            raise LookupError
        s, name = self.s, document.path.stem
        cells = [s.grid("g")[name, column.name] for column in self.columns.values()]
        cells = [cell for cell in cells if cell.status == "current"]
        (s.withdraw if how == "withdrawn" else s.purge)(name)
        document.out = how
        if how == "withdrawn":  # a purge gives some of them new ids
            assert all(cell.status == "needs_review" for cell in cells), "outlived a withdrawal"
        self.touched |= {(document, topic) for topic in TOPICS}

    def purge(self):
        self.withdraw("purged")

    def restore(self):
        document = self.pick(out=("withdrawn",))
        self.s.restore(document.path.stem)
        for one in (document, *(one for one in self.documents if one.out == "copy" and one.original is document)):
            one.out = ""
            self.touched |= {one, *((one, topic) for topic in TOPICS)}

    def export(self):
        """Among the documents, where it would bring back the values of those that are withdrawn later."""
        self.s.grid("g").export(self.folder / self.random.choice(["review.md", "signed/review.csv"]))

    def restart(self):
        self.sessions.pop(0).close()
        self.sessions.append(self.open())

    # Living

    def some(self, most, *acts):
        for act in self.random.choices(acts, k=self.random.randint(1, most)):
            try:
                act()
                self.seen[act.__name__] += 1
            except LookupError as error:
                if type(error) is not LookupError:
                    raise

    def close(self):
        for session in self.sessions:
            session.close()

    def live(self):
        self.update()
        for _ in range(ROUNDS):
            self.touched = set()
            self.some(5, self.correct, self.correct, self.confirm, self.confirm, self.reject, self.retract)
            if self.random.random() < 0.2:
                self.some(1, self.export)
            if self.random.random() < 0.4:
                self.some(1, self.withdraw, self.withdraw, self.restore, self.restore, self.purge, self.restart)
            rows = {one: (one.path.stem, one.text) for one in self.standing if one not in self.touched}
            self.some(4, self.add, self.amend, self.amend, self.rename, self.rename, self.swap, self.copy, self.delete)
            self.check_marks(rows)
            if self.random.random() < 0.3:
                self.some(1, self.refresh, self.load, self.repair)
            if self.random.random() < 0.5:
                self.some(2, self.rename_column, self.swap_columns, self.reword, self.retype, self.drop_or_bring_back)
            self.update()
            self.check()

    def refresh(self):
        self.s.evidence.refresh()

    def load(self):
        with warnings.catch_warnings(action="ignore"):
            self.s.evidence.load(self.folder)

    def repair(self):
        self.refresh()
        self.model.prompts.clear()
        self.s.repair().apply()
        out = {mark for one in self.documents if one.out for mark in one.marks}
        assert self.sent().isdisjoint(out - {one.marks[-1] for one in self.standing}), "withdrawn text"

    def sent(self):
        return set(re.findall(r"mark\d+x", " ".join(self.model.prompts)))

    def update(self):
        self.model.prompts.clear()
        if self.random.random() < 0.2 and self.s.grids():
            self.s.grid("g", ask=self.ask, max_calls=0)
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda s: s.grid("g").update(), self.sessions))
            self.seen["two writers"] += 1
        else:
            self.s.grid("g", over=self.folder, ask=self.ask)
        assert self.sent() <= {one.marks[-1] for one in self.standing}, "withdrawn text"

    def check_marks(self, rows):
        """Before the update, no cell passes for current whose file now says something else."""
        cells = self.s.grid("g").cells()
        for document, (name, text) in rows.items():
            if document.text != text or document not in self.documents:
                assert set(cells[cells.document == name].status) == {"needs_review"}, "unmarked"

    def check(self):
        with Session(":memory:", Reader()) as other:
            over = [other.evidence.add(one.path.stem, one.text) for one in self.standing]
            fresh = other.grid("g", over=over, ask=self.ask).cells()
        values = {(cell.document, cell.question): cell.value for cell in fresh.itertuples()}
        expected = {
            (one.path.stem, column.name): self.expected(one, topic, values[one.path.stem, column.name])
            for one in self.standing
            for topic, column in self.columns.items()
        }
        grid = self.s.grid("g")
        found = {(cell.document, cell.question): (cell.value, cell.status) for cell in grid.cells().itertuples()}
        assert found == expected, "cells"
        confirmed = [one for one in self.standing for t in self.columns if self.is_confirmed(one, t, values)]
        assert repr(grid).count("✓") >= len(confirmed), "confirmations"
        assert not grid.plan().due and "differs" not in repr(grid)

    def expected(self, document, topic, own):
        if not document.said.get(topic):
            return own, "current"
        said, column = document.said[topic][-1], self.columns[topic]
        same_question = said.question == column[1:]
        unchanged = same_question and said.text == document.text
        self.seen[said.kind, "unchanged" if unchanged else "changed"] += 1
        if said.kind == "corrected":
            fits = said.value is None or isinstance(said.value, str) == (column.type is str)
            return said.value if fits else own, "current" if unchanged else "needs_review"
        if said.kind == "confirmed":
            kept = same_question and said.sentence == document.sentences.get(topic)
            return own, "current" if kept else "needs_review"
        if unchanged:
            return None, "current"
        return own, "needs_review" if repr(own) == repr(said.value) else "current"

    def is_confirmed(self, document, topic, values):
        last = document.said.get(topic) and document.said[topic][-1]
        own = values[document.path.stem, self.columns[topic].name]
        return last and last.kind == "confirmed" and self.expected(document, topic, own)[1] == "current"


def test_a_grid_is_a_fresh_one_with_what_people_said(tmp_path):
    seen = lives(Life, tmp_path, range(SEEDS))
    assert all(seen[kind, "changed"] and seen[kind, "unchanged"] for kind in ("corrected", "confirmed"))


@pytest.mark.parametrize(
    "owner, name, broken, fault",
    [
        (identity.Identification, "_moved", lambda self: None, "cells|confirmations|withdrawn text"),
        (verdict_index, "follow", lambda step, old, later: step, "cells"),
    ],
)
def test_the_property_can_fail(tmp_path, monkeypatch, owner, name, broken, fault):
    monkeypatch.setattr(owner, name, broken)
    monkeypatch.setattr(copies, "wording", lambda *key: str(key[1:]))  # which would recognise a renamed file too
    with pytest.raises(AssertionError, match=fault):
        lives(Life, tmp_path, range(10))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(dict(lives(Life, Path(folder).resolve(), range(SEEDS))))
