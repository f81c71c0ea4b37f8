"""Goes through a statement with feeds in place of values. It takes every branch, and repeats each loop."""

import ast
import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from types import ModuleType
from typing import Any

from axon_nb.dataflow import feeds
from axon_nb.dataflow.calls import Calls
from axon_nb.dataflow.context import assigned, is_users, loud, module
from axon_nb.dataflow.feeds import ANY, BOX, CUT, LITERAL, MADE, NOTHING, SHAPE, UNEVEN, Feed, inside, one, top, used_as
from axon_nb.dataflow.memory import merged
from axon_nb.dataflow.names import LAZY_CALLS, Names, bound_in, called, is_drawn, parsed


class Evaluator(Calls):
    limit = 8000  # of its work
    stamp: Any = None
    targets: Collection[str] = ()  # the variables of the loops that it is in

    def stamp_now(self) -> Any:
        shared = len(self.step.root.logs) if self.step.root and self.has_handed_over else 0
        return len(self.step.logs), shared, len(loud), [log.kinds for log in self.claimed.values()]

    def go_through(self) -> "Evaluator":
        """Again while it grows, if what is handed over may see what is stored after it."""
        growth, node, variables = None, self.step.node, self.variables
        while node and growth != self.growth and (growth is None or self.has_handed_over):
            growth, self.variables = self.growth, dict(variables)
            feed = self.value(node)
            self.returned |= NOTHING if isinstance(node, ast.stmt) else feed
            self.is_running = False  # its own calls come before what it stores after them
        return self

    def anything(self) -> Feed:
        """The grounds of what came by a road that the source does not show. Without source, all that came before."""
        if not self.step.node:
            return self.context.everything()
        handed = feeds.Slice(self.statement.handed, 0, len(self.statement.handed.events))
        return self.lasting(self.grounds(NOTHING.union(*self.read.values())) | self.outside() | one(MADE, handed))

    def block(self, nodes: Sequence[Any]) -> bool:
        """Whether it ends its turn of a loop."""
        for node in nodes:
            self.value(node)
            self.exits += [dict(self.variables)] if self.catches else []  # a handler may find them as they are here
        return bool(nodes) and isinstance(nodes[-1], ast.Continue | ast.Break)

    def value(self, node: Any) -> Feed:
        """Of an expression. A statement is gone through in the same way."""
        self.steps += 1
        if self.steps > self.limit:
            raise RecursionError
        feed: Feed = getattr(self, "_" + type(node).__name__, self._operation)(node) or LITERAL
        if node in self.logged and not isinstance(node, ast.stmt | ast.Attribute | ast.Call):
            feed |= self.reads(node)
        if feed >= feeds.FOREIGN:  # any use may change it, as with an iterator or a `defaultdict`
            self.give(feed - feeds.FOREIGN, lasting=False)
        if self.catches == "anything" and isinstance(node, ast.expr | ast.Assert):
            risks = self.grounds(s for s in feed if not s.at and (s.part or s.use == MADE or s in feeds.FOREIGN))
            self.jump(ast.Try, risks if isinstance(node, ast.Subscript) else feeds.unlisted(risks))
        return feed

    def _operation(self, node: Any) -> Feed:
        """It makes a new object, which holds what its operands held."""
        feed = NOTHING.union(*(self.value(one) for one in ast.iter_child_nodes(node) if isinstance(one, ast.expr)))
        whole = NOTHING if isinstance(node, ast.Expr) else self.whole(feed)
        scalar = frozenset(strand for strand in whole if strand.use in (MADE, feeds.PLAIN))
        if isinstance(node, ast.JoinedStr) or (scalar == whole and not isinstance(node, ast.Set)):
            return scalar | LITERAL
        return self.computed(node, whole) - {feeds.Strand(feeds.SOME, box) for box in top(feed, BOX)}

    def _Name(self, node: ast.Name) -> Feed:
        feed = (self.held if self.is_sure else self.might_read)(self.scope.variable(node.id))
        self.read[node.id] = self.read.get(node.id, NOTHING) | feed
        return feed

    def _Constant(self, node: ast.Constant) -> Feed:
        return one(feeds.PLAIN, node.value) if type(node.value) is str else LITERAL

    def _Assign(self, node: Any) -> Feed:
        feed = self.value(node.value) if node.value else NOTHING
        for target in getattr(node, "targets", [node.target] if node.value and hasattr(node, "target") else []):
            self.assign(target, feed)
        return feed

    _AnnAssign = _NamedExpr = _Assign

    def assign(self, target: Any, feed: Feed) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, feed)
        elif isinstance(target, ast.Tuple | ast.List):
            is_spread = any(isinstance(element, ast.Starred) for element in target.elts)
            self.jump(ast.Try, self.shape_of(feed) - CUT if self.catches == "anything" else NOTHING)
            for index, element in enumerate(target.elts):
                part = self.computed(element, feed | CUT) if is_spread else self.at_position(feed, index)
                self.assign(element.value if isinstance(element, ast.Starred) else element, part)
        else:
            owner, key = self.value(target.value), getattr(target, "slice", ast.Constant(None))
            feed |= self.whole(owner) if isinstance(key, ast.Slice) else NOTHING  # its members may move
            # Under a fixed key the last turn's store stands, unless each turn has an object of its own.
            turns = self.loops if type(_key(key)) is str and getattr(target.value, "id", "") not in self.targets else ()
            self.change(owner, self.entry(key, feed.union(self.decided, *turns)) | used_as(SHAPE, self.decided), SHAPE)
            self._stored_in_code(target, getattr(target, "attr", ""), owner, feed)

    def _stored_in_code(self, target: Any, name: str, owner: Feed, feed: Feed) -> None:
        """An assignment may change a module, a function or a class."""
        codes, functions = top(owner, feeds.CODE), feeds.functions_in(owner)
        assigned.update([name] if name and (feeds.functions_in(feed) or top(feed, feeds.CODE)) else ())
        variables = [(module(vars(code)), name) for code in codes if isinstance(code, ModuleType) and is_users(code)]
        if owner >= feeds.CLASS or (functions and not any(type(strand.what) is object for strand in owner)):
            own = [one.scope.variable(one.name) for one in functions if one.node and not Names(one.node).is_method]
            variables += [self.scope.variable(getattr(target.value, "id", "")), *own]
        elif codes and not variables:
            self.foreign(feeds.FOREIGN, feeds.Call(target, (feed,)))
            self.put("stdout", LITERAL if name == "stdout" else NOTHING)
        self.change(owner, self.whole(owner) if name and owner >= feeds.OBJECT else NOTHING, None)  # as `df.columns`
        self.variables |= {variable: self.held(variable) | self.whole(feed) | self.decided for variable in variables}

    def _AugAssign(self, node: ast.AugAssign) -> None:
        old, more = self.value(node.target), self.value(node.value)
        if isinstance(node.op, ast.Add) and top(old, BOX) and not top(old, feeds.SOME):
            self.extend(old, self.elements(more))
        else:
            self.change(old, new := self.whole(old | more) | self.decided)
            self.assign(node.target, new | LITERAL)

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Attribute | ast.Subscript):
                self.change(owner := self.value(target.value), self.whole(owner | self.value(target)) | self.decided)
            elif isinstance(target, ast.Name) and self.decided:  # whether it is still there
                self.bind(target.id, self.value(target))

    def _Import(self, node: Any) -> None:
        for alias in node.names:
            name = getattr(node, "module", None) or (alias.name if alias.asname else alias.name.partition(".")[0])
            feed = self.context.feed_of(sys.modules[name]) if name in sys.modules else feeds.FOREIGN
            feed = self.attribute(node, feed, alias.name) if isinstance(node, ast.ImportFrom) else feed
            self.bind(alias.asname or alias.name.partition(".")[0], feed)

    _ImportFrom = _Import

    # Branches

    def either(self, decided: Feed, *branches: Callable[[], Any]) -> Feed:
        before, ends, found = self.variables, [], decided
        for branch in branches:
            self.variables = dict(before)
            with self.setting(control=self.control | decided):
                result = branch()
            if result is not True:  # or else what follows does not see its variables
                found |= result or NOTHING
                ends.append(self.variables)
        self.variables = reduce(merged, ends or [self.variables])
        return found

    def _If(self, node: Any) -> Feed:
        through, test = self.value if isinstance(node, ast.IfExp) else self.block, self.grounds(self.value(node.test))
        return self.either(test, partial(through, node.body), partial(through, node.orelse))

    _IfExp = _If

    def _BoolOp(self, node: Any) -> Feed:
        first, *others = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        feed = self.value(first) | (self.value(others.pop(0)) if isinstance(node, ast.Compare) else NOTHING)
        for part in others:
            feed |= self.either(self.grounds(feed), partial(self.value, part), list)
        return feed

    def _Compare(self, node: Any) -> Feed:
        """The end of a chain, and the message of an `assert`, are evaluated only sometimes."""
        is_chain = len(getattr(node, "ops", ())) > 1 or getattr(node, "msg", None)
        return self.scalar(self._BoolOp(node)) if is_chain else self._operation(node)

    _Assert = _Compare

    def _Match(self, node: ast.Match) -> None:
        def cases(case: ast.match_case, *later: ast.match_case) -> None:
            def otherwise() -> None:
                self.variables = merged(self.variables, before)
                return cases(*later) if later else None

            before = dict(self.variables)
            for name in bound_in([case.pattern]):
                self.bind(name, subject)
            test = self.grounds(subject.union(*map(self._operation, [case, *ast.walk(case.pattern)])))
            is_last = not case.guard and isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern
            self.either(test, partial(self.block, case.body), *[otherwise] * (not is_last))

        subject = self.computed(node, self.value(node.subject))
        cases(*node.cases)

    def _leave(self, node: Any) -> None:
        """What follows a jump happens only if the jump does not. A break also depends on which turn comes first."""
        feed = self.value(given) if (given := getattr(node, "value", getattr(node, "exc", None))) else LITERAL
        loops = {ast.Break: self.loops[-1:], ast.Return: self.loops[self.outer_loops :]}.get(type(node), ())
        decided = self.decided.union(*loops, CUT if loops else ())
        self.returned |= feed | (decided - self.under) if isinstance(node, ast.Return) else NOTHING
        if isinstance(node, ast.Raise) and self.catches:
            self.jump(ast.Try, self.grounds(feed) | decided)
        self.jump(ast.Continue if isinstance(node, ast.Raise) else type(node), decided)
        self.exits.append(dict(self.variables))

    _Return = _Raise = _Break = _Continue = _leave

    def _Try(self, node: Any) -> None:
        handlers = getattr(node, "handlers", None) or [ast.ExceptHandler(None, None, [])]
        caught = {ast.unparse(handler.type).rpartition(".")[2] if handler.type else "" for handler in handlers}
        first, around, halfway = len(self.exits), self.jumps.get(ast.Try, NOTHING), dict(self.variables)
        with self.setting(catches=self.catches or "a lack" if caught == {"Insufficient"} else "anything"):
            self.block(node.body)
        raised = self.jumps.get(ast.Try, NOTHING)
        self.jumps[ast.Try] = raised if self.catches else around
        raised |= self.grounds(NOTHING.union(*(self.value(one.type) for one in handlers if one.type)))

        def handle(handler: ast.ExceptHandler) -> bool:
            self.variables = dict(halfway)
            self.join_exits(first)
            if handler.name:
                self.bind(handler.name, self.computed(handler, raised))
            return self.block(handler.body)

        self.either(raised, partial(self.block, getattr(node, "orelse", ())), *(partial(handle, h) for h in handlers))
        if last := getattr(node, "finalbody", ()):
            self.join_exits(first)
            self.block(last)

    _TryStar = _Try

    def _With(self, node: Any) -> None:
        with self.setting(managers=self.managers):
            may_catch = False
            for item in node.items:
                functions = feeds.functions_in(feed := self.value(item.context_expr))
                self.managers |= feed & (feeds.POOL | feeds.FOREIGN) | (feeds.FOREIGN if functions else NOTHING)
                if item.optional_vars:
                    self.assign(item.optional_vars, feed)
                is_plain = not any(strand.use == feeds.KIND for strand in feed)  # as `suppress` is
                may_catch |= is_plain or called(item.context_expr) == "raises"
                may_catch |= any(one.node and Names(one.node).may_catch for one in functions)
            if may_catch:
                return self._Try(node)
            self.block(node.body)

    _AsyncWith = _With

    # Loops

    def _For(self, node: Any) -> None:
        def turn() -> Feed:
            if isinstance(node, ast.While):
                self.jump(ast.Break, self.grounds(self.value(node.test)))
            self.block(node.body)
            return NOTHING

        around = self.jumps.get(ast.Break, NOTHING)
        self.loop(node, NOTHING if isinstance(node, ast.While) else self.value(node.iter), turn)
        stopped, self.jumps[ast.Break] = self.jumps.get(ast.Break, NOTHING), around
        self.either(stopped, partial(self.block, node.orelse), list)

    _AsyncFor = _While = _For

    def loop(self, node: Any, over: Feed, body: Callable[[], Feed]) -> Feed:
        """Returns what the body gives in any turn."""
        shape, around, is_running = self.shape_of(over), self.jumps.get(ast.Continue, NOTHING), self.is_running
        self.jump(ast.Try, feeds.unlisted(shape) if self.catches == "anything" else NOTHING)

        def turn() -> Feed:
            first, members = len(self.exits), self.opened(over)
            if called(getattr(node, "iter", None)) in LAZY_CALLS:  # it sees what earlier turns have stored
                with self.setting(is_running=False):
                    members |= self.value(node.iter)
            named = {strand for strand in members if strand.at and type(strand.at[0]) is str}  # it gets only the keys
            element = self.member(members - named) | (LITERAL if named else NOTHING)
            if not isinstance(node, ast.While):
                self.assign(node.target, element)
            chosen = self.grounds(strand for strand in element if not strand.at and strand.use in (MADE, feeds.KIND))
            with self.setting(control=self.control | feeds.unlisted(chosen), is_running=is_running):
                self.visit(feeds.Call(node, (element,)), node)
                self.is_running = False
                found = body()
            self.jumps[ast.Continue] = around
            self.join_exits(first)
            return found

        with self.setting(loops=(*self.loops, shape), targets=(*self.targets, *Names(node).steady)):
            found = self.repeat(turn)
        if self.whole(over, mentions=False) >= feeds.FOREIGN:  # a later loop may find what this one has left
            self.give(found if self.control >= feeds.LAZY else NOTHING, lasting=False)
        return found

    def _ListComp(self, node: Any) -> Feed:
        over = self.value(node.generators[0].iter)
        with self.setting(scope=self.scope_for(node, self.scope, bound_in(one.target for one in node.generators))):
            found = self._turns(node.generators[0], over) | self.new(node)
        return self.computed(node, found) if isinstance(node, ast.SetComp) else found

    def _turns(self, node: ast.comprehension, over: Feed) -> Feed:
        return self.loop(node, over, partial(self._comprehension, node)) | used_as(SHAPE, self.shape_of(over))

    def _comprehension(self, node: Any) -> Feed:
        """What one turn of a `for` in it adds."""
        above, chosen = node.parent, NOTHING
        for test in node.ifs:
            chosen |= self.grounds(self.value(test))
            self.control |= chosen
        inner = above.generators[above.generators.index(node) + 1 :]
        shape = used_as(SHAPE, chosen) | UNEVEN if node.ifs or len(above.generators) > 1 else NOTHING
        if inner:
            return shape | inside(chosen, ANY) | self._turns(inner[0], self.value(inner[0].iter))
        if isinstance(above, ast.DictComp):
            return shape | self.entry(above.key, self.value(above.value) | chosen)
        feed = self.value(above.elt)
        is_call = (above.elt, called(above.elt)) in self.claimed  # which knows what decided it
        return shape | inside(feed if is_call else feed | chosen, ANY)

    _SetComp = _DictComp = _ListComp

    def _GeneratorExp(self, node: Any) -> Feed:
        def tried() -> Feed:  # each element decides whether the next is made
            self.control |= feeds.unlisted(self.grounds(found := self._ListComp(node)))
            return found

        if called(node.parent) in ("any", "all", "next"):
            with self.setting(control=self.control):
                return self.repeat(tried)
        function = one(feeds.CODE, feeds.Def("<genexpr>", node, self.scope))
        return self._ListComp(node) if is_drawn(node) else self.lazily(node, function, self._ListComp, node)

    # Displays and members

    def _List(self, node: Any) -> Feed:
        found = [self.new(node) if isinstance(node, ast.List) else NOTHING, UNEVEN if node.elts else NOTHING]
        is_spread = any(isinstance(part, ast.Starred) for part in node.elts)
        for index, part in enumerate(node.elts):
            feed = self.value(part)
            found.append(feed if isinstance(part, ast.Starred) else inside(feed, ANY if is_spread else index))
        return NOTHING.union(*found)

    _Tuple = _List

    def _Starred(self, node: ast.Starred) -> Feed:
        return self.elements(self.value(node.value))

    def _Dict(self, node: ast.Dict) -> Feed:
        pairs = zip(node.keys, map(self.value, node.values), strict=True)
        return self.new(node).union(*(self.entry(key, feed) if key else self.whole(feed) for key, feed in pairs))

    def entry(self, key: Any, feed: Feed) -> Feed:
        if type(_key(key)) is str:
            return inside(feed, key.value)
        if _is_name(index := self.value(key), key) and (type(key) is not ast.Name or key.id in self.targets):
            return inside(index, feeds.KEY) | inside(feed, ANY)
        return self.whole(index | feed | CUT).union(*self.loops)  # another entry may take its place

    def _Attribute(self, node: ast.Attribute) -> Feed:
        return self.attribute(node, self.value(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Feed:
        owner, index, step = self.value(node.value), self.value(node.slice), _key(node.slice)
        if isinstance(node.slice, ast.Slice):
            # Unless it is the first few, an element leaves it when another source is withdrawn.
            shape = self.shape_of(owner)
            listed = frozenset(s for s in shape if feeds.trust_of(s) == feeds.LISTED and not s.what.where)
            is_fixed = isinstance(node.slice.upper, ast.Constant | ast.Name | None) and not (self.grounds(index) - CUT)
            is_head = is_fixed and not (node.slice.lower or node.slice.step)
            moved = NOTHING if is_head else feeds.trusted(listed, feeds.FIRM)
            view = self.whole(owner) if owner & (feeds.OBJECT | feeds.FOREIGN) else NOTHING
            return self.elements(owner) | self.new(node) | self.grounds(index) | shape | moved | view | CUT
        index |= self.looked_up(index) if owner >= feeds.FOREIGN else NOTHING
        is_key = type(step) is str or _is_name(index, node.slice) or top(index, feeds.PLACE) == [self.shape_of(owner)]
        if is_key and self.catches != "anything":
            return self.member(owner, step) | self.grounds(strand for strand in index if strand.use != feeds.PLACE)
        return self.at_position(owner, step) | self.grounds(index) | CUT

    # Functions and classes

    def _Await(self, node: ast.Await) -> Feed:
        return self.awaited(self.value(node.value))

    def _Yield(self, node: Any) -> Feed:
        self.returned |= self.whole(self._operation(node).union(self.decided, CUT, *self.loops))
        return NOTHING if isinstance(node.parent, ast.Expr) else self.outside()  # what is sent to it

    _YieldFrom = _Yield

    def _Lambda(self, node: Any) -> Feed:
        defaults = self.whole(self._operation(node.args)) if node.args.defaults or node.args.kw_defaults else NOTHING
        defaults |= self.grounds(self._annotated(ast.iter_child_nodes(node.args)))
        scope = (self.scope.around or self.scope) if type(node.parent) is ast.ClassDef else self.scope
        return one(feeds.CODE, feeds.Def(getattr(node, "name", "<lambda>"), node, scope, defaults))

    def _annotated(self, nodes: Any) -> Feed:
        """A model is shown annotations as a schema, and a library may call the functions in them."""
        parts = [part for node in nodes if getattr(node, "annotation", None) for part in ast.walk(node.annotation)]
        named = [self.might_read(self.scope.variable(part.id)) for part in parts if isinstance(part, ast.Name)]
        feed = NOTHING.union(*named, *(self.value(part) for part in parts if isinstance(part, ast.Lambda)))
        return frozenset(s for s in self.whole(feed - feeds.FOREIGN) if s.use == MADE or type(s.what) is feeds.Def)

    def _FunctionDef(self, node: Any) -> None:
        if isinstance(node, ast.ClassDef):
            bases = self.whole(self._annotated(node.body).union(*map(self.value, node.bases + node.keywords)))
            with self.setting(scope=self.scope_for(node, self.scope, bound_in(node.body))):
                self.block(node.body)
                members = [self.held((self.scope, name)) for name in self.scope.names]
            # Its objects mention it, as its methods do, and so see what is stored in it later.
            mention: Any = parsed(f"lambda: {node.name}")[0].body[0]
            members.append(
                one(feeds.CODE, feeds.Def(node.name, mention.value, self.scope, recorded="agentic_function"))
            )
            feed = self.whole(bases.union(*members, feeds.CLASS), mentions=False)
        else:
            feed = self._Lambda(node)
        for decorator in reversed(node.decorator_list):
            feed = self.call(self.value(decorator), feeds.Call(decorator, (feed,)))
        self.bind(node.name, feed)

    _AsyncFunctionDef = _ClassDef = _FunctionDef

    def _Call(self, node: ast.Call) -> Feed:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        callee, arguments, rest = self.value(method.value if method else node.func), [], NOTHING
        named: dict[Any, Feed] = {}
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                rest |= self.member(feed := self.value(argument.value)) | used_as(SHAPE, self.shape_of(feed))
            elif rest:
                rest |= self.value(argument) | UNEVEN
            else:
                arguments.append(self.value(argument))
        for keyword in node.keywords:
            named[keyword.arg] = self.value(keyword.value)
            rest |= NOTHING if keyword.arg else self.member(named.pop(None)) | LITERAL
        self.jump(ast.Try, self.shape_of(rest) - CUT if self.catches == "anything" else NOTHING)  # too few or too many
        call = feeds.Call(node, tuple(arguments), tuple(named.items()), rest)
        return self.method(callee, method.attr, call) if method else self.call(callee, call)


def _key(node: Any) -> Any:
    return node.value if isinstance(node, ast.Constant) and type(node.value) in (str, int) else ANY


def _is_name(index: Feed, node: Any) -> bool:
    """Whether a key is a source or its name, which no other source's entry can take."""
    is_whole = isinstance(node, ast.Name) or getattr(node, "attr", "") == "name"
    return is_whole and not (top(index, feeds.PLACE) or index >= CUT) and feeds.LISTED in map(feeds.trust_of, index)
