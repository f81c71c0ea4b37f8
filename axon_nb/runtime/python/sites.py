"""Where a call stands in the user's code: for a person, and to know it again when its cell is run again."""

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.context import lock
from axon_nb.dataflow.feeds import CUT, Feed


class Written(NamedTuple):
    """A call as it stands in the user's code."""

    caller: Caller
    argument: Callable[[str], Feed]  # by parameter


@lru_cache(maxsize=4096)
def _text(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def site_of(caller: Caller) -> tuple[str, str] | None:
    """A place, and the text there. For a thread or a task, that is where it was begun."""
    (root, step), *inner = caller.steps.items()
    if caller.is_rooted:
        node = caller.levels[0].node
    else:
        with lock:
            starts = root.entry(step, None, caller.levels[0].owner if inner else caller.name).calls.values()
        node = next(iter(starts), step.node) or (caller.levels[-1].node if caller.levels else None)
    return (f"{caller.statement.label}, line {node.lineno}", _text(node)) if hasattr(node, "lineno") else None


def recipe_of(caller: Caller) -> list[Any]:
    """What tells this call from the others of a cell when results change: its text, and its loops' plain values."""
    loops, values = {loop for level in caller.levels for loop, _ in level.loops}, list[Any]()
    with lock:
        for turn in [one for one in caller.steps if one.step.root and one.origin[3] in loops]:
            turn.evaluated(caller.steps[turn])
            if not turn.entered.grounds(strand for call, _ in turn.entered.calls for strand in call.all()) - CUT:
                values += turn.values.values()
    texts = [_text(level.node) for level in reversed(caller.levels) if level.node]
    return [*texts, *dict.fromkeys(value for value in values if type(value) in (str, int, float))]


def names_read(caller: Caller) -> set[str]:
    """By the statements that led to it."""
    with lock:
        return {name for one, step in caller.steps.items() for name in one.evaluated(step).read}
