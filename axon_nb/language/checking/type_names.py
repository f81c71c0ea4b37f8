"""A type that nobody declared means text. That is intended for `EntityMap`, and a trap for `bool` or `Flaot`."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from axon_nb.language import syntax as ast
from axon_nb.language.checking.findings import Findings
from axon_nb.language.checking.fitting import BUILT_IN
from axon_nb.language.diagnostics import Severity, replacing, slip
from axon_nb.language.printer import unparse

# What other languages call our types, in lower case.
_HABITS = {
    **dict.fromkeys(("str", "varchar", "char"), "String"),
    **dict.fromkeys(("int", "long", "int32", "int64", "i32", "i64"), "Integer"),
    **dict.fromkeys(("decimal", "real", "float32", "float64", "f32", "f64"), "Float"),
    "bool": "Boolean",
    **dict.fromkeys(("array", "sequence", "set", "tuple", "vec"), "List"),
    **dict.fromkeys(("dict", "object"), "Json"),
}


def check(findings: Findings, item: ast.Declared, type_: ast.TypeRef) -> None:
    if findings.running or (right := _corrected(findings, type_)) == type_:
        return
    meant = unparse(right)
    message = f"AXON has no type `{unparse(type_)}`, and takes a name that it does not know as text."
    if _is_certain(findings, type_):
        fix, cure = f"Write `{meant}`.", replacing(type_.span, meant)
    else:
        fix, cure = f"Write `{meant}` if that is what you mean, or declare the type.", None
    findings.add(Severity.WARNING, "unknown-type", message, type_, item, fix, cure)


def _is_certain(findings: Findings, type_: ast.TypeRef) -> bool:
    """`Offers` is more likely a list than a slip of `Offer`."""
    if findings.type_slips.get(type_.name):
        found = slip(type_.name, chain(BUILT_IN, findings.names(ast.TypeDef)))
        if not (found and found.is_certain and found.meant == findings.type_slips[type_.name]):
            return False
    return type_.argument is None or _is_certain(findings, type_.argument)


def _corrected(findings: Findings, type_: ast.TypeRef) -> ast.TypeRef:
    argument = type_.argument and _corrected(findings, type_.argument)
    name = type_.name
    if name in BUILT_IN or name in findings.definitions or name in findings.unreadable:
        return type_ if argument is type_.argument else replace(type_, argument=argument)
    if argument and name.casefold() in ("optional", "option"):
        return replace(argument, optional=True)
    return replace(type_, name=_meant(findings, name, bool(argument)) or name, argument=argument)


def _meant(findings: Findings, name: str, is_generic: bool) -> str | None:
    folded = name.casefold()
    habit = _HABITS.get(folded)
    # `Set` or `Object`, with its capital and nothing more, may well be a word of the author's field.
    if habit and (name.islower() or is_generic or folded in ("str", "dict", "array", "decimal")):
        return habit
    if name not in findings.type_slips:
        known = chain(sorted(BUILT_IN), findings.names(ast.TypeDef))
        findings.type_slips[name] = next((each for each in known if is_slip(folded, each.casefold())), None)
    return findings.type_slips[name]


def is_slip(word: str, meant: str) -> bool:
    """Whether two names differ by case alone, or by one letter that is swapped, added, dropped or changed."""
    if word == meant:
        return True
    if abs(len(word) - len(meant)) > 1 or min(len(word), len(meant)) < 3 or word[-1].isdigit() or meant[-1].isdigit():
        return False
    at = next((at for at, (a, b) in enumerate(zip(word, meant, strict=False)) if a != b), min(len(word), len(meant)))
    word_rest, meant_rest = word[at:], meant[at:]
    if word_rest == meant_rest[:2][::-1] + meant_rest[2:]:
        return True
    # Short words are one letter from many others: `Rate` and `Data` are no slips of `Date`.
    if len(meant) < 5:
        return False
    return meant_rest in (word_rest[1:], meant_rest[:1] + word_rest, meant_rest[:1] + word_rest[1:])
