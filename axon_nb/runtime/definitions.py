"""The AXON that a session has been given so far."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import Analysis, Diagnostic, Signature
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import refusal
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.loading import examine


class Definitions:
    def __init__(self, python: Callable[[], Mapping[str, Signature]]) -> None:
        self._python = python
        self.by_name: dict[str, ast.Definition] = {}
        self.statements: dict[str, ast.Run] = {}  # the latest `run` of each flow, for the composition rules
        self.programs: dict[object, tuple[Program, list[Diagnostic]]] = {}  # checked already, until anything changes

    def analyse(self, source: str, path: str | os.PathLike[str] | None = None, **options: Any) -> Analysis:
        runs = self.statements.values()
        return examine(source, path, known=self.by_name, python=self._python(), runs=runs, **options)

    def adopt(self, analysis: Analysis) -> None:
        """All of a source's definitions, or none."""
        if not analysis.ok:
            raise refusal(analysis.diagnostics)
        statements = {run.flow.name: run for run in analysis.runs}
        self.reset({**self.by_name, **analysis.definitions}, {**self.statements, **statements})

    def forget(self, name: str) -> None:
        if name not in self.by_name:
            raise AxonError(f"Nothing is defined as {name!r}.{did_you_mean(name, self.by_name)}")
        self.reset(
            {key: found for key, found in self.by_name.items() if key != name},
            {key: run for key, run in self.statements.items() if key != name},
        )

    def reset(self, by_name: dict[str, ast.Definition], statements: dict[str, ast.Run]) -> None:
        self.by_name, self.statements = by_name, statements
        self.programs.clear()
