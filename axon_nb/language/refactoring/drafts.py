"""`lift` and `inline` on the text of a whole cell, which need never have been run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.language.checking import patterns
from axon_nb.language.checking.analysis import Analysis, analyse
from axon_nb.language.diagnostics import Edit, edited
from axon_nb.language.queries import needs, steps
from axon_nb.language.refactoring.editing import FlowText
from axon_nb.language.refactoring.inlining import inline
from axon_nb.language.refactoring.lifting import lift
from axon_nb.language.refactoring.rewrite import Rewrite, rewritable, step_named


@dataclass(frozen=True)
class Draft:
    """A cell's source, and what surrounds it. A flow of an earlier cell is copied in when it must change."""

    source: str
    check: Callable[[str], Analysis] = analyse
    known: Mapping[str, ast.Definition] = field(default_factory=dict)
    runs: tuple[ast.Run, ...] = ()

    @cached_property
    def analysis(self) -> Analysis:
        return self.check(self.source)

    @cached_property
    def definitions(self) -> dict[str, ast.Definition]:
        return {**self.known, **self.analysis.definitions}

    def lift(self, flow: str, names: Sequence[str], new_name: str, everywhere: bool = False) -> Rewrite:
        """With `everywhere`, the same steps are lifted out of the other flows that have them, too."""
        before, after, warnings = self._with(flow), self._with(flow), list[str]()
        for at, (owner, group) in enumerate([(flow, names), *(self._copies(flow, names) if everywhere else ())]):
            draft = after._with(owner)
            try:
                rewrite = lift(owner, group, new_name, draft.definitions, runs=draft._every_run)
            except AxonError:
                if at == 0:
                    raise
                continue  # the question is the same, and something else is not
            before, after = before._with(owner), draft._edited(rewrite.edits)
            warnings += rewrite.warnings
        return Rewrite(before.source, after.source, tuple(warnings))

    def inline(self, flow: str, step: str) -> Rewrite:
        """A sub-flow that is left without a caller goes, if this source declares it."""
        before = self._with(flow)
        rewrite = inline(flow, step, before.definitions, runs=before._every_run)
        applied = step_named(rewritable(flow, before.definitions), step).apply
        after = before._edited(rewrite.edits)
        if applied and after._is_spare(applied.name):
            after = after._without(applied.name)
        return Rewrite(before.source, after.source, rewrite.warnings)

    @property
    def _every_run(self) -> tuple[ast.Run, ...]:
        return (*self.runs, *self.analysis.runs)

    def _declares(self, name: str) -> bool:
        return any(item is self.definitions.get(name) for item in self.analysis.program.items)

    def _with(self, name: str) -> Draft:
        flow = rewritable(name, self.definitions)
        if self._declares(name):
            return self
        if name in self.analysis.definitions:
            raise AxonError(f"{name} is imported from {flow.path}. Change it there.")
        ahead = f"{self.source.rstrip()}\n\n" if self.source.strip() else self.source
        return replace(self, source=ahead + FlowText(flow).whole())

    def _edited(self, edits: Sequence[Edit]) -> Draft:
        return replace(self, source=edited(self.source, edits))

    def _is_spare(self, name: str) -> bool:
        in_use = [item for key, item in self.definitions.items() if key not in self.analysis.retired]
        users: list[ast.Definition | ast.Run] = [*in_use, *self._every_run]
        return self._declares(name) and not any(name in needs(user, self.definitions) for user in users)

    def _without(self, name: str) -> Draft:
        flow = rewritable(name, self.definitions)
        start, end = FlowText(flow).extent(flow, flow)
        rest = self.source[end:]
        if rest.strip():
            return self._edited([Edit(start, len(self.source) - len(rest.lstrip()), "")])
        return self._edited([Edit(len(self.source[:start].rstrip()), end, "")])

    def _copies(self, name: str, names: Sequence[str]) -> list[tuple[str, list[str]]]:
        """The runs of steps, in other flows, that ask the same questions."""
        flow = rewritable(name, self.definitions)
        asks = [step.ask for step in steps(flow) if step.name in names]
        found = []
        for other in self.definitions.values():
            if not isinstance(other, ast.Flow) or other.name == name or other.name in self.analysis.retired:
                continue
            inline_steps = patterns.inline_steps(other)
            for at in range(len(inline_steps)):
                group = inline_steps[at : at + len(asks)]
                if [step.ask for step in group] == asks:
                    found.append((other.name, [step.name for step in group]))
        return found
