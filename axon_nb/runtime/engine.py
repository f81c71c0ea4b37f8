"""What the runs of one session share: the store, the resources and the definitions."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, Protocol

from axon_nb import ambient
from axon_nb.models.base import Model
from axon_nb.records import CONCURRENCY, MAX_CALLS, Evidence
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Run
from axon_nb.runtime.definitions import Definitions
from axon_nb.runtime.python.frames import running
from axon_nb.runtime.python.top_level import TopLevel
from axon_nb.runtime.record.job import Redo
from axon_nb.runtime.resources import Resources
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin
from axon_nb.store import Store

MEMORY = ":memory:"


def this_notebook() -> str:
    """Jupyter names the notebook in the kernel's environment, and VS Code in its namespace."""
    main = vars(sys.modules["__main__"])
    return str(os.environ.get("JPY_SESSION_NAME") or main.get("__vsc_ipynb_file__") or main.get("__file__") or "")


def _open(store: str | os.PathLike[str] | Ledger | None) -> Ledger:
    store = store or os.environ.get("AXON_STORE") or "axon.duckdb"
    if isinstance(store, Ledger):
        return store
    return Ledger() if store == MEMORY else Store(store)


class Reports(Protocol):
    """What repairs, previews and evidence need of reports, which are built on them."""

    def again(self, redo: Redo, model: Model | None, replace: Mapping[str, Evidence]) -> Run: ...

    def hear(self, sources: Iterable[str]) -> None: ...

    def sentences(self, judgments: Collection[str]) -> list[Any]: ...


class Engine:
    def __init__(
        self,
        store: str | os.PathLike[str] | Ledger | None = None,
        model: Any = None,
        *,
        embedding: str | None = None,
        notebook: str | None = None,
        max_calls: int = MAX_CALLS,
        concurrency: int = CONCURRENCY,
        executor: Executor | str | None = None,
    ) -> None:
        # First, so that a mistaken model or limit leaves no store behind.
        self.resources = Resources(model, embedding, max_calls, concurrency, executor)
        self.ledger = _open(store)
        self.resources.cache_folder, self.resources.version_of = self.ledger.cache_folder, self.ledger.evidence
        self.reader = StoreReader(self.ledger, self._handed_out)
        self.definitions = Definitions(self.resources.signatures)
        self.notebook = this_notebook() if notebook is None else notebook
        self.python = TopLevel(self.ledger, self.notebook)
        self.ledger.on_read = self.python.read_evidence
        # What span processors say of an argument, given the judgments that must not become its grounds.
        self.outside: list[Callable[[Any, Callable[[], set[str]]], Origin]] = []
        self.reports: Reports | None = None  # a session sets it
        self.closed = False

    def _handed_out(self, judgment: str, value: Any) -> Any:
        """Python code reads a judgment's value. In a repair, it gets the repaired one."""
        frame = running()
        if frame and frame.job.ledger is self.ledger:
            return frame.look_at(judgment, value)
        self.python.read_judgment(judgment, value)
        return value

    def close(self) -> None:
        ambient.forget(self)
        self.closed = True
        self.ledger.close()
        if self.resources.cluster:
            self.resources.cluster.close()


def active_engine() -> Engine:
    engine: Engine | None = ambient.current()
    if engine is None:
        engine = Engine()
        ambient.opened[engine] = threading.current_thread()
        ambient.default.append(engine)
    return engine
