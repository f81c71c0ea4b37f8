"""The few things of which we know for certain what they do. Whatever is not named here is the outside."""

import ast
import dataclasses
import datetime
import decimal
import re
from functools import cache
from typing import Any

from axon_nb.dataflow import feeds
from axon_nb.dataflow.feeds import ANY, CODE, CUT, LITERAL, NOTHING, POOL, SHAPE, Call, Feed, inside, one, top, used_as
from axon_nb.dataflow.names import called, is_drawn, is_used_up

SCALARS = (str, int, float, bytes, complex, type(None), range, decimal.Decimal, datetime.date, datetime.timedelta)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These packages compute a value from their arguments, change none of them, and keep nothing.
_PLAIN = _words("""axon_nb base64 copy dataclasses datetime decimal enum fractions math pydantic re statistics string
    textwrap typing unicodedata""")
_GROUPS = {
    "scalar": """builtins str int float bool len abs round format repr ord chr hash isinstance any all hasattr,
        asyncio sleep, contextlib suppress, json dumps, time sleep time monotonic perf_counter""",
    "plain": """builtins sum min max next set frozenset dict bytes divmod pow type getattr object,
        collections Counter OrderedDict namedtuple, json loads, types SimpleNamespace""",
    "lazy": "itertools chain combinations batched pairwise",
    "list": "builtins list tuple, tqdm tqdm tqdm_asyncio tqdm_notebook",
    "object": "pandas DataFrame Series concat isna notna, pathlib Path PosixPath",
    "pool": "asyncio Semaphore Lock, concurrent ThreadPoolExecutor",
    "awaited": "asyncio run wait_for",
    "task": "asyncio create_task ensure_future",
    "same": "builtins staticmethod classmethod property, dataclasses dataclass",
    "recorded": "axon_nb agentic_function tool",
    "unreadable": "builtins exec eval globals locals vars dir",
    "print": "builtins print, IPython display",
    "by name": """builtins sorted reversed enumerate zip range map filter super, asyncio gather to_thread,
        axon_nb Session, functools partial wraps, itertools product, threading Thread""",
}
_LINES = [(rule, *group.split()) for rule, groups in _GROUPS.items() for group in groups.split(",")]
_RULES = {(package, name): name if rule == "by name" else rule for rule, package, *names in _LINES for name in names}

_ERROR = "<error>"  # the member of a future that says whether it failed

# Methods
CHANGING = _words("add append clear discard extend insert pop popitem remove reverse setdefault sort update")
_TO_TEXT = {name for name in dir(str) if name[0] != "_" and "split" not in name and "partition" not in name}
_IMMUTABLE = (str, int, float, bytes, tuple, frozenset, re.Pattern, re.Match, datetime.datetime, datetime.timedelta)
READING = {name for kind in _IMMUTABLE for name in dir(kind) if name[0] != "_"}
READING |= _words("get keys values items fromkeys most_common quantize model_dump model_dump_json _asdict _replace")
_OF_TABLES = _words("""all any astype copy count cumsum describe drop dropna fillna get groupby head idxmax idxmin isna
    item items iterrows itertuples max mean median merge min nlargest notna nsmallest reset_index round set_index
    sort_values std sum tail to_dict to_list tolist unique value_counts""") | _TO_TEXT - {"replace"}


def rule_for(code: Any) -> str | None:
    """For a library's function, class or module."""
    name = getattr(code, "__name__", "")
    package = str(getattr(code, "__module__", name)).partition(".")[0].lstrip("_")
    is_plain = package in _PLAIN or (isinstance(code, type) and issubclass(code, BaseException))
    return _RULES.get((package, name), "plain" if is_plain else None)


@cache
def may_act_unseen(function: Any) -> bool:
    """Whether Python calls a method by itself, as for an operator or a property, and it may do more than compute."""
    name, decorators = getattr(function, "name", ""), getattr(function, "decorator_list", ())
    is_special = name.startswith("__") and not name.endswith(("init__", "call__"))
    if not (is_special or any("propert" in one or "setter" in one for one in map(ast.unparse, decorators))):
        return False
    plain = {name for (_, name), rule in _RULES.items() if rule in ("scalar", "plain", "list", "sorted")} | READING
    return any(
        isinstance(node, ast.Global | ast.Nonlocal | ast.AugAssign)
        or (isinstance(node, ast.Call) and called(node) not in plain)
        or (isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load))
        for node in ast.walk(function)
    )


