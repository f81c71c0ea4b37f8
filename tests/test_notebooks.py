import nbformat
import pytest

from axon_nb.example import HERE as EXAMPLE
from notebooks.execute import HERE, WIDGET, execute, scratch_copy
from tests.support import SMALL

NOTEBOOKS = sorted(HERE.glob("*.ipynb"))
# What each must show. The lesson gets a model that does not exist, since it needs none.
SHOWS = {
    "01": [
        "5 of 12 need review, 7 stand",
        "no price is stated",
        "euros_per_tonne: 965",
        "supported, as what it cites entails it",
    ],
    "02": [
        "repeated-step",
        "needs-own-run",
        "flow OurDuties",
        "over-lifted",
        "under-lifted",
        "pass-through-chain",
        "apply-cycle",
        "anchors-not-inherited",
        "Not yet",
    ],
    "03": ["6 of 10 need review, 4 stand", "1 model call, 4 reused", "✗ read_year"],
    "04": ["◀ failed here", "0 model calls, 2 reused", "first difference is at Weeks"],
    "05": ["committed", "paragraph", "Rehearsal without quote", "1 source under Price"],
    "06": [
        "12 documents by 4 columns",
        "budget of 20 model calls",
        "fixed, 0 broken",
        "without playbook: 13 of",
        "cell B",
    ],
    "07": [
        "until 2035",
        "8 supported, 2 not found",
        "7.5%",
        "Proposed: The roof is in good condition.",
        "tracked since",
    ],
}


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shown(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    return "\n".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return scratch_copy(tmp_path_factory.mktemp("shared"))


def contents(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
    return {file: file.read_bytes() for file in files}


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS[::-1], ids=lambda path: path.name[:2])
def test_it_runs_twice_in_the_folder_of_the_others(path, folder, tmp_path, monkeypatch):
    models = {"01": "local", "02": "local:./none", "06": "local", "07": "local"}
    monkeypatch.setenv("AXON_MODEL", models.get(path.name[:2], SMALL))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before, notebook = contents(folder), nbformat.read(path, as_version=4)
    once = len(notebook.cells)
    notebook.cells += [nbformat.from_dict({**cell, "id": f"again-{at}"}) for at, cell in enumerate(notebook.cells)]
    nbformat.write(notebook, tmp_path / path.name)
    notebook = execute(tmp_path / path.name, folder)
    for cells in (notebook.cells[:once], notebook.cells[once:]):
        output = shown(nbformat.v4.new_notebook(cells=cells))
        assert [text for text in SHOWS[path.name[:2]] if text not in output] == []
    # Any order will do, since none keeps a store here, or changes a file that was there before it.
    after = contents(folder)
    assert [file for file in after if ".duckdb" in str(file)] == []
    assert [file for file in before if after.get(file) != before[file]] == []
    for cell in code_cells(notebook):
        failed = any(output.output_type == "error" for output in cell.outputs)
        assert failed == ("raises-exception" in cell.metadata.get("tags", ()))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name[:2])
def test_it_is_shipped_executed_without_widget_state(path):
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in code_cells(notebook))
    assert [text for text in SHOWS[path.name[:2]] if text not in shown(notebook)] == []
    assert "widgets" not in notebook.metadata
    assert not any(WIDGET in out.get("data", {}) for cell in code_cells(notebook) for out in cell.outputs)


def test_the_demo_has_the_notebooks_memo():
    texts = [
        {file.name: file.read_text() for file in folder.rglob("*.md")} for folder in (HERE / "weir-house", EXAMPLE)
    ]
    assert texts[0] == texts[1] != {}
