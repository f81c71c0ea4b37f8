import pytest

from axon_nb import Session
from axon_nb.evidence import find_files
from axon_nb.evidence.naming import name_files


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(*patterns):
    found, problems = find_files(patterns)
    assert problems == []
    return name_files(list(found), {})


def test_folders_and_globs_are_sorted_and_pass_over_clutter(write):
    for name in ["b.md", "a.TXT", "deep/c.pdf", ".hidden.md", ".ipynb_checkpoints/b.md", "__MACOSX/b.md", "~$d.docx"]:
        write(f"docs/{name}", "text")
    for store in ("docs/axon.duckdb", "docs/other.db"):
        Session(store).close()
    assert names("docs") == names("docs/**") == names("docs/*") == ["a", "b", "c"]
    assert names("docs/**/*.md") == ["b"]
    assert names("docs/b.md", "docs") == ["b", "a", "c"]
    assert names("docs/.hidden.md") == [".hidden"]


def test_a_folder_that_is_only_named_like_a_stores_journal_is_read(write):
    write("docs/lab.journal/monday.md", "text")
    assert names("docs") == names("docs/**") == ["monday"]


def test_glob_characters_in_a_real_name_are_literal(write):
    write("bids [2025]/quote [final].md", "text")
    assert names("bids [2025]/quote [final].md") == names("bids [2025]/*.md") == ["quote [final]"]


def test_home_is_expanded_and_names_are_composed(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write("an\u0303o.md", "text")
    assert names("~/*.md") == ["año"]


def test_each_problem_is_named_and_the_other_files_stay(write, tmp_path):
    for name in ["docs/quote.md", "docs/quote.pdf", "docs/old.doc", "docs/logo.gif"]:
        write(name, "text")
    (tmp_path / "bare").mkdir()
    found, (logo, old, typo, folder, bare) = find_files(["docs", "docs/qoute.md", "dcos/*.md", "bare"])
    assert [path.as_posix() for path in found] == ["docs/quote.md", "docs/quote.pdf"]
    assert ".gif files are not supported" in logo
    assert "Save it as .docx" in old
    assert "Did you mean 'quote.md'?" in typo
    assert "Did you mean 'docs'?" in folder
    assert "no files in bare" in bare
