"""Whatever writes a file for the user leaves stores, sources and the user's own work alone."""

import json
import os

import pytest

from axon_nb import AxonError, Policy, Session
from tests.support import Model, add


def output_to(session, path):
    session.define(f"flow Outer(doc: Document) {{ run Say(doc) output_to: {json.dumps(str(path))} }}")
    session.run("Outer", {"doc": session.evidence["a"]})


WRITERS = {
    "html": lambda session, path: session.export_html(path),
    "lineage": lambda session, path: session.export_lineage(path),
    "report": lambda session, path: session.prepare(session.accept("Said", Policy("any")), path).commit(),
    "output_to": output_to,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_no_file_of_a_store_is_overwritten(writer, tmp_path):
    Session(tmp_path / "other.json").close()
    with Session(tmp_path / "store.json", Model()) as session:
        session.define('flow Say(doc: Document) { step Said { ask: "Say." } }')
        session.run("Say", {"doc": add(session, a="text")[0]})
        (tmp_path / "link.json").symlink_to(session.path)
        for name in (
            "store.json",
            "link.json",
            "store.json.wal",
            "store.json.journal/x.json",
            "other.json",
            "x.duckdb",
        ):
            with pytest.raises(AxonError, match="belongs to a store"):
                WRITERS[writer](session, tmp_path / name)
        WRITERS[writer](session, tmp_path / "fine.json")
        assert (tmp_path / "fine.json").stat().st_size
        assert session.sql("SELECT name FROM evidence").fetchall() == [("a",)]
    Session(tmp_path / "other.json").close()


@pytest.mark.parametrize("writer", ["html", "lineage"])
@pytest.mark.parametrize("path", [None, "", "a\0.json"])
def test_what_is_no_file_name(m, writer, path):
    with pytest.raises(AxonError, match="Name the file"):
        WRITERS[writer](m, path)


@pytest.mark.parametrize("writer", WRITERS)
def test_no_file_of_a_source_is_overwritten(m, writer, tmp_path):
    file = tmp_path / "a.json"
    file.write_text('{"price": 840}')
    (tmp_path / "link.json").hardlink_to(file)
    m.define('flow Say(doc: Document) { step Said { ask: "Say." } }')
    m.run("Say", {"doc": m.evidence.load(file)[0]})
    for name in ("a.json", "link.json"):
        with pytest.raises(AxonError, match="is the file of the source 'a'"):
            WRITERS[writer](m, tmp_path / name)
    assert file.read_text() == '{"price": 840}'


@pytest.fixture
def said(m):
    m.define('flow Say(doc: Document) { step Said { ask: "Say." } }')
    m.run("Say", {"doc": add(m, a="text")[0]})
    return m


def refusal(writer, session, path):
    """A commit returns it, and the others raise it."""
    try:
        return WRITERS[writer](session, path).reason
    except AxonError as error:
        return str(error)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_is_replaced_only_while_it_is_as_the_store_wrote_it(said, writer, tmp_path):
    file = tmp_path / "out.json"
    file.write_text("Three weeks of notes.")
    assert "was not written from this store" in refusal(writer, said, file)
    assert file.read_text() == "Three weeks of notes."
    file.unlink()
    WRITERS[writer](said, file)
    first = file.read_text()
    said.run("Say", {"doc": add(said, a="other text")[0]})
    WRITERS[writer](said, file)
    assert file.read_text() != first
    file.write_text("An edit.")
    assert "was edited" in refusal(writer, said, file)
    assert (file.read_text(), os.listdir(tmp_path)) == ("An edit.", ["out.json"])


def test_overwrite_gives_a_file_up(said, tmp_path):
    files = [tmp_path / name for name in ("page.html", "lineage.json", "report.md")]
    for file in files:
        file.write_text("Mine.")
    said.export_html(files[0], overwrite=True)
    said.export_lineage(files[1], overwrite=True)
    said.prepare(said.accept("Said", Policy("any")), files[2]).commit(overwrite=True)
    assert all("Said" in file.read_text() for file in files)


@pytest.mark.parametrize("writer", ["html", "lineage", "output_to"])
def test_a_full_disk_leaves_the_earlier_file(said, writer, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    WRITERS[writer](said, file := tmp_path / "out.json")
    first = file.read_text()
    said.run("Say", {"doc": add(said, a="other text")[0]})
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refusal(writer, said, file)
    assert (file.read_text(), os.listdir(tmp_path)) == (first, ["out.json"])


def test_a_purge_names_every_file_that_may_hold_the_text(s, tmp_path):
    s.define('flow Say(doc: Document) { step Said { ask: "Say." } }')
    docs = add(s, a="The secret formula is eleven parts tin.", b="Nothing of note.")
    s.run("Say", {"doc": docs[0]})
    for writer, write in WRITERS.items():
        write(s, tmp_path / f"{writer}.json")
    s.grid("g", over=docs, ask={"it": "What is it?"}).export(tmp_path / "grid.xlsx")
    s.grid("h", over=docs[1:], ask={"it": "What is it?"}).export(tmp_path / "other.xlsx")
    s.export_parquet(tmp_path / "tables")
    s.export_html(tmp_path / "bare.html", text=False)
    named = {note.split()[3] for note in s.purge("a").notes}
    assert named == {*(f"{writer}.json" for writer in WRITERS), "grid.xlsx", "tables"}


def test_a_cell_with_a_store_in_memory_can_be_run_again(tmp_path):
    def cell(store, text):
        with Session(store, Model()) as session:
            add(session, a=text)
            return session.export_html(tmp_path / "page.html")

    first = cell(":memory:", "one").read_text()
    assert cell(":memory:", "two").read_text() != first
    with pytest.raises(AxonError, match="not written from this store"):
        cell(tmp_path / "axon.duckdb", "three")
    (tmp_path / "page.html").write_text("Edited.")
    with pytest.raises(AxonError, match="left as it is"):
        cell(":memory:", "four")