def has_other_code(call: Call) -> bool:
    """Among its arguments, such as a library's function or a method for a `key`."""
    keys = [one.value for one in getattr(call.node, "keywords", ()) if one.arg == "key"]
    if keys and getattr(keys[0], "attr", "") not in READING and not top(call.at(None, "key"), CODE):
        return True
    return any(not (isinstance(code, feeds.Def | type) or rule_for(code)) for code in top(call.all(), CODE))


def _computed(e: Any, call: Call, more: Feed = NOTHING) -> Any:
    """A function among the arguments is called with the elements of the others. Unless it is a `key`, it is kept."""
    given, keys = call.all() | more, top(call.at(None, "key"), CODE)
    if list in (bound := top(given, feeds.BOUND)):
        return e.foreign(more, call)
    functions = [code for code in top(given, CODE) + bound if type(code) is feeds.Def]
    functions += [function for function in feeds.functions_in(given) if function.name == "__call__"]
    found = frozenset(strand for strand in given if strand.what not in keys)
    if functions:
        data = frozenset(strand for strand in given if strand.what not in functions)
        with e.setting(is_sure=bool(keys)):
            found |= e.callbacks(functions, call, e.whole(e.member(data)))
    return e.computed(call.node, found)


def _mapped(e: Any, call: Call, over: Feed) -> Any:
    """`map(function, over)`."""
    element = e.whole(over) | CUT if call.arguments[2:] or call.rest else e.member(over)
    chosen = feeds.unlisted(e.grounds(strand for strand in element if strand.use != feeds.VERY and not strand.at))
    given = Call(call.node, rest=element) if call.arguments[2:] or call.keywords else Call(call.node, (element,))
    with e.setting(control=e.control | chosen, loops=(*e.loops, e.shape_of(over))):
        found = e.hand_over(call.at(0), given)
    return inside(found, ANY) | used_as(SHAPE, e.shape_of(over)) | e.new(call.node)


def of_function(e: Any, function: Any, call: Call) -> Any:
    """What the evaluator `e` makes of a call. None stands for other code."""
    first = call.at(0) if call.arguments else call.all()
    others, node = call._replace(arguments=call.arguments[1:]), call.node
    match rule := rule_for(function):
        case "Session":
            return feeds.OURS
        case _ if has_other_code(call):
            return None
        case "enumerate" | "zip" | "product" | "reversed" | "lazy" if not is_used_up(node):
            return None
        case "print" if call.at(None, "file") or e.managers >= feeds.FOREIGN or e.stored("stdout"):
            return None
        case "range" if list(map(called, getattr(node, "args", ()))) == ["len"]:
            shape = e.shape_of(e.value(node.args[0].args[0]))
            return inside(one(feeds.PLACE, shape) | LITERAL, ANY) | used_as(SHAPE, shape)
        case "scalar" | "print" | "range":
            return e.scalar(_computed(e, call)) | CUT
        case "plain" | "lazy":
            return _computed(e, call) | CUT | (feeds.CLASS if function is type else NOTHING)
        case "object" if call.arguments:  # an empty table gets its rows from whichever column comes first
            return e.scalar(call.all()) | inside(e.whole(call.all()), ANY) | e.new(node) | feeds.OBJECT
        case "list" | "sorted" | "reversed":
            order = e.grounds(_computed(e, call)) | feeds.UNEVEN if rule == "sorted" else CUT
            return e.elements(first) | used_as(SHAPE, () if rule == "list" else order) | e.new(node)
        case "enumerate":
            place = one(feeds.PLACE, e.shape_of(first) | e.grounds(others.all())) | LITERAL
            return inside(place, ANY, 0) | inside(e.member(first), ANY, 1) | used_as(SHAPE, e.shape_of(first))
        case "zip" | "product" if rule == "zip" or not call.keywords:
            shapes = {e.shape_of(over) for over in call.arguments}
            shape = e.whole(call.rest).union(*shapes)
            pairs = NOTHING.union(*(inside(e.member(over), ANY, n) for n, over in enumerate(call.arguments)))
            if rule == "product" and not call.rest:
                return pairs | used_as(SHAPE, shape) | feeds.UNEVEN
            # Lists of one shape lose the same element.
            in_step = len(shapes) == 1 and not call.rest and shape.isdisjoint(CUT | used_as(feeds.MADE, feeds.UNEVEN))
            return pairs | (used_as(SHAPE, shape) if in_step else shape | CUT)
        case "map" if is_drawn(node):
            return _mapped(e, call, others.all())
        case "map" | "filter":
            return e.lazily(node, call.all(), _computed, e, call) | CUT
        case "gather" if type(node.parent) is ast.Await:
            shape = frozenset(strand for strand in call.rest if strand.use == SHAPE and not strand.at)
            given = [*enumerate(call.arguments), (ANY, call.rest - shape)]
            with e.setting(loops=(*e.loops, e.grounds(shape))):
                found = [inside(e.awaited(feed), ANY if call.rest else n) for n, feed in given]
                found += [e.errors(e.awaited, feed) for _, feed in given if call.keywords]  # `return_exceptions`
            return shape.union(e.new(node), *found)
        case "awaited":
            return e.awaited(first)
        case "task":
            return e.later(first, e.awaited, first)
        case "Thread":
            return e.whole(call.all(), mentions=False) | POOL
        case "to_thread" if feeds.functions_in(first):
            return e.grounds(first).union(*(e.coroutine(function, others) for function in feeds.functions_in(first)))
        case "recorded" | "same" | "wraps" if rule == "wraps" or not call.arguments:  # with options
            return one(CODE, dataclasses.dataclass if rule == "wraps" else function)
        case "recorded":
            marked = [one(CODE, each._replace(recorded=function.__name__)) for each in feeds.functions_in(first)]
            return e.grounds(strand for strand in first if type(strand.what) is not feeds.Def).union(*marked)
        case "partial":
            [(use, what, at, _), *more] = first or LITERAL
            if more or at or call.rest or use != CODE or type(what) is not feeds.Def or what.given:
                return e.computed(node, call.all())
            return one(CODE, what._replace(given=others, defaults=what.defaults | e.whole(others.all())))
        case "same" | "super" if rule == "super" or not others.all():
            return first if rule == "same" else e.held(e.scope.variable("self")) or None
        case "pool" if not feeds.functions_in(call.all()):
            return POOL
        case "unreadable" if function in (exec, eval) or not call.arguments:
            return e.unreadable(call)
    return None


