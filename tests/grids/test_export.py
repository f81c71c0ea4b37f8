"""What a grid hands over."""

import csv
import datetime

import openpyxl
import pytest
from markdown_it import MarkdownIt

from axon_nb import AxonError, Policy, Session
from tests.grids.reviewing import ASK, LAW, Clerk, contract, folder
from tests.support import add


@pytest.fixture
def fake():
    return Clerk(refuses={"cobalt.law"})


@pytest.fixture
def grid(s, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return s.grid("ndas", over=folder(tmp_path), ask=ASK)


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def test_a_workbook_has_the_table_and_then_each_cells_evidence(s, grid):
    s.correct(grid["birch", "law"], "Iowa", "see the side letter")
    s.withdraw("cobalt")
    grid.export("ndas.xlsx")
    book = sheets("ndas.xlsx")
    assert book["Table"] == [
        ("document", "law", "start"),
        ("acme", "England", datetime.datetime(2020, 1, 5)),
        ("birch", "Iowa", "not stated"),
        ("cobalt", "error", datetime.datetime(2021, 3, 9)),
    ]
    evidence = {row[-1]: row[3:-1] for row in book["Evidence"]}
    assert "governed by the law of England" in evidence["B2"][0]
    assert evidence["B2"][2:] == ("current", "callable:clerk", None)
    assert evidence["B3"] == (None, None, "current", "a person", "see the side letter")
    assert evidence["B4"][2:] == ("error", "callable:clerk", "ConnectionError: refused")
    assert evidence["C4"][:3] == (None, None, "needs review")
    assert ("law", LAW, "String") in book["About"]
    assert grid.score("ndas.xlsx")["start"].accuracy == 1


def test_a_csv_says_which_cells_are_in_doubt(s, grid):
    s.withdraw("acme")
    grid.export("ndas.csv")
    assert list(csv.reader(open("ndas.csv", encoding="utf-8-sig"))) == [  # noqa: SIM115
        ["document", "law", "start", "notes"],
        ["acme", "England", "2020-01-05", "law: needs review; start: needs review"],
        ["birch", "Ohio", "", ""],
        ["cobalt", "", "2021-03-09", "law: error"],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1|2", "@SUM(A1)", "-2+3", "#N/A", "<r><t>a</t></r>", "<b>a\x07</b> | *b*"])
def test_text_stays_text(s, tmp_path, text):
    name = text.replace("\x07", "")
    grid = s.grid("g", over=add(s, **{name: contract("Ohio")}), ask={name: LAW}, model=lambda _: text)
    for suffix in ("xlsx", "csv", "md"):
        grid.export(tmp_path / f"out.{suffix}")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value is not None} == {"s"}
    assert book["Table"]["B2"].value == text.replace("\x07", "\ufffd")
    fields = [field for row in csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()) for field in row]
    assert not any(field.startswith(("=", "+", "-", "@")) for field in fields)
    html = MarkdownIt().enable("table").render((tmp_path / "out.md").read_text())
    assert html.count("<td>") == 2 and "<b>" not in html and "<em>b" not in html


@pytest.mark.parametrize("name", ["ndas.xlsx", "ndas.csv", "ndas.md"])
def test_an_export_replaces_its_own_file_and_never_an_edit(s, grid, tmp_path, name):
    path = tmp_path / name
    path.write_text("mine")
    with pytest.raises(AxonError, match="not written from this store"):
        grid.export(name)
    assert grid.export(name, overwrite=True).written == [path]
    s.correct(grid["acme", "law"], "Wales")
    assert grid.export(name).outcome == "committed"
    path.write_bytes(edited := path.read_bytes() + b" ")
    with pytest.raises(AxonError, match="edited after it was last written"):
        grid.export(name)
    assert (path.read_bytes(), s.pending()) == (edited, [])


@pytest.mark.parametrize(("name", "message"), [("x.pdf", "none of these"), ("contracts/acme.md", "of the source")])
def test_files_that_it_cannot_be(grid, name, message):
    with pytest.raises(AxonError, match=message):
        grid.export(name, overwrite=True)


def test_a_what_if_names_the_cells_in_each_file_also_after_a_restart(s, grid, tmp_path):
    grid.export("ndas.xlsx")
    grid.export("ndas.csv")
    s.prune()
    s.close()
    with Session(tmp_path / "axon.duckdb", Clerk()) as again:
        assert list(map(str, again.what_if("birch").paragraphs)) == [
            f"ndas.{suffix}, cell {cell}"
            for suffix in ("xlsx", "csv")
            for cell in ("B3 (law [birch])", "C3 (start [birch])")
        ]
        assert "ndas.xlsx, cell C2" in repr(again.what_if(again.grid("ndas")["acme", "start"]))
        again.correct(again.grid("ndas")["acme", "law"], "Wales")
        assert [p.cell for p in again.published() if p.problem] == ["B2", "B2"]
        assert "ndas.xlsx may quote it" in repr(again.purge("birch"))
        assert again.grid("ndas").update().model_calls == 1


def test_a_column_is_accepted_at_once_and_its_report_shows_the_question(s, grid, tmp_path):
    def in_europe(judgment):
        return judgment.value != "Ohio"

    decided = grid.accept("law", Policy("review", checks=[in_europe]))
    assert [one.outcome for one in decided] == ["accepted", "rejected"] and "1 of 2 answers" in repr(decided)
    s.prepare(decided.accepted, "report.md").commit()
    assert f"**law \\[acme\\]**: England [1]  \nQuestion: {LAW}" in (tmp_path / "report.md").read_text()
