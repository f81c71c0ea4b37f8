"""What a run hands to the user: judgments and runs. They are views on the store, so their status is always fresh."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from html import escape
from typing import TYPE_CHECKING, Any

from axon_nb.dataflow.feeds import UNKNOWN
from axon_nb.display import PLAIN, Table, plural
from axon_nb.evidence.tracking import standing_of
from axon_nb.lineage import slot as slots
from axon_nb.lineage.graph import is_judgment, is_junction, is_source
from axon_nb.lineage.slot import Slot
from axon_nb.lineage.standing import Standing
from axon_nb.records import Citation, Evidence, Gap, Kind, Outcome, Passage, Role, Status, shorten, text_of
from axon_nb.results.call_tree import Tree
from axon_nb.results.forecast import forecast
from axon_nb.storage.ledger import Ledger, moment
from axon_nb.storage.rows import JudgmentRow, NodeRow, RunRow
from axon_nb.values import codec
from axon_nb.values.anchors import Check
from axon_nb.values.placeholders import sampled

if TYPE_CHECKING:
    import pandas

    from axon_nb.results.reader import StoreReader

PROMPT = 2000  # characters of a failed step's prompt that its call tree shows


def summary(value: Any, width: int = 80) -> str:
    """A value on one line."""
    if isinstance(value, Evidence):
        return value.present_name
    if isinstance(value, list) and value and all(isinstance(item, Evidence | Passage) for item in value):
        names = dict.fromkeys((item if isinstance(item, Evidence) else item.evidence).present_name for item in value)
        count = "" if isinstance(value[0], Evidence) else f"{plural(len(value), 'passage')} of "
        return shorten(count + ", ".join(names), width)
    if (named := codec.fields(value)) is not None:
        return shorten(", ".join(f"{key}: {summary(item, width)}" for key, item in named.items()), width)
    if isinstance(value, list):
        return shorten("[" + "; ".join(summary(item, width) for item in value[:width]) + "]", width)
    return shorten(f"{value:.12g}" if isinstance(value, float) else codec.as_text(value), width)


class Judgment:
    """A step's value, with its grounds."""

    __slots__ = ("_reader", "_then", "id")

    def __init__(self, reader: StoreReader, id: str, then: Standing | None = None) -> None:
        self._reader, self.id, self._then = reader, id, then

    @property
    def value(self) -> Any:
        """A fresh copy. None if the step ended without one."""
        return self._reader.on_read(self.id, value_of(self))

    @property
    def step(self) -> str:
        return row_of(self).step

    @property
    def flow(self) -> str:
        return row_of(self).flow

    @property
    def scope(self) -> str:
        """Where it was made: the flow, then each step and loop element on the way."""
        return row_of(self).slot

    @property
    def kind(self) -> Kind:
        return Kind(row_of(self).kind)

    @property
    def outcome(self) -> Outcome:
        return Outcome(row_of(self).outcome)

    @property
    def status(self) -> Status:
        if self._then:
            return self._then.status(self.id)
        self._reader.ledger.sync()
        status = self._reader.ledger.standing.status(self.id)
        return Status.FORKED if status == Status.SUPERSEDED and is_forked(self._reader.ledger, self.id) else status

    @property
    def citations(self) -> list[Citation]:
        evidence = self._reader.ledger.evidence
        self._reader.on_read(self.id, UNKNOWN)
        return [Citation(evidence(c.source, c.version), c.start, c.end, c.how) for c in row_of(self).citations]

    @property
    def confidence(self) -> float | None:
        """What the model said of itself. It is no probability."""
        return row_of(self).confidence

    @property
    def checks(self) -> list[Check]:
        """Each anchor clause and floor that applied: passed, failed or not checked."""
        node = node_of(self)
        return [Check(*check) for check in node.detail.get("checks", ())] if node else []

    @property
    def prompt(self) -> str | None:
        node, ledger = node_of(self), self._reader.ledger
        self._reader.on_read(self.id, UNKNOWN)
        return ledger.prompt(ledger.reply(node.reply)) if node and node.reply else None

    @property
    def run(self) -> Run:
        node = node_of(self)
        return Run(self._reader, node.run if node else row_of(self).run)

    @property
    def label(self) -> str:
        """The step, and the loop elements or sources that tell it from its siblings."""
        slot = Slot.of(self.scope, self._reader.ledger.state.versions)
        named = list(map(self._reader.ledger.state.names.shown, slot.sources))
        if self._reader.text and any(turn.startswith(slots.PLAIN) for turn in slot.turns):  # it has only a digest
            elements = self.elements.values()
            named = [*elements, *(name for name in named if slots.without_repeat(name) not in elements)]
        asks = len(slot) > 1 and slots.without_repeat(slot[-1].name) == "exec" and self.step == self.flow
        name = f"{self.step}.exec" if asks else self.step
        return f"{name} [{', '.join(named)}]" if named else name

    @property
    def elements(self) -> dict[str, str]:
        """For each loop that it was made in, the variable and the name of its element."""
        ids = self._reader.ledger.state.verdicts.with_subjects(self.id)
        node = next(filter(None, (node_of(Judgment(self._reader, id)) for id in ids)), None)
        shown = self._reader.ledger.state.names.shown
        return {key: shown(name) for key, name in node.detail.get("elements", {}).items()} if node else {}

    def _stored_as(self) -> dict[str, str]:
        return {"$judgment": self.id}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Judgment) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __deepcopy__(self, memo: object) -> Judgment:
        return self

    def __format__(self, spec: str) -> str:
        """In an f-string it is its value, so that a prompt made from it holds no id or status."""
        return format(self.value if spec else codec.as_text(self.value), spec)

    def __repr__(self) -> str:
        return f"<Judgment {self.label}: {summary_of(self)} ({self.kind}, {_statuses([self])[0]})>"

    def _repr_html_(self) -> str:
        quotes = "".join(
            f"<blockquote>{escape(shorten(text_of(c), 300))}<br><small>{escape(c.place)}, {c.how}</small></blockquote>"
            for c in self.citations[:5]
        )
        return (
            f"<div {PLAIN}><b>{escape(self.label)}</b>: {escape(summary_of(self, 600))} "
            f"<small>{self.kind}, {_statuses([self])[0].replace('_', ' ')}, id {self.id}</small>{quotes}</div>"
        )