def of_method(e: Any, receiver: Feed, name: str, call: Call) -> Any:
    first, others, waits = call.at(0), call._replace(arguments=call.arguments[1:]), e.managers >= POOL
    if receiver >= POOL and name == "start":
        given = frozenset(strand for strand in receiver - POOL if type(strand.what) is not feeds.Def)
        return e.later(given, e.callbacks, feeds.functions_in(receiver), call, given)
    if receiver >= POOL and name == "submit" and waits:
        return e.hand_over(first, others) | inside(e.errors(e.hand_over, first, others), _ERROR) | POOL
    if receiver >= POOL and name == "submit":
        return e.later(call.all(), e.hand_over, first, others)
    if receiver >= POOL and name in ("result", "shutdown", "join"):
        errors = frozenset(strand for strand in receiver if strand.at == (_ERROR,))
        e.jump(ast.Try, e.grounds(errors) if e.catches else NOTHING)
        return receiver - POOL - errors
    if receiver >= POOL and name == "map" and (waits or is_drawn(call.node)):
        over, call = others.all(), call._replace(keywords=())
        late = NOTHING if is_used_up(call.node) else e.errors(_mapped, e, call, over)  # raised where it is drawn from
        return _mapped(e, call, over) | late
    if receiver >= feeds.OBJECT:
        if name in ("apply", "map") and top(first, CODE):
            return e.computed(call.node, receiver | _mapped(e, call, e.whole(receiver | others.all())))
        is_known = name in _OF_TABLES and not call.at(None, "inplace")
        return _computed(e, call, receiver) if is_known else None
    if name in ("append", "extend"):
        return e.extend(receiver, inside(first, ANY) if name == "append" else e.elements(first)) or LITERAL
    if name in ("items", "values") and is_used_up(call.node):
        keys = e.member(frozenset(s for s in receiver if s.at[:1] in ((), (feeds.KEY,)))) | LITERAL
        values = e.member(frozenset(s for s in receiver if s.at[:1] != (feeds.KEY,)))
        member = inside(keys, 0) | inside(values, 1) if name == "items" else values
        return inside(member, ANY) | used_as(SHAPE, e.shape_of(receiver))
    if name in CHANGING:
        e.change(receiver, (found := _computed(e, call, receiver) | CUT) | e.decided)
        return found
    found = _computed(e, call, receiver) if name in READING else None
    return e.scalar(found) | CUT if name in _TO_TEXT else found
