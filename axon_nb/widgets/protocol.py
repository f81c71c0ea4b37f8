"""What the kernel sends to the browser. `npm run build` makes js/protocol.d.ts from it, which tsc then checks."""

from typing import Literal, NotRequired, Required, TypedDict

from axon_nb.records import Rank, Status
from axon_nb.reports.markup import Block, Stretch

Word = Literal["set", "confirmed", "rejected"]  # what a person has done to a judgment

# The scene


class Source(TypedDict):
    name: str
    version: int
    shown: NotRequired[str]  # what it is called, if its file has been renamed
    withdrawn: NotRequired[str]  # the reason
    drift: NotRequired[str]  # what has become of its file


class Row(TypedDict):
    """A node of the call tree. It holds the judgments numbered from `first` up to `last`."""

    id: str
    depth: int
    kind: str
    title: str
    text: str
    outcome: str
    first: int
    last: int
    judgment: NotRequired[str]
    shares: NotRequired[str]  # its judgment, where an earlier row has that too
    shared: NotRequired[list[int]]  # such judgments inside a folded group
    person: NotRequired[Word]
    group: NotRequired[bool]
    open: NotRequired[bool]
    size: NotRequired[int]
    started: NotRequired[float]  # milliseconds since 1970, like every time here
    ended: NotRequired[float]
    applies: NotRequired[str]
    chosen: NotRequired[bool]
    reused: NotRequired[bool]


class Place(TypedDict):
    id: str
    x: int
    y: int
    w: int
    h: int


Shape = Literal["card", "pill", "source"]


class Card(Place):
    shape: Shape
    turn: NotRequired[str]


Line = TypedDict("Line", {"from": str, "to": str, "style": str, "path": str})


class Geometry(TypedDict):
    direction: str
    width: int
    height: int
    cards: list[Card]
    boxes: list[Place]
    edges: list[Line]


class View(Geometry):
    rows: list[Row]


class Brief(TypedDict):
    """A judgment as a list shows it."""

    id: str
    label: str
    text: str
    kind: str
    turn: NotRequired[str]


class Seconded(TypedDict):
    """Other grounds of a judgment."""

    judgment: int
    on: list[int]
    quotes: list[str]
    confirmed: bool  # then they cover nothing that is switched off


class Publication(TypedDict):
    """A paragraph, with the judgment that it states and the sources that it quotes."""

    name: str
    judgment: str
    quotes: list[str]


class Portable(TypedDict):
    """The lineage. Vertices are numbered: the judgments, then the junctions. Source n is -1 - n."""

    judgments: list[Brief]
    dependents: list[list[int]]
    elements: dict[int, list[int]]
    reads: list[list[tuple[int, int, bool]]]  # what it has an edge to, how closely, and whether that has fallen
    exact: dict[int, list[int]]
    hits: list[list[int]]
    calls: list[int]
    superseded: list[int]
    verdicts: list[int]  # the live confirmations and rejections, which are not counted
    forked: list[int]  # those of the superseded that only a fork has
    untracked: list[int]
    seeds: list[tuple[int, int]]  # a vertex and its cause
    causes: dict[int, str]
    fallen: list[int]
    alternatives: list[Seconded]
    publications: list[Publication]


class Mark(TypedDict, total=False):
    """A judgment's status as previewed."""

    status: Required[Status]
    rank: Rank
    reason: str
    fresh: bool  # it is the preview that flags it
    again: bool  # it is flagged already, and also rests on what is switched off
    upheld: bool
    untracked: bool


class Counts(TypedDict):
    total: int  # the live judgments that are not `already` flagged
    flagged: int
    upheld: int
    untracked: int
    already: int
    again: int  # those of them that rest on what is switched off
    calls: NotRequired[int]  # the kernel's first answer has no estimate yet
    bounded: NotRequired[bool]
    pending: NotRequired[int]  # the calls that those flagged already would take
    pendingBounded: NotRequired[bool]


class Beyond(TypedDict):
    elsewhere: int
    publications: list[str]


class Preview(Beyond):
    counts: Counts
    marks: dict[str, Mark]
    tallies: dict[str, int]  # flagged judgments, by group
    listed: list[Brief]


class Match(Brief):
    mark: Mark


class Found(TypedDict):
    total: int
    found: list[Match]
    rows: list[str]


class Report(TypedDict):
    """What was published, and no longer holds."""

    name: str
    problem: str


