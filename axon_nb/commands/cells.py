"""What is remembered of the notebook's `%%axon` cells, beside their definitions."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from axon_nb.commands.arguments import cell_parser
from axon_nb.language import Analysis, Draft
from axon_nb.language import syntax as ast
from axon_nb.records import Evidence
from axon_nb.runtime import functions
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.loading import examine
from axon_nb.session import Session, engine_of


class Cell(NamedTuple):
    """`source` starts with a blank line for each line above the AXON, so that line numbers are the editor's."""

    line: str  # what follows `%%axon`
    options: Namespace
    source: str
    id: str | None


class Cells:
    """`session` gives None until something has opened one: checking a cell as it is typed must not."""

    def __init__(self, shell: Any, session: Callable[[], Session | None]) -> None:
        self.shell, self._opened = shell, session
        self._undefined: dict[str, Cell] = {}  # by flow: the latest cell about it, if that was only checked, or failed
        self._owners: dict[str, str | None] = {}  # by flow: the id of the cell that defined it
        self._retired: frozenset[str] = frozenset()

    def _engine(self) -> Engine | None:
        session = self._opened()
        return engine_of(session) if session else None

    def sources(self) -> list[str]:
        engine = self._engine()
        if engine is None or engine.closed:
            return []
        engine.ledger.sync()
        return list(engine.ledger.state.versions)

    def tools(self) -> list[str]:
        return list(functions.signatures(self.shell.user_ns))

    def definitions(self) -> dict[str, ast.Definition]:
        """Those of the session, and the flows that were only checked."""
        checked: dict[str, ast.Definition] = {}
        for cell in {id(cell): cell for cell in self._undefined.values()}.values():
            checked |= examine(cell.source, None).definitions
        known = engine.definitions.by_name if (engine := self._engine()) else {}
        return {**known, **{name: found for name, found in checked.items() if name in self._undefined}}

    def draft(self, source: str, options: Namespace, id: str | None = None) -> Draft:
        """`source`, among all that the notebook has defined so far."""
        definitions = engine.definitions if (engine := self._engine()) else None
        known, runs = (definitions.by_name, tuple(definitions.statements.values())) if definitions else ({}, ())
        check = partial(
            examine,
            path=None,
            known=known,
            runs=runs,
            python=functions.signatures(self.shell.user_ns),
            # A flow that this very cell no longer declares was renamed or removed.
            retired=self._retired.union(name for name, owner in self._owners.items() if id and owner == id),
            variables={**{name: Evidence(name, 1, "") for name in self.sources()}, **self.shell.user_ns},
            strict=options.strict,
            explain=options.explain,
            dry=options.dry,
        )
        return Draft(source, check, known, runs)

    def checked(self, cell: Cell, analysis: Analysis) -> None:
        """The fixes that are printed for `cell` must find its flows, whether or not it goes on to define them."""
        advised = [found.proposal.flow for found in analysis.diagnostics if found.proposal]
        self._undefined |= dict.fromkeys([*_flows(analysis), *advised], cell)

    def defined(self, cell: Cell, analysis: Analysis) -> None:
        self._undefined = {name: other for name, other in self._undefined.items() if other is not cell}
        self._owners |= dict.fromkeys(_flows(analysis), cell.id)
        self._retired = analysis.retired

    def about(self, flow: str) -> Cell:
        """The cell to rewrite for a change to `flow`. An empty one, if the session's definition is the latest."""
        return self._undefined.get(flow) or Cell("", cell_parser().read(""), "", None)


def _flows(analysis: Analysis) -> list[str]:
    return [name for name, found in analysis.definitions.items() if isinstance(found, ast.Flow)]
