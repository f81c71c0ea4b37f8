"""The examples in the docs run, in a real kernel and on the default model, and print what the pages show."""

import re
from pathlib import Path

import pytest

from docs import outputs, reference
from extension import words

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(outputs.examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.delenv("AXON_MODEL", raising=False)
    different = outputs.differences(page, tmp_path)
    assert [one.shown for one in different] == [one.printed for one in different], f"python -m docs.outputs {page}"


def test_an_output_must_be_whole_unless_the_page_marks_a_cut():
    assert outputs.matches("a  1\n…\nin 0.2 s\n", "a 1\nb 2\nin 31.0 s\n")
    assert not outputs.matches("a 1\n", "a 1\nb 2\n")
    assert not outputs.matches("a 1\n…\nc 3\n", "a 1\nb 2\n")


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