class Grids(TypedDict):
    names: list[str]
    first: bool  # the explorer opens on this view


class Heading(TypedDict):
    """What does not depend on how the graph is folded."""

    title: str
    fork: str  # if it is one: what was changed, and how it stands
    whole: bool
    runs: int
    nodes: int
    running: bool
    failed: int
    modelCalls: int
    unfoldable: bool
    sources: list[Source]
    reports: list[Report]
    grids: Grids
    prose: NotRequired[list["Prose"]]
    proseFirst: NotRequired[bool]  # it opens on a report
    lineage: Portable | None  # None where it is too large to send


# A grid

CellKind = Literal["answer", "silent", "void", "open", "error", "pending"]  # void: rejected; open: waiting for a person


class SheetColumn(TypedDict):
    name: str
    question: str
    needs: list[str]  # the columns and the given that it builds on
    computed: bool


class Conclusion(TypedDict):
    id: str  # empty if it has yet to be made
    title: str
    text: str


class GivenInput(TypedDict):
    """What some columns rest on besides their row."""

    id: str  # a source's name, or a judgment's id
    label: str
    source: bool


class SheetShape(TypedDict):
    """What stays while cells change."""

    documents: list[str]
    size: int  # how many rows there are, of which `documents` may be only the first
    columns: list[SheetColumn]
    names: dict[str, str]  # what the rows and sources are called whose files have been renamed
    files: dict[int, list[str]]  # the sources of each row that is not just the source of its name
    given: list[GivenInput]
    problems: list[str]  # of reading its files


class Sheet(TypedDict):
    """All rows with their `shape`, or the `rows` that have changed `since` a stamp.

    Cells are numbered row by row. Lists of plain values keep 100,000 of them small.
    """

    name: str
    stamp: int
    shape: NotRequired[SheetShape]
    since: NotRequired[int]
    rows: NotRequired[list[int]]
    ids: list[str]  # empty where a cell has no judgment
    texts: list[str]
    kinds: list[CellKind]
    confidences: list[float | None]
    people: dict[int, Word]
    remarks: dict[int, tuple[str, str]]  # of a score or a comparison: a word, and a sentence
    flagged: list[str]  # those of `ids`, and the summary, that need review
    notes: list[str]  # why it may be behind
    withdrawn: dict[str, str]  # the sources that would have a row if they were restored, and what they are called
    summary: Conclusion | None


class Forecast(TypedDict):
    due: bool
    text: str
    rows: list[list[str]]  # a document, why it is due, and the columns to ask
    more: int


class Scene(Heading):
    view: View
    preview: NotRequired[Preview]
    sheet: NotRequired[Sheet]  # the first rows of the grid in front, or what has changed since the last scene
    aside: NotRequired[bool]  # the graph was left out, since a grid is in front
    onDisk: NotRequired[bool]  # all that needs review does so because a file has changed, which no repair mends
    following: NotRequired[bool]
    key: NotRequired[str]
    outdated: NotRequired[str]  # the id of a repair that can no longer be applied
    events: NotRequired[int]  # a detail may have changed though the graph has not


# The detail pane


class Passage(TypedDict):
    source: str
    version: int
    start: int
    end: int
    pages: list[int]  # those that can be shown as pictures
    place: str
    how: str
    before: str
    text: str
    after: str


class Area(TypedDict):
    """Its edges are fractions of the page."""

    left: float
    top: float
    right: float
    bottom: float


class PagePicture(TypedDict):
    image: str  # a data URL
    areas: list[Area]
    around: Area | None  # the whole sentences


FieldKind = Literal["text", "number", "integer", "date", "choice", "lines", "json"]


class Field(TypedDict):
    name: str
    kind: FieldKind
    value: str
    choices: list[str]
    optional: bool


class Without(TypedDict):
    source: str
    changed: bool | None
    text: str
    note: str


class Sensitivity(TypedDict):
    rows: list[Without]
    caveat: str


class Link(TypedDict):
    label: str
    relation: str
    id: NotRequired[str]


class Check(TypedDict):
    name: str
    by: str
    result: str
    note: str


class Acceptance(TypedDict):
    policy: str
    outcome: str
    problem: str | None
    waiting: list[str]
    answered: list[str]
    findings: list[Check]


class Exchange(TypedDict):
    label: str  # tells it from the others
    prompt: str
    raw: str
    problem: str | None


