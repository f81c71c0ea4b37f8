"""Copies of what is withdrawn or purged."""

# ruff: noqa: F811

import shutil
from pathlib import Path

import pytest

from tests.grids.prices import buyer, m, offers, s, write  # noqa: F401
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