def _statuses(judgments: Sequence[Judgment]) -> list[str]:
    """To show. A status is the record's, which a file that has changed on disk has yet to reach."""
    if not judgments:
        return []
    found = [str(judgment.status) for judgment in judgments]
    on_disk = standing_of(judgments[0]._reader.ledger, [judgment.id for judgment in judgments])
    for at, judgment in enumerate(judgments):
        if found[at] == Status.CURRENT and not judgment._then and judgment.id in on_disk.now.flagged:
            found[at] += f", but a file under it has {' or '.join(sorted(set(on_disk.drift.values())))}"
    return found


def row_of(judgment: Judgment) -> JudgmentRow:
    return judgment._reader.ledger.judgment(judgment.id)


def value_of(judgment: Judgment) -> Any:
    """Its value, for our own code: reading it this way is no part of the user's data flow."""
    reader = judgment._reader
    return codec.decode(reader.ledger.value(row_of(judgment)), reader.ledger.evidence, reader.judgment)


def node_of(judgment: Judgment) -> NodeRow | None:
    """The latest call that made it."""
    ledger = judgment._reader.ledger
    runs = ledger.graph.runs[judgment.id]
    if not runs:
        return None
    run = next((run for run in reversed(runs) if run in ledger.state.active), runs[-1])
    return judgment._reader.made_in(run).get(judgment.id)


def gap_of(row: JudgmentRow, node: NodeRow | None) -> Gap | None:
    """Why it has no answer. None if it has one, or failed."""
    if row.outcome == Outcome.UNDETERMINED:
        return Gap.CANNOT_TELL
    if not (row.outcome == Outcome.INSUFFICIENT or (row.outcome == Outcome.COMPLETED and row.value == "null")):
        return None
    if row.kind == Kind.HUMAN:
        return Gap.NOT_STATED
    return Gap(node.detail.get("gap", Gap.NOT_FOUND)) if node else Gap.NOT_FOUND


def is_fork(run: RunRow) -> bool:
    return "overrides" in run.options


def is_forked(ledger: Ledger, judgment: str) -> bool:
    runs = ledger.graph.runs[judgment]
    return not ledger.standing.adopted(judgment) and any(is_fork(ledger.runs[run]) for run in runs)


def reader_of(judgment: Judgment) -> StoreReader:
    return judgment._reader


def summary_of(judgment: Judgment, width: int = 80) -> str:
    """Its value or its outcome, on one line."""
    outcome, value = row_of(judgment).outcome, value_of(judgment)
    if outcome == Outcome.COMPLETED:
        return summary(value, width)
    return f"({outcome}) {summary(value, width)}" if value else f"({outcome})"


