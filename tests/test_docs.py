"""The examples in the docs run, in a real kernel, on the small embedded model."""

import re
from pathlib import Path

import nbformat
import pytest

from docs import reference
from extension import words
from notebooks.execute import execute, scratch_copy
from tests.support import SMALL

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def cells(page):
    """AXON source that is no cell of its own is checked."""
    blocks = re.findall(r"^```(python|axon)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    found = [code if kind == "python" or code.startswith("%%") else f"%%axon --check\n{code}" for kind, code in blocks]
    return ["%load_ext axon_nb", *found] if any(kind == "axon" for kind, _ in blocks) else found


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(cells, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("AXON_MODEL", SMALL)
    path = tmp_path / "page.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells(page)))), path)
    assert all(cell.execution_count for cell in execute(path, scratch_copy(tmp_path)).cells)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_fresh():
    assert reference.PAGE.read_text("utf-8") == reference.text(), "Run: python -m docs.reference"


def test_the_extension_knows_the_languages_words():
    assert words.FILE.read_text("utf-8") == words.text(), "Run: npm run build"
