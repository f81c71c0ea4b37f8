import pytest

from tests.dataflow.notebooks import ipython


@pytest.fixture(scope="module")
def shell():
    with ipython() as running:
        yield running


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
