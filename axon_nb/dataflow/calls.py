"""What a call does: of the user's function, of a recorded one, and of all other code."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from types import ModuleType
from typing import Any

from axon_nb.dataflow import feeds, known
from axon_nb.dataflow.context import assigned, is_users, loud, module
from axon_nb.dataflow.feeds import CODE, FOREIGN, KIND, LITERAL, MADE, NOTHING, SOME, VERY, Call, Def, Feed, one, top
from axon_nb.dataflow.memory import BEFORE, Memory, merged
from axon_nb.dataflow.names import Names, called, is_drawn, is_used_up

ADDING = ("add", "load")  # of sources. Their events only say which ones the code got.
_OF_A_VERSION = ("version", "passages", "spans", "pages", "scanned", "page", "start", "end", "where")  # no event
_OF_ITS_OWN = ("__class__", "__dict__", "__doc__", "__name__", "__qualname__", "__version__")  # lead to no variable


class Step:
    """One run of one statement."""

    evaluated: Any = None

    def __init__(self, node: Any, root: "Step | None" = None, since: int = 0, logs: Any = None) -> None:
        """The logs of `root`, the outermost step, have the events of other threads and tasks too: its own `since`."""
        self.node, self.root, self.since = node, root, since
        # By node, and the name of the function or attribute
        self.logs: dict[Any, feeds.Log] = defaultdict(feeds.Log) if logs is None else logs


class Calls(Memory):
    value: Callable[[Any], Feed]  # of some syntax, which is left to the evaluator
    outer_loops = 0  # how many of its loops lie outside the function that it is in
    is_running = True  # it is in the statement's own code, and in no loop
    is_sure = True  # this code runs now, and is not perhaps kept for later
    is_handed = has_handed_over = is_partial = False  # the last: it has left some of the user's code out

    def __init__(self, before: Memory, step: Step) -> None:
        super().__init__(before.context, before.statement, before.scope, before)
        self.step = Step(step.node, step.root, step.since, step.logs)  # a copy, or each would keep the other alive
        self.returned = before.returned
        self.logged = {node for node, _ in step.logs}
        self.read: dict[str, Feed] = {}  # by name
        self.made, self.depths = {}, {}
        self.exits: list[dict[Any, Feed]] = []  # the variables, as they stood at each jump
        self.claimed: dict[Any, feeds.Log] = {}  # the logs that it has found the place of
        self.visits: dict[Any, Memory] = {}  # by the call, or None if that is handed over, and by what it calls

    def visit(self, call: Call, target: Any = None, function: Def | None = None) -> None:
        """Keep how things stand here, for the moment when the call is really made."""
        if self.within is None and call.node and (target if call.is_handed else self.is_running):
            key, visit = (None if call.is_handed else call.node, target), self.copy()
            if other := self.visits.get(key):
                visit.variables, visit.calls = merged(visit.variables, other.variables, BEFORE), other.calls
                visit.control |= other.control
            visit.calls[call, function], self.visits[key] = self.path[0] if self.path else call.node, visit
            visit.control = visit.control - feeds.LATER | self.ambient

    def join_exits(self, first: int) -> None:
        for variables in self.exits[first:]:
            self.variables = merged(self.variables, variables)
        self.exits[first:] = [dict(self.variables)] * bool(self.exits[first:])

    def claim(self, node: Any, name: str, *, if_any: bool = False) -> Feed:
        """The results of a call, or of a read. Without a node, those of a function that was handed over."""
        step, key = self.step, (node, name)
        logs = (step.root or step).logs if self.is_handed else step.logs
        if self.within is not None or (if_any and key not in logs):
            return self.within or NOTHING
        log = self.claimed[key] = logs[key]
        events = feeds.Slice(log, bisect_left(log.events, step.since, key=lambda one: one.time) if step.since else 0)
        if self.catches and name not in ADDING:
            self.jump(ast.Try, one(MADE, events._replace(trust=feeds.PRESENT)))
        return one(VERY, events) | log.kinds | self.new(key, SOME) if log.kinds else one(VERY, events)

    def reads(self, node: Any) -> Feed:
        """Those that an operation makes by itself, as `f"{doc}"` reads a text."""
        return self.grounds(self.claim(node, "text", if_any=True) | self.claim(node, "value", if_any=True))

    # Finding what is called

    def attribute(self, node: Any, receiver: Feed, name: str) -> Feed:
        if name in ("text", "value") and (read := self.claim(node, name, if_any=True)):
            return read | feeds.unlisted(self.grounds(receiver))
        if receiver >= feeds.OURS:
            return feeds.SOURCES if name == "evidence" else receiver
        very = frozenset(strand for strand in receiver if strand.use == VERY and not strand.at)
        libraries = frozenset(s for s in receiver if s.use == CODE and not s.at and type(s.what) is not Def)
        found = self.member(very, name) | self.whole(receiver - very - libraries)
        found |= {feeds.Strand(feeds.BOUND, method) for method in _methods(found, name)}
        found |= one(feeds.BOUND, list) if name in known.CHANGING else NOTHING
        found |= feeds.CLASS if name == "__class__" else NOTHING
        if name.startswith("__") and name not in _OF_ITS_OWN:  # as `__globals__`, which leads to any variable
            return self.unreadable(Call(None, (receiver,)))
        if found >= FOREIGN or any(isinstance(one, ModuleType) and not known.rule_for(one) for one in top(found, SOME)):
            found |= FOREIGN | self.looked_up(one(feeds.PLAIN, name))
        found |= feeds.HELD if found & (FOREIGN | feeds.OBJECT) and feeds.functions_in(found) else NOTHING
        if name in _OF_A_VERSION:
            listed = frozenset(strand for strand in found if feeds.trust_of(strand) == feeds.LISTED)
            found |= feeds.trusted(listed, feeds.LISTED, feeds.VERSION)
        for _, library, _, _ in libraries:
            is_module, rule = isinstance(library, ModuleType), known.rule_for(library)
            if is_module and is_users(library):
                found |= self.held((module(vars(library)), name))
            elif is_module and (callable(value := getattr(library, name, None)) or isinstance(value, ModuleType)):
                found |= self.context.feed_of(value)
            else:
                is_plain = rule in ("plain", "scalar") and (is_module or name in known.READING)
                found |= one(CODE, object) if is_plain else FOREIGN
        return found if very or libraries else found | LITERAL

    def method(self, receiver: Feed, name: str, call: Call) -> Feed:
        own, receiver, found = receiver, self.opened(receiver), NOTHING
        if methods := _methods(receiver, name):
            given = call._replace(arguments=(own, *call.arguments))
            if receiver >= feeds.CLASS or any(Names(one.node).positional[:1] != ["self"] for one in methods):
                is_of_class = any(Names(one.node).positional[:1] == ["cls"] for one in methods)
                kind = feeds.CLASS if is_of_class else NOTHING
                given = Call(call.node, rest=self.whole(given.all()) | LITERAL | kind)
            chosen = feeds.unlisted(strand for strand in own if strand.use == MADE and not strand.at)  # its class too
            with self.setting(control=self.control | chosen):
                found = chosen.union(*(self.function(method, given) for method in methods))
            # It may instead be something that such an object holds, or a function that was put in the method's place.
            if not (receiver >= feeds.HELD or name in known.CHANGING or name in assigned):
                return found
        if receiver & (feeds.OURS | feeds.SOURCES | feeds.RUNTIME):
            return found | self._ours(receiver, name, call)
        if top(receiver, CODE):
            return found | self.call(self.attribute(call.node, receiver, name), call)
        is_known = not (receiver >= FOREIGN or known.has_other_code(call))
        plain = known.of_method(self, receiver, name, call) if is_known else None
        if plain is None and not (methods or name in assigned or name.startswith("model_")):  # the last are pydantic's
            return self.foreign(receiver, call)
        return found | (self.call(self.whole(receiver), call) if plain is None else plain)

    def call(self, callee: Feed, call: Call) -> Feed:
        codes, rest = top(callee, CODE), [strand for strand in callee if strand.use != CODE]
        defaults = [s for f in codes if type(f) is Def and f.recorded and not f.waiting for s in f.defaults]
        found = self.grounds([*rest, *feeds.unlisted(defaults)]) if codes and (rest or defaults) else NOTHING
        around, self.control = self.control, self.control | found
        for code in codes:
            result = self.function(code, call) if type(code) is Def else known.of_function(self, code, call)
            found |= self.foreign(NOTHING, call) if result is None else result
        self.control = around
        if codes and not (rest and any(strand.use in (SOME, KIND) for strand in rest)):
            return found
        # It holds some of the user's functions, as a class or a `partial` does, and may call any of them.
        held, is_class = self.whole(rest), callee >= feeds.CLASS and called(call.node) not in assigned
        functions, libraries = feeds.functions_in(held), [c for c in top(held, SOME) if type(c) not in (Def, object)]
        is_other = held >= FOREIGN or (held >= feeds.OBJECT and not is_class) or not all(map(known.rule_for, libraries))
        if is_other or not (functions or is_class):
            return found | self.foreign(held, call)
        given = self.computed(call.node, held | call.all()) - feeds.CLASS
        functions = [function for function in functions if function.name.endswith(("init__", "new__")) or not is_class]
        return found | given | self.whole(self.callbacks(functions, call, given))

    # The user's code

    def function(self, function: Def, call: Call) -> Feed:
        node, call = function.node, function.waiting or call
        if given := function.given:
            return self.function(function._replace(given=None), given.and_then(call))
        if node and Names(node).yields and not call.is_handed:
            return self.lazily(call.node, one(CODE, function) | call.all(), self.hand_over, one(CODE, function), call)
        if type(node) is ast.AsyncFunctionDef and not (call.is_handed or type(call.node.parent) is ast.Await):
            return self.coroutine(function, call)
        if self.control >= feeds.LATER:
            self.context.background[function.name] = function
        if function.recorded != "agentic_function" and not (function.recorded and self.context.is_run):
            self.visit(call, node, function)
            return self.inline(function, call) if node else self.unreadable(call)
        self.visit(call, function.name, function)
        found = self.claim(None if call.is_handed else call.node, function.name)
        if function.scope.around and feeds.functions_in(found):  # a real closure does not show whose variables it has
            found |= {feeds.loose(s) for s in self.mentioned([function]) if type(s.what) is Def}
        if node and self._may_change(function):  # its result is its event, but it may change more, or return an object
            with self.setting(within=self.grounds(found), catches=""):
                named = (*call.keywords, ("runtime", feeds.RUNTIME))
                returned = self.whole(self.inline(function, call._replace(keywords=named)), mentions=False)
            found |= {strand for strand in returned if strand.use == SOME and top(found, SOME)}
        return found

    def _may_change(self, function: Def) -> bool:
        """An agentic function shows that when it runs, unless results keep it from running."""
        is_decided = feeds.FIRM in map(feeds.trust_of, self.decided)
        return function.recorded != "agentic_function" or function.node in loud or is_decided

    def inline(self, function: Def, call: Call) -> Feed:
        node, names = function.node, Names(function.node)
        if node in self.path or self.is_spent:
            return self.lasting(self.foreign(one(CODE, function), call._replace(node=None)))
        first, jumps, decided = len(self.exits), dict(self.jumps), self.decided | (self.within or NOTHING)
        inner = {"path": (*self.path, call.node, node), "outer_loops": len(self.loops), "is_running": False}
        scope = self.scope_for((node, call.node), function.scope, names.own, names.globals)
        with self.setting(scope=scope, control=decided, under=self.decided, returned=NOTHING, **inner):
            for name, feed in parameters(function, call).items():
                self.bind(name, feed | self.held((scope, name)))
            values = [self.value(part) for part in names.body]
            self.join_exits(first)
            returned = self.returned if isinstance(names.body[0], ast.stmt) else values[0]
        if not names.has_closures:  # its variables end with it
            self.variables = {key: feed for key, feed in self.variables.items() if key[0] is not scope}
        self.jumps, self.exits[first:] = jumps | {ast.Try: self.jumps.get(ast.Try, NOTHING)}, []
        return returned or LITERAL

    def hand_over(self, callee: Feed, call: Call) -> Feed:
        """A call that is made elsewhere than it is written."""
        self.has_handed_over = True
        with self.setting(is_handed=True, is_running=False):
            return self.repeat(lambda: self.call(callee, call._replace(is_handed=True)))

    def errors(self, work: Callable[..., Feed], *arguments: Any) -> Feed:
        """What decides whether it raises, for a future that keeps the error. Nothing else of this pass remains."""
        copies = {"stores": dict(self.stores), "variables": dict(self.variables), "growth": self.growth}
        with self.setting(catches="anything", jumps={}, visits={}, exits=[], **copies):
            work(*arguments)
            return frozenset(s for s in self.jumps.get(ast.Try, ()) if feeds.trust_of(s) != feeds.PRESENT)

    def later(self, given: Feed, work: Callable[..., Feed], *arguments: Any) -> Feed:
        """Work that may outlast the statement. What it does then joins the outside."""
        self.give(given, lasting=False)
        with self.setting(control=self.control | feeds.LATER):
            return self.whole(work(*arguments) | self.errors(work, *arguments) | given) | feeds.LATER | feeds.POOL

    def callbacks(self, functions: list[Def], call: Call, fed: Feed) -> Feed:
        """Each may be called any number of times, with anything that `fed` holds."""
        given, codes = Call(call.node, rest=fed | LITERAL), [one(CODE, f) for f in functions if f.node not in self.path]
        turns = self.grounds(fed if codes else ())
        with self.setting(control=self.control | feeds.unlisted(turns), loops=(*self.loops, turns)):
            return NOTHING.union(*(self.hand_over(code, given) for code in codes))

    def coroutine(self, function: Def, call: Call) -> Feed:
        waiting = function._replace(defaults=function.defaults | self.whole(call.all()))
        return one(CODE, waiting._replace(waiting=call._replace(is_handed=True))) | self.decided

    def awaited(self, feed: Feed) -> Feed:
        waiting = [strand for strand in feed if not strand.at and getattr(strand.what, "waiting", None)]
        found = feed.difference(waiting)
        with self.setting(control=self.control | feeds.unlisted(s for s in found if s.use == MADE and not s.at)):
            return found.union(*(self.hand_over(one(CODE, s.what), s.what.waiting) for s in waiting))

    def lazily(self, node: Any, code: Feed, work: Callable[..., Feed], *arguments: Any) -> Feed:
        """A generator is gone through where it is made. A later statement that draws from it has ambient events."""
        with self.setting(control=self.control | (NOTHING if is_drawn(node) else feeds.LAZY)):
            return self.computed(node, work(*arguments) | code) | (NOTHING if is_used_up(node) else FOREIGN)

    # Other code

    def _ours(self, receiver: Feed, name: str, call: Call) -> Feed:
        """A method of a session, of its evidence, of a runtime, or of something that these returned."""
        if name == "async_exec" and type(call.node.parent) is not ast.Await:
            return self.coroutine(Def(name, None, self.scope, recorded="agentic_function"), call)
        self.visit(call)
        found, read = self.claim(call.node, name, if_any=not name.endswith("exec")), self.reads(call.node)
        given = self.whole(call.all(), mentions=name != "run")
        # It may call the functions that it is given, but not the plain methods of an object, such as a model's.
        tools = [
            f
            for f in feeds.functions_in(given)
            if f.recorded or "exec" in name or not (f.node and Names(f.node).is_method)
        ]
        with self.setting(within=self.grounds(found | read)):
            self.callbacks(list(filter(self._may_change, tools)), call, given)
        if name.startswith(("export", "commit", "to_")):
            self.give(receiver | given | read)
        if name in ("exec", "async_exec", "find") or (found and name == "sql"):
            return found or self.computed(call.node, given)
        # Sources, runs and judgments are read by events of their own.
        listed = {feeds.Strand(MADE, s.what._replace(trust=feeds.LISTED)) for s in found if s.use == VERY}
        if listed or read or receiver >= feeds.SOURCES:
            given = {"run": NOTHING, "add": call.at(0, "name")}.get(name, given)  # the others record the rest
            given |= {strand for strand in receiver if strand.use == MADE}
            chosen = feeds.unlisted(self.grounds(given)) | (feeds.OBJECT | read if read else NOTHING)
            return self.computed(call.node, chosen.union(listed or self.context.listing(feeds.SOURCES)))
        self.change(receiver, given if name in known.CHANGING else NOTHING, None)
        which = NOTHING if name == "run" else feeds.unlisted(self.grounds(call.at(0, "name")))  # grid or judgment
        return FOREIGN if name == "span_processor" else receiver | which | self.new(call.node, SOME)

    def named_in(self, feed: Feed) -> list[feeds.Variable]:
        """Other code may look up the variables that a text names."""
        texts = " ".join(strand.what for strand in feed if strand.use == feeds.PLAIN and strand.what)
        named = map(self.scope.variable, set(re.findall(r"[^\W\d]\w*", texts)))
        return [one for one in named if one in self.variables or one[1] in (one[0].values or one[0].names)]

    def looked_up(self, feed: Feed) -> Feed:
        """The grounds of those variables. Other code does not call a function whose name it only reads."""
        named = (strand for variable in self.named_in(feed) for strand in self.might_read(variable))
        return self.grounds([strand for strand in named if type(strand.what) is not Def])

    def foreign(self, callee: Feed, call: Call) -> Feed:
        """It may read and change the outside and its arguments, and read what their texts name.

        It may call a function that it is given at any time, so it is given all that the function mentions.
        """
        self.visit(call)
        given = self.whole(callee | call.all()) | self.reads(call.node)
        if called(call.node).endswith(("exec", "eval", "_magic")):  # the text is code
            given |= self.whole(strand for variable in self.named_in(given) for strand in self.might_read(variable))
        self.give(grounds := self.looked_up(given).union(strand for strand in given if strand.use == MADE))
        given |= self.mentioned(list(filter(self._may_change, feeds.functions_in(given))))
        functions = feeds.functions_in(given)  # what it changes rests on what they mention, but has no such methods
        kept = FOREIGN.union(feeds.Strand(SOME, Def("", f.node, f.scope, NOTHING, f.recorded)) for f in functions)
        for box in [strand.what for strand in given if type(strand.what) is object]:
            self.put(box, kept)
        self.is_partial |= bool(functions)
        self.context.background |= {function.name: function for function in functions}
        for function in [*functions, *self.context.background.values()]:  # it may call those that it was given before
            for variable in map(function.scope.variable, Names(function.node).outer if function.node else ()):
                self.variables[variable] = self.variables.get(variable, BEFORE) | kept
        return grounds | self.outside() | kept | LITERAL

    def unreadable(self, call: Call) -> Feed:
        """Code without source, or a look at all the variables."""
        found = self.foreign(self.context.everything() | self.context.listing(feeds.SOURCES), call)
        for variable in self.named_in(call.all()) if called(call.node) == "exec" else ():
            self.variables[variable] = self.variables.get(variable, BEFORE) | found
        return found


def _methods(receiver: Feed, name: str) -> list[Def]:
    held = feeds.functions_in(strand for strand in receiver if not strand.at)
    return [one for one in held if one.name == name and one.node and Names(one.node).is_method]


def parameters(function: Def, call: Call) -> dict[str, Feed]:
    names = Names(function.node)
    rest = frozenset(feeds.loose(s) if s.use == feeds.SHAPE and not s.at else s for s in call.rest)
    given = dict(zip(names.positional, call.arguments, strict=False)) | dict(call.keywords)
    extra = [feeds.inside(given[name], name) for name in given.keys() - set(names.named)]
    extra.append(feeds.inside(rest.union(*call.arguments[len(names.positional) :]), feeds.ANY))
    given = {name: given.get(name, rest | function.defaults) for name in names.named}
    return given | dict.fromkeys(names.starred, NOTHING.union(*extra))
