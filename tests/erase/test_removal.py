from datetime import datetime

import pytest

from axon_nb import AxonError, Policy, Session, agentic_function, tool
from axon_nb.erase.excerpts import Excerpts
from axon_nb.storage.rewriting import Rewrite
from tests.storage.helpers import FLOWS, contents, doubled, files, held, populate, statuses
from tests.support import Model, add, steps, vet

# Pruning


def live(s):
    return {id: status for id, status in statuses(s).items() if status != "superseded"}


def test_prune_deletes_superseded_runs_and_their_texts(s, fake):
    s.define(FLOWS)
    runs = [s.run("Read", {"doc": add(s, quote=f"It costs {n} euros.")[0]}) for n in range(2)]
    fake.replies["Note"] = "long and old " * 200
    runs.append(s.run("Read", {"doc": add(s, quote="It costs 2 euros.")[0]}))
    del fake.replies["Note"]
    cut = datetime.now()
    runs += [s.run("Read", {"doc": add(s, quote=f"It costs {n} euros.")[0]}) for n in (3, 4)]
    before = live(s)

    assert repr(s.prune(before=cut)) == "Pruned 3 runs, 6 judgments and 6 replies."
    assert s.runs(superseded=True) == runs[3:] and runs[3].latest == runs[4]
    assert not s.sql("FROM log.texts WHERE text LIKE '%long and old%'").fetchall()
    with pytest.raises(AxonError, match="pruned"):
        runs[0].status  # noqa: B018
    removal = s.prune()
    assert removal.runs == 1 and "Pruned 1 run," in removal._repr_html_()
    assert statuses(s) == before and repr(s.prune()) == "Nothing to prune."
    assert s.run("Read", {"doc": s.evidence["quote"]}).model_calls == 0


def test_prune_changes_nothing_that_counts(s, tmp_path_factory):
    """A pruned store and its unpruned twin go through the same future."""
    populate(s)
    s.run("Use", {"note": "again"})
    s.run("Use", {"note": "again"})
    twin = Session(tmp_path_factory.mktemp("twin") / "axon.duckdb", Model())
    twin.import_parquet(s.export_parquet(tmp_path_factory.mktemp("export")))
    twin.define(FLOWS)
    assert s.prune().runs >= 3
    for turn in (
        lambda s: None,
        lambda s: s.restore("audit"),
        lambda s: s.repair().apply().model_calls,
        lambda s: s.run("Read", {"doc": s.evidence["memo"]}).judgments[0].value.euros_per_tonne,
        lambda s: s.run("Use", {"note": s.runs()[0].result}).model_calls,
        lambda s: add(s, quote="The price is 7 euros per tonne.") and s.repair().apply().model_calls,
        lambda s: s.sql("SELECT kind, subject FROM events WHERE kind IN ('decided', 'written')").fetchall(),
    ):
        assert turn(s) == turn(twin)
        assert live(s) == live(twin)
        assert [run.value for run in s.runs()] == [run.value for run in twin.runs()]
        s.prune()
    assert all(repr(s.why(judgment)) for judgment in s.judgments()) and not doubled(s)
    twin.close()


def test_prune_keeps_what_a_current_run_rests_on(s):
    s.define(FLOWS)
    old = s.run("Read", {"doc": add(s, quote="It costs 1 euros.")[0]})
    letter = s.run("Use", {"note": old.result})
    for n in (2, 3):
        new = s.run("Read", {"doc": add(s, quote=f"It costs {n} euros.")[0]})
    removal = s.prune()
    assert removal.runs == 1 and "Kept 1 old run" in repr(removal)
    assert letter.result.status == "needs_review" and old.latest == new
    s.repair().apply()
    assert new.value in letter.latest.result.prompt
    new, letter = new.latest, letter.latest
    s.prune()
    add(s, quote="It costs 40 euros.")
    s.repair().apply()
    assert new.latest != new and new.latest.value in letter.latest.result.prompt


