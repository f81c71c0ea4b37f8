"""Expressions and interpolation. A result depends on all that its evaluation observed."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import syntax as ast
from axon_nb.records import SOURCE, Evidence, Passage, text_of
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.flow import dry
from axon_nb.runtime.flow.scope import BUNDLE, Scope
from axon_nb.values import codec
from axon_nb.values.placeholders import Placeholder
from axon_nb.values.traced import (
    INSUFFICIENT,
    SHOWN,
    Traced,
    control,
    derive,
    in_place,
    lacking,
    listed,
    presence,
    read_whole,
)

LONGEST = 10_000_000  # characters or elements that `+` may make


class Unworkable(Exception):
    """An operation does not apply to its values."""


def evaluate(scope: Scope, expression: ast.Expression) -> Traced:
    if scope.job.dry and (placeholder := dry.unknown(scope, expression)):
        return placeholder
    try:
        match expression:
            case ast.Name():
                return lookup(scope, expression.name) or _unbound(scope, expression)
            case ast.Field():
                root = expression.of.name if isinstance(expression.of, ast.Name) else None
                return _field(scope, evaluate(scope, expression.of), expression.name, root)
            case ast.Literal(value=str(text)) if "$" in text:
                pieces, inputs = interpolate(scope, text)
                return lacking(inputs) or derive("".join(pieces), *inputs)
            case ast.Literal():
                return Traced(expression.value)
            case ast.ListOf():
                return _list([evaluate(scope, item) for item in expression.items])
            case ast.Method():
                inputs = [evaluate(scope, part) for part in (expression.of, *expression.arguments)]
                return _method(expression.name, *inputs)
            case ast.Index():
                return _index(evaluate(scope, expression.of), evaluate(scope, expression.index))
            case ast.Unary():
                traced = evaluate(scope, expression.operand)
                if traced.missing:
                    return traced._replace(judgment=None)
                return derive(
                    not truth(traced.value) if expression.operator == "not" else -_number(traced.value), traced
                )
            case ast.Binary():
                return _binary(scope, expression)
        raise Unworkable("A hole cannot be run. Fill it in.")
    except Unworkable as problem:
        if scope.job.dry:  # placeholders need not suit every operation
            return Traced(Placeholder.of("value"))
        raise scope.error(str(problem), expression) from None


def word(scope: Scope, expression: ast.Expression) -> Traced:
    """Where a bare word that names no variable stands for itself."""
    if isinstance(expression, ast.Name):
        return lookup(scope, expression.name) or Traced(expression.name)
    return evaluate(scope, expression)


def lookup(scope: Scope, name: str) -> Traced | None:
    if name in scope.names:
        return scope.names[name]
    constant = scope.program.get(name, ast.Let)
    if constant is None:
        return None
    if scope.depth > 200:
        raise AxonError(f"The constant {name} is defined by way of too many others.")
    outside = Scope(scope.job, scope.program, scope.flow, scope.setting, scope.call, {}, {}, depth=scope.depth + 10)
    return evaluate(outside, constant.value)


def _unbound(scope: Scope, name: ast.Name) -> Traced:
    facts = scope.program.block(scope.flow.body)
    if name.name in facts.names or name.name in facts.steps:
        return Traced(None, missing=INSUFFICIENT, note=f"{name.name} has no value yet")
    raise Unworkable(f"Nothing here is called {name.name!r}.{did_you_mean(name.name, scope.names)}")


def interpolate(scope: Scope, text: str) -> tuple[list[str], list[Traced]]:
    """The text in pieces, with its variables filled in, and those variables. An unknown name stays as written."""
    if "$" not in text:
        return [text], []
    pieces, inputs, end = [], [], 0
    for match in ast.INTERPOLATION.finditer(text):
        name, *path = (match[1] or match[2]).split(".")
        if not (traced := lookup(scope, name)):
            continue
        filled = [match[0]]
        try:
            for depth, part in enumerate(path):
                traced = _field(scope, traced, part, None if depth else name)
            filled = [text_of(traced.value)] if isinstance(traced.value, Evidence) else prompts.blocks([traced])[0]
        except Unworkable as problem:
            scope.job.recorder.warn(f"{match[0]} was left as it is written. {problem}")
            traced = derive(None, traced)
        pieces += [text[end : match.start()], *filled]
        inputs.append(traced)
        end = match.end()
    return [*pieces, text[end:]], inputs


def _list(elements: list[Traced]) -> Traced:
    """Only a withdrawn source drops out."""
    return listed([traced if traced.key.startswith(SOURCE) else in_place(traced) for traced in elements])


def _field(scope: Scope, traced: Traced, name: str, root: str | None) -> Traced:
    if name == "output" and root in scope.program.block(scope.flow.body).steps:
        return traced
    value = traced.value
    if isinstance(value, Placeholder):
        return derive(value if name == "output" else value.field(name), traced)
    if isinstance(value, Evidence):
        named: dict[str, Any] = {"name": value.name, "text": text_of(value), "passages": value.passages}
    elif isinstance(value, Passage):
        named = {"text": text_of(value), "evidence": value.evidence, "page": value.page}
    else:
        named = value if isinstance(value, dict) else codec.fields(value) or {}
    if isinstance(value, Evidence) and name == "name":
        traced = traced._replace(edges=presence(traced))
    elif isinstance(value, Passage) and name in ("evidence", "page"):
        traced = read_whole(traced)
    for key in (name, f"field_{name}"):
        if key in named:
            return derive(named[key], traced)
    if name == "output":
        return traced
    if notes := scope.names.get(f"{root}.validate"):
        if name == "validate":
            return notes
        if name in ("passed", "confidence", "violations"):
            return _field(scope, notes, name, None)
    if name == "confidence" and not traced.missing:
        if traced.confidence is None:
            return Traced(None, traced.edges, missing=INSUFFICIENT, note="the model reported no confidence")
        return derive(traced.confidence, traced)
    if name in METHODS or traced.missing:
        return _method(name, traced)
    if value is None:
        return traced
    raise Unworkable(f"{codec.describe(value)} has no field {name!r}.{did_you_mean(name, [*named, *METHODS])}")


def _sized(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else "" if value is None else codec.as_text(value)


def _contains(value: Any, part: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(_compare(operator.eq, item, part) for item in value)
    return codec.as_text(part) in _sized(value)


METHODS: dict[str, Callable[..., Any]] = {
    "length": lambda value: len(_sized(value)),
    "count": lambda value: len(_sized(value)),
    "is_empty": lambda value: not _sized(value),
    "is_null": lambda value: value is None,
    "as_int": lambda value: int(_number(value)),
    "as_float": lambda value: float(_number(value)),
    "as_string": codec.as_text,
    "as_bool": lambda value: truth(value),
    "contains": _contains,
    "starts_with": lambda value, part: codec.as_text(value).startswith(codec.as_text(part)),
    "ends_with": lambda value, part: codec.as_text(value).endswith(codec.as_text(part)),
}


def _method(name: str, *inputs: Traced) -> Traced:
    if lack := lacking(inputs):
        # These two are how a flow asks whether a step had an answer.
        return Traced(True, lack.edges) if name in ("is_null", "is_empty") else lack
    if name not in METHODS:
        raise Unworkable(f"There is no method {name!r}.{did_you_mean(name, METHODS)}")
    wanted = 1 if name in ("contains", "starts_with", "ends_with") else 0
    if len(inputs) - 1 != wanted:
        raise Unworkable(f"{name} takes {'one argument' if wanted else 'no arguments'}.")
    return derive(METHODS[name](*(traced.value for traced in inputs)), *inputs)


def _index(of: Traced, index: Traced) -> Traced:
    if lack := lacking([of, index]):
        return lack
    if isinstance(of.value, dict):
        return derive(of.value.get(codec.as_text(index.value)), of, index)
    if not isinstance(of.value, list | tuple | str) or type(index.value) is not int:
        raise Unworkable(f"Cannot take [{codec.describe(index.value)}] of {codec.describe(of.value)}.")
    decided = control(of.edges | index.edges)
    if not -len(of.value) <= index.value < len(of.value):
        # Not an error: a withdrawal may have shortened the list.
        return Traced(
            None, decided, missing=INSUFFICIENT, note=f"there is no element {index.value} among {len(of.value)}"
        )
    if of.items is None:
        if of.value[index.value] is None:
            return Traced(None, decided, missing=INSUFFICIENT, note=f"element {index.value} has no value")
        return derive(of.value[index.value], of, index)
    return [item for item in of.items if not item.dropped][index.value].under(of.each | decided)


def truth(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() not in ("", "false", "0")
    return bool(value) if value is None or isinstance(value, int | float | list | tuple | dict) else True


_NUMERAL = re.compile(r"\s*-?\d{1,300}(\.\d+)?\s*")


def _numeric(value: Any) -> int | float | None:
    if isinstance(value, int | float):
        return None if isinstance(value, bool) else value
    if isinstance(value, str) and (match := _NUMERAL.fullmatch(value)):
        return float(value) if match[1] else int(value)
    return None


def _number(value: Any) -> int | float:
    number = _numeric(value)
    if number is None or (isinstance(number, float) and not math.isfinite(number)):
        raise Unworkable(f"{codec.describe(value)} is not a number.")
    return number


def _compare(compare: Callable[[Any, Any], Any], left: Any, right: Any) -> bool:
    a, b = _numeric(left), _numeric(right)
    if a is not None and b is not None:
        return bool(compare(a, b))
    if (left is None or right is None) and compare not in (operator.eq, operator.ne):
        return False
    return bool(compare(codec.as_text(left), codec.as_text(right)))


COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def _binary(scope: Scope, expression: ast.Binary) -> Traced:
    symbol, left = expression.operator, evaluate(scope, expression.left)
    if symbol in ("and", "or"):
        if left.missing or truth(left.value) == (symbol == "or"):
            return lacking([left]) or derive(symbol == "or", left)
        right = evaluate(scope, expression.right)
        return lacking([left, right]) or derive(truth(right.value), left, right)
    right = (word if symbol in ("==", "!=") else evaluate)(scope, expression.right)
    if lack := lacking([left, right]):
        return lack
    a, b = left.value, right.value
    if symbol in COMPARISONS:
        return derive(_compare(COMPARISONS[symbol], a, b), left, right)
    if symbol == "+" and isinstance(a, list) and isinstance(b, list):
        _check_length(len(a) + len(b))
        # What decided the earlier turns also decides where the new elements stand, so they may as well rest on it.
        if scope.elements and len(left.items or ()) > BUNDLE and right.items is not None:
            return _appended(scope, left, right)
        gaps = [traced.gaps if traced.items is not None else control(traced.edges) for traced in (left, right)]
        joined = listed(left.elements() + right.elements(), gaps[0] | gaps[1], emptied=left.emptied or right.emptied)
        return joined.under(left.each & right.each)
    if symbol == "+" and any(isinstance(value, str | Evidence | Passage) for value in (a, b)):
        a, b = codec.as_text(a), codec.as_text(b)
        _check_length(len(a) + len(b))
        return derive(a + b, left, right)
    return derive(_calculate(symbol, _number(a), _number(b)), left, right)


def _appended(scope: Scope, left: Traced, right: Traced) -> Traced:
    """`left + right` for a list that a loop adds to turn by turn. It looks at no element of `left` again."""
    tail = listed(right.elements())
    gaps = left.gaps | right.gaps
    return Traced(
        left.value + tail.value,
        scope.bundle(left.edges | tail.edges | gaps, SHOWN),
        left.cites + tail.cites,
        items=(*(left.items or ()), *(tail.items or ())),
        each=left.each,
        gaps=scope.bundle(gaps),
        emptied=left.emptied and (tail.emptied or not tail.value),
        vouched=left.vouched or tail.vouched,
    )


def _check_length(length: int) -> None:
    if length > LONGEST:
        raise Unworkable(f"The result would be longer than the limit of {LONGEST:,}.")


def _calculate(symbol: str, a: int | float, b: int | float) -> int | float:
    if symbol in "/%" and b == 0:
        raise Unworkable("Division by zero.")
    if max(abs(a), abs(b)) > 1e150:
        raise Unworkable("The number is too large to calculate with.")
    if symbol in "+-*":
        return a + b if symbol == "+" else a - b if symbol == "-" else a * b
    if isinstance(a, int) and isinstance(b, int):
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)  # towards zero
        return quotient if symbol == "/" else a - b * quotient
    return a / b if symbol == "/" else math.fmod(a, b)
