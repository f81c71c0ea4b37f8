"""What a call does: of the user's function, of a recorded one, and of all other code."""

import ast
import re
import sys
from collections.abc import Collection, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

from axon_nb.dataflow import exact, feeds, known, plain
from axon_nb.dataflow.context import Context, Root, is_quiet, is_users, module
from axon_nb.dataflow.events import GUESSED, LISTED, PRESENT, Logs
from axon_nb.dataflow.feeds import (
    CODE,
    FOREIGN,
    KIND,
    LATER,
    LAZY,
    LITERAL,
    MADE,
    NOTHING,
    SOME,
    VERY,
    Call,
    Def,
    Feed,
    one,
    top,
)
from axon_nb.dataflow.memory import BEFORE, Memory, Variables, merged
from axon_nb.dataflow.names import Names
from axon_nb.dataflow.outside import trusted
from axon_nb.dataflow.source import called, is_drawn
from axon_nb.dataflow.stack import Level

_words = lru_cache(maxsize=1024)(lambda text: set(re.findall(r"[^\W\d]\w*", text)))


class Visit(NamedTuple):
    """The evaluation has passed the call that is being made."""

    call: Call
    control: Feed
    variables: Variables
    function: Def | None = None
    start: Any = None  # the call in the statement itself that led to it


class Reached(Exception):
    """It got there along the running frames, so there is no need to go on."""


