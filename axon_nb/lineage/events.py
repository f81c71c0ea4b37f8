"""What can happen in a store."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from axon_nb.records import Edge

EventKind = Literal[
    "added", "moved", "displaced", "reread", "followed", "withdrawn", "restored", "purged",  # of sources
    "started", "superseded", "regrounded", "remembered", "outgrown", "applied", "discarded",  # of runs and repairs
    "confirmed", "rejected", "corrected", "grounded", "retracted", "carried",  # people's verdicts
    "policy", "screened", "decided", "examined", "answered", "consulted",  # accepting
    "prepared", "writing", "written", "declined", "dropped", "exported",  # publishing
    "grid", "rows",  # of grids
    "report", "searched", "edited",  # of reports
    "made",  # by Python, from results
]  # fmt: skip


class Place(TypedDict):
    """Where a verdict belongs. The first five are the place itself."""

    flow: str
    step: str
    near: list[str]  # the sources and loop elements that the step stands under, outermost first
    passages: list[str]  # digests of those that are passages
    scope: list[str]  # those, and the sources whose text reached it
    asked: str  # a digest of the question, without the model
    # These tell a changed question from a sibling's other one.
    slot: str
    given: str  # a digest of the run's plain arguments
    key: str  # the run's


class EventData(TypedDict, total=False):
    """Beside each key stand the kinds that have it."""

    version: Any  # added, moved, displaced, reread, screened: a source's number; policy: its text
    path: str  # moved (empty for no file), writing, written; followed: the folder
    name: str  # added, moved, displaced: what the source is called from now on
    original: str  # withdrawn: the withdrawn source that it is a copy of
    encoding: str | None  # followed, added, reread
    file: str  # added, reread, with the next two: a digest of the file's bytes; writing, written, exported: the same
    warnings: list[str]
    scanned: list[int]  # the pages that OCR read
    files: list[str]  # purged: digests of its paths, its files and its words

    by: str  # superseded: the successor, or itself if retired; a verdict: the human judgment; answered: the person
    edges: Sequence[Edge]  # regrounded, with the next four
    alias: str  # what it is known by when it is made again
    slot: str  # where it has moved on to a source's next version: the same, with the passages' new places
    citations: Sequence[Sequence[Any]]
    value: str
    run: str  # remembered, with the next three
    judgment: str | None
    session: str
    order: int  # also searched: when the search began
    given: dict[str, list[str]]  # outgrown: parameter -> the sources that its folder now holds
    runs: dict[str, str]  # applied: old run -> new run

    question: str  # a verdict
    author: str  # a verdict, where it is known whose it is
    answer: Any  # a verdict: a digest of the value; answered, consulted: yes, no or None
    place: Place  # a verdict, from format 2 on
    read: Sequence[tuple[str, int]]  # a verdict: the sources in its scope that stood, as they were then
    freestanding: bool  # corrected
    unquoted: Sequence[tuple[str, int]]  # corrected: a source in which the person found what the step did not
    verdict: str  # retracted, carried: that event's id
    used: bool  # carried: the judgment's value is due to the verdict
    doubt: str  # carried: why it needs a second look
    on: Sequence[str]  # grounded
    quotes: Sequence[tuple[str, int]]  # confirmed, grounded

    fingerprint: str  # policy, answered and each decision (screened, decided, examined)
    review_by: str | None  # policy, with the next two
    checks: list[str]
    screens: list[str]
    policy: str  # answered and each decision
    policy_version: str  # each decision, with the next two
    findings: list[list[str]]  # check, result, by whom, note
    outcome: str  # also declined
    check: int  # answered
    model: str  # consulted, with the next three
    request: str
    input_tokens: int | None
    output_tokens: int | None

    targets: list[dict[str, Any]]  # prepared: the fields of each `Target`
    judgments: list[str]  # prepared; outgrown: those that it flags
    sources: Sequence[str]  # consulted, prepared; exported: those whose text or values it may hold
    result: bool  # exported: by `output_to`
    cells: Any  # exported: the `Cells` of the grid that it shows
    texts: list[str]  # consulted, prepared; added, reread: where the text stands on its pages

    definition: dict[str, Any]  # grid, report: the fields of its `Definition`
    rows: list[str]  # rows: the documents' names, in order; searched: the sources
    members: dict[str, list[str]]  # rows, if each is several files: its sources
    labels: dict[str, str]  # rows, likewise: what each is called
    problems: list[str]  # rows: the files that could not be read, or only in part

    origins: dict[str, Any]  # made, with the next two and `name`: the `Origin` of each argument
    site: str
    statement: str  # a digest of the one that wrote a source's file

    sentence: str  # edited, with the next three: its key
    words: str | None  # its Markdown, or None to strike it
    opinion: str  # a digest of the text that the person made their own
    undoes: str  # the id of the edit that is taken back


class Event(NamedTuple):
    """One thing that happened. docs/store.md lists the kinds with their subjects and data."""

    id: str
    time: int  # microseconds since 1970, UTC
    kind: EventKind
    subject: str
    reason: str
    data: EventData
