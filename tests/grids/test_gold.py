"""Tables and folders as people save them."""

import csv
from functools import partial
from pathlib import Path

import openpyxl
import pandas
import pytest

from axon_nb import AxonError, Session, cli
from axon_nb.grids.matching import matches

ASK = {"net price": ("What is the price?", float)}


@pytest.fixture
def s(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    Path("docs/núñez.txt").write_text("Núñez asks 1,840.50.", encoding="utf-8")
    Path("docs/007.txt").write_text("Birch owes 910.")
    with Session("axon.duckdb", lambda request: 1840.5 if "Núñez" in request.prompt else -910.0) as session:
        yield session


def test_gold_scores_the_same_however_it_was_saved(s):
    grid = s.grid("prices", over="docs", ask=ASK)
    for text in [
        "document;net price\nnúñez;1840,5\n007;-910\n;\n;\n",
        "Prices,,\n,,\n,Document, Net_Price\n, NÚÑEZ ,1840.5\n,007.txt,(910)\n",
        "sep=|\nnet price|document\n1\xa0840,50|nu\u0301n\u0303ez\nnet price|document\n910-|007\n",
        "\ufeff\tNET PRICE\r\nnúñez\t1.8405E+03\r\n007\t−910\r\n",
    ]:
        Path("gold.csv").write_bytes(text.encode())
        score = grid.score("gold.csv")
        assert (len(score.marks), score.accuracy, score.notes) == (2, 1, []), text
    book = openpyxl.Workbook()
    book.active.append(["Checked by", "Ann"])
    sheet = book.create_sheet()
    for row in [("Document", "Net price"), ("núñez", 1840.5), (), ("007", -910)]:
        sheet.append(row)
    sheet["B2"].number_format, sheet.row_dimensions[4].hidden = '"€" #,##0', True
    book.save("gold.xlsx")
    assert [mark.right for mark in grid.score("gold.xlsx").marks] == [True, True]
    frame = pandas.DataFrame({"Document": ["núñez ", "007"], "Net Price": [1840.5, 910]})
    assert [(mark.document, mark.right) for mark in grid.score(frame).marks] == [("007", False), ("núñez", True)]

    for name, text, cause in [
        ("gold.csv", "document,net price\nnúñez,1840,5\n", "Row 2 of gold.csv has 3 cells"),
        ("gold.csv", "document,net price\nnúñez,1\nNúñez,2\n", "'Núñez' twice"),
        ("gold.csv", "net price\n1\n", "holds no table"),
        ("gold.xlsx", "document,net price\n", "gold.xlsx: it is damaged"),
    ]:
        Path(name).write_bytes(text.encode())
        with pytest.raises(AxonError, match=cause):
            grid.score(name)

    Path("gold.csv").write_bytes("document,net price\nnúñez,1840.5\n".encode("cp1252"))
    with pytest.raises(AxonError, match="encoding="):
        grid.score("gold.csv")
    assert grid.score("gold.csv", encoding="cp1252").accuracy == 1
    assert grid.compare(grid, "gold.csv", encoding="cp1252").scores[1].accuracy == 1


def test_a_day_that_lost_its_format_is_still_that_day():
    assert matches("2025-03-14", "45730") and not matches("2025-03-15", "45730")


@pytest.mark.parametrize("how", ["grid", "update", "refresh"])
def test_a_call_takes_the_argument_that_its_message_advises(s, how):
    Path("docs/old.txt").write_bytes("Núñez asked 2 €.".encode("cp1252"))
    grid = s.grid("prices", over="docs", ask=ASK)
    calls = {"grid": partial(s.grid, "prices"), "update": grid.update, "refresh": s.evidence.refresh}
    assert "encoding=" in grid.last_update.problems[0]
    calls[how](encoding="cp1252")
    assert not grid.update().problems
    assert [s.evidence[name].text[:5] for name in grid.documents] == ["Birch", "Núñez", "Núñez"]
    s.purge("007")
    assert "replace=True" in grid.update().problems[0]
    (calls["grid"] if how == "grid" else grid.update)(replace=True)
    assert not grid.update().problems and s.evidence["007"].text == "Birch owes 910."


def test_the_shell_takes_an_encoding(s, capsys):
    Path("docs/old.txt").write_bytes("Núñez asked 2 €.".encode("cp1252"))
    define = ["grid", "g", "--over", "docs/old.txt", "--ask", "price=What is the price?", "--dry"]
    assert cli.main([*define, "--encoding", "klingon"]) == cli.FAILED
    assert "not an encoding" in capsys.readouterr().err
    assert cli.main([*define, "--encoding", "cp1252"]) == 0


def test_every_export_names_what_was_not_read(s):
    Path("docs/broken.pdf").write_text("%PDF-1.4")
    Path("docs/part.rtf").write_text(r"{\rtf1 It is 910.{\v No}}")
    grid = s.grid("prices", over="docs", ask=ASK)
    for name in ("a.csv", "a.md", "a.xlsx"):
        grid.export(name)
    cells = " ".join(str(value) for sheet in openpyxl.load_workbook("a.xlsx") for row in sheet.values for value in row)
    for text in (cells, Path("a.md").read_text(encoding="utf-8")):
        assert "broken" in text and "hidden phrase" in text
    *_, part, broken = csv.reader(Path("a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert part == ["part", "-910.0", "docs/part.rtf: left out 1 hidden phrase."]
    assert broken == ["docs/broken.pdf", "", "Cannot read docs/broken.pdf: it is damaged, or not a PDF."]
    assert grid.score("a.csv").accuracy == 1
