"""The arguments of a top-level `run`, which come from Python: do they exist, and will the flow take them?"""

from __future__ import annotations

import re
from itertools import chain

from axon_nb.language import syntax as ast
from axon_nb.language.checking.findings import Findings
from axon_nb.language.diagnostics import Severity
from axon_nb.language.queries import expressions, parts
from axon_nb.records import Evidence, Passage

_UNKNOWN = object()
_ELEMENTS = 100  # of a list that are looked at, since this runs as the user types
_TEXTS = ("String", "Text", "Document", "Passage", "Chunk")
_WHOLE = ("Integer", "Int", "BigInt")
_NUMBERS = ("Float", "Double", "Number", "Numeric", "RiskScore", "ConfidenceScore", "SentimentScore")
_YES_OR_NO = ("0", "1", "true", "false", "t", "f", "yes", "no", "y", "n", "on", "off")
_NAMES = {str: "text", bool: "a Boolean", int: "an Integer", float: "a Float", list: "a list", tuple: "a list"}


def check_names(findings: Findings, run: ast.Run, *, dry: bool) -> None:
    variables = findings.variables
    if variables is None:
        return
    for part in parts(expressions(run)):
        if not isinstance(part, ast.Name) or part.name in variables or part.name in findings.unreadable:
            continue
        if isinstance(findings.definitions.get(part.name), ast.Let):
            continue
        known = chain((name for name in variables if not name.startswith("_")), findings.names(ast.Let))
        cure = findings.slip(part.name, known)
        if cure or not dry:  # a dry run has a placeholder for it
            message = f"{part.name!r} is neither a variable nor the name of a source."
            fix = "Run the cell that makes it first. Text goes in double quotes."
            findings.add(Severity.WARNING, "unknown-name", message, part, run, fix, cure)


def misfit(findings: Findings, argument: ast.Expression, wanted: ast.TypeRef) -> str | None:
    """What the argument is, in words, if the run is sure to refuse it."""
    return _misfit(findings, _value(findings, argument), wanted)


def _value(findings: Findings, expression: ast.Expression) -> object:
    match expression:
        case ast.Literal():
            return expression.value
        case ast.ListOf():
            return [_value(findings, item) for item in expression.items]
        case ast.Name(name=name) if findings.variables and name in findings.variables:
            return findings.variables[name]
    return _UNKNOWN


def _misfit(findings: Findings, value: object, wanted: ast.TypeRef) -> str | None:
    is_list = isinstance(value, list | tuple)
    what = "a source" if isinstance(value, Evidence | Passage) else "a list" if is_list else _NAMES.get(type(value))
    if what is None:
        return None
    if declared := findings.definitions.get(wanted.name):
        # A record can be read from any object that has its fields, such as a named tuple.
        needs_fields = isinstance(declared, ast.TypeDef) and any(not field.type.optional for field in declared.fields)
        return what if needs_fields and type(value) in _NAMES else None
    if wanted.name != "List":
        return None if _takes(wanted.name, value) else what
    if not isinstance(value, list | tuple):
        return what
    for element in value[:_ELEMENTS]:
        if wanted.argument and (inner := _misfit(findings, element, wanted.argument)):
            return f"a list with {inner} in it"
    return None


def _takes(name: str, value: object) -> bool:
    """As pydantic's lax mode, which reads a number or a Boolean out of text."""
    if name in _TEXTS:
        return isinstance(value, str | Evidence | Passage)
    if isinstance(value, Evidence | Passage):
        return True  # its text decides
    if name in ("Boolean", "Bool"):
        return value in (0, 1) or (isinstance(value, str) and value.lower() in _YES_OR_NO)
    if name not in (*_WHOLE, *_NUMBERS):
        return True
    if isinstance(value, str):
        return bool(re.fullmatch(r"\s*[-+.\d][-+.\d_eE]*\s*", value))
    if isinstance(value, float):
        return name in _NUMBERS or value.is_integer()
    return type(value) is int
