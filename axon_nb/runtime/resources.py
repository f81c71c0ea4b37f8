"""What a run draws on: models, Python functions, `Find` and the limits."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Any

from axon_nb import models, threads
from axon_nb.errors import AxonError
from axon_nb.evidence import Finder
from axon_nb.language import Signature
from axon_nb.models.base import Model
from axon_nb.models.elsewhere import Elsewhere, on_cluster
from axon_nb.records import Evidence
from axon_nb.runtime import functions
from axon_nb.runtime.functions import Function
from axon_nb.threads import complete
from axon_nb.workers import Cluster


class Resources:
    def __init__(
        self,
        model: Any,
        embedding: str | None,
        max_calls: int,
        concurrency: int,
        executor: Executor | str | None = None,
    ) -> None:
        for name, limit in (("max_calls", max_calls), ("concurrency", concurrency)):
            if not isinstance(limit, int) or limit < 1:
                raise AxonError(f"{name} is a whole number from 1 up, not {limit!r}.")
        self._models: dict[str, Model] = {}
        if model is None:
            model = os.environ.get("AXON_MODEL") or "local"
        self.cluster = None if executor is None else Cluster(executor, concurrency)
        self.model = self.model_named(model)
        self.embedding = embedding or os.environ.get("AXON_EMBEDDING") or None
        self.cache_folder: Path | None = None
        self.version_of: Callable[[str, int], Evidence] | None = None  # any version of a source, by name and number
        self.max_calls, self.concurrency = max_calls, concurrency
        self.permits = threads.Permits(concurrency)  # one for each request in flight
        self.namespace: Mapping[str, Any] = {}  # the notebook's variables
        self.on_text: list[Callable[[str, str], None]] = []  # told the node and each piece of a streamed reply

    def signatures(self) -> dict[str, Signature]:
        return functions.signatures(self.namespace)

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

    def model_named(self, model: Any) -> Model:
        if isinstance(model, str) and model in self._models:
            return self._models[model]
        resolved = models.resolve(model)
        if self.cluster:
            resolved = on_cluster(resolved, self.cluster)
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
        cache = self.cache_folder and self.cache_folder / "vectors"
        return Finder(self.embedding, cache, self.cluster, self.version_of)

    def rows_at_once(self, model: Model | None) -> int:
        """Of a grid or a report."""
        if self.cluster:
            self.cluster.measure()
        if isinstance(model, Elsewhere):
            return model.cluster.width  # while a row is being indexed, it is a single task
        if model and model.name.partition(":")[0] == "local":
            # It shares the processor among all that wait, so with many at once none would end until all do.
            return min(self.concurrency, 2)
        return self.concurrency

    def permits_for(self, model: Model) -> threads.Permits:
        """A cluster may take more questions at once than a provider should be sent."""
        return model.cluster.permits if isinstance(model, Elsewhere) else self.permits

    def streamer(self, node: str) -> Callable[[str], None]:
        def tell(text: str) -> None:
            for listener in self.on_text:
                listener(node, text)

        return tell
