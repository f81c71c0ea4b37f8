"""A workbook that a colleague has edited comes back."""

import datetime
import shutil
import subprocess

import openpyxl
import pandas
import pytest

from axon_nb import AxonError, Reply, Session
from tests.grids.reviewing import table
from tests.grids.test_deals import FEE, Counsel, Item, write, yearly

ASK = {
    "fee": FEE,
    "law": "Which law governs?",
    "start": ("When does it start?", "Date"),
    "signed": ("Is it signed?", bool),
    "year": yearly,
    "items": ("Which items are billed?", list[Item]),
}
ODD = "=Ohio_x0041_\r\nand  Iowa"


def model(request):
    fixed = {"law": ODD, "start": "2024-01-02", "signed": True}
    return Reply(fixed[request.step]) if request.step in fixed else Counsel()(request)


@pytest.fixture
def s(tmp_path):
    with Session(tmp_path / "axon.duckdb", model, author="Review") as session:
        yield session


@pytest.fixture
def grid(s, tmp_path):
    texts = {
        "acme": "The fee is 900.\n\nInk costs 5.\n\nPaper costs 7.",
        "007": "The fee is 400.",
        "cobalt": "Pens costs 1.",
    }
    grid = s.grid("deals", over=write(tmp_path / "deals", **texts), ask=ASK)
    grid.export(tmp_path / "out.xlsx")
    return grid


def edited(tmp_path, *edits, sheet="Table"):
    """With its rows the other way round, one of them hidden, and a title above them."""
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    head, *rows = ([cell.value for cell in row] for row in book[sheet].iter_rows())
    for name, column, value in edits:
        next(row for row in rows if row[0] == name)[head.index(column)] = value
    del book[sheet]
    new = book.create_sheet(sheet, 0)
    for row in (["For Legal"], head, *reversed(rows)):
        new.append(row)
    for cell in (cell for row in new.iter_rows() for cell in row if str(cell.value).startswith("=Ohio")):
        cell.data_type = "s"
    new.row_dimensions[3].hidden = True
    book.save(tmp_path / "back.xlsx")
    return tmp_path / "back.xlsx"


def places(edits):
    return sorted((edit.document, edit.question) for edit in edits)


def test_edits_become_corrections_by_their_author_once(s, grid, tmp_path):
    back = edited(
        tmp_path,
        ("acme", "fee", 950.0),
        ("007", "start", datetime.datetime(2025, 3, 4)),
        ("007", "signed", "No"),
        ("007", "law", None),
        ("cobalt", "fee", "30"),
        ("cobalt", "law", 1999),
    )
    done = grid.import_edits(back, by="Legal")
    assert (len(done.applied), done.skipped) == (6, [])
    grid.update()
    values = grid.df()
    assert list(values.fee) == [400, 950, 30] and list(values.year) == [4800, 11400, 360]
    assert (values.start["007"], values.signed["007"], values.law["007"]) == ("2025-03-04", False, None)
    assert values.law["cobalt"] == "1999"
    s.confirm(grid["007", "fee"])
    assert sorted(s.verdicts().df().author) == ["Legal"] * 6 + ["Review"]
    again = grid.import_edits(back, by="Legal")
    assert (again.applied, again.skipped, len(s.verdicts())) == ([], [], 7)
    grid.export(tmp_path / "next.xlsx")
    authors = pandas.read_excel(tmp_path / "next.xlsx", "Evidence").author
    assert list(authors[:2]) == [f"{grid.model}, confirmed by Review", "Legal"]


