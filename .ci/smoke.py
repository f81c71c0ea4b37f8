"""Run the magics, a Python function and the explorer in a real kernel of this environment. It needs no model."""

import os
import tempfile

import nbformat
from nbclient import NotebookClient

CELLS = [
    "%load_ext axon_nb",
    """
import axon_nb
s = %axon session
s.model = lambda request: "840"
quote = s.evidence.add("quote", text="Our price is 840 euros per tonne.")
audit = s.evidence.add("audit", text="The audit found two blocked fire exits.")
""",
    """%%axon
flow Read(doc: Document) -> String { step Price { given: doc  ask: "What is the price?" } }
run Read(quote)
""",
    """
@axon_nb.agentic_function
def outline(doc, runtime=None):
    return runtime.exec(["Outline this.", doc])

outline(audit)
assert [judgment.step for judgment in s.what_if("quote").needs_review] == ["Price"]
assert not s.what_if("quote").untracked
""",
    "explorer = s.explore()\nexplorer",
    "explorer.off = ['quote']",
    "%axon withdraw quote",
    "assert s.sql(\"SELECT step FROM judgments WHERE status = 'needs_review'\").df()['step'].tolist() == ['Price']",
    "s.repair().apply()\nassert not s.judgments('needs_review')",
]

notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell.strip()) for cell in CELLS])
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    NotebookClient(notebook, timeout=120).execute()
outputs = [output for cell in notebook.cells for output in cell.outputs]
assert not [output for output in outputs if output.get("name") == "stderr"], outputs
assert any("application/vnd.jupyter.widget-view+json" in output.get("data", {}) for output in outputs), outputs
print("The notebook ran.")
