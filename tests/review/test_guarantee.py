"""The guarantee, against fresh runs: random programs, and random withdrawals, revisions and restorations."""

import os
from collections import Counter
from random import Random

import pytest

from axon_nb import Session
from axon_nb.evidence import Finder
from axon_nb.results.views import value_of
from axon_nb.runtime.flow import interpreter
from axon_nb.values import codec
from tests.review.programs import TOPICS, FlowWriter, HashModel, pipeline

SEEDS = int(os.environ.get("AXON_TEST_SEEDS", "20"))
NAMES = ["alpha", "beta", "gamma", "delta"]
FINDER = Finder()  # one for all sessions, so that its model loads once


def text(name, edition):
    """Each edition rewrites one of two paragraphs, and may move the other. Each names its source."""
    editions = (edition + 1) // 2, edition // 2
    topics = [Random(f"{name}{place}{n}").choice(TOPICS) for place, n in enumerate(editions)]
    return "\n\n".join(
        f"{name}{mark}{n}x reports on the {topic} here." for mark, n, topic in zip("AB", editions, topics, strict=True)
    )


class World:
    """A session in which `play(session, docs, lead)` has run, and the state of its evidence."""

    def __init__(self, play, abstains, editions=None, withdrawn=()):
        self.play, self.abstains, self.model = play, abstains, HashModel(abstains)
        self.editions, self.withdrawn = dict(editions or dict.fromkeys(NAMES, 0)), set(withdrawn)
        self.session = Session(":memory:", self.model)
        self.session._engine.resources.finder = FINDER
        sources = {name: self.session.evidence.add(name, text(name, n)) for name, n in self.editions.items()}
        for name in self.withdrawn:
            self.session.withdraw(name)
        # A fresh run is simply not given a withdrawn source, where it can be left out.
        docs = [doc for name, doc in sources.items() if name not in self.withdrawn] or list(sources.values())
        play(self.session, docs, sources["alpha"])
        self.session.close()

    def fresh(self, off=()):
        return World(self.play, self.abstains, self.editions, self.withdrawn | set(off))

    def change(self, random):
        name = random.choice(NAMES)
        if random.random() < 0.4:
            self.editions[name] += 1
            self.session.evidence.add(name, text(name, self.editions[name]))
        elif name in self.withdrawn:
            self.withdrawn.remove(name)
            self.session.restore(name)
        else:
            self.withdrawn.add(name)
            self.session.withdraw(name)

    def state(self):
        runs = self.session.runs()
        results = {
            run.flow: (None, *facts(run.result)[1:]) for run in runs
        }  # also where a step's judgment is the result
        return results | {judgment.scope: facts(judgment) for run in runs for judgment in run.judgments}


def facts(judgment):
    return judgment.prompt, judgment.outcome, codec.plain(value_of(judgment))


def flows(seed, branching, abstains=13):
    source = FlowWriter(Random(seed), branching).program()

    def play(session, docs, lead):
        session.define(source)
        first = session.run("Main", {"docs": docs, "lead": lead})
        session.run("Later", {"docs": docs, "earlier": first.result})

    return World(play, abstains=abstains if branching else 0)


def missed(judgments, fresh):
    state = fresh.state()
    return [judgment.scope for judgment in judgments if state.get(judgment.scope) != facts(judgment)]


def excess(cause, flagged, fresh):
    """Of the flagged questions to a model, those that a fresh run asks just the same."""
    asked = [judgment for judgment in flagged if judgment.prompt]
    return {(cause, "flagged"): len(asked), (cause, "excess"): len(asked) - len(missed(asked, fresh))}


def check_flows(seed, branching):
    random, world, seen = Random(-seed), flows(seed, branching), Counter()
    session = world.session
    for _ in range(4):
        off = random.sample(NAMES, random.choice([1, 1, 2]))
        impact, fresh = session.what_if(off), world.fresh(off)
        assert sorted(j.id for j in impact.needs_review + impact.unaffected) == sorted(
            j.id for j in session.judgments("current")
        )
        assert not missed(impact.unaffected, fresh), "missed"
        seen.update(flagged=len(impact.needs_review), spared=len(impact.unaffected))
        seen.update(excess("preview", impact.needs_review, fresh))
        # What had no value stays without one, whatever else falls; that excess is not the preview's to avoid.
        if not branching and all(judgment.outcome == "completed" for judgment in session.judgments("current")):
            asked = [judgment for judgment in impact.needs_review if judgment.prompt]
            assert len(missed(asked, fresh)) == len(asked), "excess"
            seen.update(exact=len(asked))

        for _ in range(random.choice([1, 1, 2])):
            world.change(random)
        fresh, standing, before = world.fresh(), session.judgments("current"), len(world.model.questions)
        assert not missed(standing, fresh), "missed"
        seen.update(excess("change", session.judgments("needs_review"), fresh))
        revision = session.repair()
        assert session.judgments("current") == standing
        revision.apply()
        assert world.state() == fresh.state()
        assert not session.judgments("needs_review")
        assert {judgment.status for judgment in standing} <= {"current"}
        assert len(set(world.model.questions)) == len(world.model.questions), "asked twice"
        assert not [name for prompt, _ in world.model.questions[before:] for name in world.withdrawn if name in prompt]

    if standing := [name for name in NAMES if name not in world.withdrawn]:
        impact = session.withdraw(standing[0])
        if impact.bounded:
            assert session.repair().model_calls <= impact.model_calls
            seen.update(bounded=1)
    return seen


@pytest.mark.parametrize("branching", [False, True])
def test_flows_against_fresh_runs(branching):
    seen = Counter()
    for seed in range(SEEDS):
        try:
            seen += check_flows(seed, branching)
        except Exception as error:
            error.add_note(f"Seed {seed}:\n{FlowWriter(Random(seed), branching).program()}")
            raise
    # The programs are worth something only if a switch splits them.
    assert min(seen["flagged"], seen["spared"]) > 5 * SEEDS
    assert seen["bounded"] > SEEDS / 20
    assert branching or seen["exact"] > SEEDS


def test_the_property_fails_without_control_dependence(monkeypatch):
    monkeypatch.setattr(interpreter, "control", lambda edges: frozenset())
    with pytest.raises(AssertionError, match="missed"):
        for seed in range(SEEDS):
            check_flows(seed, branching=True)


def tagged(world):
    """Each call's question, by the tag that it starts with."""
    prompts = [judgment.prompt for run in world.session.runs() for judgment in run.judgments if judgment.prompt]
    return {prompt.partition(":")[0]: prompt for prompt in prompts}


def python(seed):
    notebook = pipeline(Random(seed))

    def play(session, docs, lead):
        with session:
            notebook(docs)

    return World(play, abstains=False)


def test_python_pipelines_against_fresh_runs():
    spared = 0
    for seed in range(SEEDS // 2):
        random, world = Random(-seed), python(seed)
        for _ in range(3):
            off = random.sample(NAMES, 1)
            again = tagged(world.fresh(off))
            for prompt in filter(None, (judgment.prompt for judgment in world.session.what_if(off).unaffected)):
                assert again.get(prompt.partition(":")[0], prompt) == prompt, seed  # if it is made again
                spared += 1
            world.change(random)
            assert not world.session.repair().apply().skipped, seed
            assert tagged(world) == tagged(world.fresh()), seed
            assert not world.session.judgments("needs_review"), seed
            assert len(set(world.model.questions)) == len(world.model.questions), seed
    assert spared > SEEDS
