"""What the runs of one session share: the store, the model, the definitions and the limits."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from axon_nb import ambient, models
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import Analysis, Diagnostic, Signature, analyse
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import refusal
from axon_nb.models.base import Model
from axon_nb.results.views import Judgment, Run
from axon_nb.runtime import functions
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.frames import running
from axon_nb.runtime.python.origins import Origins
from axon_nb.runtime.record.recorder import Call
from axon_nb.storage.ledger import Ledger
from axon_nb.store import Store
from axon_nb.threads import complete

if TYPE_CHECKING:
    from axon_nb.evidence import Finder
    from axon_nb.runtime.record.job import Job

MEMORY = ":memory:"


def load(path: str) -> str | None:
    """The text of an AXON file, or None if there is no such file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise AxonError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise AxonError(f"Cannot read {path}: {error.strerror}.") from None


def signatures(namespace: Mapping[str, Any] | None = None) -> dict[str, Signature]:
    named = {name: found for name, value in (namespace or {}).items() if (found := functions.of(value))}
    return {name: function.signature for name, function in {**functions.by_name, **named}.items()}


def examine(source: str, path: str | os.PathLike[str] | None, **options: Any) -> Analysis:
    """Imports are looked for from `path`, or else from the working folder."""
    if not isinstance(source, str):
        raise AxonError(f"AXON source is text, not {type(source).__name__}.")
    if path is not None and Path(path).is_dir():
        path = Path(path, "cell")
    return analyse(source, path=None if path is None else os.path.abspath(path), load=_from_here, **options)


def _from_here(path: str) -> str | None:
    if os.path.isabs(path):
        return load(path)
    found = (load(str(folder / path)) for folder in (Path.cwd(), *Path.cwd().parents))
    return next((text for text in found if text is not None), None)


def this_notebook() -> str:
    """Jupyter names the notebook in the kernel's environment, and VS Code in its namespace."""
    main = vars(sys.modules["__main__"])
    return str(os.environ.get("JPY_SESSION_NAME") or main.get("__vsc_ipynb_file__") or main.get("__file__") or "")


