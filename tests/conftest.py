import os
import signal

import pytest

from axon_nb import Session, ambient
from axon_nb.runtime import functions
from tests.support import Model

# The embedded model crawls when its threads compete with another process for a core.
os.environ.setdefault("RAYON_NUM_THREADS", "1")
for name in ("AXON_MODEL", "AXON_STORE", "AXON_EMBEDDING", "AXON_WIDGETS"):
    os.environ.pop(name, None)
# A job that a script starts in the background ignores Ctrl-C, as do its children, and tests here send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated():
    """A test sees none of the tools or sessions that earlier ones left."""
    tables = (functions.by_name, functions.by_address)
    saved = [dict(table) for table in tables]
    engines, notebook = list(ambient.opened), list(ambient.of_notebook)
    yield
    for table, entries in zip(tables, saved, strict=True):
        table.update(entries)
        for name in [name for name, found in table.items() if name not in entries and "<locals>" in found.address]:
            del table[name]
    ambient.of_notebook[:] = [engine for engine in ambient.of_notebook if engine in notebook]
    for engine in list(ambient.opened):
        if engine not in engines:
            ambient.forget(engine)


@pytest.fixture
def fake():
    return Model()


@pytest.fixture
def s(tmp_path, fake):
    """A session on a real store, with a model that answers as told."""
    with Session(tmp_path / "axon.duckdb", fake) as session:
        yield session


@pytest.fixture
def m(fake):
    """The same in memory, for tests of what a run does."""
    with Session(":memory:", fake) as session:
        yield session


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    """A mount namespace is the one thing that CI cannot install."""
    if report.skipped and os.environ.get("CI") == "true" and "mount namespace" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI has everything, so nothing may skip: {report.longrepr}"
    return report
