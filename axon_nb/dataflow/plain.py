"""The rules for the functions and methods that `known` names. None stands for one that it does not."""

import ast
import dataclasses
from typing import Any

from axon_nb.dataflow import feeds, known
from axon_nb.dataflow.feeds import ANY, CUT, KIND, LITERAL, NOTHING, SHAPE, Call, Feed, inside, one, top, used_as
from axon_nb.dataflow.names import called

POOL = one(KIND, known.POOL)


def _computed(e: Any, call: Call, more: Feed = NOTHING) -> Any:
    """A function among the arguments, such as a `key`, is called with the elements of the others."""
    functions = [code for code in top(call.all(), feeds.CODE) if type(code) is feeds.Def]
    if called(call.node) in ("partial", "defaultdict") or not functions:
        return e.computed(call.node, call.all() | more)
    data = frozenset(strand for strand in call.all() | more if strand.what not in functions)
    return e.computed(call.node, data | e.callbacks(functions, call, e.whole(e.member(data))))


def _mapped(e: Any, call: Call, over: Feed, later: bool = False) -> Any:
    """`map(function, over)`."""
    element = e.whole(over) | CUT if call.arguments[2:] or call.rest else e.member(over)
    chosen = feeds.unlisted(e.grounds(strand for strand in element if strand.use != feeds.VERY and not strand.at))
    given = Call(call.node, rest=element) if call.arguments[2:] else Call(call.node, (element,), call.keywords)
    with e.setting(control=e.control | chosen, loops=(*e.loops, e.shape_of(over))):
        found = e.hand_over(call.at(0), given, later=later)
    return (found if later else inside(found, ANY)) | used_as(SHAPE, e.shape_of(over)) | e.new(call.node)


def of_function(e: Any, function: Any, call: Call) -> Any:
    first, others, node = call.at(0), call._replace(arguments=call.arguments[1:]), call.node
    match rule := known.rule_for(function):
        case "print" if "file" in dict(call.keywords) or known.FOREIGN in e.managers or e.stored("stdout"):
            return None
        case "scalar" | "print":
            return e.scalar(_computed(e, call)) | CUT
        case "plain":
            return _computed(e, call) | CUT
        case "object":
            return e.scalar(call.all()) | e.new(node) | feeds.OBJECT
        case "list" | "sorted" | "reversed" | "as_completed":
            order = e.grounds(_computed(e, call)) | feeds.UNEVEN if rule == "sorted" else CUT
            return e.elements(first) | used_as(SHAPE, () if rule == "list" else order) | e.new(node)
        case "enumerate":
            place = one(feeds.PLACE, e.shape_of(first) | e.grounds(others.all())) | LITERAL
            return inside(place, ANY, 0) | inside(e.member(first), ANY, 1) | used_as(SHAPE, e.shape_of(first))
        case "range" if [called(part) for part in getattr(node, "args", ())] == ["len"]:
            shape = e.shape_of(e.value(node.args[0].args[0]))
            return inside(one(feeds.PLACE, shape) | LITERAL, ANY) | used_as(SHAPE, shape)
        case "range":
            return e.scalar(call.all())
        case "zip":  # lists of one shape lose the same element
            shapes = {e.shape_of(over) for over in call.arguments}
            shape = e.whole(call.rest).union(*shapes)
            in_step = len(shapes) == 1 and not call.rest and shape.isdisjoint(CUT | used_as(feeds.MADE, feeds.UNEVEN))
            pairs = NOTHING.union(*(inside(e.member(over), ANY, n) for n, over in enumerate(call.arguments)))
            return pairs | (used_as(SHAPE, shape) if in_step else shape | CUT)
        case "map" if known.is_drawn(node):
            return _mapped(e, call, others.all())
        case "map" | "filter":
            return e.lazily(node, call.all(), _computed, e, call) | CUT
        case "gather":
            shape = frozenset(strand for strand in call.rest if strand.use == SHAPE and not strand.at)
            given, later = [*enumerate(call.arguments), (ANY, call.rest - shape)], type(node.parent) is not ast.Await
            return shape.union(
                e.new(node), *(inside(e.awaited(f, later=later), ANY if call.rest else n) for n, f in given)
            )
        case "awaited" | "task":
            return e.awaited(first, later=rule == "task")
        case "Thread":
            return e.whole(call.all(), mentions=False) | POOL
        case "to_thread" if feeds.functions_in(first):
            return e.grounds(first).union(*(e.coroutine(function, others) for function in feeds.functions_in(first)))
        case "recorded" | "same" | "wraps" if rule == "wraps" or not call.arguments:  # with options
            return one(feeds.CODE, dataclasses.dataclass if rule == "wraps" else function)
        case "recorded":
            marked = [one(feeds.CODE, f._replace(recorded=function.__name__)) for f in feeds.functions_in(first)]
            return e.grounds(strand for strand in first if type(strand.what) is not feeds.Def).union(*marked)
        case "same" | "super":
            return first if rule == "same" else e.held(e.scope.variable("self")) or None
        case "pool" | "Session":
            return POOL if rule == "pool" else one(KIND, known.OURS)
    return e.unreadable(call) if rule == "unreadable" else None


def of_method(e: Any, receiver: Feed, name: str, call: Call) -> Any:
    first, others, waits = call.at(0), call._replace(arguments=call.arguments[1:]), known.POOL in e.managers
    if receiver >= POOL and name == "start":
        given = frozenset(strand for strand in receiver - POOL if type(strand.what) is not feeds.Def)
        return e.callbacks(feeds.functions_in(receiver), call, given, later=True)
    if receiver >= POOL and name in ("submit", "result", "shutdown", "join"):
        return e.hand_over(first, others, later=not waits) | POOL if name == "submit" else receiver - POOL
    if receiver >= POOL and name == "map":
        return _mapped(e, call._replace(keywords=()), others.all(), not (waits or known.is_drawn(call.node)))
    if receiver >= feeds.OBJECT:
        if name in ("apply", "map") and top(first, feeds.CODE):
            return e.computed(call.node, receiver | _mapped(e, call, e.whole(receiver)))
        is_known = name in known.OF_TABLES | known.TO_TEXT - {"replace"} and "inplace" not in dict(call.keywords)
        return _computed(e, call, receiver) if is_known else None
    if name in ("append", "extend"):
        return e.extend(receiver, inside(first, ANY) if name == "append" else e.elements(first)) or LITERAL
    if name in ("items", "values"):
        keys = e.member(frozenset(s for s in receiver if s.at[:1] in ((), (feeds.KEY,)))) | LITERAL
        values = e.member(frozenset(s for s in receiver if s.at[:1] != (feeds.KEY,)))
        member = inside(keys, 0) | inside(values, 1) if name == "items" else values
        return inside(member, ANY) | used_as(SHAPE, e.shape_of(receiver))
    if name in known.CHANGING:
        e.change(receiver, (found := _computed(e, call, receiver) | CUT) | e.decided)
        return found
    found = _computed(e, call, receiver) if name in known.READING else None
    return e.scalar(found) if name in known.TO_TEXT else found
