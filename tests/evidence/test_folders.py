import shutil
import warnings
from pathlib import Path

import pytest

from axon_nb import AxonError, Session, agentic_function
from axon_nb.evidence import batch, intake
from axon_nb.evidence.content import Content
from axon_nb.evidence.formats import plain

FLOW = 'flow F(doc: Document) { step P { given: doc  ask: "Price?" } }'


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def s():
    with warnings.catch_warnings(action="ignore"):
        yield Session(":memory:", lambda request: request.prompt)


def names(sources):
    return [source.name for source in sources]


def test_files_of_one_stem_take_as_much_of_their_path_as_tells_them_apart(s, write):
    for path in ["acme/2024/quote.md", "globex/2024/quote.md", "initech/quote.md", "terms.md", "terms.txt", "faq.md"]:
        write(f"offers/{path}", path)
    expected = ["acme/2024/quote", "faq", "globex/2024/quote", "initech/quote", "terms.md", "terms.txt"]
    assert names(s.evidence.load("offers")) == names(s.evidence.load("offers")) == s.evidence.names == expected
    assert names(s.evidence.load("offers/initech")) == ["initech/quote"]
    with pytest.raises(AxonError, match="Did you mean 'acme/2024/quote' or"):
        s.evidence["quote"]


def test_a_name_stays_when_a_namesake_arrives(s, write):
    write("offers/globex/quote.md", "Globex.")
    s.evidence.load("offers")
    write("offers/acme/quote.md", "Acme.")
    assert names(s.evidence.refresh()) == ["acme/quote"]
    assert names(s.evidence.load("offers")) == ["acme/quote", "quote"]
    assert s.evidence["quote"].text == "Globex."


def test_refresh_follows_a_glob_after_a_restart_and_a_move(write, tmp_path):
    write("one/offers [new]/a.md", "One.")
    first = Session("one/axon.duckdb")
    first.evidence.load("one/offers [new]/*.md")
    first.close()
    shutil.move("one", "two")
    write("two/offers [new]/b.md", "Two.")
    write("two/offers [new]/c.txt", "Not in the glob.")
    again = Session("two/axon.duckdb")
    assert names(again.evidence.refresh()) == ["b"]
    assert (again.evidence.refresh(), again.evidence.refresh().problems) == ([], [])
    again.close()


def test_a_deleted_file_is_reported_until_it_is_withdrawn(s, write):
    write("offers/old quote.md", "One.")
    s.evidence.load("offers")
    shutil.rmtree("offers")
    (problem,) = s.evidence.refresh().problems
    assert "%axon withdraw 'old quote'" in problem
    s.withdraw("old quote")
    assert s.evidence.refresh().problems == []


def test_refresh_brings_back_nothing_that_was_withdrawn_or_replaced(s, write):
    write("v1/quote.md", "One.")
    wrong = write("v1/wrong.md", "Wrong.")
    write("v2/quote.md", "Two.")
    s.evidence.load("v1")
    s.evidence.load("v2", replace=True)
    s.withdraw("wrong")
    wrong.rename("v1/renamed.md")
    assert s.evidence.refresh() == s.evidence.refresh() == []
    assert s.evidence.names == ["quote", "renamed"] and list(s.evidence.withdrawn) == ["renamed"]


def test_a_purge_leaves_nothing_of_a_file_and_it_does_not_return(write):
    write("offers/a.md", "The secret price is 840.")
    write("offers/b.md", "Another offer.")
    write("confidant/c.md", "A third offer.")
    s = Session("axon.duckdb")
    s.evidence.add("mine", path="offers/a.md")
    s.evidence.load("offers/b.*", "confidant")
    s.purge("mine")
    s.purge("c")
    with pytest.warns(UserWarning, match="'mine' was purged"):
        assert names(s.evidence.load("offers")) == ["b"]
    assert s.evidence.refresh() == []
    events = list(s.sql("SELECT subject, data FROM log.events WHERE kind IN ('added', 'followed')"))
    s.close()
    assert [subject for subject, data in events if "file" in data] == ["b"]
    assert "confidant" not in str(events)


