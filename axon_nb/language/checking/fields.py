"""What may follow a dot."""

from __future__ import annotations

from collections.abc import Mapping

from axon_nb.language import syntax as ast
from axon_nb.language.checking.findings import Findings
from axon_nb.language.checking.fitting import STRING, Scope, type_of
from axon_nb.language.checking.type_names import is_slip
from axon_nb.language.diagnostics import Severity, Slip
from axon_nb.language.keywords import METHODS
from axon_nb.language.printer import unparse

_OF_ANY_VALUE = ("output", "confidence", "passed", "violations", "validate", *METHODS)
_FOR_OUTPUT = ("value", "result", "answer", "response", "reply", "content", "out", "outputs")
_OF_SOURCE = {
    "Document": ("name", "text", "passages"),
    **dict.fromkeys(("Passage", "Chunk"), ("text", "evidence", "page")),
}
_MAY_BE_SOURCES = (*_OF_SOURCE, "String", "Text")
_PLAIN = ("Integer", "Int", "BigInt", "Float", "Double", "Number", "Numeric", "Boolean", "Bool", "List")


def fields_of(type_: ast.TypeRef | None, definitions: Mapping[str, ast.Definition]) -> tuple[str, ...] | None:
    """The fields that are particular to a type, or None if its values may have any."""
    if type_ is None:
        return None
    if declared := definitions.get(type_.name):
        listed = isinstance(declared, ast.TypeDef) and declared.fields
        return tuple(field.name for field in listed) if listed else None
    return _OF_SOURCE.get(type_.name, ()) if type_.name in (*_MAY_BE_SOURCES, *_PLAIN) else None


def check(
    findings: Findings,
    item: ast.Declared,
    scope: Scope,
    field: ast.Field,
    at: ast.Node,
    questions: Mapping[str, ast.Step],
) -> None:
    """`questions` are the steps of `item` that only ask."""
    if field.name in _OF_ANY_VALUE or findings.running:
        return
    owner = type_of(field.of, scope, findings.definitions)
    step = questions.get(field.of.name) if isinstance(field.of, ast.Name) else None
    if owner is None and step and step.output is None and step.name in scope:
        owner = STRING
    own = fields_of(owner, findings.definitions)
    if owner is None or own is None:
        # The value may be a record of any kind, so only a slip of `output` is sure enough.
        if isinstance(field.of, ast.Name) and is_slip(field.name.casefold(), "output"):
            message, cure = f"`{unparse(field)}` is not a step's output.", findings.slip(field.name, ["output"], ".")
            findings.add(Severity.WARNING, "unknown-field", message, at, item, "Write `.output`.", cure)
        return
    is_of_source = owner.name in _MAY_BE_SOURCES and any(field.name in names for names in _OF_SOURCE.values())
    if field.name.removeprefix("field_") in own or field.name in own or is_of_source:
        return
    message = f"`{unparse(field.of)}` is {unparse(owner)}, which has no field {field.name!r}."
    cure = findings.slip(field.name, own, ".") or findings.slip(field.name, _OF_ANY_VALUE, ".", of_language=True)
    if step and not own and field.name in _FOR_OUTPUT:
        fix, cure = f"A step's value is `{step.name}.output`.", Slip(field.name, "output", ".", is_certain=True)
    elif field.name in ("len", "size") and not own:
        fix = "Write `.length`."
    elif own:
        fix = f"Its fields are: {', '.join(own)}."
    elif owner.name == "List":
        fix = "Take an element first, with `[0]` or `for`."
    else:
        fix = "Leave the field out, or give the value a `type` that has it."
    findings.add(Severity.WARNING, "unknown-field", message, at, item, fix, cure)
