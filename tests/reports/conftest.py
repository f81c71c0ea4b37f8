import pytest

from axon_nb import Session
from axon_nb.evidence import Finder
from axon_nb.runtime.resources import Resources
from tests.reports.clerk import MEMO, Clerk, add

FINDER = Finder()  # one for all sessions, so that its model loads once


@pytest.fixture(autouse=True)
def one_finder(monkeypatch):
    monkeypatch.setattr(Resources, "finder", FINDER)


@pytest.fixture
def clerk():
    return Clerk()


@pytest.fixture
def s(tmp_path, clerk, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Session(tmp_path / "axon.duckdb", clerk) as session:
        yield session


@pytest.fixture
def m(clerk):
    with Session(":memory:", clerk) as session:
        yield session


@pytest.fixture
def memo(m, clerk):
    report = m.report("memo", MEMO, over=add(m))
    clerk.take()
    return report
