"""What the globals and closed-over variables of a recorded function rest on, where it is called."""

from axon_nb.dataflow import feeds
from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.context import lock
from axon_nb.dataflow.feeds import MADE, NOTHING, Feed, Scope, Variable
from axon_nb.dataflow.memory import Memory


def held_by(memory: Memory, variable: Variable) -> Feed:
    """Which closure a function is does not show, so all local variables of that name count."""
    bound = [*memory.variables, *memory.context.variables] if variable[0].around else []
    alike = [one for one in bound if one[1] == variable[1] and one[0].around]
    feed = memory.held(variable)
    live = _live_scopes(memory) if any(one not in memory.variables for one in alike) else set()
    for one in alike:
        if one in memory.variables or one[0] in live:
            feed |= memory.held(one)
        else:
            feed |= feeds.trusted(memory.grounds(memory.held(one)), feeds.GUESSED)
    return memory.whole(feed, mentions=False)


def _live_scopes(memory: Memory) -> set[Scope]:
    """Those that the variables lead to. An earlier run of a cell has left others."""
    live, variables = set[Scope](), [*memory.variables, *memory.context.variables]
    queue = [memory.scope, *{scope for scope, _ in variables if scope.values is not None}]
    for scope in queue:
        if scope not in live:
            live.add(scope)
            held = NOTHING.union(*(memory.held(one) for one in variables if one[0] is scope))
            queue += [function.scope for function in feeds.functions_in(memory.whole(held, mentions=False))]
            queue += [scope.around] if scope.around else []
    return live


def outer_feed(caller: Caller, variable: Variable | None, *, is_repair: bool) -> Feed:
    """What a variable of the function that is called rests on. Without one, the same of the outside."""
    with lock:
        memory = next(iter(caller.steps)).start if is_repair else None
        memory = memory or caller.memory
        if variable is None:
            return feeds.so_far(strand for strand in memory.outside() if strand.use == MADE)
        if not (variable[0].around or variable in memory.variables or variable in memory.context.variables):
            return memory.context.inherited(variable)
        feed = held_by(memory, variable)  # it finds for itself what the functions in there mention
        feed = feed.union(*(function.defaults for function in feeds.functions_in(feed)))
        feed = feeds.so_far(strand for strand in feed if strand.use == MADE)
        return caller.sure(feed) if variable[0].around else feed
