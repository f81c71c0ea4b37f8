"""A flow's statements, and the dependence that its control flow adds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from axon_nb import threads
from axon_nb.errors import StoreError
from axon_nb.language import syntax as ast
from axon_nb.language import unparse
from axon_nb.models.joint import SharingModel
from axon_nb.records import Evidence, Passage, shorten
from axon_nb.runtime.ask.sharing import Table
from axon_nb.runtime.flow import dry, memory, steps
from axon_nb.runtime.flow.bind import fitted, required
from axon_nb.runtime.flow.expressions import evaluate, truth, word
from axon_nb.runtime.flow.program import MAX_DEPTH, Facts, memory_name, total
from axon_nb.runtime.flow.scope import BUNDLE, NOTHING, Scope, Setting
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.recorder import UNBOUNDED
from axon_nb.values import codec
from axon_nb.values.placeholders import Placeholder, is_unknown
from axon_nb.values.traced import CONTROL, INSUFFICIENT, NONE, SHOWN, Edges, Traced, control, listed, presence, union
from axon_nb.values.types import Mismatch, spell

Exit = type[ast.Break] | type[ast.Continue] | type[ast.Return] | None


def call_flow(caller: Scope, call: Call, flow: ast.Flow, arguments: Mapping[str, Traced], setting: Setting) -> Traced:
    """Run a flow under `call`, and hand back its value."""
    if flow.mode and flow.mode != setting.mode:
        setting = replace(setting, mode=flow.mode)
    call.flow = flow.name
    scope = Scope(
        caller.job,
        caller.program,
        flow,
        setting,
        call,
        dict(arguments),
        caller.memory,
        previous=tuple(arguments.values()) or (Traced(NOTHING),),
        control=caller.control,
        depth=caller.depth,
        elements=caller.elements,
    )
    if (document := caller.job.recorder.document) and not call.row.parent:
        scope.elements = {flow.parameters[0].name: document}
    try:
        block(scope, flow.body)
    except Exception as error:
        if (memories := scope.program.block(flow.body).memories) and not isinstance(error, StoreError):
            # With other evidence it might not have failed, and might then have written them.
            edges = memory.all_seen(scope, arguments.values())
            _decide(scope, Facts(memories=memories), edges)
            if caller.call is call:
                memory.commit_unwritten(replace(scope, call=call), memories, edges)
        raise
    finally:
        call.flow = caller.flow.name
    # A `return` that was not taken, or was, decided what the rest of the flow remembered.
    _decide(scope, Facts(memories=scope.program.block(flow.body).memories), scope.control - caller.control)
    result = (scope.returned or scope.last).under(scope.control)
    if result.missing or result.value is None or scope.job.dry:
        return result
    try:
        return fitted(scope.program.shapes, result, flow.returns)
    except Mismatch as mismatch:
        declared = spell(flow.returns) if flow.returns else ""
        scope.job.recorder.warn(f"Flow {flow.name} declares {declared}, but its value does not fit: {mismatch}.")
        return result


def block(scope: Scope, statements: tuple[ast.Statement, ...]) -> Exit:
    if scope.depth >= MAX_DEPTH and statements:
        raise scope.error(
            f"Applied flows and blocks are nested more than {MAX_DEPTH} deep. "
            "If a flow applies itself, iterate with `for` instead.",
            statements[0],
        )
    scope.depth += 1
    try:
        for statement in statements:
            if exit := execute(scope, statement):
                return exit
        return None
    finally:
        scope.depth -= 1


def execute(scope: Scope, statement: ast.Statement) -> Exit:
    match statement:
        case ast.If():
            return _if(scope, statement)
        case ast.For():
            return _for(scope, statement)
        case ast.Par():
            return _par(scope, statement)
        case ast.Let():
            _let(scope, statement)
        case ast.Break() | ast.Continue():
            return type(statement)
        case ast.Return():
            if not (scope.job.dry and scope.returned):  # an earlier `return` may have been taken
                scope.returned = evaluate(scope, statement.value)
            return ast.Return
        case ast.Remember():
            scope.memory[memory_name(statement)] = word(scope, statement.value).under(scope.control)
        case ast.Recall():
            scope.names[statement.name] = memory.contents(scope, memory_name(statement))
        case _:
            steps.perform(scope, statement)
    return None


def _let(scope: Scope, statement: ast.Let) -> None:
    traced = evaluate(scope, statement.value)
    if not scope.job.dry:
        traced = required(scope.program.shapes, traced, statement.type, statement.name, scope.at(statement))
    if traced.items is None:
        traced = traced._replace(edges=scope.bundle(traced.edges, SHOWN))
    scope.names[statement.name] = traced


def _decide(scope: Scope, facts: Facts, edges: Edges, lack: Traced | None = None) -> None:
    """Whatever a block wrote, or would have written, depends on what decided whether it ran.

    With `lack`, that could not be decided, so none of it has a value.
    """

    def decided(traced: Traced) -> Traced:
        if lack:
            return Traced(None, control(traced.edges) | edges, missing=lack.missing, note=lack.note, unstated=True)
        traced = traced.under(edges)
        if traced.items is None:
            return traced._replace(edges=scope.bundle(traced.edges, SHOWN))
        if len(traced.each) <= BUNDLE:  # otherwise turn after turn of a loop has decided it
            return traced
        each, gaps = scope.bundle(traced.each), scope.bundle(traced.gaps)
        return traced._replace(edges=scope.bundle(traced.edges, SHOWN), each=each, gaps=gaps)

    for name in (*facts.names, *facts.steps):
        scope.names[name] = decided(scope.names.get(name) or _skipped(name))
    for name in facts.memories if edges or lack else ():
        scope.memory[name] = decided(memory.contents(scope, name))
    if facts.produces:
        scope.previous, scope.last = tuple(map(decided, scope.previous)), decided(scope.last)


def _skipped(name: str) -> Traced:
    return Traced(None, missing=INSUFFICIENT, note=f"{name} was skipped")


def _abandon(scope: Scope, facts: Facts, edges: Edges, lack: Traced) -> Exit:
    """A condition or a list has no value, so nobody can say what would have run."""
    _decide(scope, facts, edges, lack)
    if facts.exits:
        scope.control |= edges
    if ast.Return in facts.exits:
        scope.returned = Traced(None, edges, missing=lack.missing, note=lack.note)
    return next((exit for exit in (ast.Return, ast.Break, ast.Continue) if exit in facts.exits), None)


def _spare(scope: Scope, call: Call, edges: Edges, calls: int, status: str = "completed") -> None:
    """End a branch or loop. If `edges` are reached, the run needs repair, which may add `calls` model calls."""
    recorder = scope.job.recorder
    junction = recorder.junction(edges, CONTROL, call.row.slot, calls) if edges else NONE
    recorder.finish(call, status, next((edge.on for edge in junction if edge.role == CONTROL), None))


def _if(scope: Scope, statement: ast.If) -> Exit:
    program, condition = scope.program, evaluate(scope, statement.condition)
    facts, edges = program.of(statement), control(condition.edges)
    if scope.job.dry and is_unknown(condition.value):
        for arm in (statement.then, statement.otherwise):
            block(scope, arm)
        dry.blur(scope, facts)
        return None
    taken = not condition.missing and truth(condition.value)
    # The node is a marker, not a parent, so that a step keeps its place whichever way the branch goes.
    call = scope.start(statement, "branch", condition=unparse(statement.condition))
    call.detail["taken"] = None if condition.missing else taken
    other = facts if condition.missing else program.block(statement.otherwise if taken else statement.then)
    spare = UNBOUNDED if facts.exits and program.block(scope.flow.body).calls else other.calls
    _spare(scope, call, edges, spare, condition.missing or "completed")
    if condition.missing:
        return _abandon(scope, facts, edges, condition)

    before = scope.control
    scope.control = before | edges
    exit = block(scope, statement.then if taken else statement.otherwise)
    # An exit inside may have added to `control`; that too decided what the rest of the arm wrote.
    _decide(scope, facts, edges | (scope.control - before))
    # What follows an `if` that could have left the block runs only because it did not.
    scope.control = scope.bundle(scope.control) if facts.exits else before
    return exit


def _for(scope: Scope, statement: ast.For) -> Exit:
    over, facts, body = (
        evaluate(scope, statement.over),
        scope.program.of(statement),
        scope.program.block(statement.body),
    )
    if over.value is None and not over.missing:
        over = over._replace(value=[])
    if not (over.missing or isinstance(over.value, list | tuple)):
        if not scope.job.dry:
            raise scope.error(
                f"`for` needs a list, and this is {codec.describe(over.value)}. "
                "Give the step that makes it a type such as `output: List<String>`.",
                statement.over,
            )
        return _for_each_unknown(scope, statement, body)
    with scope.start(statement, "loop", over=unparse(statement.over)) as call:
        if over.missing:
            _spare(scope, call, control(over.edges), facts.calls, over.missing)
            return _abandon(scope, facts, control(over.edges), over)
        gaps = control(over.edges if over.items is None else over.gaps)
        exit = _turns(scope, statement, call, over, gaps, body)
        gaps |= control(union(item for item in over.items or () if item.dropped))
        if over.bounded and not body.exits:
            _spare(scope, call, gaps, total([body.calls] * len(over.value)))
        else:
            _spare(scope, call, gaps, facts.calls)
        return exit


def _for_each_unknown(scope: Scope, statement: ast.For, body: Facts) -> Exit:
    """In a dry run, one turn stands for each of a list that is not known yet."""
    dry.blur(scope, Facts(names=body.names))
    with scope.start(statement, "loop", over=unparse(statement.over), per_element=True) as call:
        _turns(scope, statement, call, Traced([Placeholder.of(statement.variable)]), NONE, body)
        _spare(scope, call, NONE, 0)
    dry.blur(scope, body)
    return None


def _turns(scope: Scope, statement: ast.For, call: Call, over: Traced, gaps: Edges, body: Facts) -> Exit:
    parent, before, previous, last = scope.call, scope.control, scope.previous, scope.last
    shadowed = {name: scope.names.get(name) for name in (statement.variable, *body.steps)}
    carried = Facts(names=body.names, memories=body.memories)
    # After a `break` or `return` no later turn runs, so each turn depends on all those before it.
    stops = bool(body.exits & {ast.Break, ast.Return})
    # A withdrawal can add to what Find picked only at its end, which no earlier turn observes.
    bundled = NONE if over.bounded else scope.bundle(gaps)
    so_far = before | bundled if stops else before
    outputs: dict[str, list[Traced]] = {name: [] for name in body.steps}
    lasts: list[Traced] = []
    exit: Exit = None
    _decide(scope, carried, bundled)

    def turn(inside: Scope, element: Traced, label: str) -> Exit:
        inside.names.update({name: shadowed[name] or _skipped(name) for name in body.steps})
        inside.names[statement.variable] = element
        inside.previous, inside.last = previous, _skipped("the turn")
        inside.control = so_far | control(presence(element))
        if element.dropped:  # a turn that is not taken still decides what the others find
            inside.names.update(dict.fromkeys(body.steps, element))
            return None
        inside.elements = {**around, statement.variable: _element_name(element)}
        with scope.job.recorder.start(call, "turn", _caption(element), label=label) as inside.call:
            return block(inside, statement.body)

    def gather(inside: Scope, element: Traced) -> None:
        key, whose, decided = element.identity(), _whose(element), inside.control - before
        for name, made in outputs.items():
            made.append(inside.names[name].under(decided)._replace(key=key, whose=whose))
        lasts.append(inside.last.under(decided)._replace(key=key, whose=whose))

    around, elements = scope.elements, over.elements()
    if scope.at_once > 1 and not scope.job.dry and scope.program.independent(statement, scope.flow):
        # Loops inside share the limit, or they would multiply the threads.
        share = -(-scope.at_once // max(len(elements), 1))
        insides = [replace(scope.branch(call), at_once=share) for _ in elements]
        works = [partial(turn, *given) for given in zip(insides, elements, _labels(elements), strict=True)]
        threads.concurrently(works, scope.at_once)
        for inside, element in zip(insides, elements, strict=True):
            gather(inside, element)
    else:
        for element in elements:
            exit = turn(scope, element, element.identity())
            _decide(scope, carried, (scope.control - before) | bundled)
            gather(scope, element)
            if stops:
                so_far = scope.bundle(scope.control)
            if exit in (ast.Break, ast.Return):
                break

    if over.bounded:
        _decide(scope, carried, gaps)
        so_far |= gaps if stops else NONE

    def collect(made: Iterable[Traced]) -> Traced:
        whole = listed(list(made), gaps | (so_far - before), emptied=over.emptied)
        return whole._replace(bounded=over.bounded and len(whole.value) == len(over.value))

    scope.call, scope.previous, scope.last, scope.elements = parent, previous, last, around
    scope.control = scope.control if exit is ast.Return else so_far if ast.Return in body.exits else before
    scope.names.pop(statement.variable, None)
    if outer := shadowed[statement.variable]:
        scope.names[statement.variable] = outer
    scope.names.update({name: collect(made) for name, made in outputs.items()})
    if body.produces:
        scope.last = collect(lasts)
        scope.previous = (scope.last,)
    return exit if exit is ast.Return else None


def _labels(elements: Iterable[Traced]) -> Iterator[str]:
    """Equal elements are numbered in the list's order, and not in the order in which their threads start."""
    seen = Counter[str]()
    for element in elements:
        key = element.identity()
        if not element.dropped:
            seen[key] += 1
        yield key if seen[key] <= 1 else f"{key}~{seen[key]}"


