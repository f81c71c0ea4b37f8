"""A row belongs to a document, whatever becomes of its file's name. In a table, * is a person's and ! needs review."""

# ruff: noqa: F811

import os
import shutil
from pathlib import Path

import pytest

from axon_nb import AxonError, Session
from tests.grids.prices import ASK, CITED, buyer, m, offers, s, write  # noqa: F401
from tests.grids.reviewing import table


@pytest.mark.parametrize("path", ["docs/signed.txt", "docs/old/signed.txt", "docs/signed.md", "docs/old/a.txt"])
@pytest.mark.parametrize("follow", ["update", "refresh", "load"])
def test_a_renamed_file_keeps_its_row_and_its_old_name_finds_it(m, buyer, path, follow):
    grid, name = offers(m), Path(path).stem
    m.correct(grid["a", "price"], 11)
    buyer.read()
    os.renames("docs/a.txt", path)
    {"update": grid.update, "refresh": m.evidence.refresh, "load": lambda: m.evidence.load("docs")}[follow]()
    assert sorted(m.evidence.names) == sorted([name, "b"])
    assert not grid.update().changes and not buyer.read()
    assert table(grid) == {name: "11*", "b": "20"}
    assert grid["a", "price"] == grid[name, "price"] and m.evidence["a"].present_name == name


def test_two_files_that_swap_names_keep_their_verdicts(m, buyer):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    buyer.read()
    write("docs/a.txt", 20)
    write("docs/b.txt", 10)
    grid.update()
    assert (table(grid), buyer.read()) == ({"a": "20", "b": "11*"}, [])
    m.withdraw("a")
    grid.update()
    assert table(grid) == {"b": "11*"}


def test_a_new_file_under_a_name_that_was_given_up_has_no_verdict(m):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    os.rename("docs/a.txt", "docs/z.txt")
    write("docs/a.txt", 30)
    grid.update()
    assert table(grid) == {"a": "30", "b": "20", "z": "11*"}


def test_a_renamed_folder_keeps_its_verdicts(m):
    m.correct(offers(m)["a", "price"], 11)
    os.rename("docs", "offers")
    assert table(m.grid("g", over="offers")) == {"a": "11*", "b": "20"}


@pytest.mark.parametrize("path", ["docs/a.md", "docs/signed/a.txt"])
def test_a_file_that_is_saved_anew_elsewhere_is_an_amendment(m, path):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    os.unlink("docs/a.txt")
    write(path, 77)
    grid.update()
    assert table(grid) == {"a": "11*!", "b": "20"} and m.evidence["a"].version == 2


def test_the_same_words_under_another_name_and_format_are_the_same_source(m):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    os.unlink("docs/a.txt")
    Path("docs/final.html").write_text("<p>The price is <b>10</b> euros.</p>")
    grid.update()
    assert table(grid) == {"b": "20", "final": "11*"}


def test_a_file_that_is_renamed_and_rewritten_at_once_names_the_verdict_that_it_leaves(m, capsys):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    os.unlink("docs/a.txt")
    write("docs/z.txt", 30)
    assert "would go out of use: the correction of price [a]" in repr(grid.plan())
    grid.update()
    assert "went out of use: the correction of price [a]" in capsys.readouterr().err


def test_a_namesake_in_a_second_folder_gets_a_row_of_its_own(m):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    write("later/a.txt", 98)
    later = m.grid("h", over="later", ask=ASK)
    grid.update()
    assert (table(later), table(grid)) == ({"later/a": "98"}, {"a": "11*", "b": "20"})
    assert later["a", "price"].value == 98


def test_a_file_that_comes_back_has_its_verdict_again(m):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    os.rename("docs/a.txt", "a.txt")
    os.unlink("docs/b.txt")
    grid.update()
    assert grid.documents == []
    os.rename("a.txt", "docs/back.txt")
    grid.update()
    assert table(grid) == {"back": "11*"}


