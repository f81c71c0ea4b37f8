"""Copies of what is withdrawn or purged."""

# ruff: noqa: F811

import shutil
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from tests.grids.prices import ASK, CITED, buyer, m, offers, s, write  # noqa: F401
from tests.grids.reviewing import table


def test_a_purge_takes_a_copy_with_it_but_not_the_history_of_another_document(s):
    grid = offers(s)
    s.correct(grid["b", "price"], 21)
    s.withdraw("a")
    for name in "bc":
        shutil.copy("docs/a.txt", f"docs/{name}.txt")
    grid.update()
    assert s.purge("a").notes == [
        "Some of its wording also stands in the source b, and was left there.",
        "Its file docs/a.txt was left as it is.",
        "Its copy c was purged too.",
        "Its file docs/c.txt was left as it is.",
    ]
    write("docs/b.txt", 20)
    grid.update()
    assert table(grid) == {"b": "21*"}


@pytest.mark.parametrize("act", ["withdraw", "purge"])
@pytest.mark.parametrize("name, end", [("a.txt", ""), ("renamed.txt", ""), ("again.md", "\n")])
def test_a_copy_whose_file_is_gone_does_not_bring_its_twin_back(s, act, name, end):
    write("docs/1 twin.txt", 10)
    grid = offers(s)
    Path("docs/1 twin.txt").unlink()
    getattr(s, act)("a")
    Path("docs/a.txt").unlink()
    Path("docs", name).write_text(f"The price is 10 euros.{end}")
    s.evidence.refresh()
    grid.update()
    assert table(grid) == {"b": "20"}


def test_a_word_that_a_line_broke_does_not_hide_a_copy(m):
    Path("a.txt").write_text("The price is 10 euros, as re-enacted.")
    Path("b.txt").write_text("The price is 10 euros, as reenacted.")
    m.withdraw(m.evidence.load("a.txt")[0])
    with pytest.warns(UserWarning, match="so it is withdrawn too"):
        m.evidence.load("b.txt")


TERMS = "The seller delivers within six weeks, and bears the risk until then. Invoices are due after thirty days."
OWN = "Our plant in Leeds washes every batch twice, and a lab in Hull tests it for glue and paper before loading."


@pytest.mark.parametrize("name", ["second thoughts.txt", "old/offer.md"])
def test_a_withdrawn_file_that_is_renamed_and_reworded_stays_out(s, buyer, name):
    write("docs/forged.txt", 70, f"{OWN} {TERMS}")
    write("docs/sound.txt", 80, TERMS)
    grid = s.grid("g", over="docs", ask=ASK)
    s.withdraw("forged")
    buyer.read()
    Path("docs/forged.txt").unlink()
    write(f"docs/{name}", 71, f"{OWN.replace('twice', 'three times')} {TERMS}")
    grid.update()
    assert (table(grid), buyer.read(), list(s.evidence.withdrawn)) == ({"sound": "80"}, [], [Path(name).stem])
    s.restore(Path(name).stem)
    grid.update()
    assert table(grid) == {"sound": "80", Path(name).stem: "71"}


def test_another_document_on_the_same_template_is_not_taken_for_the_withdrawn_one(s):
    write("docs/forged.txt", 70, f"Signed in Leeds. {TERMS}")
    write("docs/sound.txt", 80, TERMS)
    grid = s.grid("g", over="docs", ask=ASK)
    s.withdraw("forged")
    Path("docs/forged.txt").unlink()
    write("docs/third.txt", 90, f"Signed in Hull. {TERMS}")
    grid.update()
    assert table(grid) == {"sound": "80", "third": "90"}


def edited(path, copy):
    if path.endswith(".xlsx"):
        book = openpyxl.load_workbook(path)
        book["Table"]["B2"] = 11
        book.save(copy)
    elif path.endswith(".docx"):
        with ZipFile(path) as old, ZipFile(copy, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"We pay", b"We shall pay"))
    else:
        Path(copy).write_bytes(Path(path).read_bytes().replace(b"We pay", b"We shall pay") + b"\n")
    Path(path).unlink()


@pytest.mark.parametrize("path", ["g.xlsx", "g.csv", "g.md", "memo.docx", "memo.md", "memo.html", "price.md"])
def test_an_export_that_is_moved_and_edited_is_no_source(s, path):
    grid = offers(s)
    if path.startswith("g."):
        grid.export(path)
    elif path.startswith("memo"):
        s.report("memo", "We pay ${price} euros.", given={"price": grid["a", "price"]}, over=["b"]).export(path)
    else:
        s.prepare(s.accept(grid["a", "price"], CITED), path).commit()
    edited(path, copy := f"docs/came back{Path(path).suffix}")
    write("docs/c.txt", 10, "We pay 10 euros.")
    Path("docs/list.csv").write_text("document,price\na,10\nx,3\ny,4\n")
    loaded = s.evidence.refresh()
    assert [source.name for source in loaded] == ["c", "list"]
    assert f"it reads like {path}, which this store wrote" in loaded.problems[0]
    assert [source.name for source in s.evidence.load(copy, replace=True)] == ["came back"]