def _element_name(element: Traced) -> str:
    key = element.identity()
    return key if not key.startswith("#") else shorten(codec.as_text(element.value), 60)


def _caption(element: Traced) -> str:
    key = element.identity()
    return key if not key.startswith("#") else codec.describe(element.value)[:40]


def _whose(element: Traced) -> str:
    value = element.value
    if isinstance(value, Evidence | Passage):
        return value.name if isinstance(value, Evidence) else value.evidence.name
    return element.whose or ("" if element.missing else shorten(codec.as_text(value), 60))


def _together(branches: Sequence[Scope], works: Sequence[Callable[[], Exit]]) -> list[Exit]:
    """All at once, since each waits until it is known which of the others have a question."""
    table = Table(len(works))
    for branch, seat in zip(branches, table.seats, strict=True):
        branch.seat = seat
    try:
        seated = [partial(seat.take, work) for seat, work in zip(table.seats, works, strict=True)]
        return threads.concurrently(seated, len(works))
    finally:
        table.all_here.set()


def _par(scope: Scope, statement: ast.Par) -> Exit:
    with scope.start(statement, "par") as call:
        branches = [scope.branch(call) for _ in statement.branches]
        for branch in branches:
            branch.at_once = scope.at_once or scope.job.resources.concurrency
        works = [partial(block, branch, (part,)) for branch, part in zip(branches, statement.branches, strict=True)]
        if scope.setting.part_size and isinstance(scope.job.model, SharingModel):
            exits = _together(branches, works)
        else:
            exits = threads.concurrently(works, scope.job.resources.concurrency)
    for branch, part, exit in zip(branches, statement.branches, exits, strict=True):
        facts = scope.program.of(part)
        scope.names.update({name: branch.names[name] for name in facts.names | facts.steps if name in branch.names})
        scope.memory.update({name: branch.memory[name] for name in facts.memories if name in branch.memory})
        scope.control |= branch.control
        if facts.produces:
            scope.previous, scope.last = branch.previous, branch.last
        if exit is ast.Return and scope.returned is None:
            scope.returned = branch.returned
    return next((exit for exit in (ast.Return, ast.Break, ast.Continue) if exit in exits), None)
