"""What the checks share: the names that exist, and the list of what was found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import Cure, Diagnostic, Severity, Slip, diagnose, slip

_SUGGESTIONS = 25  # each compares a name with all the others, so more would make checking quadratic


class Signature(NamedTuple):
    """A Python function's parameters. It is `open` if it also takes `*args` or `**kwargs`."""

    parameters: tuple[str, ...]
    required: tuple[str, ...]
    open: bool = False


def kind_of(definition: ast.Definition) -> str:
    """What a definition is, with its article: "a flow", "an anchor"."""
    if isinstance(definition, ast.Infrastructure):
        word = definition.keyword
    else:
        word = {ast.TypeDef: "type", ast.Let: "constant"}.get(type(definition), type(definition).__name__.lower())
    return f"an {word}" if word[0] in "aeiou" else f"a {word}"


@dataclass
class Findings:
    """`running` is true just before a run, when no later cell can supply what is missing."""

    definitions: Mapping[str, ast.Definition]
    python: Mapping[str, Signature] = field(default_factory=dict)
    running: bool = False
    variables: Mapping[str, object] | None = None  # what a top-level `run` may name, where that is known
    unreadable: frozenset[str] = frozenset()  # names whose declaration or import is already reported
    diagnostics: list[Diagnostic] = field(default_factory=list)
    type_slips: dict[str, str | None] = field(default_factory=dict)  # by undeclared type: the one that was meant
    _suggested: int = 0

    @property
    def until_run(self) -> Severity:
        """The severity of a problem that lets a definition load, but stops its run."""
        return Severity.ERROR if self.running else Severity.WARNING

    def add(
        self,
        severity: Severity,
        code: str,
        message: str,
        node: ast.Node,
        within: ast.Declared,
        fix: str,
        cure: Cure = None,
    ) -> None:
        self.diagnostics.append(diagnose(code, severity, message, node.span, within.source, within.path, fix, cure))

    def slip(self, name: str, known: Iterable[str], prefix: str = "", *, of_language: bool = False) -> Slip | None:
        self._suggested += 1
        return slip(name, known, prefix, of_language=of_language) if self._suggested <= _SUGGESTIONS else None

    def names(self, *kinds: type) -> Iterable[str]:
        return (name for name, definition in self.definitions.items() if isinstance(definition, kinds))
