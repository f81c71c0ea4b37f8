"""Rehearsals and sensitivity."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from axon_nb import AxonError, agentic_function, tool
from axon_nb.results.views import value_of
from axon_nb.runtime.record.call import Cancelled
from axon_nb.runtime.record.recorder import stop_signal
from axon_nb.values import codec
from tests.review.test_guarantee import NAMES, SEEDS, flows, python
from tests.support import add, run, vet


def statuses(session):
    return [(judgment.id, judgment.status) for judgment in session.judgments()], session.evidence.withdrawn


def described(revision):
    """In no order, since the turns of a `par` end in any."""
    return Counter((change.old, change.new, change.kind) for change in revision.changes), set(revision.kept)


def plain(judgment):
    return judgment and (judgment.outcome, codec.plain(value_of(judgment)))


def test_a_rehearsal_equals_the_later_repair_and_changes_no_status():
    seen = Counter()
    for seed in range(SEEDS // 3):
        random = Random(-seed)
        world = python(seed) if seed % 4 == 0 else flows(seed, branching=seed % 2)
        session = world.session
        for _ in range(2):
            if random.random() < 0.4:  # something needs review already
                world.change(random)
            off = random.sample(NAMES, random.choice([1, 1, 2]))
            answers = [j for j in session.judgments("current") if j.kind == "inference" and j.outcome == "completed"]
            # Not in Python, where a thread that raises races with its siblings.
            doubted = random.sample(answers, 1) if answers and seed % 4 and random.random() < 0.3 else []
            before = statuses(session)
            rehearsal = session.what_if([*off, *doubted]).rehearse()
            assert statuses(session) == before, seed

            for judgment in doubted:
                session.reject(judgment)
            for name in off:
                session.withdraw(name)
                world.withdrawn.add(name)
            asked = len(world.model.questions)
            repair = session.repair()
            assert described(repair) == described(rehearsal), seed
            assert len(world.model.questions) == asked, seed
            random.choice([repair, rehearsal]).apply()
            seen.update(changes=len(repair.changes), calls=rehearsal.model_calls, doubted=len(doubted))
    assert seen["changes"] > SEEDS and seen["calls"] > SEEDS / 4 and seen["doubted"]


def test_sensitivity_gives_the_value_of_a_fresh_run_without_each_source():
    seen = Counter()
    for seed in range(SEEDS // 5):
        world = flows(seed, branching=seed % 2)
        session, before = world.session, statuses(world.session)
        result = session.runs()[-1].result
        rows = {row.source: row for row in session.sensitivity(result)}
        assert statuses(session) == before
        for name in NAMES:
            fresh = plain(world.fresh([name]).session.runs()[-1].result)
            assert plain(rows[name].judgment if name in rows else result) == fresh, (seed, name)
            seen[name in rows and rows[name].changed] += 1
    assert seen[True] and seen[False]


def test_the_file_never_holds_a_supposed_status(s, fake):
    vet(s, brochure="Our price is 950 euros per tonne.")
    queries = ["select id, status from judgments order by id", "from events order by all"]
    before, meanwhile = [s.sql(query).fetchall() for query in queries], []
    fake.replies["Price"] = lambda request: meanwhile.extend(s.sql(query).fetchall() for query in queries)
    rehearsal = s.what_if("quote").rehearse()
    assert rehearsal.changes and "No status has changed" in repr(rehearsal)
    assert [s.sql(query).fetchall() for query in queries] == meanwhile == before


def test_it_is_applied_only_once_it_has_come_true(m):
    first, _ = vet(m, brochure="Our price is 950 euros per tonne.")
    rehearsal = m.what_if("quote").rehearse()
    with pytest.raises(AxonError, match="Withdraw quote first"):
        rehearsal.apply()
    m.withdraw("quote")
    rehearsal.apply()
    assert first.latest.value is False


def test_an_answer_that_is_marked_insufficient_in_it_counts_only_once_it_is_applied(m):
    first, _ = vet(m, brochure="Our price is 950 euros per tonne.")
    before = statuses(m)
    rehearsal = m.what_if("quote").rehearse().mark_insufficient("Price")
    assert statuses(m) == before and not m.verdicts().fetchall()
    m.withdraw("quote")
    rehearsal.apply()
    assert first.latest.status == "insufficient" and not m.judgments("needs_review")


def test_another_withdrawal_puts_it_out_of_date(m):
    vet(m)
    rehearsal = m.what_if("quote").rehearse()
    m.withdraw("audit")
    assert repr(rehearsal).startswith("Out of date")
    m.withdraw("quote")
    with pytest.raises(AxonError, match="have changed since"):
        rehearsal.apply()


def test_no_tool_with_effects_is_called_and_the_steps_before_it_are_still_measured(m, fake):
    sent = []

    @tool(effects=True)
    def Mail(text):
        sent.append(text)
        return "sent"

    docs = add(m, a="One.", b="Two.")
    run(m, 'step S { given: docs ask: "Sum." } step M { apply: Mail given: S.output }', docs=docs)
    assert m.what_if("a").rehearse().needs_consent == ["Mail"]
    assert [row.changed for row in m.sensitivity("S")] == [True, True]
    assert [(row.changed, "declares effects" in row.note) for row in m.sensitivity("M")] == [(None, True)] * 2
    assert len(sent) == 1


def test_a_functions_own_threads_do_not_see_the_source_and_other_threads_see_it_stand(m, fake):
    add(m, a="Secret one.", b="Two.")
    elsewhere, seen = ThreadPoolExecutor(1), []
    go = threading.Event()
    looking = elsewhere.submit(lambda: (go.wait(), m.evidence.withdrawn)[1])

    @agentic_function
    def gather(runtime=None):
        with ThreadPoolExecutor(1) as pool:
            texts = pool.submit(lambda: [p.text for p in m.evidence.find("Secret one. Two.", floor=-1)]).result()
        return runtime.exec(" ".join(texts))

    def model(request):
        if fake.requests:
            go.set()
            seen.append(looking.result())
        return fake(request)

    m.model = model
    gather()
    m.what_if("a").rehearse()
    assert ["Secret" in request.prompt for request in fake.requests] == [True, False]
    assert seen == [{}]


def test_sensitivity_ranks_the_sources_and_keeps_its_replies(m, fake):
    vet(m, brochure="Our price is 950 euros per tonne.")
    rows = m.sensitivity("Budget")
    assert [(row.source, row.value, row.changed) for row in rows] == [("quote", False, True), ("brochure", True, False)]
    assert "1 of 2 sources would change it" in repr(rows) and "no proof of cause" in rows._repr_html_()
    m.withdraw("quote")
    assert repr(rows).startswith("Out of date")
    with pytest.raises(AxonError, match="Repair it first"):
        m.sensitivity("Budget")
    assert m.repair().model_calls == 0


def test_a_stopped_rehearsal_asks_nothing_more_and_keeps_what_it_paid_for(m, fake):
    run(m, 'step A { given: docs ask: "A" } step B { given: A.output ask: "B" }', docs=add(m, a="One.", b="Two."))
    stop, before = threading.Event(), statuses(m)
    fake.replies["A"] = lambda request: (stop.set(), "other")[1]
    token = stop_signal.set(stop)
    with pytest.raises(Cancelled):
        m.what_if("a").rehearse()
    stop_signal.reset(token)
    assert fake.asked[2:] == ["A"] and statuses(m) == before
    m.what_if("a").rehearse()
    assert fake.asked[2:] == ["A", "B"]
