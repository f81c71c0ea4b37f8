"""`%%axon report`, `%axon report` and `axon-nb report`."""

import pytest

from axon_nb import cli
from axon_nb.models import resolve
from tests.reports.clerk import MEMO, SOURCES, Clerk
from tests.test_typing import bare, run, shell  # noqa: F401


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "docs" / f"mill-{name}.md").write_text(text)


def test_the_cell_magic_takes_markdown_and_variables(shell, docs, tmp_path):  # noqa: F811
    shell.user_ns |= {"clerk": Clerk(), "weeks": 6}
    body = "# Terms\n\nThe price is 840 euros per tonne. The mill burned down {today}. It takes ${weeks} weeks.\n"
    run(shell, f"%%axon report memo --over docs --model clerk --into memo\n{body}")
    memo = shell.user_ns["memo"]
    assert [one.support for one in memo.sentences] == ["no claim", "supported", "not found", "supported"]
    assert "Written: memo.md" in run(shell, '%axon report memo --accept "burned down" --export memo.md')
    assert (tmp_path / "memo.md").read_text().startswith("# Terms\n\nThe price is 840 euros per tonne.[^1] It takes 6")


def test_the_command_line(docs, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("axon_nb.models.resolve", lambda name: resolve(Clerk()))
    (tmp_path / "memo.md").write_text(MEMO + "\nThe roof leaks badly.\n")
    assert cli.main(["report", "memo", "--path", "memo.md", "--over", "docs", "--export", "a.docx"]) == 1
    assert "⚠ The roof leaks badly.  [not found in the sources]" in capsys.readouterr().out
    assert cli.main(["report", "memo", "--confirm", "roof", "--export", "b.docx", "--changes"]) == 0
    assert "tracked since a.docx" in capsys.readouterr().out
    assert cli.main(["report", "memo", "--strike", "The"]) == 1
    assert "Give more of one" in capsys.readouterr().err
