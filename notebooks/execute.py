"""Run notebooks in a scratch folder and save their output: `python notebooks/execute.py [NUMBER...]`.

Live widgets are dropped and their static pictures kept, so that the notebooks show on GitHub.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

HERE = Path(__file__).parent
WIDGET = "application/vnd.jupyter.widget-view+json"


def scratch_copy(folder):
    """The notebooks and their documents, without any store."""
    ignore = shutil.ignore_patterns("*.duckdb*", ".ipynb_checkpoints", "__pycache__")
    return Path(shutil.copytree(HERE, Path(folder) / "notebooks", ignore=ignore))


def is_spent(output):
    """What is left of a progress line."""
    return output.output_type == "display_data" and not any(output.data.values())


def execute(path, folder):
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, timeout=900, resources=resources, record_timing=False, store_widget_state=False).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if WIDGET not in out.get("data", {}) and not is_spent(out)]
    return notebook


if __name__ == "__main__":
    for path in sorted(HERE.glob("*.ipynb")):
        if not sys.argv[1:] or path.name.startswith(tuple(sys.argv[1:])):
            with tempfile.TemporaryDirectory() as folder:
                copy = scratch_copy(folder)
                text = nbformat.writes(execute(path, copy))
            text = text.replace(f"{copy.resolve()}/", "").replace(f"{HERE.resolve().parent}/", "")
            path.write_text(re.sub(rf"{re.escape(tempfile.gettempdir())}/tmp\w+/", "", text) + "\n", encoding="utf-8")
            print(f"Executed {path.name}")