@pytest.mark.parametrize(
    "column, value, why",
    [
        ("fee", "about 950", "not a plain number"),
        ("fee", "1.200", "not a plain number"),
        ("fee", 9.5, "does not fit"),
        ("fee", datetime.datetime(2025, 3, 4), "not a plain number"),
        ("fee", "=B2*2", "never computed"),
        ("fee", "#N/A", "an error"),
        ("year", "high", "not a plain number"),
        ("start", "2023-06-31", "does not fit"),
        ("signed", "perhaps", "does not fit"),
        ("items", "Ink", "sheet of its own"),
    ],
)
def test_an_edit_of_the_wrong_type_is_listed(s, grid, tmp_path, column, value, why):
    done = grid.import_edits(edited(tmp_path, ("acme", column, value), ("007", "fee", 1)), by="Legal")
    assert (places(done.applied), places(done.skipped)) == ([("007", "fee")], [("acme", column)])
    assert why in done.skipped[0].why and why in repr(done)


def test_a_cell_that_has_changed_meanwhile_is_listed_and_an_untouched_one_stays(s, grid, tmp_path):
    back = edited(tmp_path, ("acme", "fee", 950), ("007", "fee", 1), ("cobalt", "fee", 2))
    s.correct(grid["acme", "fee"], 925)
    s.correct(grid["acme", "law"], "Peru")
    write(tmp_path / "deals", **{"007": "The fee is 410."})
    (tmp_path / "deals" / "cobalt.md").rename(tmp_path / "deals" / "copper.md")
    s.evidence.refresh()
    grid.export(tmp_path / "later.xlsx")
    done = grid.import_edits(back)
    assert (places(done.applied), places(done.skipped)) == ([("cobalt", "fee")], [("007", "fee"), ("acme", "fee")])
    assert table(grid)["acme"].startswith("925* Peru*") and table(grid)["copper"].startswith("2*")


def test_items_and_evidence_are_edited_in_their_own_sheets(s, grid, tmp_path):
    frame = pandas.read_excel(tmp_path / "out.xlsx", "items")
    assert frame[["document", "item", "name", "price", "quotation"]].values.tolist()[1] == [
        "acme",
        2,
        "Paper",
        7,
        "Paper costs 7.",
    ]
    assert places(grid.import_edits(edited(tmp_path, ("acme", "price", 6), sheet="items")).applied) == [
        ("acme", "items")
    ]
    assert grid.table("items")[["name", "price"]].values.tolist() == [["Ink", 6], ["Paper", 7], ["Pens", 1]]
    assert not grid.import_edits(tmp_path / "back.xlsx").applied
    assert places(grid.import_edits(edited(tmp_path, ("007", "value", 3), sheet="Evidence")).applied) == [
        ("007", "fee")
    ]


def test_a_workbook_that_lost_its_other_sheets(s, grid, tmp_path):
    frame = pandas.read_excel(tmp_path / "out.xlsx", dtype=object).drop(columns="law").assign(remark="fine")
    frame.loc[1, "fee"] = 950
    frame.to_excel(tmp_path / "back.xlsx")
    done = grid.import_edits(tmp_path / "back.xlsx")
    assert (places(done.applied), done.skipped) == ([("acme", "fee")], [])
    assert "no column 'remark'" in repr(done)


def test_what_is_no_export_of_this_grid_is_refused(s, grid, tmp_path):
    other = s.grid("other", over=tmp_path / "deals", ask={"fee": FEE})
    other.export(tmp_path / "other.xlsx")
    grid.export(tmp_path / "out.csv")
    for name, message in [
        ("other.xlsx", "no workbook that deals has"),
        ("out.csv", "Save it as"),
        ("no.xlsx", "No such"),
    ]:
        with pytest.raises(AxonError, match=message):
            grid.import_edits(tmp_path / name)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_changes_nothing_but_what_was_edited(grid, tmp_path):
    back = edited(tmp_path, ("acme", "fee", "=900+50"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "saved"]
    subprocess.run([*convert, back, tmp_path / "out.xlsx"], check=True, capture_output=True)
    assert "no edit" in repr(grid.import_edits(tmp_path / "saved" / "out.xlsx"))
    done = grid.import_edits(tmp_path / "saved" / "back.xlsx")
    assert ([edit.new for edit in done.applied], done.skipped) == (["950"], [])
