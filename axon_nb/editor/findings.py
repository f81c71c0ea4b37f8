"""The findings that the JupyterLab extension underlines. extension/src/kernel.ts is the other side.

Nothing here defines, runs or records anything, or opens a store. It also works before `%load_ext axon_nb`.
"""

from __future__ import annotations

import io
import json
import os
import re
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any, NotRequired, TypedDict

from IPython.core.getipython import get_ipython

from axon_nb.commands import arguments
from axon_nb.commands.cells import Cells
from axon_nb.editor import layout
from axon_nb.errors import AxonError
from axon_nb.language import Diagnostic, Draft, advise
from axon_nb.language.diagnostics import Edit, difference, slip
from axon_nb.runtime.loading import examine

_COMMAND = re.compile(r"^[ \t]*(?:\w+ *= *)?(%axon)(?=\s|$)[ \t]*(.*)", re.MULTILINE)


class Question(TypedDict):
    text: str
    path: NotRequired[str]
    cell: NotRequired[str]
    loads: NotRequired[bool]


class Fix(TypedDict):
    title: str
    edits: list[dict[str, Any]]
    above: str
    run: str


class Finding(TypedDict):
    start: int
    end: int
    severity: str
    code: str
    message: str
    advice: str
    fix: Fix | None


class Answer:
    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings

    def _repr_json_(self) -> list[Finding]:
        return self.findings


def answer(question: str) -> Answer:
    return Answer(findings(json.loads(question), get_ipython()))


def findings(question: Question, shell: Any) -> list[Finding]:
    report = _Report(question["text"])
    if path := question.get("path"):
        report.extend(advise(Draft(report.text, lambda source: examine(source, path))), path)
        return report.findings
    magics = shell.magics_manager.registry.get("AxonMagics")
    if mistake := layout.misplaced(report.text):
        fix = report.fix(mistake.title, difference(report.text, mistake.text), above=mistake.above)
        report.add(mistake.start, mistake.end, "error", "misplaced-magic", mistake.message, mistake.advice, fix)
    elif magic := layout.magic_of(report.text):
        if magics is None:
            _not_loaded(report, magic.start, "%%axon", question)
        if magic.is_axon and (options := _options(report, magic)):
            # Blanks in the place of the magic keep every offset as the editor has it.
            source = re.sub(r"[^\n]", " ", report.text[: magic.body]) + report.text[magic.body :]
            cells = magics.cells if magics else Cells(shell, lambda: None)
            found = advise(cells.draft(source, options, question.get("cell")))
            # In a notebook that was only just opened, whatever an earlier cell defines is still unknown.
            report.extend([each for each in found if magics or each.code != "unknown-name"], None)
    else:
        _commands(report, question, magics is not None)
    return report.findings


class _Report:
    """Findings in one text, with offsets as JavaScript counts them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.findings: list[Finding] = []

    def _units(self, offset: int) -> int:
        return len(self.text[:offset].encode("utf-16-le", "surrogatepass")) // 2

    def fix(self, title: str, *edits: Edit, above: str = "", run: str = "") -> Fix:
        changes = [{"start": self._units(start), "end": self._units(end), "text": text} for start, end, text in edits]
        return Fix(title=title, edits=changes, above=above, run=run)

    def add(self, start: int, end: int, severity: str, code: str, message: str, advice: str, fix: Fix | None) -> None:
        start, end = self._units(start), self._units(end)
        self.findings.append(
            Finding(start=start, end=end, severity=severity, code=code, message=message, advice=advice, fix=fix)
        )

    def extend(self, diagnostics: list[Diagnostic], path: str | None) -> None:
        for found in diagnostics[:100]:
            if found.path != (path and os.path.abspath(path)):  # in an imported file
                self.add(0, 0, found.severity, found.code, f"{found.place}: {found.message}", found.fix, None)
                continue
            fix = found.remedy and self.fix(found.remedy.title, *found.remedy.edits)
            advice = found.fix.partition(" Try %axon")[0] if fix else found.fix  # the button does that
            self.add(found.start, found.end, found.severity, found.code, found.message, advice, fix)


def _not_loaded(report: _Report, start: int, magic: str, question: Question) -> None:
    message, end = f"This kernel has not loaded axon_nb, so it does not know `{magic}`.", start + len(magic)
    if question.get("loads"):
        advice, fix = f"Run the cell with `{layout.LOAD}` first.", report.fix("Load it now", run=layout.LOAD)
        report.add(start, end, "warning", "not-loaded", message, advice, fix)
    else:
        advice = f"Start the notebook with a cell that says `{layout.LOAD}`."
        fix = report.fix("Add that cell, and load it", above=layout.LOAD, run=layout.LOAD)
        report.add(start, end, "error", "not-loaded", message, advice, fix)


def _options(report: _Report, magic: layout.Magic) -> Namespace | None:
    parser = arguments.cell_parser()
    if magic.line.partition(" ")[0] in arguments.line_parsers():
        is_alone = not report.text[magic.body :].strip()  # or else the rest would be run as Python
        fix = report.fix("Change to %axon", Edit(magic.start, magic.start + 1, "")) if is_alone else None
        message = "A command takes one `%`. With two, the cell is AXON."
        report.add(magic.start, magic.start + 6, "error", "misplaced-magic", message, "Write `%axon`.", fix)
        return None
    try:
        with redirect_stdout(io.StringIO()):
            return parser.read(magic.line)
    except arguments.HelpShown:
        return None
    except AxonError as error:
        _wrong_line(report, magic.start, len(report.text[: magic.body].rstrip()), error, parser)
        return parser.read("")


def _commands(report: _Report, question: Question, is_loaded: bool) -> None:
    for found in _COMMAND.finditer(report.text):
        above = report.text[: found.start()]
        if layout.is_in_string(above) or found[2].endswith("\\"):
            continue
        if not is_loaded and "load_ext axon_nb" not in above:
            _not_loaded(report, found.start(1), "%axon", question)
            is_loaded = True  # once is enough
        try:
            with redirect_stdout(io.StringIO()):
                arguments.read_line(found[2])
        except arguments.HelpShown:
            pass
        except AxonError as error:
            parser = arguments.line_parsers().get(found[2].split()[0])
            _wrong_line(report, found.start(2), found.end(2), error, parser)


def _wrong_line(report: _Report, start: int, end: int, error: AxonError, parser: arguments.Parser | None) -> None:
    """Without a `parser`, it is the command that is unknown."""
    known = parser.options if parser else list(arguments.line_parsers())
    words = re.compile(r"(?<!\S)--[\w-]+" if parser else r"\S+").finditer(report.text, start, end)
    wrong, fix = next((word for word in words if word[0] not in known), None), None
    if wrong and (cure := slip(wrong[0], known)) and cure.is_certain:
        start, end = wrong.span()
        fix = report.fix(f"Change to {cure.meant}", Edit(start, end, cure.meant))
    message, _, usage = str(error).partition("\n")
    report.add(start, end, "error", "usage", message, " ".join(usage.split()), fix)
