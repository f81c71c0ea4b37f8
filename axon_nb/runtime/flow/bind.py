"""Arguments to parameters, and values to their declared types."""

from collections.abc import Callable, Sequence
from typing import Any

from axon_nb.display import plural
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import syntax as ast
from axon_nb.values import codec
from axon_nb.values.traced import Traced
from axon_nb.values.types import Mismatch, Shapes, spell

Arguments = Sequence[tuple[str | None, Traced]]
Fail = Callable[[str], AxonError]


def fitted(shapes: Shapes, traced: Traced, type: ast.TypeRef | None) -> Traced:
    """Raises Mismatch."""
    value = traced.value if traced.missing else shapes.fit(traced.value, type)
    if value is traced.value or codec.encode(value) == codec.encode(traced.value):
        return traced
    return _with_values(traced, value)._replace(judgment=None)


def _with_values(traced: Traced, value: Any) -> Traced:
    """Each element keeps its grounds, also in a list of lists."""
    if traced.items is None or not isinstance(value, list):
        return traced._replace(value=value, items=None)
    values = iter(value)
    items = tuple(item if item.dropped else _with_values(item, next(values)) for item in traced.items)
    return traced._replace(value=value, items=items)


def required(shapes: Shapes, traced: Traced, type: ast.TypeRef | None, what: str, fail: Fail) -> Traced:
    try:
        return fitted(shapes, traced, type)
    except Mismatch as mismatch:
        raise fail(f"{what} must be {spell(type) if type else ''}: {mismatch}.") from None


def bind(
    name: str, parameters: Sequence[str], needed: Sequence[str], arguments: Arguments, fail: Fail
) -> dict[str, Traced]:
    named = {key: traced for key, traced in arguments if key}
    unnamed = [traced for key, traced in arguments if not key]
    free = [parameter for parameter in parameters if parameter not in named]
    signature = f"{name}({', '.join(parameters)})"
    if unknown := [key for key in named if key not in parameters]:
        raise fail(f"{signature} has no parameter {unknown[0]!r}.{did_you_mean(str(unknown[0]), parameters)}")
    if len(named) + len(unnamed) < len(arguments):
        raise fail(f"{signature} was given one argument twice.")
    if len(unnamed) > len(free):
        raise fail(f"{signature} was given {plural(len(arguments), 'argument')}.")
    named |= dict(zip(free, unnamed, strict=False))
    if absent := [parameter for parameter in needed if parameter not in named]:
        raise fail(f"{signature} was not given {', '.join(absent)}.")
    return named


def flow_arguments(shapes: Shapes, flow: ast.Flow, arguments: Arguments, fail: Fail, *, dry: bool) -> dict[str, Traced]:
    """In a dry run, a placeholder stands for an argument that was left out."""
    needed = [parameter.name for parameter in flow.parameters if not (parameter.type.optional or dry)]
    given = bind(flow.name, [parameter.name for parameter in flow.parameters], needed, arguments, fail)
    named = {}
    for parameter in flow.parameters:
        traced = given.get(parameter.name) or Traced(
            shapes.placeholder(parameter.type, parameter.name) if dry else None
        )
        if traced.missing and parameter.type.optional:
            traced = Traced(None, traced.edges, emptied=True, note=traced.note)
        elif not dry:
            traced = required(shapes, traced, parameter.type, f"{flow.name}'s parameter {parameter.name}", fail)
        named[parameter.name] = traced
    return named
