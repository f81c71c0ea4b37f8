"""The demo, from an installed package outside the checkout, with the network off and nothing on the PATH."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from axon_nb.evidence import Finder
from axon_nb.models.reader import networks

ROOT = Path(__file__).parent.parent


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_demo(origin, tmp_path):
    networks.download_all()  # and not the writer, which the demo must do without
    Finder(None).prefetch()
    if origin == "wheel":
        sh(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # by way of the source distribution
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.resolve().as_uri()}"
    else:
        pytest.skip("this is not a git clone")
    site, work = tmp_path / "site", tmp_path / "any folder"
    sh(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package)
    work.mkdir()
    environment = {**os.environ, "PYTHONPATH": str(site), "PATH": "", "HF_HUB_OFFLINE": "1"}
    where = sh(sys.executable, "-c", "import axon_nb; print(axon_nb.__file__)", cwd=work, env=environment).stdout
    assert where.startswith(str(site))
    assert (site / "axon_nb/py.typed").exists()
    # tests/widgets/test_editor.py drives these very files.
    assert contents(site / "share/jupyter/labextensions/axon-nb") == contents(ROOT / "extension/built") != {}
    done = sh(sys.executable, site / "bin/axon-nb", "demo", cwd=work, env=environment)
    for said in ("9 supported", "Now supported: survey", "Proposed: The roof is in good condition.", "strike it."):
        assert said in done.stdout
    assert [line for line in done.stderr.splitlines() if line.strip() and not line.startswith("memo |")] == []
    assert {file.name for file in work.iterdir()} == {"axon-demo.html", "axon-demo.docx", "axon-demo-changes.docx"}
    assert "2,400 square metres" in (work / "axon-demo.html").read_text("utf-8")
