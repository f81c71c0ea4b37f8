"""Calls that only move what they are given, such as `list`, `zip`, `append` and `map`."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable

from axon_nb.dataflow import calls, expressions
from axon_nb.dataflow.builder import Builder, functions_of
from axon_nb.dataflow.scope import span_of
from axon_nb.dataflow.terms import (
    ANY,
    EACH,
    KEYS,
    TURN,
    Constant,
    Counter,
    Made,
    Step,
    Term,
    Turns,
)


def moved(this: calls.Call) -> Term | None:
    table = _METHODS if this.receiver else _FUNCTIONS
    rule = table.get(this.name)
    if rule is None or (this.site.arguments is None and rule not in (_gather, _handing)):
        return None
    term = rule(this)
    if term is None:
        return None
    # A generator that it draws from may make recorded calls meanwhile.
    result = this.b.either([term], [Made([], (this.site,), **this.b.here)])
    result.known = term.known
    return result


def _one(make: Callable[[Builder, Term], Term]) -> Callable[[calls.Call], Term | None]:
    """For a call with one argument, or a method with none."""

    def rule(this: calls.Call) -> Term | None:
        terms = [*filter(None, [this.receiver]), *this.arguments]
        return make(this.b, terms[0]) if len(terms) == 1 and not this.keywords else None

    return rule


def _list(this: calls.Call) -> Term | None:
    return this.b.turns(this.arguments[0]) if this.arguments else this.b.holder("list", [])


def _sorted(this: calls.Call) -> Term | None:
    of = this.receiver or next(iter(this.arguments), None)
    if of is None or "columns" in this.keywords or "inplace" in this.keywords:
        return None
    others = [term for term in this.made.inputs if term is not of]
    return calls.shuffled(this.b, of, *others, Made([], (this.site,), **this.b.here))


def _zip(this: calls.Call) -> Term:
    return Turns([(term, None) for term in this.arguments], True, **this.b.here)


def _enumerate(this: calls.Call) -> Term | None:
    if not this.arguments:
        return None
    start = [*this.arguments[1:], *this.keywords.values()]
    counter = this.b.either([Counter(this.arguments[0], **this.b.here)], start)
    return Turns([(counter, None), (this.arguments[0], None)], True, **this.b.here)


def _range(this: calls.Call) -> Term | None:
    match this.node.args:
        case [ast.Call(func=ast.Name(id="len"))]:
            return Counter(this.arguments[0], **this.b.here)
    return None


def _dict(this: calls.Call) -> Term:
    b = this.b
    members: list[tuple[Step, Term]] = list(this.keywords.items())
    for node, term in zip(this.node.args, this.arguments, strict=True):
        if term.is_list or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "zip"):
            pair = b.part(term, EACH)
            members += [(KEYS, b.part(pair, 0)), (ANY, b.part(pair, 1))]
        else:
            return this.made
    return b.holder("dict", members)


def _copy(b: Builder, of: Term) -> Term:
    return b.turns(of) if of.is_list else b.made([of])


def _items(b: Builder, of: Term) -> Term:
    return Turns([(of, KEYS), (of, ANY)], True, **b.here)


def _iterrows(b: Builder, of: Term) -> Term:
    return Turns([(Counter(of, **b.here), None), (calls.shuffled(b, of, rows=True), None)], True, **b.here)


def _get(this: calls.Call) -> Term | None:
    b, receiver = this.b, this.receiver
    if not receiver or len(this.arguments) not in (1, 2) or this.keywords:
        return None
    key, default = this.arguments[0], this.arguments[1] if len(this.arguments) > 1 else b.constant()
    if this.name == "setdefault":
        b.change(receiver, b.holder("store", expressions.entry(key, default)))
    found = b.either([b.part(receiver, expressions.step_of(key), key), default])
    # The same name fetches a web page.
    return b.either([found], [Made([], foreign=this.name == "get" and not _starts_held(receiver), **b.here)])


def _starts_held(term: Term) -> bool:
    return not isinstance(calls.origin_of(term), Made)


def _append(this: calls.Call) -> Term | None:
    if not this.receiver or len(this.arguments) != 1 or this.keywords:
        return None
    b, [given] = this.b, this.arguments
    given = b.either([given], [Made([], (this.site,), **b.here)])
    b.change(this.receiver, b.turns(given) if this.name == "extend" else b.holder("store", [(EACH, given)]))
    return b.constant()


def _open(this: calls.Call) -> Term | None:
    file = calls.file_of(this)
    modes = [term.value for term in (*this.arguments, *this.keywords.values()) if isinstance(term, Constant)]
    if file and any(mode in ("w", "wb", "wt") for mode in modes):
        calls.write_file(this, file, this.b.constant(), anew=True)
        file = calls.file_of(this)  # as it is from now on
    return file and this.b.either([file, Made(this.made.inputs, foreign=True, **this.b.here)])


def _gather(this: calls.Call) -> Term:
    return this.b.holder("list", [(EACH, term) for term in this.arguments])


def _handing(this: calls.Call) -> Term | None:
    """It calls a function, once or for each element, and gives back the results."""
    b, arguments = this.b, this.arguments
    at = next((n for n, term in enumerate(arguments[:2]) if len(functions_of([term])) == 1), None)
    if at is None or this.site.arguments is None:
        return None
    [function], rest = arguments[at].functions, arguments[at + 1 :]
    b.scope.mapped.add(function.name)
    result = Made(this.made.inputs, (function.name,), **b.here)
    if this.name not in ("map", "apply"):
        this.site.handed = rest
        return result
    if not rest and this.receiver:
        axis = this.keywords.get("axis")
        rest = [calls.shuffled(b, this.receiver, rows=True) if axis else this.receiver]
    if set(this.keywords) <= {"axis", "chunksize", "timeout"}:
        this.site.handed = [b.part(term, TURN) for term in rest]
    return b.holder("list", [(EACH, result)], [b.turn_of(b.part(term, EACH)) for term in rest])


def _awaitable(this: calls.Call) -> Term | None:
    """`asyncio.run` and its like give back what their coroutine does."""
    module = getattr(this.site.callee.known, "__module__", "") if this.site.callee else ""
    if not (this.arguments and str(module).startswith("asyncio")):
        return None
    if this.name == "run" and (site := this.b.scope.sites.get(span_of(this.node.args[0]))):
        site.awaited = True
    return this.arguments[0]


def _table(this: calls.Call) -> Term | None:
    pandas = sys.modules.get("pandas")
    is_pandas = this.site.callee and this.site.callee.known is getattr(pandas, this.name, None)
    return _sorted(this) if is_pandas and len(this.arguments) == 1 else None


_FUNCTIONS: dict[str, Callable[[calls.Call], Term | None]] = {
    **dict.fromkeys(("list", "tuple", "iter"), _list),
    **dict.fromkeys(("sorted", "reversed", "set", "frozenset", "as_completed"), _sorted),
    **dict.fromkeys(("Series", "DataFrame"), _table),
    **dict.fromkeys(("run", "create_task", "ensure_future", "wait_for"), _awaitable),
    **dict.fromkeys(("map", "to_thread"), _handing),
    "tqdm": lambda this: this.b.turns(this.arguments[0]) if this.arguments else None,
    "zip": _zip,
    "enumerate": _enumerate,
    "range": _range,
    "dict": _dict,
    "open": _open,
    "gather": _gather,
}
_METHODS: dict[str, Callable[[calls.Call], Term | None]] = {
    **dict.fromkeys(("append", "add", "extend"), _append),
    **dict.fromkeys(("get", "setdefault"), _get),
    **dict.fromkeys(("map", "apply", "submit", "run_in_executor"), _handing),
    **dict.fromkeys(("tolist", "to_list"), _one(lambda b, of: b.turns(of))),
    **dict.fromkeys(("sort_values", "unique"), _sorted),
    "copy": _one(_copy),
    "keys": _one(lambda b, of: b.turns(of, KEYS)),
    "values": _one(lambda b, of: b.turns(of, ANY)),
    "items": _one(_items),
    "iterrows": _one(_iterrows),
    "itertuples": _one(lambda b, of: calls.shuffled(b, of, rows=True)),
    "result": _one(lambda b, of: of),
    "open": _open,
}
