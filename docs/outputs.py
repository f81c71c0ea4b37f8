"""Run a page's examples in a kernel, and compare what they print with the `text` blocks that follow them.

`python -m docs.outputs PAGE...` shows the differences, and with `--write` puts the real outputs into the pages.
"""

import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbclient import NotebookClient

from axon_nb.results.outputs import OUT_OF_DATE
from notebooks.execute import WIDGET, scratch_copy

EXAMPLE = re.compile(r"^```(python|axon)\n(.*?)^```\n(?:\n?```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
# What differs from run to run: durations, and ids that hold the time or the folder.
VARIES = re.compile(r"\b\d[\d.,]* m?s\b|\b(?=[a-f]*\d)[0-9a-f]{12,16}\b")
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Difference(NamedTuple):
    span: tuple[int, int]  # of the block in the page
    shown: str
    printed: str


def examples(page):
    return list(EXAMPLE.finditer(page.read_text("utf-8")))


def code_of(example):
    """AXON source that is no cell of its own is checked."""
    kind, code, _ = example.groups()
    return code if kind == "python" or code.startswith("%%") else f"%%axon --check\n{code}"


def printed(cell):
    shown = (output for output in cell.outputs if WIDGET not in output.get("data", {}))
    texts = [output.get("text") or output.get("data", {}).get("text/plain", "") for output in shown]
    texts = [text.removeprefix(f"{OUT_OF_DATE}\n") for text in texts]  # the page shows what it printed then
    lines = "\n".join(COLOUR.sub("", text).rstrip("\n") for text in texts if text).splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines if not re.search(r"\[\d\d:\d\d<", line))  # a progress bar


def matches(shown, output):
    """In the page, "…" stands for whatever is left out."""

    def plain(text):
        return "".join(VARIES.sub("#", text).split())

    return re.fullmatch(".*".join(map(re.escape, plain(shown).split("…"))), plain(output)) is not None


def differences(page, folder):
    found = examples(page)
    setup = ["%load_ext axon_nb"] if any(example[1] == "axon" for example in found) else []
    if "%load_ext" in found[0][2]:
        setup = []
    cells = [nbformat.v4.new_code_cell(code) for code in (*setup, *map(code_of, found))]
    outputs = []  # as each cell ends, since a later one may update what it shows
    NotebookClient(
        nbformat.v4.new_notebook(cells=cells),
        timeout=900,
        resources={"metadata": {"path": str(scratch_copy(folder))}},
        on_cell_executed=lambda cell, **_: outputs.append(printed(cell)),
    ).execute()
    return [
        Difference(example.span(3), example[3], output)
        for example, output in zip(found, outputs[len(setup) :], strict=True)
        if example[3] is not None and not matches(example[3], output)
    ]


if __name__ == "__main__":
    for page in (Path(word) for word in sys.argv[1:] if word != "--write"):
        with tempfile.TemporaryDirectory() as folder:
            different = differences(page, folder)
        text = page.read_text("utf-8")
        for (start, end), shown, output in reversed(different):
            print(f"{page} shows:\n{shown}but its example prints:\n{output}")
            text = text[:start] + output + text[end:]
        if "--write" in sys.argv:
            page.write_text(text, "utf-8")
