"""The rules for the functions and methods that `known` names. None stands for one that it does not."""

import dataclasses
from typing import Any

from axon_nb.dataflow import feeds, known
from axon_nb.dataflow.feeds import ANY, CUT, KIND, LITERAL, NOTHING, SHAPE, Call, Feed, inside, one, top, used_as
from axon_nb.dataflow.source import called, is_drawn

POOL = one(KIND, known.POOL)


def _computed(e: Any, call: Call, more: Feed = NOTHING) -> Any:
    """A function among the arguments, such as a `key`, is called with the elements of the others."""
    functions = [code for code in top(call.all(), feeds.CODE) if type(code) is feeds.Def]
    if called(call.node) in ("partial", "filter", "defaultdict") or not functions:
        return e.computed(call.node, call.all() | more) | (feeds.LAZY if called(call.node) == "filter" else NOTHING)
    data = frozenset(strand for strand in call.all() | more if strand.what not in functions)
    return e.computed(call.node, data | e.callbacks(functions, call, e.whole(e.member(data))))


def _mapped(e: Any, call: Call, over: Feed, *, later: bool = False) -> Any:
    """`map(function, over)`."""
    element = e.whole(over) | CUT if call.arguments[2:] or call.rest else e.member(over)
    chosen = feeds.unlisted(e.grounds(strand for strand in element if strand.use != feeds.VERY and not strand.at))
    given = Call(call.node, (element,), call.keywords) if not call.arguments[2:] else Call(call.node, rest=element)
    with e.setting(control=e.control | chosen, loops=(*e.loops, e.shape_of(over))):
        found = e.hand_over(call.at(0), given, later=later)
    return (found if later else inside(found, ANY)) | used_as(SHAPE, e.shape_of(over)) | e.new(call.node)


def of_function(e: Any, function: Any, call: Call) -> Any:
    first, others, node, rule = call.at(0), call.shifted(), call.node, known.rule_for(function)
    match rule:
        case "print" if "file" in dict(call.keywords) or known.FOREIGN in e.managers or e.stored("stdout"):
            return None
        case "scalar" | "print":
            return e.scalar(_computed(e, call)) | CUT
        case "plain":
            return _computed(e, call) | CUT
        case "object":
            return e.scalar(call.all()) | e.new(node) | feeds.OBJECT
        case "list":
            return e.elements(first) | e.new(node)
        case "sorted" | "reversed" | "as_completed":
            order = e.grounds(_computed(e, call)) | feeds.UNEVEN if rule == "sorted" else CUT
            return e.elements(first) | used_as(SHAPE, order) | e.new(node)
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
        case "map" if is_drawn(node):
            return _mapped(e, call, others.all())
        case "map":
            return e.drawn(node, lazy := e.computed(node, call.all()) | feeds.LAZY) | lazy
        case "gather":
            members = NOTHING.union(*(inside(feed, ANY if call.rest else n) for n, feed in enumerate(call.arguments)))
            shape = frozenset(strand for strand in call.rest if strand.use == SHAPE and not strand.at)
            return members | inside(call.rest - shape, ANY) | shape | e.new(node)
        case "task":
            with e.setting(awaits=False):
                given = e.whole(NOTHING.union(*map(e.value, getattr(node, "args", ()))))
            return given | e.callbacks(feeds.functions_in(given), call, given, later=True)
        case "Thread":
            return e.whole(call.all(), mentions=False) | POOL
        case "to_thread":
            return e.hand_over(first, others, later=not e.awaits)
        case "recorded" | "same" | "wraps" if rule == "wraps" or not call.arguments:  # with options
            return one(feeds.CODE, dataclasses.dataclass if rule == "wraps" else function)
        case "recorded":
            marked = [one(feeds.CODE, f._replace(recorded=function.__name__)) for f in feeds.functions_in(first)]
            return e.grounds(strand for strand in first if type(strand.what) is not feeds.Def).union(*marked)
        case "same":
            return first
        case "pool" | "Session":
            return POOL if rule == "pool" else one(KIND, known.OURS)
        case "dump":
            e.give(call.all())
            return LITERAL
        case "super":
            return e.held(e.scope.variable("self")) or None
    return e.unreadable(call) if rule == "unreadable" else None


def of_method(e: Any, receiver: Feed, name: str, call: Call) -> Any:
    first, others, waits = call.at(0), call.shifted(), known.POOL in e.managers
    if receiver >= POOL and name == "start":
        given = frozenset(strand for strand in receiver - POOL if type(strand.what) is not feeds.Def)
        return e.callbacks(feeds.functions_in(receiver), call, given, later=True)
    if receiver >= POOL and name in ("submit", "result", "shutdown", "join"):
        return e.hand_over(first, others, later=not waits) | POOL if name == "submit" else receiver - POOL
    if receiver >= POOL and name == "map":
        return _mapped(e, call._replace(keywords=()), others.all(), later=not (waits or is_drawn(call.node)))
    if receiver >= feeds.OBJECT:
        if name in ("apply", "map") and top(first, feeds.CODE):
            return e.computed(call.node, receiver | _mapped(e, call, e.whole(receiver)))
        if "inplace" in dict(call.keywords) or name not in known.OF_TABLES | known.TO_TEXT - {"replace"}:
            return None
    elif name in ("append", "extend"):
        e.extend(receiver, inside(first, ANY) if name == "append" else e.elements(first))
        return LITERAL
    elif name in ("items", "values"):
        keys = e.member(frozenset(s for s in receiver if s.at[:1] in ((), (feeds.KEY,)))) | LITERAL
        values = e.member(frozenset(s for s in receiver if s.at[:1] != (feeds.KEY,)))
        member = inside(keys, 0) | inside(values, 1) if name == "items" else values
        return inside(member, ANY) | used_as(SHAPE, e.shape_of(receiver))
    elif name in known.CHANGING:
        e.change(receiver, (found := _computed(e, call, receiver) | CUT) | e.decided)
        return found
    elif name not in known.READING:
        return None
    found = _computed(e, call, receiver)
    return e.scalar(found) if name in known.TO_TEXT and not receiver >= feeds.OBJECT else found