class Engine:
    def __init__(
        self,
        store: str | os.PathLike[str] | Ledger | None = None,
        model: Any = None,
        *,
        embedding: str | None = None,
        notebook: str | None = None,
        max_calls: int = ambient.MAX_CALLS,
        concurrency: int = ambient.CONCURRENCY,
    ) -> None:
        for name, limit in (("max_calls", max_calls), ("concurrency", concurrency)):
            if not isinstance(limit, int) or limit < 1:
                raise AxonError(f"{name} is a whole number from 1 up, not {limit!r}.")
        self._models: dict[str, Model] = {}
        self.model = self.model_named(os.environ.get("AXON_MODEL") or "local" if model is None else model)
        store = store or os.environ.get("AXON_STORE") or "axon.duckdb"
        self.ledger = store if isinstance(store, Ledger) else Ledger() if store == MEMORY else Store(store)
        self.embedding = embedding or os.environ.get("AXON_EMBEDDING") or None
        self.notebook = this_notebook() if notebook is None else notebook
        self.max_calls, self.concurrency = max_calls, concurrency
        self.slots = threading.Semaphore(concurrency)
        self.namespace: Mapping[str, Any] = {}  # the notebook's variables
        self.definitions: dict[str, ast.Definition] = {}
        self.statements: dict[str, ast.Run] = {}  # the latest `run` of each flow, for the composition rules
        self.origins = Origins(self.ledger)
        self.programs: dict[object, tuple[Program, list[Diagnostic]]] = {}
        self.unstored: dict[str, tuple[Function | None, dict[str, Any]]] = {}  # by run key: what only this process has
        self.launched: dict[str, str] = {}  # a digest of a call's name and arguments -> its latest run
        self.policies: dict[str, Any] = {}  # by name: the Policy objects that this process has declared
        self.closed = False
        self.on_text: list[Callable[[str, str], None]] = []  # told the node and each piece of a streamed reply

    # Definitions

    def analyse(self, source: str, path: str | os.PathLike[str] | None = None, **options: Any) -> Analysis:
        python = signatures(self.namespace)
        return examine(source, path, known=self.definitions, python=python, runs=self.statements.values(), **options)

    def adopt(self, analysis: Analysis) -> None:
        """All of a source's definitions, or none."""
        if not analysis.ok:
            raise refusal(analysis.diagnostics)
        self.definitions = {**self.definitions, **analysis.definitions}
        self.statements.update({run.flow.name: run for run in analysis.runs})
        self.programs.clear()

    def forget(self, name: str) -> None:
        if name not in self.definitions:
            raise AxonError(f"Nothing is defined as {name!r}.{did_you_mean(name, self.definitions)}")
        self.definitions = {key: found for key, found in self.definitions.items() if key != name}
        self.statements.pop(name, None)
        self.programs.clear()

    def function(self, name: str) -> Function | None:
        return functions.of(self.namespace.get(name)) or functions.by_name.get(name)

    def require(self, name: str, again: bool = False) -> Function:
        if function := self.function(name):
            return function
        fix = "Run the cell that defines it, then try again." if again else "Define it with @tool."
        raise AxonError(f"The Python definition of {name} is missing. {fix}")

    def check(self, name: str) -> Callable[[Any], Any]:
        """An anchor's Python check."""
        function = self.require(name)
        return (lambda value: complete(function.body(value))) if function.is_async else function.body

    # Models

    def model_named(self, model: Any) -> Model:
        if isinstance(model, str) and model in self._models:
            return self._models[model]
        resolved = models.resolve(model)
        self._models[model if isinstance(model, str) else resolved.identity] = resolved
        return resolved

    def model_of(self, name: str, identity: str) -> Model:
        """The model of an earlier run. A callable is lost with its kernel, so the session's own stands in."""
        if identity == self.model.identity:
            return self.model
        if known := next((model for model in self._models.values() if model.identity == identity), None):
            return known
        if name.partition(":")[0] == "local":
            return self.model_named(name)
        if not name.startswith("callable:"):
            # A store may be someone else's, and evidence goes only where this user has said.
            raise AxonError(
                f"It ran on {name}, which this session has not named. Make it the session's model, or name another."
            )
        if not self.model.name.startswith("callable:"):
            raise AxonError(f"The Python definition of its model, {name}, is missing. Pass it as model=.")
        return self.model

    @cached_property
    def finder(self) -> Finder:
        from axon_nb.evidence import Finder

        cache = self.ledger.journal.folder / "vectors" if isinstance(self.ledger, Store) else None
        return Finder(self.embedding, cache)

    def streamer(self, call: Call) -> Callable[[str], None]:
        def tell(text: str) -> None:
            for listener in self.on_text:
                listener(call.row.id, text)

        return tell

    # Results

    def judgment(self, id: str) -> Judgment:
        return Judgment(self, id)

    def run_of(self, id: str) -> Run:
        return Run(self, id)

    def handed_out(self, judgment: str, value: Any) -> None:
        """Python code has read a judgment's value."""
        frame = running()
        if frame and frame.job.ledger is self.ledger:
            frame.look_at(judgment)
        else:
            self.origins.note(judgment, value)

    def ended(self, job: Job) -> None:
        if not job.redo:
            self.ledger.settle()

    def close(self) -> None:
        for engines in (ambient.opened, ambient.entered):
            engines[:] = [engine for engine in engines if engine is not self]
        self.closed = True
        self.ledger.close()


def active_engine() -> Engine:
    if ambient.of_notebook and not ambient.entered:
        return cast(Engine, ambient.of_notebook[-1]())
    if not (ambient.entered or ambient.opened):
        ambient.opened.append(Engine())
    return cast(Engine, (ambient.entered or ambient.opened)[-1])
