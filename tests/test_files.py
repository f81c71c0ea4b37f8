"""Whatever writes a file for the user leaves stores alone."""

import json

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