class Calls(Memory):
    levels: Sequence[Level] = ()  # the frames that are running, and the name of the function that they are calling
    name: str | None = None
    running: Collection[Any] = ()  # their statements
    level: Level | None = None  # the one whose present turn it is going through
    logs: Logs | None = None  # of that one, which began at this `depth` of the path. None for the statement's.
    depth = since = outer_loops = 0
    returned = NOTHING
    attempt: Any = None  # the statement or function that it began with
    given_away: frozenset[Any] = frozenset()
    targets: Collection[str] = ()  # the variables of the loops that it is in
    managers: Collection[str] = ()  # the kinds of the `with` statements that it is in
    catches = ""  # what a handler around it does
    awaits = is_open = is_exact = is_lazy = has_handed_over = False

    def __init__(self, context: Context, root: Root) -> None:
        super().__init__(context, root)
        self.logged = {node for node, _ in self.statement.logs}
        self.claimed: set[Any] = set()  # the logs that a rule has taken, and all that were found
        self.found: set[Any] = set()
        self.visits: list[Visit] = []
        self.exits: list[Variables] = []
        self.unfed: list[Any] = []  # the values of the running loops' variables that come from no result
        self.active: dict[Any, list[Feed]] = {}  # a function's node -> what it gives to itself, and gets back
        self.recursive: dict[Any, Feed] = {}  # the first of those, since a running task may be one that it began

    def value(self, node: Any) -> Feed:
        raise NotImplementedError

    def jump(self, kind: type, decided: Feed) -> None:
        self.jumps[kind] = self.jumps.get(kind, NOTHING) | decided

    def join_exits(self, first: int) -> None:
        for variables in self.exits[first:]:
            self.variables = merged(self.variables, variables)
        self.exits[first:] = [dict(self.variables)] * bool(self.exits[first:])

    def scope_for(self, node: Any, around: feeds.Scope, *names: Any) -> Any:
        scope = self.made.setdefault((node, around, self.path, self.turn), feeds.Scope(around, *names))
        self.depths[scope] = len(self.loops)
        return scope

    def visit(self, call: Call, function: Def | None = None, handed: str = "") -> None:
        last = self.levels[-1] if self.levels else None
        if handed:
            is_here = handed == self.name and not (last and last.calls(handed) and not self.is_lazy)
        else:
            is_here = bool(last and call.node is last.node and (self.level is last or not last.activation))
        if is_here and self.within is None:
            # Whoever draws from a generator may stop at any element.
            control = self.decided - LATER
            if self.is_lazy and self.levels:
                control |= self.all_read() | self.statement.handed()
            self.visits.append(Visit(call, control, dict(self.variables), function, (*self.path, call.node)[0]))
            if self.is_exact and not handed and self.level is last:
                self.visits = self.visits[-1:]
                raise Reached

    def all_read(self) -> Feed:
        return feeds.unlisted(self.grounds(NOTHING.union(*map(self.held, list(self.names_read)))))

    def claim(self, node: Any, name: str) -> Feed:
        """The results of a call, or of a read. Without a node, those of a function that was handed over."""
        logs = self.statement.logs
        keys = [(node, name)] if node else [key for key, log in logs.items() if key[1] == name and not log.is_direct]
        if self.within is not None:
            return self.within
        self.claimed.update(keys)
        return NOTHING.union(*map(self._results, keys))

    def _results(self, key: Any) -> Feed:
        self.found.add(key)
        entry = (*self.path[self.depth :], key[0])[0]
        log = self.statement.logs.get(key) if self.logs is None else self.logs.get((entry, *key))
        if not log or ((events := log.since(self.since)).start == events.end and not self.is_open):
            return NOTHING
        events = events._replace(end=sys.maxsize) if self.is_open else events  # with those that are yet to come
        if self.catches and key[1] not in known.ADDING:
            self.jump(ast.Try, one(MADE, events._replace(trust=PRESENT)))
        kinds = [one(KIND, kind) | self.new(key, SOME) for kind in log.kinds - {known.FIXED, known.HANDLE}]
        return one(VERY, events).union(*kinds)

    def left_over(self, node: Any) -> Feed:
        """Events that no rule expects here, as when `f"{doc}"` reads a text."""
        keys = [key for key in self.statement.logs if key[0] is node and key not in self.claimed]
        return feeds.used_as(MADE, (s for key in keys for s in self._results(key) if s.use == VERY))

    def extend(self, owner: Feed, members: Feed) -> None:
        """A result that stands in the list plainly had a value."""
        own = {feeds.Strand(MADE, s.what._replace(trust=PRESENT)) for s in members if s.use == VERY}
        shape = feeds.used_as(feeds.SHAPE, self.decided - LATER) | feeds.UNEVEN | (self.decided & LATER)
        self.change(owner, members | feeds.inside(self.decided - own, feeds.ANY) | shape, feeds.SHAPE)

    # Finding what is called

    def attribute(self, node: Any, receiver: Feed, name: str) -> Feed:
        if name in ("text", "value") and (read := self.claim(node, name)):
            return read | feeds.unlisted(self.grounds(receiver))
        if known.OURS in top(receiver, KIND):
            return one(KIND, known.SOURCES) if name == "evidence" else receiver
        very = frozenset(strand for strand in receiver if strand.use == VERY and not strand.at)
        libraries = [code for code in top(receiver, CODE) if type(code) is not Def]
        others = receiver - very - {feeds.Strand(CODE, library) for library in libraries}
        found = self.member(very, name) | self.whole(others)
        for library in libraries:
            value = getattr(library, name, None)
            if isinstance(library, ModuleType) and is_users(library):
                found |= self.held((module(vars(library)), name))
            elif isinstance(library, ModuleType) and (callable(value) or isinstance(value, ModuleType)):
                found |= self.context.feed_of(value)
            else:
                is_plain = known.rule_for(library) in ("plain", "scalar") and name not in known.CHANGING
                found |= one(CODE, type) if is_plain else FOREIGN
        return found if very or libraries else found | LITERAL

    def stored_in_code(self, target: Any, owner: Feed, feed: Feed) -> None:
        """An assignment may change a module, a function or a class, or run a setter."""
        name = getattr(target, "attr", "")
        variables = [(module(vars(m)), name) for m in top(owner, CODE) if isinstance(m, ModuleType) and is_users(m)]
        if feeds.functions_in(owner) and not any(type(strand.what) is object for strand in owner):
            variables += [self.scope.variable(getattr(target.value, "id", ""))]
        elif top(owner, CODE) and not variables:
            self.foreign(FOREIGN, Call(target, (feed,)))
            self.put("stdout", LITERAL if name == "stdout" else NOTHING)
        setters = [f for f in feeds.functions_in(owner) if f.name in (name, "__setattr__", "__setitem__")]
        self.callbacks(setters, Call(target), self.whole(owner | feed, mentions=False))
        self.change(owner, self.whole(owner) if name and owner >= feeds.OBJECT else NOTHING, None)  # as `df.columns`
        for variable in variables:
            self.variables[variable] = self.held(variable) | self.whole(feed) | self.decided

    def method(self, receiver: Feed, name: str, call: Call) -> Feed:
        receiver = self.opened(receiver)
        kinds, own = set(top(receiver, KIND)), frozenset(strand for strand in receiver if not strand.at)
        if methods := [f for f in feeds.functions_in(own) if f.name == name and f.node and Names(f.node).is_method]:
            takes_self = all(Names(f.node).positional[:1] in (["self"], ["cls"]) for f in methods)
            given = Call(call.node, (receiver, *call.arguments), *call[2:])
            if not takes_self or known.CLASS in kinds:
                given = Call(call.node, rest=self.whole(given.all()) | LITERAL)
            return NOTHING.union(*(self.function(method, given) for method in methods))
        if kinds & {known.OURS, known.SOURCES, known.RUNTIME}:
            return self._ours(receiver, name, call)
        if top(receiver, CODE):
            return self.call(self.attribute(call.node, receiver, name), call)
        found = None if known.FOREIGN in kinds else plain.of_method(self, receiver, name, call)
        return self.call(self.whole(receiver), call) if found is None else found

    def call(self, callee: Feed, call: Call, *, handed: bool = False) -> Feed:
        codes, rest = top(callee, CODE), frozenset(strand for strand in callee if strand.use != CODE)
        defaults = [feeds.unlisted(code.defaults) for code in codes if type(code) is Def and code.recorded]
        found = self.grounds(rest.union(*defaults)) if codes else NOTHING
        with self.setting(control=self.control | found):
            for code in codes:
                result = self.function(code, call, handed) if type(code) is Def else plain.of_function(self, code, call)
                found |= self.foreign(NOTHING, call) if result is None else result
        return found if codes and not top(rest, SOME) + top(rest, KIND) else found | self._unclear(rest, call)

    def _unclear(self, callee: Feed, call: Call) -> Feed:
        """It holds some of the user's functions, as a class or a `partial` does, and may call any of them."""
        callee = self.whole(callee)
        functions, given = feeds.functions_in(callee), self.computed(call.node, callee | call.all())
        libraries = [code for code in top(callee, SOME) if type(code) not in (Def, object)]
        is_class = known.CLASS in top(callee, KIND)
        if callee >= FOREIGN or not (functions or is_class) or not all(map(known.rule_for, libraries)):
            return self.foreign(callee, call)
        if is_class:
            given, functions = given - one(KIND, known.CLASS), [f for f in functions if f.name.endswith("init__")]
        self.visit(Call(call.node, rest=given))
        return given | self.whole(self.callbacks(functions, call, given))

    # The user's code

    def function(self, function: Def, call: Call, handed: bool = False) -> Feed:
        node = function.node
        is_task = isinstance(node, ast.AsyncFunctionDef) and not isinstance(getattr(call.node, "parent", 0), ast.Await)
        if not handed and node and isinstance(call.node, ast.Call) and (is_task or Names(node).yields):
            return self.deferred(function, call, is_drawn(call.node) if Names(node).yields else self.awaits)
        if self.control >= LATER:
            self.context.background.add(function.name)
        if function.recorded == "agentic_function" or (function.recorded and self.context.is_run):
            return self._recorded(function, call, handed)
        return self.inline(function, call, handed) if node else self.unreadable(call)

    def hand_over(self, callee: Feed, call: Call, *, later: bool = False) -> Feed:
        """A call that is made elsewhere than it is written. A `later` one may outlast the statement."""
        found, self.has_handed_over = [NOTHING], True
        if later:
            self.give(call.all(), lasting=False)
        control = self.control | LATER if later else self.control
        is_open = self.name is not None  # it may still be going on
        with self.setting(logs=None, level=None, is_exact=False, control=control, is_open=is_open):
            self.repeat(lambda: found.append(self.call(callee, call, handed=True)))
        return self.computed(call.node, found[-1] | callee | call.all()) | LAZY | LATER if later else found[-1]

    def deferred(self, function: Def, call: Call, is_used_here: bool) -> Feed:
        """A generator or a coroutine."""
        is_lazy = self.is_lazy or not (is_used_here or isinstance(function.node, ast.AsyncFunctionDef))
        with self.setting(is_lazy=is_lazy):
            found = self.hand_over(one(CODE, function), call)
        return found if is_used_here else self.computed(call.node, found | call.all() | one(CODE, function)) | LAZY

    def drawn(self, node: Any, feed: Feed) -> Feed:
        """A variable that holds generators or coroutines may run them wherever it is used."""
        if not any(strand.what == known.LAZY and strand.use == KIND for strand in self.opened(feed, deep=True)):
            return feed
        functions = feeds.functions_in(feed := self.whole(feed) - LAZY)
        with self.setting(is_lazy=not all(isinstance(f.node, ast.AsyncFunctionDef) for f in functions)):
            return feed | self.whole(self.callbacks(functions, Call(node), feed))

    def callbacks(self, functions: list[Def], call: Call, fed: Feed, *, later: bool = False) -> Feed:
        if not functions:
            return NOTHING
        given = Call(call.node, rest=fed | LITERAL)
        with self.setting(control=self.control | feeds.unlisted(self.grounds(fed - FOREIGN if later else fed))):
            functions = [function for function in functions if function.node not in self.active]
            return NOTHING.union(*(self.hand_over(one(CODE, function), given, later=later) for function in functions))

    def _recorded(self, function: Def, call: Call, handed: bool) -> Feed:
        """Its result is its event. Its code is gone through only for what else it changes."""
        self.visit(call, function, function.name if handed else "")
        found = self.claim(None if handed else call.node, function.name)
        if function.node and Names(function.node).only_asks is None and not is_quiet.get(function.node):
            within = self.grounds(found)
            named = (*((name, feed | within) for name, feed in call.keywords), ("runtime", one(KIND, known.RUNTIME)))
            with self.setting(within=within, level=None, catches=""):
                call = Call(call.node, tuple(feed | within for feed in call.arguments), named, call.rest)
                returned = self.whole(self.inline(function, call, handed=False), mentions=False)
            own = {box for key, box in self.made.items() if len(key) == 3 and call.node in key[1]}
            if top(found, SOME):  # it may hand back an object that has another name here
                found |= {strand for strand in returned if strand.use == SOME and strand.what not in own}
        return found

    def inline(self, function: Def, call: Call, handed: bool) -> Feed:
        if again := self.active.get(function.node):  # it calls itself
            again[0] |= self.whole(call.all() | self.decided) | LITERAL
            return again[1]
        pairs = zip([None, *self.levels], self.levels, strict=False)
        above, level = next(((a, b) for a, b in pairs if b.owner is function.node and b.activation), (None, None))
        is_direct = self.level is above and call.node is above.node and above.is_next if above else self.level is level
        if level and is_direct and not handed:
            return self._through(function, call, level)
        returned = self._through(function, call, None)
        if level and not (above and above.activation and above.calls(function.name)):  # it may be the running call
            with self.setting(is_exact=False):
                self._through(function, call, level)
        return returned

    def _through(self, function: Def, call: Call, level: Level | None) -> Feed:
        node, names, first, before = function.node, Names(function.node), len(self.exits), None
        again = self.active[node] = [self.recursive.get(node, NOTHING) if level else NOTHING, NOTHING]
        rest = frozenset(feeds.loose(s) if s.use == feeds.SHAPE and not s.at else s for s in call.rest)
        given = dict(zip(names.positional, call.arguments, strict=False)) | dict(call.keywords)
        extra = [feeds.inside(given[name], name) for name in given.keys() - set(names.named)]
        extra.append(feeds.inside(rest.union(*call.arguments[len(names.positional) :]), feeds.ANY))
        given = {name: given.get(name, rest | function.defaults) for name in names.named}
        given |= dict.fromkeys(names.starred, NOTHING.union(*extra))
        jumps, path, loops = dict(self.jumps), (*self.path, call.node), len(self.loops)
        running = level and level.activation
        own = {"logs": running.logs, "since": running.began, "turn": node, "depth": len(path)} if running else {}
        with self.setting(level=level, path=path, control=self.decided, returned=NOTHING, outer_loops=loops, **own):
            scope = self.scope_for(node, function.scope, names.own, names.globals)
            with self.setting(scope=scope, under=self.decided):
                while before != (before := list(again)):
                    self.control |= self.grounds(again[0])
                    for name, feed in given.items():
                        feed |= again[0] | self.held((self.scope, name))
                        is_seen = level and name in names.steady
                        self.bind(name, exact.narrowed(self, feed, level.value_of(name)) if level and is_seen else feed)
                    # What comes after the running statement has not happened yet.
                    ends = [
                        n for n, part in enumerate(names.body, 1) if part in self.running and (level or not call.node)
                    ]
                    values = [self.value(part) for part in names.body[: min(ends, default=None)]]
                    self.returned |= NOTHING if isinstance(names.body[0], ast.stmt) else values[0]
                    self.join_exits(first)
                    again[1] |= self.whole(self.returned) if again[0] else NOTHING
            returned = self.returned or LITERAL
        if not names.has_closures:  # its variables end with it
            self.variables = {key: feed for key, feed in self.variables.items() if key[0] is not scope}
        self.jumps = jumps | {ast.Try: self.jumps.get(ast.Try, NOTHING)}
        self.recursive[node] = self.active.pop(node)[0]
        del self.exits[first:]
        return returned

    # Other code

    def _ours(self, receiver: Feed, name: str, call: Call) -> Feed:
        """A method of a session, of its evidence, of a runtime, or of something that these returned."""
        is_task = name == "async_exec" and not isinstance(call.node.parent, ast.Await)
        self.visit(call, handed=name if is_task else "")
        found, given = self.claim(None if is_task else call.node, name), self.whole(call.all(), mentions=name != "run")
        with self.setting(within=self.grounds(found | (read := self.left_over(call.node)))):
            self.callbacks([f for f in feeds.functions_in(given) if not is_quiet.get(f.node)], call, given)
        if name.startswith(("export", "commit", "to_")):
            self.give(receiver | given)
        if is_task or name in ("exec", "async_exec", "find") or (found and name == "sql"):
            return found | (LATER if is_task and not self.awaits else NOTHING) or self.computed(call.node, given)
        # Sources, runs and judgments are read by events of their own.
        listed = {feeds.Strand(MADE, s.what._replace(trust=LISTED)) for s in found if s.use == VERY}
        if listed or read or known.SOURCES in top(receiver, KIND):
            chosen = feeds.unlisted(self.grounds(() if name == "run" else given)) | (feeds.OBJECT if read else NOTHING)
            return self.computed(call.node, chosen.union(listed or self.context.listing(known.SOURCES)))
        self.change(receiver, given if name in known.CHANGING | {"append", "extend"} else NOTHING, None)
        return FOREIGN if name == "span_processor" else receiver | self.new(call.node, SOME)

    def named_in(self, feed: Feed) -> list[feeds.Variable]:
        """Other code may look up the variables that a text names."""
        named = map(self.scope.variable, {w for s in feed if s.use == feeds.PLAIN and s.what for w in _words(s.what)})
        return [one for one in named if one in self.variables or one[1] in (one[0].values or one[0].names)]

    def foreign(self, callee: Feed, call: Call) -> Feed:
        """It may read and change the outside and its arguments, read what their texts name, and call what they hold."""
        self.visit(call)
        given = self.whole(callee | call.all()) | self.left_over(call.node)
        for variable in self.named_in(given):
            named = self.grounds(strand for strand in self.held(variable) if type(strand.what) is not Def)
            writer = None if variable in self.variables else self.context.writers.get(variable[1])
            is_set = not (writer and writer.cell) or self.statement.follows(writer.cell, writer.text)
            given |= named if is_set else trusted(named, GUESSED)
        self.give(given)
        self.change(given - FOREIGN, FOREIGN, None)
        # A function that it was given before is called with all of the outside already.
        new = [function for function in feeds.functions_in(given) if (function, self.decided) not in self.given_away]
        self.given_away |= {(function, self.decided) for function in new}
        returned = self.lasting(self.callbacks(new, call, given | FOREIGN, later=True))
        self.give(returned)
        kept = frozenset(s for s in given | returned if s.use == MADE or type(s.what) is Def)
        return kept | self.outside() | FOREIGN | LITERAL

    def unreadable(self, call: Call) -> Feed:
        """Code without source, or a look at all the variables."""
        named = self.named_in(call.all())
        boxes = (s for variable in named for s in self.whole(self.held(variable)) if type(s.what) is object)
        found = self.foreign(self.context.everything().union(self.context.listing(known.SOURCES), boxes), call)
        for variable in named if called(call.node) == "exec" else ():
            self.variables[variable] = self.variables.get(variable, BEFORE) | found
        return found
