"""From a grid's columns to the AXON flow that fills them, each after those that it builds on."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids.questions import DOCUMENT, Question, word
from axon_nb.language.printer import is_name, quote
from axon_nb.records import digest

_MENTION = re.compile(r"\$\{\s*([^\W\d][^{}]*?)\s*\}|\$([^\W\d]\w*)")
_APART = re.compile(r"(?:^|[.?!:\n])\s*\Z")


@dataclass(frozen=True)
class Given:
    """Sources, or a judgment, that columns may name."""

    name: str
    sources: list[str] = field(default_factory=list)
    several: bool = False  # it was given as a list
    judgment: str = ""

    @property
    def parameter(self) -> str:
        return word(self.name)


@dataclass(frozen=True)
class Column:
    name: str
    step: str
    question: str = ""
    type: str = ""
    declarations: str = ""
    tool: str = ""  # that computes it, in the place of a question
    parameters: list[str] = field(default_factory=list)  # the tool's that are filled
    code: str = ""  # a digest of the tool
    needs: list[str] = field(default_factory=list)  # the columns and the given that it names
    basis: str = ""  # a digest of those
    reads: list[str] = field(default_factory=list)  # the given sources that reach it, through other columns too

    @property
    def wording(self) -> str:
        return f"computed from {', '.join(self.parameters) or 'nothing'}" if self.tool else self.question

    @property
    def asked(self) -> Question:
        return Question(self.question, self.type, self.declarations, self.tool, tuple(self.parameters), self.code)


class Layout:
    def __init__(self, asked: Mapping[str, Question], given: Sequence[Given]) -> None:
        self._asked, self._given = asked, {one.name: one for one in given}
        for one in given:
            if one.name in asked or one.parameter in (DOCUMENT, *asked):
                raise AxonError(f"{one.name!r} is in `given`, and names a column too. Rename one of them.")
        self._steps = _step_names(asked, {DOCUMENT, *(one.parameter for one in given)})
        # A column whose name has a space can also be named as its step is, which is how a parameter must.
        self._known = {step: column for column, step in self._steps.items()}
        self._known |= {one.parameter: one.name for one in given}
        self._known |= {name: name for name in (DOCUMENT, *asked, *self._given)}
        self._needs = {column: self._named_by(column) for column in asked}
        self._layers = self._ordered()

    def _named_by(self, column: str) -> list[str]:
        question = self._asked[column]
        names = [self._mentioned(column, found)[0] for found in _MENTION.finditer(question.text)]
        for parameter in question.parameters:
            if parameter not in self._known:
                hint = did_you_mean(parameter, self._known) or " Its parameters name columns, or what is in `given`."
                raise AxonError(f"Column {column!r}: its function takes {parameter!r}, which is no column.{hint}")
            names.append(self._known[parameter])
        return [name for name in dict.fromkeys(names) if name and name != DOCUMENT]

    def _mentioned(self, column: str, found: re.Match[str]) -> tuple[str, str]:
        """What it names, if anything, and the fields after that."""
        words = found[1] or found[2]
        head, dot, fields = (words, "", "") if words in self._known else words.partition(".")
        if head in self._known:
            return self._known[head], dot + fields
        if found[1] and re.fullmatch(r"[\w .-]+", words):
            hint = did_you_mean(head, self._known) or " Name a column, or pass it in `given`."
            raise AxonError(f"Column {column!r} names {found[0]}, and nothing is called {head!r}.{hint}")
        return "", ""

    def _ordered(self) -> list[list[str]]:
        sorter = TopologicalSorter({c: [name for name in self._needs[c] if name in self._asked] for c in self._asked})
        try:
            sorter.prepare()
        except CycleError as cycle:
            raise AxonError(f"These columns each need the next: {' → '.join(reversed(cycle.args[1]))}.") from None
        layers = []
        while ready := sorter.get_ready():
            layers.append([column for column in self._asked if column in ready])
            sorter.done(*ready)
        return layers

    def columns(self) -> list[Column]:
        made: dict[str, Column] = {}
        for name in (name for layer in self._layers for name in layer):
            q, needs = self._asked[name], self._needs[name]
            column = Column(name, self._steps[name], q.text, q.type, q.declarations, q.tool, list(q.parameters), q.code)
            under = [made.get(one) or self._given[one] for one in needs]
            reads = {source for one in under for source in (one.sources if isinstance(one, Given) else one.reads)}
            made[name] = replace(column, needs=needs, basis=digest(str(under)) if under else "", reads=sorted(reads))
        return [made[name] for name in self._asked]

    def source(self, flow: str, k: int | None, *, several: bool) -> str:
        """Given sources are lists, so that none is taken for what the row is about."""
        parameters = [f"{DOCUMENT}: {'List<Document>' if several else 'Document'}"]
        parameters += [f"{g.parameter}: {'Any' if g.judgment else 'List<Document>'}" for g in self._given.values()]
        lines = [f"flow {flow}({', '.join(parameters)}) {{"]
        for layer in self._layers:
            lines.append("    par {")
            for column in layer:
                fields = self._computing(column) if self._asked[column].tool else self._asking(column, k)
                lines += [f"        step {self._steps[column]} {{", *(" " * 12 + one for one in fields), "        }"]
            lines.append("    }")
        return "\n\n".join([*_declarations(self._asked), "\n".join([*lines, "}"])])

    def _asking(self, column: str, k: int | None) -> list[str]:
        """Find has no floor here, so that a gap is the word of a model that read the best passages."""
        text = quote(self._wording(column))
        named = [self._given[name] for name in self._needs[column] if name in self._given]
        shown = [DOCUMENT, *(one.parameter for one in named if not one.judgment)]
        if k:
            given = ["given: []", *(f"use_tool Find with over: {one} query: {text} k: {k} floor: 0" for one in shown)]
        else:
            given = [f"given: [{', '.join(shown)}]" if shown[1:] else f"given: {DOCUMENT}"]
        return [*given, f"ask: {text}", f"output: {self._asked[column].type}"]

    def _wording(self, column: str) -> str:
        """A value is filled in. A source is shown above the question, which only names it."""
        text, wording, at = self._asked[column].text, "", 0
        for found in _MENTION.finditer(text):
            name, fields = self._mentioned(column, found)
            wording, at, given = wording + text[at : found.start()], found.end(), self._given.get(name)
            if not name:
                wording += found[0]
            elif name in self._steps or (given and given.judgment):
                wording += f"${{{given.parameter if given else self._steps[name]}{fields}}}"
            elif not (_APART.search(wording) and re.match(r"[ \t]*(?:\n|\$|\Z)", text[at:])):
                wording += ", ".join(given.sources) if given else "the document"
        return (wording + text[at:]).strip() if at else text

    def _computing(self, column: str) -> list[str]:
        question, arguments = self._asked[column], []
        for parameter in question.parameters:
            name = self._known[parameter]
            given = self._given.get(name)
            value = given.parameter if given else self._steps.get(name, DOCUMENT)
            alone = given and given.sources and not given.several
            arguments.append(f"{value}[0]" if alone else value)
        return [f"apply: {question.tool}", f"given: [{', '.join(arguments)}]"]


def _step_names(columns: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """A column that is a name already keeps it, whatever other columns come and go."""
    steps = {column: column for column in columns if is_name(column)}
    for column in columns:
        if column not in steps:
            steps[column] = word(column, {*taken, *steps.values()})
    return {column: steps[column] for column in columns}


def _declarations(questions: Mapping[str, Question]) -> list[str]:
    by_name: dict[str, str] = {}
    for question in questions.values():
        for text in filter(None, question.declarations.split("\n\n")):
            name = text.split()[1]
            if by_name.setdefault(name, text) != text:
                raise AxonError(f"Two columns have different types that are both called {name}. Rename one.")
    return list(by_name.values())