class Version(TypedDict):
    text: str
    time: float


class Verdict(TypedDict):
    kind: str
    reason: str
    author: str
    time: float


class ListItem(TypedDict):
    values: list[str]
    quote: Passage | None


class ListTable(TypedDict):
    """A value that is a list of records."""

    headings: list[str]
    items: list[ListItem]
    more: int


class Detail(TypedDict, total=False):
    id: Required[str]
    title: Required[str]
    kind: Required[str]
    facts: Required[list[tuple[str, str]]]
    judgment: str
    outcome: str
    claim: str
    table: ListTable
    rivals: bool  # its passages are those of files that differ
    person: Word
    fields: list[Field]  # of the form that corrects it
    decidable: bool
    retractable: bool
    measurable: bool
    sensitivity: Sensitivity
    note: str
    error: str
    traceback: str
    inputs: list[tuple[str, str]]  # of a step that failed
    document: list[str]  # in pieces, of which every second one is cited
    passages: list[Passage]
    grounds: list[Link]
    usedBy: list[Link]
    checks: list[Check]
    mishaps: list[str]
    exchanges: list[Exchange]
    sent: str
    versions: list[Version]
    verdicts: list[Verdict]
    acceptances: list[Acceptance]
    policies: list[str]
    publishedIn: list[str]
    pending: dict[str, str]  # the prepared changes that state it, with their files


# Repairing and publishing


class Side(TypedDict):
    id: str
    text: str
    passages: list[Passage]


class Support(TypedDict):
    verdict: bool | None
    label: str
    reason: str


class Change(TypedDict):
    label: str
    kind: str
    newGrounds: bool
    compare: bool  # a person should read its passages
    support: Support | None
    reused: bool
    note: str
    old: Side | None
    new: Side | None


class Finding(TypedDict):
    """What the check of a report's sentence found."""

    id: str
    text: str
    support: str
    note: str
    passages: list[Passage]
    against: int  # how many of those, the first, say otherwise
    proposal: NotRequired[str]  # empty to strike it
    grounds: NotRequired[list[Passage]]  # of the proposal


class Sentence(TypedDict):
    key: str
    stretches: list[Stretch]
    words: str  # its Markdown
    breaks: bool  # it starts a new line
    due: bool  # it has not been checked as it now stands
    finding: NotRequired[Finding]
    person: NotRequired[Literal["edited", "struck", "opinion"]]
    was: NotRequired[str]  # before that


class Prose(TypedDict):
    """A report. Its blocks name its sentences by their places."""

    name: str
    blocks: list[Block]
    sentences: list[Sentence]
    tally: str
    behind: list[str]  # how its file and its sources have changed
    notes: list[str]


class Tried(TypedDict):
    changed: bool
    label: str
    old: str
    text: str
    place: int
    sentence: NotRequired[Finding]


class Trial(TypedDict):
    """What a rehearsal found."""

    off: list[str]
    results: dict[str, Tried]  # by the judgment that stands now
    changed: int
    same: int
    partial: bool  # there are more results than these


class Revision(TypedDict):
    id: str
    changes: list[Change]
    redone: int
    kept: int
    calls: int
    saved: int
    applicable: bool
    skipped: list[str]
    consent: list[str]
    trial: Trial | None


class Plan(TypedDict):
    """What measuring a judgment's sensitivity takes."""

    sources: int
    calls: int
    bounded: bool


class DraftEntry(TypedDict):
    id: str
    label: str
    text: str
    chosen: bool


class Draft(TypedDict):
    """What a report could state."""

    path: str
    title: str
    entries: list[DraftEntry]
    lost: list[str]  # why paragraphs of the file cannot stay


class Prepared(TypedDict):
    id: str
    paths: list[str]
    diff: str
    losses: list[str]
    overwrites: bool


class Committed(TypedDict):
    outcome: str
    text: str


# The envelopes


class Message(TypedDict, total=False):
    """The answer to the request with the id `to`, or news of a repair."""

    to: str
    answer: str  # as JSON
    error: str
    progress: str


class Exported(TypedDict):
    """What an exported page holds."""

    scene: Heading
    views: dict[str, View]
    details: dict[str, Detail]
    sheets: dict[str, Sheet]
    pages: dict[str, PagePicture]  # by source, version, start, end and page, joined with commas
    selected: str | None
