"""Random lives of a grid of deal folders, with a playbook, derived columns, a total and workbooks that come back.

For more of them: AXON_TEST_SEEDS=100 python -m pytest tests/grids/test_random_deals.py
"""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from random import Random

import openpyxl
import pytest

from axon_nb import Session
from axon_nb.grids import edits, groups
from axon_nb.grids.table import Snapshot
from tests.grids.reviewing import lives
from tests.grids.test_deals import FEE, OK, Counsel, yearly

SEEDS = int(os.environ.get("AXON_TEST_SEEDS", "2"))
ROUNDS = 16
ASK = {"ok": OK, "fee": FEE, "year": yearly}


def total(fee):
    return sum(fee)


@dataclass(eq=False)
class File:
    name: str
    text: str
    withdrawn: bool = False


@dataclass(eq=False)
class Deal:
    name: str
    files: list = field(default_factory=list)
    fee: int | None = None  # what a person said
    read: set = field(default_factory=set)  # the texts that stood then

    @property
    def texts(self):
        return {file.text for file in self.files if not file.withdrawn}


class Life:
    def __init__(self, seed, home):
        self.random, self.home, self.numbers = Random(seed), home, count(100)
        self.model, self.seen, self.deals, self.sent = Counsel(), Counter(), [], None
        (home / "deals").mkdir(parents=True)
        self.s = Session(home / "axon.duckdb", self.model)
        self.playbook = File("playbook", "")
        self.revise_playbook()
        self.s.evidence.load(home / "playbook.md")
        for _ in range(3):
            self.new_deal()
        self.grid = self.define(self.s, home / "deals", rows="folder")

    def define(self, s, over, **more):
        return s.grid("g", over=over, given={"playbook": "playbook"}, ask=ASK, summary=total, **more)

    def path(self, deal, file=None):
        return self.home / "deals" / deal.name / (f"{file.name}.md" if file else "")

    def wording(self):
        n = next(self.numbers)
        return f"Paper mark{n}x. " + self.random.choice([f"The fee is {n}.", f"The fee is now {n}.", "It is signed."])

    def pick(self, *, withdrawn=(False,), least=1):
        pairs = [(d, f) for d in self.deals if len(d.files) >= least for f in d.files if f.withdrawn in withdrawn]
        if not pairs:
            raise LookupError
        return self.random.choice(pairs)

    # Files

    def new_deal(self):
        self.deals.append(deal := Deal(f"deal{next(self.numbers)}"))
        self.path(deal).mkdir()
        self.add(deal)

    def add(self, deal=None):
        deal = deal or self.random.choice(self.deals)
        deal.files.append(file := File(f"f{next(self.numbers)}", self.wording()))
        self.path(deal, file).write_text(file.text)

    def amend(self):
        deal, file = self.pick()
        file.text = self.wording()
        self.path(deal, file).write_text(file.text)

    def delete(self):
        deal, file = self.pick(least=2)
        deal.files.remove(file)
        self.path(deal, file).unlink()

    def move(self):
        deal, file = self.pick(withdrawn=(False, True), least=2)
        other = self.random.choice([one for one in self.deals if one is not deal])
        self.path(deal, file).rename(self.path(other, file))
        deal.files.remove(file)
        other.files.append(file)

    def rename_folder(self):
        deal = self.random.choice(self.deals)
        old, deal.name = self.path(deal), f"deal{next(self.numbers)}"
        old.rename(self.path(deal))

    def rename_file(self):
        deal, file = self.pick(withdrawn=(False, True))
        old, file.name = self.path(deal, file), f"f{next(self.numbers)}"
        old.rename(self.path(deal, file))

    def revise_playbook(self):
        n = next(self.numbers)
        self.playbook.text = f"Rules mark{n}x. The limit is {n - self.random.randint(0, 10)}."
        (self.home / "playbook.md").write_text(self.playbook.text)

    # People

    def withdraw(self):
        file = self.playbook if self.random.random() < 0.3 else self.pick()[1]
        if file.withdrawn or sum(bool(deal.texts) for deal in self.deals) < 2:
            raise LookupError
        spared = set(self.grid.cells().judgment) - {j.id for j in self.s.what_if(off=[file.name]).needs_review}
        spared -= {j.id for j in self.s.judgments("needs_review")}
        self.s.withdraw(file.name)
        file.withdrawn = True
        if self.random.random() < 0.5:
            self.s.repair().apply()
        self.grid.update()
        assert spared <= set(self.grid.cells().judgment), "the preview missed"

    def restore(self):
        file = self.playbook if self.playbook.withdrawn else self.pick(withdrawn=(True,))[1]
        self.s.restore(file.name)
        file.withdrawn = False

    def correct(self, deal=None):
        deal = deal or self.pick()[0]
        deal.fee, deal.read = next(self.numbers), deal.texts
        self.s.correct(self.grid[deal.name, "fee"], deal.fee)

    def send(self):
        self.grid.export(self.home / "out.xlsx")
        book = openpyxl.load_workbook(self.home / "out.xlsx")
        self.sent = {}
        for name, _, fee, _ in book["Table"].iter_rows(min_row=2):
            if self.random.random() < 0.7:
                fee.value, deal = next(self.numbers), next(deal for deal in self.deals if deal.name == name.value)
                self.sent[deal] = (fee.value, deal.texts, deal.fee, self.grid[deal.name, "fee"])
        book.save(self.home / "back.xlsx")

    def take_back(self):
        done = self.grid.import_edits(self.home / "back.xlsx", by="Legal")
        applied = {int(edit.new) for edit in done.applied}
        assert len(done.applied) + len(done.skipped) == len(self.sent)
        for deal, (value, texts, fee, cell) in self.sent.items():
            if value in applied:
                assert (deal.texts, deal.fee) == (texts, fee), "an edit of a cell that had changed"
                deal.fee, deal.read = value, texts
            else:
                assert not deal.texts or self.grid[deal.name, "fee"] != cell, "an edit was lost"
            self.seen["applied" if value in applied else "skipped"] += 1
        assert not self.grid.import_edits(self.home / "back.xlsx", by="Legal").applied
        self.sent = None

    def restart(self):
        self.s.close()
        self.s = Session(self.home / "axon.duckdb", self.model)
        self.grid = self.s.grid("g")

    # Living

    def close(self):
        self.s.close()

    def live(self):
        acts = [self.new_deal, self.add, self.amend, self.delete, self.move, self.rename_folder, self.rename_file]
        acts += [self.revise_playbook, self.withdraw, self.withdraw, self.restore, self.correct, self.restart]
        self.settle()
        for _ in range(ROUNDS):
            act, before = self.random.choice(acts), {deal.name: deal.texts for deal in self.deals}
            try:
                act()
            except LookupError as error:
                if type(error) is not LookupError:
                    raise
            if act != self.withdraw:
                self.check_marks(before)
            self.settle()
            if self.random.random() < 0.4:
                (self.send if self.sent is None else self.take_back)()
                self.settle()

    def check_marks(self, before):
        cells = self.grid.cells()
        for deal in self.deals:
            if before.get(deal.name, deal.texts) != deal.texts:
                assert "current" not in set(cells[cells.document == deal.name].status), "unmarked"

    def settle(self):
        self.grid.update()
        fresh = self.fresh()
        for deal in self.deals:
            if deal.texts and deal.fee and deal.read != deal.texts:
                cell = self.grid[deal.name, "fee"]
                assert cell.status == "needs_review" or cell.value == fresh[deal.name, "fee"], "an old correction"
                self.seen["second look"] += cell.status == "needs_review"
                self.correct(deal)
                self.grid.update()
        self.check(fresh)
        standing = [text for deal in self.deals for text in deal.texts]
        standing += [] if self.playbook.withdrawn else [self.playbook.text]
        shown = " ".join(request.prompt for request in self.model.requests)
        assert set(re.findall(r"mark\d+x", shown)) <= set(re.findall(r"mark\d+x", " ".join(standing))), "withdrawn"
        self.model.requests.clear()

    def fresh(self):
        with Session(":memory:", Counsel()) as other:
            other.evidence.add("playbook", self.playbook.text)
            if self.playbook.withdrawn:
                other.withdraw("playbook")
            over = {
                d.name: [other.evidence.add(f.name, f.text) for f in d.files if not f.withdrawn] for d in self.deals
            }
            return values_of(self.define(other, {name: files for name, files in over.items() if files}))

    def check(self, expected):
        limit = None if self.playbook.withdrawn else int(re.search(r"limit is (\d+)", self.playbook.text)[1])
        for deal in self.deals:
            if deal.fee and deal.texts:
                ok = limit and deal.fee <= limit
                expected |= {(deal.name, "fee"): deal.fee, (deal.name, "year"): 12 * deal.fee, (deal.name, "ok"): ok}
        assert values_of(self.grid) == expected, "cells"
        assert set(self.grid.cells().status) == {"current"} and not self.grid.plan().due
        fees = [value for (_, column), value in expected.items() if column == "fee" and value]
        assert self.grid.summary.value == (sum(fees) if fees else None), "the total"


def values_of(grid):
    cells = grid.cells().itertuples()
    return {(cell.document, cell.question): cell.value for cell in cells}


def test_a_grid_of_deals_is_a_fresh_one_with_what_people_said(tmp_path):
    seen = lives(Life, tmp_path, range(SEEDS))
    assert seen["applied"] and seen["skipped"] and seen["second look"]


@pytest.mark.parametrize(
    "owner, name, broken, fault",
    [
        (Snapshot, "has_its_files", lambda self, run: True, "cells|old correction"),
        (groups, "keys", lambda ledger, grid, members: {label: f"g/{label}/" for label in members}, "cells|lost"),
        (edits, "signature", lambda values: "", "assert"),
    ],
)
def test_the_property_can_fail(tmp_path, monkeypatch, owner, name, broken, fault):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match=fault):
        lives(Life, tmp_path, range(10))