def test_a_rerun_still_supersedes_after_its_arguments_first_run_is_pruned(s):
    s.define(FLOWS)
    [doc] = add(s, quote="It costs 1 euros.")
    result = s.run("Read", {"doc": doc}).result
    letter = s.run("Use", {"note": result})
    s.run("Read", {"doc": doc})
    assert s.prune().runs == 1
    again = s.run("Use", {"note": result})
    assert letter.latest == again and again.model_calls == 0


def test_prune_spares_a_pending_repair_and_the_newest_reply(s, fake):
    s.define(FLOWS)
    run = s.run("Each", {"docs": add(s, a="one", b="two")})
    s.withdraw("a")
    s.repair().discard()
    pending = s.repair()
    assert s.prune().runs == 1
    pending.apply()
    assert run.latest.result.status == "current" and run.latest.result.prompt
    assert s.run("Each", {"docs": list(s.evidence)}).model_calls == 0


def test_another_kernel_follows_a_prune(s):
    s.define(FLOWS)
    with Session(s.path, Model(), notebook="other") as other:
        other.define(FLOWS)
        for _ in range(3):
            other.run("Use", {"note": "x"}, fresh=True)
        assert s.prune().runs == 2
        assert len(other.runs(superseded=True)) == 1
        assert other.run("Use", {"note": "x"}).model_calls == 0
        assert len(s.sql("FROM runs")) == 2 and not doubled(s)


@pytest.mark.parametrize("remove", [lambda s: s.prune(), lambda s: s.purge("a")])
def test_removal_waits_for_runs_and_for_the_file(s, fake, remove, m):
    s.define(FLOWS)
    add(s, a="text")
    for _ in range(2):
        s.run("Use", {"note": "x"})
    with Session(s.path) as other:

        def meanwhile(request):
            with pytest.raises(AxonError, match="Use is running in"):
                remove(other)
            return "refused"

        fake.replies["Letter"] = meanwhile
        assert s.run("Use", {"note": "y"}).value == "refused"
    before = contents(s)["replies"]
    with held(s.path, read_only=False), pytest.raises(AxonError, match="locked by"):
        remove(s)
    assert contents(s)["replies"] == before and s.evidence["a"].text == "text"
    add(m, a="text")
    with pytest.raises(AxonError, match="on disk"):
        remove(m)


def test_a_run_that_begins_as_the_file_is_replaced_is_stopped(s, monkeypatch):
    s.define(FLOWS)
    record = s._store._record
    with Session(s.path) as other:

        def rebuild_first(rows, durable):
            monkeypatch.undo()
            with other._store.whole():
                other._store.rebuild(Rewrite().fill)
            record(rows, durable)

        monkeypatch.setattr(s._store, "_record", rebuild_first)
        with pytest.raises(AxonError, match="Run it again"):
            s.run("Use", {"note": "x"})
    assert s.run("Use", {"note": "x"}).status == "completed"
    assert s.sql("SELECT status FROM runs").fetchall() == [("cancelled",), ("completed",)]


# Purging. Every text that must go holds the word "xyzzy".

SECRET = (
    "The xyzzy patient in ward nine owes 840 euros. Her xyzzy diagnosis is confidential. " + "More xyzzy filler. " * 70
)


def echo(request):
    """Rewords what it is shown, so that only the lineage can find the answer."""
    return f"About xyzzy, {len(request.prompt)}" if "xyzzy" in request.prompt else f"Nothing, {len(request.prompt)}"


def assert_gone(s):
    # DuckDB compresses text, so the rows are searched as well as the bytes.
    assert [path.name for path, data in files(s._store.journal.folder).items() if b"xyzzy" in data] == []
    assert b"xyzzy" not in s.path.read_bytes()
    for table in ("texts", "sources", "judgments", "nodes", "replies", "runs", "events"):
        assert s.sql(f"FROM log.{table} AS row WHERE row::VARCHAR LIKE '%xyzzy%'").fetchall() == []
    ledger = s._store
    assert "xyzzy" not in repr([vars(ledger), [vars(evidence) for evidence in ledger._evidence.values()]])


def assert_shows(s):
    for judgment in s.judgments():
        assert "xyzzy" not in repr((judgment, judgment.prompt, judgment.citations, s.why(judgment)))
    assert "xyzzy" not in repr([(run, run.tree(), run.prompts) for run in s.runs(superseded=True)])
    assert b"xyzzy" not in s.export_html(s.path.parent / "review.html").read_bytes()
    assert statuses(s)