def test_a_better_reader_makes_no_version_unless_asked(s, write, monkeypatch):
    file = write("a.txt", "The price is 840.")
    s.evidence.load(file)
    monkeypatch.setattr(plain, "read_text", lambda data, encoding: Content(data.decode().upper()))
    file.write_text("The price is 840.")
    assert s.evidence.load(file)[0].version == s.evidence.add("a", path=file).version == 1
    assert s.evidence.refresh() == []
    assert [source.text for source in s.evidence.refresh(reread=True)] == ["THE PRICE IS 840."]
    assert s.evidence.versions("a")[0].text == "The price is 840."


def test_another_encoding_reads_the_same_bytes_again(s, write):
    file = write("a.txt", "840 €".encode("cp1252"))
    assert s.evidence.load(file, encoding="latin-1")[0].text == "840 \x80"
    assert s.evidence.load(file, encoding="cp1252")[0].text == s.evidence.load(file)[0].text == "840 €"


def test_a_run_says_that_a_file_has_changed_until_it_is_refreshed(s, write):
    @agentic_function
    def look():
        return s.evidence["a"].text

    file = write("a.md", "The price is 840.\n")
    (doc,) = s.evidence.load(file)
    s.define(FLOW)
    write("a.md", "The price is 840.\r\n")
    assert s.run("F", {"doc": doc}).warnings == []
    write("a.md", "The price is 965.\n")
    for run in (s.run("F", {"doc": doc}), s.run(look)):
        (warning,) = run.warnings
        assert "changed on disk for the source 'a'" in warning
    assert repr(s.evidence).endswith("changed on disk  a.md")
    s.evidence.refresh()
    assert s.run("F", {"doc": doc}).warnings == []


def test_copies_are_pointed_out_on_loading_withdrawing_and_running(s, write):
    text = "We offer recycled aluminium.\nThe price is 840 euros a tonne. Payment is due in thirty days."
    write("offers/quote.md", text)
    write("offers/quote (1).md", text)
    write("offers/mail.txt", f"As promised:\n\n{text}\n\nRegards")
    write("offers/rival.md", text.replace("840", "910"))
    (problem,) = s.evidence.load("offers").problems
    assert "'quote (1)' is a copy of 'quote'" in problem
    impact = s.withdraw("quote")
    assert [(copy.name, copy.exact) for copy in impact.copies] == [("mail", False), ("quote (1)", True)]
    assert "%axon withdraw 'quote (1)'" in repr(impact)
    s.define(FLOW)
    assert "copy of the withdrawn source 'quote'" in s.run("F", {"doc": "quote (1)"}).warnings[0]
    s.withdraw("mail")
    assert s.withdraw("quote (1)").copies == []


def test_a_survey_records_nothing(s, write):
    for name in "ab":
        write(f"offers/{name}.md", name)
    s.evidence.load("offers")
    for name in "bc":
        write(f"offers/{name}.md", name * 2)
    files = intake.survey(s._engine.ledger, ["offers"]).files
    assert [(file.name, file.state) for file in files] == [("a", "same"), ("b", "changed"), ("c", "new")]
    assert [source.version for source in s.evidence] == [1, 1]


def test_workers_give_what_reading_in_turn_gives(write, monkeypatch):
    jobs = [(Path(write(f"{n}.csv", f"item,price\nsteel,{n}" if n != 7 else '"').name), None) for n in range(14)]
    jobs.insert(9, (Path("gone.csv"), None))
    in_turn = list(map(repr, batch.read_all(jobs)))
    monkeypatch.setattr(batch, "_WORTH_WORKERS", -1)
    monkeypatch.setattr(batch, "cores", lambda: 2)
    assert list(map(repr, batch.read_all(jobs))) == in_turn
    assert "not valid CSV" in in_turn[7] and "no such file" in in_turn[9]
