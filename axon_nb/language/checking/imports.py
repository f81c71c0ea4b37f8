"""Gather the definitions of a source: its own, and those that it imports."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import PurePath

from axon_nb.errors import AxonError
from axon_nb.language import limits
from axon_nb.language import syntax as ast
from axon_nb.language.checking.findings import Findings, kind_of
from axon_nb.language.diagnostics import Severity, errors
from axon_nb.language.keywords import LOOSE
from axon_nb.language.parsing.parser import read_program
from axon_nb.language.queries import reachable

# Gives a file's text, or None if there is no such file.
Load = Callable[[str], str | None]
Definitions = dict[str, ast.Definition]


def candidates(module: tuple[str, ...], path: str | None) -> list[str]:
    """Where a module may be: under the importing file's folder, then under each of its ancestors."""
    folders = list(PurePath(path).parents) if path else [PurePath()]
    return [str(folder.joinpath(*module[:-1], f"{module[-1]}.axon")) for folder in folders]


class Gatherer:
    """Reads each file once, however often and however circularly it is imported."""

    def __init__(self, findings: Findings, load: Load | None) -> None:
        self._findings = findings
        self._load = load
        self._modules: dict[str, Definitions] = {}

    def gather(
        self, program: ast.Program, path: str | None, known: Mapping[str, ast.Definition], depth: int = 0
    ) -> Definitions:
        definitions = self._own(program, known)
        if path:
            self._modules[path] = definitions  # first, so that an import cycle ends here
        for item in program.items:
            if not isinstance(item, ast.Import):
                continue
            if (module := self._module(item, depth)) is not None:
                self._take(item, module, definitions)
            else:
                self._findings.unreadable |= {name.name for name in item.names}
        return definitions

    def _own(self, program: ast.Program, known: Mapping[str, ast.Definition]) -> Definitions:
        definitions: Definitions = {}
        loose = []
        for item in program.items:
            if isinstance(item, ast.Import | ast.Run):
                continue
            if isinstance(item, ast.Infrastructure) and item.keyword in LOOSE:
                loose.append(item)
                continue
            if first := definitions.get(item.name):
                message = f"{item.name} is already {kind_of(first)}, on line {first.span.line}."
                if isinstance(first, ast.Let) or isinstance(item, ast.Let):
                    fix = "Rename one of them. Until then the later one counts."
                    self._findings.add(Severity.WARNING, "shadowed-name", message, item, item, fix)
                else:
                    fix = "Rename one of them: all declarations share one namespace."
                    self._findings.add(Severity.ERROR, "duplicate-name", message, item, item, fix)
            definitions[item.name] = item
        for item in loose:  # `persist Orders` speaks of Orders, and must not replace it
            earlier = known.get(item.name)
            if item.name and (
                earlier is None or (isinstance(earlier, ast.Infrastructure) and earlier.keyword in LOOSE)
            ):
                definitions.setdefault(item.name, item)
        return definitions

    def _module(self, item: ast.Import, depth: int) -> Definitions | None:
        name = ".".join(item.module)
        if not item.names or name.startswith("@"):
            message = f"Nothing is imported from {name}: an import names a file and what to take from it."
            self._findings.add(Severity.WARNING, "unknown-module", message, item, item, "Write: import lib.file.{Name}")
            return None
        if depth >= limits.IMPORT_DEPTH:
            message = f"Imports are nested more than {limits.IMPORT_DEPTH} deep."
            self._findings.add(Severity.ERROR, "limit", message, item, item, "Import the inner files directly.")
            return None
        paths = candidates(item.module, item.path)
        for path in paths if self._load else ():
            if path in self._modules:
                return self._modules[path]
            try:
                text = self._load(path) if self._load else None
            except (OSError, ValueError, AxonError) as error:
                fix = "Make it a readable UTF-8 text file."
                self._findings.add(Severity.ERROR, "unreadable-module", f"Cannot read {path}: {error}", item, item, fix)
                return None
            if text is not None:
                parsed = read_program(text, path)
                self._findings.diagnostics += errors(parsed.diagnostics)
                self._findings.unreadable |= parsed.broken
                return self.gather(parsed.program, path, {}, depth + 1)
        message = f"There is no module {name}: looked for {paths[0]}" + (
            ", and in the folders above." if paths[1:] else "."
        )
        self._findings.add(
            Severity.WARNING, "unknown-module", message, item, item, "Put the file there, or fix the path."
        )
        return None

    def _take(self, item: ast.Import, module: Definitions, definitions: Definitions) -> None:
        findings, origin = self._findings, ".".join(item.module)
        asked = {name.name: name for name in item.names}
        for name in item.names:
            if name.name not in module and name.name not in findings.unreadable:
                message = f"{origin} does not define {name.name!r}."
                fix, cure = "Import a name that it declares.", findings.slip(name.name, module)
                findings.add(Severity.WARNING, "unknown-name", message, name, item, fix, cure)
        for taken, definition in reachable(asked, module).items():
            if definitions.setdefault(taken, definition) == definition:
                continue
            if taken in asked:
                message = f"{taken} is imported from {origin}, but is already {kind_of(definitions[taken])} here."
                findings.add(Severity.ERROR, "duplicate-name", message, asked[taken], item, "Rename one of them.")
            else:
                message = f"What is imported from {origin} needs its {taken}, but will get the {taken} defined here."
                findings.add(Severity.WARNING, "shadowed-name", message, item, item, "Rename one of them.")
