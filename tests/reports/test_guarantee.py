"""The guarantee for reports, against fresh ones: random texts, sources, withdrawals, amendments, edits and values."""

import os
import re
from collections import Counter
from random import Random

import pytest

from axon_nb import Reply, Session
from axon_nb.records import digest
from axon_nb.reports import check, following

SEEDS = int(os.environ.get("AXON_TEST_SEEDS", "5"))
NAMES = ["alpha", "beta", "gamma", "delta", "kappa", "sigma"]
TOPICS = ["monthly fee", "notice period", "defect rate", "delivery time"]
VALUE = 'flow Count(doc: Document) { step N { given: doc  ask: "How many?"  output: Integer } }'


def fact(random):
    return f"{random.choice(TOPICS)} is {random.randint(1, 3)}"


def source(random, name):
    return [f"The {fact(random)}, says {name}x." for _ in range(3)]


def sentence(random):
    forms = ["The {}.", "The {}.", "The {}, and the {}.", "It shows that the {}.", "The {}, against ${{count}}."]
    return random.choice(forms).format(fact(random), fact(random))


class Moody:
    """Any change to what it is shown may change what it says, and what it cites."""

    name = "moody"

    def __init__(self):
        self.prompts = []

    def __call__(self, request):
        self.prompts.append(request.prompt)
        random = Random(digest(request.prompt))
        if request.step == "N":
            return random.randrange(10, 99)
        if request.step == "proposal":
            return f"The {fact(random)}."
        said = random.choices(["supported", "not found", "contradicted", "cannot tell"], [12, 7, 1, 1])[0]
        return Reply(said, cites=[one for one in request.passages if random.random() < 0.7])


class World:
    def __init__(self, sources, text, withdrawn=(), edits=(), count=None):
        self.sources, self.text = {name: list(lines) for name, lines in sources.items()}, list(text)
        self.withdrawn, self.edits, self.count, self.model = set(withdrawn), dict(edits), count, Moody()
        self.session = s = Session(":memory:", self.model)
        # A fresh run is simply not given a withdrawn source, where it can be left out.
        for name in [name for name in sources if name not in withdrawn or name == "alpha"]:
            self.add(name)
        if "alpha" in withdrawn:
            s.withdraw("alpha")
        s.define(VALUE)
        self.run = s.run("Count", {"doc": s.evidence["alpha"]})
        if count and "alpha" not in withdrawn:
            s.correct(self.run, count)
        words = [self.edits.get(at, one) for at, one in enumerate(self.text)]
        self.report = s.report("memo", "\n\n".join(filter(None, words)), given={"count": self.run})
        s.close()

    def add(self, name):
        self.session.evidence.add(name, "\n\n".join(self.sources[name]))

    def fresh(self, off=()):
        return World(self.sources, self.text, self.withdrawn | set(off), self.edits, self.count)

    def change(self, random):
        s, event = self.session, random.choice(["switch", "switch", "amend", "new", "edit", "correct"])
        name = random.choice(list(self.sources))
        if event == "switch" and not (name == "alpha" and self.count):
            (s.restore if name in self.withdrawn else s.withdraw)(name)
            self.withdrawn ^= {name}
        elif event == "amend" and not (name == "alpha" and self.count):
            self.sources[name][random.randrange(3)] = source(random, name)[0]
            self.add(name)
        elif event == "new" and len(self.sources) < len(NAMES):
            name = NAMES[len(self.sources)]
            self.sources[name] = source(random, name)
            self.add(name)
        elif event == "edit" and len(present := [at for at in range(len(self.text)) if self.edits.get(at, 1)]) > 3:
            place = random.randrange(len(present))
            self.edits[present[place]] = words = random.choice([None, sentence(random)])
            self.report.edit(self.report.sentences[place], words)
        elif event == "correct" and self.run.latest.result.status == "current" and "alpha" not in self.withdrawn:
            self.count = random.randrange(100, 999)
            s.correct(self.run.latest, self.count)


def grounds(sentence):
    """Its finding and passages, and its question if it rests on that."""
    cited = [(one.evidence.name, one.text) for one in sentence.citations]
    return sentence.text, sentence.support, cited, sentence.judgment.prompt


def missed(sentences, fresh):
    """An unsupported sentence is marked as such. What other sources say of it is for an update to find."""
    pairs = zip(sentences, fresh.report.sentences, strict=True)
    return [old for old, new in pairs if old and old.support == "supported" and grounds(old) != grounds(new)]


def live(seed):
    random, seen = Random(seed), Counter()
    world = World({name: source(random, name) for name in NAMES[:4]}, [sentence(random) for _ in range(7)])
    s, report = world.session, world.report
    for _ in range(4):
        off = random.sample(list(world.sources), random.choice([1, 1, 2]))
        reached = s.what_if(off).sentences
        spared = [None if one in reached else one for one in report.sentences]
        assert not missed(spared, world.fresh(off)), "missed"
        for one in report.sentences:
            assert (one in reached) == any(citation.evidence.name in off for citation in one.citations) or (
                "alpha" in off and "against" in one.text
            ), "excess"
        seen.update(flagged=len(reached), spared=sum(bool(one and one.support == "supported") for one in spared))

        for _ in range(random.choice([1, 2])):
            world.change(random)
        fresh, sent = world.fresh(), len(world.model.prompts)
        assert not missed([one if one.status == "current" else None for one in report.sentences], fresh), "missed"
        assert not s.repair().apply().skipped
        assert not missed(report.sentences, fresh)
        report.update()
        assert [(*grounds(one), one.status) for one in report.sentences] == [
            (*grounds(one), one.status) for one in fresh.report.sentences
        ]
        assert len(set(world.model.prompts)) == len(world.model.prompts), "asked twice"
        assert not [one for one in world.model.prompts[sent:] for name in world.withdrawn if re.search(f"{name}x", one)]
        seen.update(one.support for one in report.sentences)
        seen.update(joint=sum(len({c.evidence.name for c in one.citations}) > 1 for one in report.sentences))
    return seen


@pytest.mark.slow
def test_reports_against_fresh_ones():
    seen = Counter()
    for seed in range(SEEDS):
        try:
            seen += live(seed)
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
    assert min(seen["flagged"], seen["spared"], seen["supported"]) > 3 * SEEDS
    assert min(seen["contradicted"], seen["not found"], seen["joint"]) > 0


def test_the_property_fails_if_a_new_source_goes_unheard(monkeypatch):
    monkeypatch.setattr(following, "hear", lambda engine, changed: None)
    with pytest.raises(AssertionError, match="missed"):
        for seed in range(30):
            live(seed)


@pytest.mark.slow
def test_the_property_fails_if_only_the_nearest_rival_is_asked(monkeypatch):
    every = check.Checker._unless_contradicted
    monkeypatch.setattr(check.Checker, "_unless_contradicted", lambda *given: every(*given[:3], given[3][:2]))
    with pytest.raises(AssertionError, match="missed"):
        for seed in range(30):
            live(seed)