class Judgments(list[Judgment]):
    """A list that displays as a table."""

    remarks: Callable[[], Sequence[str]] = tuple  # to show under it; worked out only then

    def df(self) -> pandas.DataFrame:
        """A row for each judgment, and a column for each loop variable with the name of its element."""
        import pandas

        if self:
            ledger = self[0]._reader.ledger
            ledger.sync()
            ledger.nodes(*{row.run for row in ledger.judgments([judgment.id for judgment in self])})
            on_disk = standing_of(ledger, [judgment.id for judgment in self])
        own = ["step", "value", "outcome", "kind", "status", "id"]
        rows, variables = [], dict[str, None]()
        for j in self:
            status = (j._then or on_disk).status(j.id)
            elements = {f"{key}_" if key in own else key: name for key, name in j.elements.items()}
            variables |= dict.fromkeys(elements)
            facts = (j.step, j.value, j.outcome.value, j.kind.value, status.value, j.id)
            rows.append(dict(zip(own, facts, strict=True)) | elements)
        return pandas.DataFrame(rows, columns=[own[0], *variables, *own[1:]], dtype=object)

    def _table(self) -> Table:
        if self:
            self[0]._reader.ledger.judgments([judgment.id for judgment in self[:50]])
        statuses = _statuses(self[:50])
        rows = [(j.label, summary_of(j), j.kind, status, j.id) for j, status in zip(self, statuses, strict=False)]
        table = Table(("step", "value", "kind", "status", "id"), rows, total=len(self))
        table.remarks = self.remarks()
        return table

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def judgments_of(nodes: Iterable[NodeRow]) -> list[str]:
    """In the order they were made."""
    ended = sorted(
        (node for node in nodes if node.judgment and not is_junction(node.judgment)), key=lambda n: n.ended or 0
    )
    return list(dict.fromkeys(node.judgment or "" for node in ended))


