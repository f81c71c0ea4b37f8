"""The guarantee where people correct, reject and take back, and the model sometimes abstains.

A fresh run knows no verdict. Its model is made to answer otherwise at exactly the places that the repair ruled on.
For the excess: AXON_TEST_SEEDS=200 python -m tests.review.test_guarantee_with_verdicts
"""

from collections import Counter
from dataclasses import replace
from random import Random
from unittest.mock import patch

import pytest

from axon_nb.results.views import value_of
from axon_nb.runtime.flow import ask_step
from axon_nb.runtime.record import places
from axon_nb.session import engine_of
from axon_nb.values import codec
from axon_nb.values.traced import Traced
from tests.review.test_guarantee import NAMES, SEEDS, check_flows, excess, facts, flows


def fresh_with(world, answers, off=()):
    consult = ask_step.consult

    def dictated(job, call, question, vet):
        said = consult(job, call, question, vet)
        if call.row.slot not in answers:
            return said
        return replace(said, traced=None if answers[call.row.slot] is None else Traced(answers[call.row.slot]))

    with patch.object(ask_step, "consult", dictated):
        return world.fresh(off)


def ruled(session):
    """By place, the values that are due to a person."""
    links = {id: word.link for id, word in engine_of(session).ledger.state.verdicts if word.link}
    live = session.judgments("current") + session.judgments("needs_review")
    return {j.scope: value_of(j) for j in live if j.id in links and links[j.id].used}


def differing(judgments, fresh, answers):
    state = fresh.state()
    return [j.scope for j in judgments if j.scope not in answers and state.get(j.scope) != facts(j)]


def speak(session, random, given):
    """Correct or reject one answer in text."""
    open_ = [
        j
        for j in session.judgments("current")
        if j.prompt and j.step.startswith("S") and j.scope not in given and isinstance(value_of(j), str)
    ]
    if open_:
        judgment = random.choice(open_)
        prompt, scope = judgment.prompt, judgment.scope
        said = session.correct(judgment, f"mine {len(given)}") if random.random() < 0.7 else session.reject(judgment)
        given[scope] = said, prompt


def check_verdicts(seed):
    random, world, seen, given = Random(-seed), flows(seed, branching=True, abstains=4), Counter(), {}
    session = world.session
    for _ in range(3):
        before = set(given)
        speak(session, random, given)
        changed = random.random() < 0.5
        if changed:
            world.change(random)
        standing = [j for run in session.runs() for j in run.judgments if j.status == "current"]
        flagged, asked = session.judgments("needs_review"), len(world.model.questions)
        session.repair().apply()
        answers = ruled(session)
        places_given = {said.scope.removesuffix("/verdict") for said, _ in given.values()} | given.keys()
        assert answers.keys() <= places_given, "spread"
        fresh = fresh_with(world, answers)
        doubted = engine_of(session).ledger.standing.doubted
        made = [j for run in session.runs() for j in run.judgments]
        assert not differing(standing, fresh, answers), "missed"
        assert not differing(made, fresh, answers) and world.state().keys() == fresh.state().keys(), "repaired"
        assert not [name for prompt, _ in world.model.questions[asked:] for name in world.withdrawn if name in prompt]
        assert doubted or not session.judgments("needs_review")
        for judgment in made:
            if judgment.kind == "human" and judgment.scope in given and judgment.id not in doubted:
                assert fresh.state()[judgment.scope][0] == given[judgment.scope][1], "no second look"
        if not changed:
            assert given.keys() - before <= answers.keys(), "dropped"
            seen.update(excess("verdict", [j for j in flagged if j.scope not in given], fresh))
        off = random.sample(NAMES, 1)
        spared = [j for j in session.what_if(off).unaffected if j in made]
        assert not differing(spared, fresh_with(world, answers, off), answers), "missed"
        seen.update(ruled=len(answers), doubted=len(doubted), gaps=sum(map(has_gap, made)))

    for said, _ in given.values():
        session.retract(said)
    session.repair().apply()
    assert world.state() == world.fresh().state() and not session.judgments("needs_review"), "taken back"
    return seen


def has_gap(judgment):
    value = value_of(judgment)
    return "(not stated)" in (judgment.prompt or "") or (isinstance(value, list) and None in codec.leaves(value))


def over_seeds(check, seeds=SEEDS):
    seen = Counter()
    for seed in range(seeds):
        try:
            seen += check(seed)
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
    return seen


def test_flows_with_verdicts_against_fresh_runs():
    seen = over_seeds(check_verdicts, SEEDS // 2)
    assert seen["ruled"] > SEEDS and seen["doubted"] and seen["gaps"]


def test_the_property_fails_if_a_verdict_knows_no_sources(monkeypatch):
    monkeypatch.setattr(places, "around", lambda *_: places.Around([], []))
    monkeypatch.setattr(places, "scope_of", lambda *_: frozenset())
    with pytest.raises(AssertionError, match="spread"):
        over_seeds(check_verdicts)


if __name__ == "__main__":
    for title, seen in (
        ("Without branches", over_seeds(lambda seed: check_flows(seed, branching=False))),
        ("With branches and abstentions", over_seeds(lambda seed: check_flows(seed, branching=True))),
        ("With verdicts too", over_seeds(check_verdicts)),
    ):
        for cause in ("preview", "change", "verdict"):
            if seen[cause, "flagged"]:
                print(f"{title}, {cause}: {seen[cause, 'excess']:,} of {seen[cause, 'flagged']:,} flags are excess")
