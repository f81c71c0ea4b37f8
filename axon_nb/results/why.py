"""Why a judgment holds, down to quoted passages, and how much rests on each source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from axon_nb.display import PLAIN, Table
from axon_nb.evidence.tracking import standing_of
from axon_nb.lineage import explain
from axon_nb.lineage.graph import UNKNOWN, is_source
from axon_nb.records import CITING, SOURCE, Citation, Evidence, Role, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.reasons import reason
from axon_nb.results.views import Judgment, Judgments, summary_of
from axon_nb.storage.payloads import Origin

LINES = 200
BY_NAME = (
    "It may only have seen this: Python's data flow is followed by name, and may flag too much. To narrow it, pass "
    "results on as they are, format them inside the loop, or name a question's grounds with `given=`."
)

_WORDING = {
    Role.CITED: "cited",
    Role.SHOWN: "was shown",
    Role.CONTROL: "ran because of",
    Role.ASSUMED: "is assumed to rest on",
    Role.ABSENT: "was made without",
    Role.RANGE: "also searched",
    Role.VIA: "took its element from",
}


def _gathered(origin: Origin) -> list[str]:
    return origin.get("listed", []) if origin.get("gathered") else []


class Why:
    """A judgment's grounds."""

    def __init__(self, reader: StoreReader, id: str) -> None:
        self._reader, self.judgment = reader, reader.judgment(id)

    def _beneath(self, id: str) -> list[tuple[str, str]]:
        """The judgments directly under one, each with its relation to it."""
        standing = self._reader.ledger.standing
        found = {
            edge.on: "" if edge.role == Role.SHOWN else _WORDING[Role(edge.role)]
            for edge in explain.direct_grounds(standing, id)
            if edge.on[0] not in (SOURCE, UNKNOWN)
        }
        alternatives = standing.state.verdicts.on(id).grounds
        found |= {other: "also stands on" for ground in alternatives for other in ground.on if standing.live(other)}
        return sorted(found.items(), key=lambda pair: self._reader.ledger.judgment(pair[0]).time)

    @property
    def grounds(self) -> list[Why]:
        """The same for each judgment directly under this one."""
        return [Why(self._reader, id) for id, _ in self._beneath(self.judgment.id)]

    @property
    def judgments(self) -> Judgments:
        """Every judgment that it rests on, nearest first."""
        queue, seen = [self.judgment.id], {self.judgment.id}
        for id in queue:
            queue += [other for other, _ in self._beneath(id) if other not in seen and not seen.add(other)]  # type: ignore[func-returns-value]
        return Judgments(map(self._reader.judgment, queue[1:]))

    @property
    def passages(self) -> list[Citation]:
        """What it and the judgments under it cite."""
        cited = [citation for judgment in (self.judgment, *self.judgments) for citation in judgment.citations]
        return list({citation.place: citation for citation in reversed(cited)}.values())[::-1]

    @property
    def sources(self) -> list[Evidence]:
        """The versions that it rests on."""
        ledger = self._reader.ledger
        found = {
            (edge.on[1:], edge.version): None
            for judgment in (self.judgment, *self.judgments)
            for edge in explain.direct_grounds(ledger.standing, judgment.id)
            if is_source(edge.on) and edge.role not in (Role.ABSENT, Role.RANGE)
        }
        return [ledger.evidence(*key) for key in found]

    def _is_only_by_name(self, id: str) -> bool:
        """Whether some step of the path that flags it is one that Python computed, and did not just pass on."""
        ledger = self._reader.ledger
        for ground, step in pairwise(explain.path(ledger.standing.now, id)):
            run = self._reader.judgment(step).run._row
            roles = {edge.role for edge in explain.direct_grounds(ledger.standing, step) if edge.on == ground}
            passed = [
                thing[1] for origin in run.options.get("origins", {}).values() for thing in origin.get("things", ())
            ]
            passed += [SOURCE + name for one in run.options.get("origins", {}).values() for name in _gathered(one)]
            is_python = run.options.keys() & {"origins", "decided", "outside", "guessed", "computed"}
            if is_python and roles <= {Role.ASSUMED, Role.CONTROL} and ground not in passed:
                is_outer = is_source(ground) or run.id not in ledger.graph.runs[ground]
                if is_outer or "computed" in run.options:
                    return True
        return False

    def _lines(self) -> Iterator[tuple[int, str, str, str]]:
        """Depth, then a line's plain start, its stressed middle and its plain end."""
        reader, standing = self._reader, standing_of(self._reader.ledger, [self.judgment.id])
        stack, seen, quoted = [(self.judgment.id, "", 0)], set(), set()
        while stack:
            id, relation, depth = stack.pop()
            judgment, relation = reader.judgment(id), f"{relation} " if relation else ""
            if id in seen:
                yield depth, relation, judgment.label, " (see above)"
                continue
            seen.add(id)
            status = standing.status(id).replace("_", " ")
            yield depth, relation, judgment.label, f": {summary_of(judgment)} ({judgment.kind}, {status})"
            if not depth and id in standing.now.flagged:
                yield 1, reason(reader, standing, standing.now, id), "", ""
                if self._is_only_by_name(id):
                    yield 1, BY_NAME, "", ""
            beneath, own = self._beneath(id), judgment.kind in CITING
            for citation in judgment.citations:
                if citation.place not in quoted and (not beneath or (own and citation.how != "inherited")):
                    quoted.add(citation.place)
                    how = ", attached by the runtime" if citation.how == "attached" else ""
                    yield depth + 1, f"“{shorten(text_of(citation), 240)}” ", "", f"({citation.place}{how})"
            by_role: dict[str, list[str]] = {}
            for on, role, version in explain.direct_grounds(standing, id):
                if is_source(on) and role != Role.CITED:
                    by_role.setdefault(_WORDING[Role(role)], []).append(
                        self._reader.ledger.state.names.shown(on[1:]) + (f" v{version}" if version else "")
                    )
                elif on == UNKNOWN:
                    by_role["was handed"] = ["text of unknown origin"]
            for wording, names in by_role.items():
                yield depth + 1, f"{wording} {shorten(', '.join(names), 160)}", "", ""
            stack += [(other, relation, depth + 1) for other, relation in reversed(beneath)]

    def _shown(self) -> list[tuple[int, str, str, str]]:
        lines = [line for line, _ in zip(self._lines(), range(LINES + 1), strict=False)]
        return lines if len(lines) <= LINES else [*lines[:LINES], (0, "… `.judgments` lists the rest.", "", "")]

    def __repr__(self) -> str:
        return "\n".join("  " * min(depth, 30) + "".join(parts) for depth, *parts in self._shown())

    def _repr_html_(self) -> str:
        lines = "".join(
            f'<div style="margin-left:{min(depth, 20) * 1.3:.1f}em;{"" if stressed else "opacity:.75"}">'
            f"{escape(start)}<b>{escape(stressed)}</b>{escape(end)}</div>"
            for depth, start, stressed, end in self._shown()
        )
        return f"<div {PLAIN}>{lines}</div>"