@pytest.fixture
def clinic(s, fake):
    fake.replies.update(Gist=echo, Whole=echo, Note=echo, Letter=echo, exec=echo)
    s.define(FLOWS)
    return add(s, secret=SECRET, audit="Fire exits were in good order throughout.")


def test_purge_erases_what_was_made_from_a_source_and_the_rest_repairs(s, fake, clinic):
    run = s.run("Each", {"docs": clinic})
    letter = s.run("Use", {"note": run.result})
    add(s, secret=SECRET + "A later xyzzy version.")
    s.repair().apply()
    kept = run.latest.judgments[1]
    assert b"xyzzy" in s.path.read_bytes() + b"".join(files(s._store.journal.folder).values())
    (s._store.journal.folder / "1-old-000001.jsonl.damaged").write_text(SECRET)

    removal = s.purge("secret", "asked to")
    assert repr(removal) == "Purged secret: erased its text, 6 judgments and 5 replies in 4 runs."
    assert_gone(s)
    assert_shows(s)
    assert s.evidence.withdrawn == {"secret": "asked to"} and clinic[0].text == ""
    assert steps(s.judgments("needs_review")) == ["Gist", "Letter", "Whole"] and s.judgments("current") == [kept]
    assert kept.value.startswith("Nothing") and "Fire exits" in kept.prompt

    s.restore("secret")
    assert s.judgments("current") == [kept]
    s.withdraw("secret")
    fake.requests.clear()
    s.repair().apply()
    assert fake.asked == ["Whole", "Letter"] and letter.latest.value.startswith("Nothing")
    assert s.run("Each", {"docs": clinic}).model_calls == 0  # the notebook's own list still works
    assert s.purge("secret").source == "secret" and not s.judgments("needs_review")
    assert_gone(s)


def test_purge_reaches_failures_loops_and_cached_tools(s, fake, clinic):
    @tool(cache=True)
    def Shout(doc) -> str:
        return doc.text[4:9] + "!"

    @agentic_function
    def fetching(runtime=None):
        runtime.exec(s.evidence["secret"].text)
        raise ValueError("bad xyzzy")

    s.define("""
        flow Listed(doc: Document) {
            step Items { given: doc ask: "List." output: List<String> }
            for item in Items.output { step Letter { given: item ask: "Write." } }
            step Loud { apply: Shout given: doc }
        }
        flow Failing(doc: Document) { step Count { given: doc ask: "How many?" output: Integer } }
    """)
    fake.replies.update(Items=["xyzzy one", "xyzzy two"], Count="xyzzy is no number")
    s.run("Listed", {"doc": clinic[0]})
    gist = s.run("Each", {"docs": clinic}).judgments[0]
    for failing in (lambda: s.run("Failing", {"doc": clinic[0]}), lambda: s.run("Failing", {"doc": gist}), fetching):
        with pytest.raises((AxonError, ValueError), match="xyzzy"):
            failing()
    s.purge("secret")
    assert_gone(s)
    assert_shows(s)


def test_purge_reaches_plain_values_that_python_handed_on(s, fake, clinic):
    @agentic_function
    def gist(doc, runtime=None):
        return runtime.exec(doc.text)

    @agentic_function
    def combine(notes, runtime=None):
        return runtime.exec(f"Combine {notes}")

    fake.replies.update(gist=echo, combine=echo)
    notes = [gist(doc) for doc in clinic]
    both = s.run(combine, {"notes": notes})
    wrapped = s.run(combine, {"notes": f"My notes say: {notes[0]}"})
    whole = s.run(combine, {"notes": clinic[0].text})
    s.purge("secret")
    assert_gone(s)
    assert_shows(s)
    assert list(s.repair().apply().skipped) == [wrapped] and s.judgments("needs_review") == wrapped.judgments
    assert any(prompt.endswith(f"Combine {notes[1:]}") for _, prompt in both.latest.prompts)
    assert whole.latest.status == "insufficient"
    assert_gone(s)