RETURNS = {
    "renamed": lambda: os.rename("docs/a.txt", "docs/wrong.txt"),
    "moved": lambda: os.renames("docs/a.txt", "docs/old/wrong.txt"),
    "copied": lambda: shutil.copy("docs/a.txt", "docs/a (1).txt"),
    "converted": lambda: Path("docs/web.html").write_text("<p>The price is <b>10</b> euros.</p>"),
    "pasted over another": lambda: shutil.copy("docs/a.txt", "docs/b.txt"),
    "swapped": lambda: (write("docs/a.txt", 20), write("docs/b.txt", 10)),
}


@pytest.mark.parametrize("how", RETURNS)
@pytest.mark.parametrize("act", ["withdraw", "purge"])
def test_what_is_withdrawn_or_purged_stays_out_under_any_name(s, buyer, act, how):
    grid = offers(s)
    getattr(s, act)("a")
    grid.update()
    buyer.read()
    RETURNS[how]()
    grid = s.grid("g", ask={"fee": ("What is the fee?", int)})
    assert 10 not in buyer.read() and "10" not in table(grid).values()
    if act == "purge":
        assert not s.sql("FROM evidence WHERE text LIKE '%is 10%'")


@pytest.mark.parametrize("renamed", [True, False], ids=["renamed", "copied"])
def test_a_withdrawn_file_that_is_stamped_under_another_name_stays_out_until_it_is_restored(m, buyer, renamed):
    grid = offers(m)
    m.withdraw("a")
    buyer.read()
    if renamed:
        os.unlink("docs/a.txt")
    write("docs/wrong.txt", 10, "DO NOT USE")
    assert "`%axon restore wrong`" in repr(grid.update())
    assert (table(grid), buyer.read()) == ({"b": "20"}, [])
    m.restore("wrong")
    write("docs/wrong.txt", 10, "Cleared by Legal.")
    grid.update()
    assert table(grid) == {"b": "20", "wrong": "10"}


def test_a_long_text_is_no_copy_of_a_line_that_it_shares(m):
    grid = offers(m)
    m.withdraw("a")
    write("docs/c.txt", 10, "It is for copper, which is delivered to the yard within a week of the order. " * 2)
    grid.update()
    assert grid.documents == ["b", "c"]


def test_a_copy_comes_back_with_its_original(m):
    grid = offers(m)
    m.withdraw("a")
    shutil.copy("docs/a.txt", "docs/c.txt")
    assert "'c' is a copy of 'a', which is withdrawn" in repr(grid.update())
    m.restore("a")
    grid.update()
    assert table(grid) == {"a": "10", "b": "20", "c": "10"}


WRITERS = {
    "review.md": lambda s, path: s.grid("g").export(path),
    "review.csv": lambda s, path: s.grid("g").export(path),
    "review.xlsx": lambda s, path: s.grid("g").export(path),
    "report.md": lambda s, path: s.prepare(s.accept(s.grid("g")["a", "price"], CITED), path).commit(),
    "page.html": lambda s, path: s.export_html(path),
    "lineage.json": lambda s, path: s.export_lineage(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_the_store_wrote_is_never_a_source(m, name):
    grid = offers(m)
    WRITERS[name](m, f"docs/{name}")
    shutil.copy(f"docs/{name}", f"docs/copy of {name}")
    assert not grid.update().problems and not m.evidence.refresh()
    with open(f"docs/{name}", "a") as file:
        file.write("\n")
    assert "this store wrote it" in repr(grid.update())
    with pytest.raises(AxonError, match="this store wrote it"):
        m.evidence.add("named", path=f"docs/{name}")
    assert grid.documents == m.evidence.names == ["a", "b"]


def test_an_update_keeps_a_row_that_another_adds_while_it_reads(s, buyer, monkeypatch):
    grid, read_bytes, waiting = offers(s), Path.read_bytes, [True]

    def meanwhile(path):
        if path.name == "b.txt" and waiting and waiting.pop():
            write("docs/c.txt", 30)
            other.grid("g").update()
        return read_bytes(path)

    with Session("axon.duckdb", buyer) as other:
        write("docs/b.txt", 21)
        monkeypatch.setattr(Path, "read_bytes", meanwhile)
        grid.update()
        assert not waiting and table(other.grid("g")) == {"a": "10", "b": "21", "c": "30"}