@dataclass(frozen=True)
class Reliance:
    source: Evidence
    judgments: Judgments  # the current ones that would need review without it
    alone: Judgments  # those of them that rest on no other source


class Ranking(list[Reliance]):
    """Sources, by how much rests on each."""

    def __init__(self, reader: StoreReader) -> None:
        ledger = reader.ledger
        ledger.sync()
        names = [name for name in ledger.state.versions if name not in ledger.state.withdrawn]
        ledger.texts([ledger.sources[name, ledger.state.versions[name]].text for name in names])
        resting = {name: explain.resting_on(ledger.standing, name) for name in names}
        sources_of = Counter(id for ids in resting.values() for id in ids)
        super().__init__(
            Reliance(
                ledger.evidence(name),
                Judgments(map(reader.judgment, ids)),
                Judgments(Judgment(reader, id) for id in ids if sources_of[id] == 1),
            )
            for name, ids in sorted(resting.items(), key=lambda pair: (-len(pair[1]), pair[0]))
        )

    def _table(self) -> Table:
        rows = [
            (
                r.source.present_name,
                len(r.judgments),
                len(r.alone),
                ", ".join(judgment.label for judgment in r.alone[:12]),
            )
            for r in self
        ]
        return Table(("source", "judgments resting on it", "on it alone", "which"), rows)

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()