def test_purge_finds_pasted_wording_and_the_same_question_can_be_asked_again(s, clinic):
    pasted = "Note that the XYZZY patient in\nward nine owes 840 euros!".replace("XYZZY", "xyzzy")
    run, other = s.run("Use", {"note": pasted}), s.run("Use", {"note": "Something else entirely, at some length."})
    value = run.value
    s.withdraw("audit", "see: " + SECRET[:90])
    assert s.purge("secret", SECRET[:90]).judgments == 1
    assert_gone(s)
    assert (run.result.status, other.result.status) == ("needs_review", "current") and other.result.prompt
    again = s.run("Use", {"note": pasted})
    assert (again.value, again.result.status, again.model_calls) == (value, "current", 1)


def test_purge_reaches_verdicts_acceptances_and_reports(s, clinic):
    run = s.run("Each", {"docs": clinic})
    policy = Policy("review", checks=[lambda judgment: None])
    accepted = s.accept(run.result, policy).answer(True, "xyzzy looks right")
    s.prepare(accepted, s.path.parent / "report.md").commit()
    unwritten = s.prepare(accepted, s.path.parent / "draft.md")
    s.confirm(run.judgments[0], "yes, xyzzy")
    s.withdraw("secret")
    letter = s.run("Use", {"note": s.correct(run.result, "my own xyzzy words")})
    kept = s.correct(run.judgments[1], "A correction of the audit.")

    assert "The published file report.md may quote it" in repr(s.purge("secret"))
    assert_gone(s)
    assert_shows(s)
    assert s.judgments("current") == [kept] and letter.result.status == "needs_review"
    assert not accepted and unwritten.commit().outcome != "committed" and not (s.path.parent / "draft.md").exists()
    s.repair().apply()
    assert not s.judgments("needs_review") and "A correction of the audit." in run.latest.result.prompt


def test_purge_reaches_another_kernels_journal_and_memory(s, clinic):
    with Session(s.path, Model(Gist=echo, Whole=echo), notebook="other") as other:
        other.define(FLOWS)
        other._store._wait, other._store._due = float("inf"), None
        theirs, told = other.evidence["secret"], []
        other._store.on_purge.append(lambda evidence: told.append(evidence._text))
        run = other.run("Each", {"docs": list(other.evidence)})
        s.purge("secret")
        assert_gone(s)
        assert run.result.status == "needs_review" and theirs.text == "" and told == [SECRET]
        other.repair().apply()  # it appends to the segment that was blanked
        assert_gone(other)
        assert statuses(s) == statuses(other) and not doubled(s)


def test_purge_forgets_vectors_and_spares_a_find_that_picked_nothing_from_it(s):
    run, _ = vet(s, secret=SECRET.replace("owes 840 euros", "sleeps"))
    vectors = s._store.journal.folder / "vectors"
    assert len(files(vectors)) == 3
    assert s.purge("secret").judgments == 0
    assert len(files(vectors)) == 2 and run.result.status == "current" and run.value is True
    assert_gone(s)


def test_wording_that_another_source_shares_is_left_there(s, fake):
    s.define(FLOWS)
    terms = "All deliveries are made under the general terms of the association."
    _, other = add(s, secret=f"The xyzzy price is 1 euros. {terms}", other=f"The price is 2 euros. {terms}")
    run = s.run("Read", {"doc": other})
    assert "also stands in the source other" in repr(s.purge("secret"))
    assert run.result.status == "current" and terms in run.judgments[0].prompt


def test_any_39_letters_in_a_row_are_recognised(m):
    text = "".join(f"w{n}x" for n in range(100))
    excerpts = Excerpts(
        add(m, a=text, b="Pin code 4711-0815-99. Yes.", c="患者的诊断结果必须严格保密，不得向任何第三方透露。")
    )
    assert all(excerpts.occur_in("z" * (at % 5) + text[at : at + 39].upper()) for at in range(len(text) - 39))
    assert excerpts.occur_in('{"v":"pin\\ncode 4711 0815 99"}', None)
    assert excerpts.occur_in("他说：患者的诊断结果必须严格保密，不得向任何第三方透露")
    assert not excerpts.occur_in(text[5:30], "Yes.", "An unrelated sentence of a good length.")
