"""`axon-nb grid`. tests/test_magics.py has `%axon grid`."""

import openpyxl
import pytest

from axon_nb import cli, models
from tests.grids.reviewing import LAW, START, Clerk, contract, folder


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    clerk = models.resolve(Clerk())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "resolve", lambda model: clerk)
    folder(tmp_path)

    def call(*words):
        code = cli.main(["grid", "ndas", *words])
        return code, "".join(capsys.readouterr())

    return call


def test_a_review_from_the_shell(call, tmp_path):
    define = ("--over", "contracts", "--ask", f"law={LAW}", "--ask", f"start:Date={START}")
    assert "at most 6 model calls" in call(*define, "--dry")[1]
    assert call() == (1, "No grid is called 'ndas'. To make one, give its documents and its questions.\n")
    code, said = call(*define, "--max-calls", "2")
    assert code == 1 and "budget of 2 model calls" in said
    folder(tmp_path, delta=contract("Peru"))
    code, said = call("--update", "--export", "out.csv")
    assert code == 0 and "6 model calls" in said and "Written: out.csv" in said
    assert "accuracy 100%" in call("--score", "out.csv")[1]
    assert "Peru" in call()[1]
    assert "COLUMN=QUESTION" in call("--ask", "Which law?")[1]


def test_deals_a_playbook_and_a_workbook_from_the_shell(call, tmp_path):
    (tmp_path / "contracts" / "pair").mkdir()
    for name in ("acme", "birch"):
        (tmp_path / "contracts" / f"{name}.md").rename(tmp_path / "contracts" / "pair" / f"{name}.md")
    (tmp_path / "rules.md").write_text("Spain will do.")
    (tmp_path / "own.py").write_text(
        "def fine(law, playbook): return law in playbook.text\ndef count(fine): return sum(fine)\n"
    )
    code, said = call(
        *("--over", "contracts", "--rows", "folder", "--given", "playbook=rules.md", "--tools", "own.py"),
        *("--ask", f"law={LAW}", "ok=fine", "fine=fine", "--summary", "count", "--export", "out.xlsx"),
    )
    assert code == 0, said
    assert "Summary: 1" in call()[1]
    book = openpyxl.load_workbook("out.xlsx")
    assert [cell.value for cell in book["Table"][3]] == ["pair", "England", "no", "no"]
    book["Table"]["B3"] = "Spain"
    book.save("back.xlsx")
    code, said = call("--import", "back.xlsx", "--by", "Legal", "--update", "--tools", "own.py")
    assert code == 0 and "1 edit applied" in said
    assert "Summary: 2" in call()[1]
