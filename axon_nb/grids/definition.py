"""What a grid is: its documents, its work and its model. The store keeps it as an event."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypedDict

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.reading import check_encoding
from axon_nb.grids.layout import Column, Given
from axon_nb.grids.questions import PART_SIZE
from axon_nb.language.queries import callee, walk
from axon_nb.lineage.events import Event
from axon_nb.records import digest
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.flow.program import Program
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec

LOCAL = "local"


@dataclass(frozen=True)
class Work:
    """A flow or an agentic function of one argument."""

    name: str
    parameter: str
    source: str = ""  # a flow's AXON, with all that it needs
    function: str = ""  # a function's address
    code: str = ""  # a digest of the Python that it is, or that it applies
    takes_text: bool = False  # a summary that wants each row as text


class Group(TypedDict):
    paths: list[str]
    sources: list[str]


@dataclass(frozen=True)
class Definition:
    name: str
    work: Work
    model: str
    identity: str  # the model's
    paths: list[str] = field(default_factory=list)  # folders, globs and files
    sources: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)  # a function's are only known from its runs
    k: int | None = None  # the passages that a question is shown; None for whole documents, or a flow of one's own
    summary: Work | None = None
    part_size: int | None = None  # of a grid of questions, unless the user chose `k`
    by_folder: bool = False  # a row for each subfolder
    groups: dict[str, Group] = field(default_factory=dict)  # the rows, where the user named them
    given: list[Given] = field(default_factory=list)
    totals: dict[str, str] | None = None  # of a plain summary: parameter -> column. Empty if it takes the rows.
    encoding: str | None = None  # of its text files that are not UTF-8

    def read_in(self, encoding: str | None) -> Definition:
        check_encoding(encoding)
        return replace(self, encoding=encoding or self.encoding)

    @property
    def is_grouped(self) -> bool:
        """Whether a row is a list of sources."""
        return self.by_folder or bool(self.groups)

    @property
    def given_sources(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.given for name in one.sources))

    @property
    def has_questions(self) -> bool:
        return bool(self.k or self.part_size)

    @property
    def modifiers(self) -> Modifiers:
        """What its rows are run with."""
        return Modifiers(part_size=self.part_size or PART_SIZE) if self.has_questions else Modifiers()

    @property
    def _reading(self) -> str:
        return str(self.k) if self.k else f"parts of {self.part_size}"

    @property
    def recipe(self) -> str:
        """Equal where two definitions make the same rows."""
        return digest(f"{self.work}\0{self._reading}\0{self.identity}\0{self.given}")

    def recipe_of(self, column: Column) -> str:
        """Equal where two definitions make the same cells in this column."""
        return digest(f"{column}\0{self._reading}\0{self.identity}") if self.has_questions else self.recipe

    @staticmethod
    def of(event: Event) -> Definition:
        data = event.data["definition"]
        parts = {
            "work": Work(**data["work"]),
            "summary": data["summary"] and Work(**data["summary"]),
            "columns": [Column(**column) for column in data["columns"]],
            "given": [Given(**one) for one in data.get("given", ())],
        }
        return Definition(**{**data, **parts})


def stored(ledger: Ledger, name: str) -> Definition:
    ledger.sync()
    if name not in ledger.state.grids:
        hint = did_you_mean(name, ledger.state.grids) or " To make one, give its documents and its questions."
        raise AxonError(f"No grid is called {name!r}.{hint}")
    return Definition.of(ledger.state.grids[name])


def save(ledger: Ledger, definition: Definition) -> None:
    with ledger.exclusive():
        earlier = ledger.state.grids.get(definition.name)
        if not earlier or Definition.of(earlier) != definition:
            ledger.append([ledger.event("grid", definition.name, definition=asdict(definition))], durable=True)


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or set(name) & set("/[]"):
        raise AxonError(f"A grid's name is one line of text without / or square brackets, not {codec.describe(name)}.")
    return name


def python_names(program: Program) -> list[str]:
    """What its flows call that is no flow."""
    flows = filter(None, map(program.flow, program.definitions))
    called = (callee(statement) for flow in flows for statement in walk(flow.body))
    return sorted({name.name for name in called if name and name.name != "Find" and not program.flow(name.name)})