class Run:
    """One run of a flow or of a Python function."""

    def __init__(
        self, reader: StoreReader, id: str, *, under: str | None = None, dry: bool = False, value: Any = None
    ) -> None:
        self._returned = value  # stands in for a value that the store could only describe
        self._reader, self.id, self.dry = reader, id, dry
        self._under = under  # for a flow that a Python function ran: its node in that function's run

    @property
    def _row(self) -> RunRow:
        return self._reader.ledger.runs[self.id]

    @property
    def _nodes(self) -> list[NodeRow]:
        nodes = self._reader.ledger.nodes(self.id)
        if not self._under:
            return nodes
        inside = {self._under}
        for node in nodes:
            if node.parent in inside:
                inside.add(node.id)
        return [node for node in nodes if node.id in inside]

    @property
    def _result(self) -> Judgment | None:
        id = self._nodes[0].judgment if self._under else self._row.result
        return Judgment(self._reader, id) if id else None

    @property
    def flow(self) -> str:
        return self._nodes[0].name if self._under else self._row.flow

    @property
    def status(self) -> Outcome:
        return Outcome(self._nodes[0].status if self._under else self._row.status)

    @property
    def result(self) -> Judgment | None:
        """The judgment that holds the value. Pass it to another run and the lineage continues."""
        return None if self.dry else self._result

    @property
    def value(self) -> Any:
        result = self._result
        if result is None or result.outcome == Outcome.UNDETERMINED:
            return None
        if self.dry:
            return sampled(self._returned)
        if self._returned is None or codec.OPAQUE not in self._reader.ledger.value(row_of(result)):
            return result.value
        self._reader.on_read(result.id, self._returned)
        return self._returned

    @property
    def judgments(self) -> Judgments:
        ids = [] if self.dry else judgments_of(self._nodes)
        return Judgments(Judgment(self._reader, id) for id in ids)

    @property
    def model_calls(self) -> int:
        """Requests sent to a model, retries included. A reused reply is not one."""
        if self._under:
            return sum(1 + len(n.detail.get("retries", ())) for n in self._nodes if _asked(n) and not n.reused)
        return 0 if self.dry else self._row.model_calls

    @property
    def reused(self) -> int:
        """Replies that were reused."""
        return sum(node.reused for node in self._nodes if _asked(node))

    @property
    def prompts(self) -> list[tuple[str, str]]:
        """Each step that put a question, with its prompt. In a dry run, these are the questions that it would put."""
        ledger = self._reader.ledger
        return [(node.name, ledger.prompt(ledger.reply(node.reply or ""))) for node in self._nodes if _asked(node)]

    @property
    def warnings(self) -> list[str]:
        """What was not checked or enforced, and anchors that were broken without stopping the run."""
        return list(self._row.options.get("warnings", ()))

    @property
    def error(self) -> str | None:
        return self._row.error

    @property
    def model(self) -> str:
        return self._row.model

    @property
    def started(self) -> datetime:
        return moment(self._row.started)

    @property
    def fork(self) -> str | None:
        """If it is a fork: what was changed."""
        overrides = self._row.options.get("overrides", {})
        changes = (override.get("change", f"{slot} changed") for slot, override in overrides.items())
        return "; ".join(changes) if is_fork(self._row) else None

    def _outdated_fork(self) -> bool:
        """No repair follows a fork, so it is out of date once a source that it rests on has changed."""
        state, edges = self._reader.ledger.state, self._reader.ledger.standing.edges
        shared = (j.status for j in self.judgments)
        grounds = {edge for judgment in self.judgments for edge in edges(judgment.id) if is_source(edge.on)}
        return any(status in (Status.NEEDS_REVIEW, Status.SUPERSEDED) for status in shared) or any(
            version and role != Role.RANGE and not state.stands(on[1:], version) for on, role, version in grounds
        )

    @property
    def superseded(self) -> bool:
        return self.latest != self or self.id in self._reader.ledger.state.retired

    @property
    def latest(self) -> Run:
        """The run that has taken this one's place, after repairs and re-runs, or itself."""
        self._reader.ledger.sync()
        latest = self._reader.ledger.state.latest_run(self.id)
        return self if latest == self.id else Run(self._reader, latest)

    def tree(self) -> Tree:
        """The call tree."""
        ledger = self._reader.ledger
        nodes = self._nodes
        ledger.judgments(judgments_of(nodes))
        return Tree(nodes, lambda id: summary_of(Judgment(self._reader, id), 60), self._given)

    def _given(self, node: NodeRow) -> list[str]:
        """What a step that failed had in hand."""
        ledger, grounds = self._reader.ledger, []
        for on, _, version in node.detail.get("edges", ()):
            if is_source(on):
                grounds.append(on[1:] + (f" v{version}" if version else " (withdrawn)"))
            elif is_judgment(on) and on in ledger.graph:
                grounds.append(Judgment(self._reader, on).label)
        lines = [f"{name}: {text}" for name, text in node.detail.get("inputs", {}).items()]
        if grounds:
            lines.append(f"grounds: {shorten(', '.join(dict.fromkeys(grounds)), 300)}")
        if _asked(node):
            prompt = ledger.prompt(ledger.reply(node.reply or ""))
            if len(prompt) > PROMPT:
                prompt = f"{prompt[: PROMPT // 2]}\n… `.prompts` has all of it …\n{prompt[-PROMPT // 2 :]}"
            lines += ["prompt:", *(f"  {line}".rstrip() for line in prompt.splitlines())]
        return lines

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and (other.id, other._under) == (self.id, self._under)

    def __hash__(self) -> int:
        return hash(self.id)

    def facts(self) -> str:
        if self.dry:
            return forecast(self._nodes, [node for node in self._nodes if _asked(node)])
        facts = [str(self.status), plural(self.model_calls, "model call")]
        if self.reused:
            facts.append(f"{self.reused} reused")
        if (change := self.fork) is not None:
            return ", ".join([f"fork: {change}", *facts, *(["out of date"] if self._outdated_fork() else [])])
        if self.superseded:
            facts.append("superseded")
        judgments = self.judgments
        flagged = standing_of(self._reader.ledger, [j.id for j in judgments]).now.flagged
        if count := sum(j.id in flagged or j.outcome == Outcome.UNDETERMINED for j in judgments):
            facts.append("1 needs review" if count == 1 else f"{count} need review")
        return ", ".join(facts)

    def _notes(self) -> Sequence[str]:
        result = self._result
        node = node_of(result) if result and result.outcome != Outcome.COMPLETED else None
        return [*filter(None, [self.error, node and node.detail.get("note")]), *self.warnings]

    def __repr__(self) -> str:
        result = self._result
        value = (
            summary_of(result, 200)
            if result and (result.outcome == Outcome.COMPLETED or value_of(result))
            else "no value"
        )
        head = f"<Run {self.flow}: {value} ({self.facts()})>"
        return "\n".join([head, *(f"  note: {note}" for note in self._notes())])

    def _repr_html_(self) -> str:
        result = self._result
        value = value_of(result) if result and result.outcome == Outcome.COMPLETED else None
        text = value[:5000] if isinstance(value, str) else "" if value is None else summary(value, 2000)
        notes = "".join(f'<div style="white-space:pre-wrap">⚠ {escape(note)}</div>' for note in self._notes())
        return (
            f"<div {PLAIN}><b>{escape(self.flow)}</b> <small>{escape(self.facts())} · run {self.id}</small>"
            f'<div style="white-space:pre-wrap;font-size:1.1em;margin:2px 0">{escape(text)}</div>{notes}</div>'
        )


class Runs(list[Run]):
    """A list that displays as a table of the latest."""

    def _table(self) -> Table:
        rows = [
            (
                run.id,
                run.flow if run.fork is None else f"{run.flow} (fork)",
                summary_of(result, 50) if (result := run._result) else "",
                run.facts(),
                f"{run.started.astimezone():%Y-%m-%d %H:%M}",
            )
            for run in self[-50:]
        ]
        return Table(("id", "flow", "value", "status", "started"), rows, total=len(self))

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def _asked(node: NodeRow) -> bool:
    return bool(node.reply) and node.kind in ("ask", "exec")
