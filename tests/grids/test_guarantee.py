"""The guarantee for grids, against fresh ones: shared requests, parts, and passages in their context."""

import os
import re
from collections import Counter
from random import Random

import pytest

from axon_nb import Reply, Session
from axon_nb.evidence import Finder
from axon_nb.records import digest
from axon_nb.values import codec
from tests.grids.serving import chapters, columns, question

SEEDS = int(os.environ.get("AXON_TEST_SEEDS", "6"))
NAMES = ["alpha", "beta", "gamma"]
ASK = columns("fee", "term", "cap") | {"guests": (question("guests"), list[str])}
FINDER = Finder()
SUMMARY = 'flow Sum(rows: List<Json>) { step All { given: rows  ask: "What is the sum?"  output: Integer } }'
FINDING = """flow Own(doc: Document) {
    step Lines { use_tool Find with over: doc query: "What is the fee?" k: 2 floor: 0 }
    step fee { given: Lines.output  ask: "What is the fee?" }
    for line in Lines.output { step Each { given: line  ask: "So?" } }
    step all { given: Each.output  ask: "In all?" }
}"""


def line(random, name):
    n, topic = random.randrange(90), random.choice(["fee", "term", "cap"])
    return random.choice(
        [
            *(f"The {topic} is {n}.", f"{name}{n} is a guest.", f"Rain fell on {name} in week {n}."),
            *(f"## Annex {n} of {name}", f"Plan {n} of {name}", f"{name} shall not, by rule {n}:"),
            *(f"- pay a {topic} of {n}", f"Item: {topic} | {name}: {n}"),
        ]
    )


class World:
    def __init__(self, way, model, lines, withdrawn=()):
        self.way, self.model, self.lines = way, model, {name: list(own) for name, own in lines.items()}
        self.session = s = Session(":memory:", model)
        s._engine.resources.finder = FINDER
        s.define(SUMMARY + FINDING)
        over = [s.evidence.add(name, self.text(name)) for name in lines if name not in withdrawn]
        work = {"parts": {"part_size": 1000}, "passages": {"k": 2}, "whole": {}}
        self.grid = s.grid("g", over, summary="Sum", **({"ask": ASK, **work[way]} if way in work else {"flow": "Own"}))
        s.close()

    def text(self, name):
        if self.way == "parts":
            return chapters(4, **{f"c{n}": " ".join(self.lines[name][n::4]) for n in range(4)})
        return "\n\n".join(self.lines[name])

    def state(self):
        cells = {(cell.document, cell.question): cell for cell in self.grid.cells().itertuples()}
        facts = {place: (codec.plain(cell.value), cell.gap, cell.quote) for place, cell in cells.items()}
        return facts | {"summary": self.grid.summary.value}

    def standing(self):
        current = [(c.document, c.question) for c in self.grid.cells().itertuples() if c.status == "current"]
        return current + ["summary"] * (self.grid.summary is not None and self.grid.summary.status == "current")


def echo(request):
    """Any change to what it is shown changes its answer."""
    number = int(digest(request.prompt), 16) % 10**6
    return Reply({"integer": number, "array": [str(number)]}.get(request.schema.get("type"), str(number)))


def check(seed, way, model, sent=list):
    random, seen, withdrawn = Random(seed), Counter(), set()
    world = World(way, model, {name: [line(random, name) for _ in range(9)] for name in NAMES})
    s = world.session
    for _ in range(4):
        name, before = random.choice([name for name in NAMES if name not in withdrawn]), world.state()
        if random.random() < 0.25 and len(withdrawn) < 2:
            spared = {judgment.id for judgment in s.what_if(name).unaffected}
            s.withdraw(name)
            withdrawn.add(name)
            assert spared == {judgment.id for judgment in s.judgments("current")}
        else:
            at = random.randrange(len(world.lines[name]))
            world.lines[name][at : at + random.randrange(2)] = [line(random, name)]
            s.evidence.add(name, world.text(name))
        fresh, standing = World(way, model, world.lines, withdrawn).state(), world.standing()
        assert [place for place in standing if fresh.get(place) != before[place]] == [], "missed"
        seen.update(spared=sum(place[0] == name for place in standing), flagged=len(before) - len(standing))

        earlier, planned = len(sent()), world.grid.plan()
        bound = planned.model_calls
        calls = random.choice([world.grid.update, lambda: s.repair().apply()])().model_calls
        assert calls <= bound or not planned.bounded
        assert world.state() == fresh
        assert not s.judgments("needs_review")
        assert not [one.text for one in sent()[earlier:] if any(re.search(gone, one.text) for gone in withdrawn)]
    return seen


@pytest.mark.parametrize("way", ["whole", "parts"])
def test_shared_requests_against_fresh_grids(reader, way):
    seen = sum((check(seed, way, "openai:gpt-4o", lambda: reader.requests) for seed in range(SEEDS // 2)), Counter())
    assert seen["flagged"] > SEEDS
    assert any(len(request.topics) > 1 for request in reader.requests)


@pytest.mark.parametrize("way", ["passages", "own"])
def test_context_against_fresh_grids(way):
    seen = sum((check(seed, way, echo) for seed in range(SEEDS)), Counter())
    assert min(seen["flagged"], seen["spared"]) > SEEDS


@pytest.mark.parametrize("way", ["passages", "own"])
def test_the_property_fails_if_an_edit_to_the_context_goes_unseen(monkeypatch, way):
    monkeypatch.setattr("axon_nb.runtime.recheck._as_shown", lambda picks, detail: [p.text for p in picks])
    with pytest.raises(AssertionError, match="missed"):
        for seed in range(30):
            check(seed, way, echo)
