"""What the JSON columns of nodes and runs hold. A key is absent where it has nothing to say."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict, cast

from axon_nb.records import Edge

Position = Sequence[str | int]
RunKind = Literal["flow", "function", "import", "sentence", "draft"]
NodeKind = Literal[
    "flow", "ask", "find", "tool", "computed", "branch", "loop", "turn", "par", "memory",  # of flows
    "function", "exec", "choice",  # of Python
    "sentence",  # of a report
    "span", "call",  # of other frameworks
]  # fmt: skip


class NodeDetail(TypedDict, total=False):
    # What it is
    applies: str  # the tool or flow of a step
    condition: str  # of a branch, as written
    taken: bool | None  # None if the condition had no value
    over: str  # a loop's list, as written
    elements: dict[str, str]  # of a step in loops or in a grid's row: variable -> its element's name
    query: str  # Find's
    per_element: bool  # in a dry run: the list is unknown, and one turn stands for each
    chosen: bool  # the model chose this call
    span: str
    span_kind: str
    run: str  # the run that a span stands for

    # How it went
    note: str
    checks: Sequence[Sequence[str]]  # anchor, clause, result, note
    false_citations: Sequence[str]
    retries: list[str]  # replies that were not accepted
    parts: list[str]  # the replies to the parts of a long document, of which its own reply is the sum
    shared: int  # how many questions its request held
    gap: str  # of which kind its lack of an answer is
    rivals: str  # the answers between which a row's files do not decide
    failures: list[str]  # errors after which it was tried again
    waited: list[str]  # refusals of the provider that were waited out
    sent: str  # a piece: the text that the model really got, where it differs from the prompt
    error: str
    failed_here: bool  # the error began in this node
    traceback: str
    edges: Sequence[Edge]  # of a step that failed, and so has no judgment to hold them
    inputs: dict[str, str]  # likewise: each on one line
    returned: bool  # likewise: its tool had returned

    asked: str  # for a verdict: a digest of its question, where no reply holds that

    # For a revised source
    whole: list[str]  # it knows its other sources only by their names, or through what Find picked
    k: int  # Find's, with the next two
    floor: float
    from_python: bool
    in_order: bool  # its picks are shown in the source's order, with the gaps marked

    # Of a report's sentence
    support: str
    answers: dict[str, tuple[str, list[int]]]  # by a digest of the prompt: the finding, and which passages it cited
    agreeing: int  # how many of a contradicted sentence's own citations, the last, speak for it
    proposal: tuple[str, Sequence[Sequence[Any]]]  # other words, or none to strike it, with their citations

    # For a repair
    question: str  # a digest of a tool's name and arguments
    replayable: bool  # false if the arguments alone do not fix the result


class Origin(TypedDict, total=False):
    """Where an argument from Python came from. A position, or a part, is a list of indexes and names."""

    # The very things in it, which a repair replaces.
    things: list[tuple[Position, str, Position]]  # its position, a judgment, and the part of that one's value
    texts: list[tuple[Position, str, int]]  # its position, and the source whose whole text it is
    gathered: bool  # it is a list or mapping of nothing else, so that one may drop out

    # What else it was computed from. If one of these changes, a repair cannot make it again.
    judgments: list[tuple[str, Position]]
    sources: list[tuple[str, int]]
    present: list[str]  # judgments of which it only matters that they have a value
    listed: list[str]  # sources of which it only matters that they are there
    absent: list[str]  # the same, of those that were withdrawn
    guessed: list[tuple[str, int]]  # sources that other code was given by a later cell, or by an earlier run of one
    left: list[str]  # the cells that gave other code something which has fallen
    typed: bool  # it is a literal, which these only picked
    unknown: bool


def judgments_in(origin: Origin) -> list[str]:
    things = [id for _, id, _ in origin.get("things", ())]
    return [*things, *(id for id, _ in origin.get("judgments", ())), *origin.get("present", ())]


def sources_in(origin: Origin) -> list[str]:
    texts = [name for _, name, _ in origin.get("texts", ())]
    return [*texts, *(name for name, _ in origin.get("sources", ())), *origin.get("listed", ())]


def joined(origin: Origin, more: Origin) -> Origin:
    """The first, computed from what the second was too."""
    both: dict[str, Any] = dict(origin)
    for key, found in more.items():
        both[key] = list(dict.fromkeys([*both.get(key, ()), *found])) if isinstance(found, list) else found
    return cast(Origin, {key: found for key, found in both.items() if found})


def without(origin: Origin, judgments: Container[str]) -> Origin:
    """As if it had not been computed from these."""
    rest = {
        **origin,
        "judgments": [(id, part) for id, part in origin.get("judgments", ()) if id not in judgments],
        "present": [id for id in origin.get("present", ()) if id not in judgments],
    }
    return cast(Origin, {key: found for key, found in rest.items() if found})


class GridPlace(TypedDict):
    grid: str
    row: str | None  # its document; None for the summary
    definition: str  # the id of the `grid` event that it was run under
    sources: NotRequired[list[str]]  # of a row that is not just the source of its name
    in_context: NotRequired[bool]  # missing where an earlier release showed passages without their context
    rows: NotRequired[list[str]]  # of a summary: the documents whose rows it was given
    names: NotRequired[list[str]]  # what those were called


class SentencePlace(TypedDict):
    key: str  # among the sentences of the report, which is the run's flow
    recipe: str  # a digest of its words, its values and its model


class RunOptions(TypedDict, total=False):
    clock: int  # what `now:` shows
    order: int  # its place among memory writes
    identity: str  # the model's
    warnings: list[str]

    modifiers: dict[str, Any]  # of a flow's `run`
    function: str  # a Python function's module and name
    origins: dict[str, Origin]  # by parameter
    decided: Origin  # what decided that Python made the call
    outside: Origin  # what it took from globals and closures
    guessed: Origin  # kept apart from these, since it is no part of what the call is
    variables: dict[str, str]  # a digest of each global that its function reads, as it was
    made: list[str]  # those of its definitions that Python made from results
    computed: bool  # its own code computed with results
    cut: list[str]  # the sources in a list that was cut or indexed, so that another might take the place of one
    changes: bool  # it changed a variable or an object of its caller's, so its value does not tell all that it did
    wrote: bool  # it gave a result to other code
    refused: str  # why it was not run: Python had made a value from something withdrawn
    unstored: bool  # an argument could only be described
    aliased: bool  # the function may change an object that its arguments hold twice
    site: str  # where the call is written, for a person
    family: str  # a digest of what stays the same when its cell is run again
    follows: bool  # it has the key of a run of its family that had other arguments
    place: str  # the key that it, or the first run that it follows, would have had from its arguments alone
    cell: str  # a digest of that cell
    folders: dict[str, list[str]]  # parameter -> the folders and globs that it was all of
    listing: str  # a digest of the call, with those in the place of what they held
    memories: dict[str, tuple[str | None, str]]  # memory -> the judgment written, and by which session
    recalled: dict[str, str | None]  # memory -> the judgment that it held

    # Of a grid's row or summary
    grid: GridPlace
    failed: list[str]  # the judgments of the cells that failed

    sentence: SentencePlace

    # Of a repair, fork or resumption
    redoes: str
    overrides: Mapping[str, Mapping[str, str]]  # slot or pattern -> value, ask or model, and the change in words
    regrounded: dict[str, list[Edge]]
    aliases: dict[str, str]  # judgment -> the `alias` of its `regrounded` event
    carried: dict[str, tuple[str, bool, str]]  # judgment -> the data of its `carried` event

    # Of another framework's trace
    trace: str
    session: str | None
    after: list[str]  # the earlier turns of its session
    spans: str  # a digest of their ids
    independent: str  # a digest of the mark on its root
    grounds: list[Edge]
    calls: list[str]  # runs that started inside it
