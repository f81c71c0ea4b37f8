"""A report as text and as plain HTML, which is what a saved notebook shows."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from axon_nb.display import PLAIN, SHOWN
from axon_nb.files import shown
from axon_nb.lineage import explain
from axon_nb.records import shorten
from axon_nb.reports import export, following, html
from axon_nb.reports.check import Support
from axon_nb.reports.page import page_of
from axon_nb.reports.snapshot import Line, Snapshot


def remarks(now: Snapshot) -> list[str]:
    """On its exports, and on what could not be read."""
    exports = [f"The export {shown(path)} is out of date: {why}." for path, why in export.outdated(now).items()]
    return [*exports, *now.definition.problems[:5]]


def notes(now: Snapshot) -> list[str]:
    """What is said above the text."""
    return [*following.behind(now.ledger, now.definition), *remarks(now)]


def headline(now: Snapshot) -> str:
    return f"{now.name}, on {now.definition.model}. {now.tally()}."


def _proposal(line: Line) -> str:
    return f"Proposed: {line.proposal}" if line.proposal else "Proposed: strike it."


def _sources(now: Snapshot, line: Line) -> str:
    """What it cites, and what its values rest on."""
    names = [cite.source for cite in line.checked.row.citations if cite.how == "cited"] if line.checked else []
    values = [value.judgment for value in line.posed.values.values() if value.judgment]
    names += sorted(explain.sources_under(now.standing, values))
    return shorten(", ".join(map(now.ledger.state.names.shown, dict.fromkeys(names))), 60)


def text(now: Snapshot) -> str:
    """A sentence a line, with its sources or with what is wrong."""
    lines = [headline(now), *notes(now)]
    shown_lines: Sequence[Line] = now.lines
    if len(now.lines) > SHOWN:
        shown_lines = [line for line in now.lines if now.mark(line)][:SHOWN]
    for line in shown_lines:
        mark, sources = now.mark(line), _sources(now, line)
        is_supported = line.support == Support.SUPPORTED
        is_cell = now.document.written[line.at].role == "cell"
        words, after = line.posed.claim.text if is_cell else line.posed.text, mark or sources
        if now.document.written[line.at].role != "label":
            lines.append(f"{'⚠' if mark else '✓' if is_supported else ' '} {words}{f'  [{after}]' if after else ''}")
        if line.proposal is not None:
            lines.append(f"    {_proposal(line)}")
    if len(shown_lines) < len(now.lines):
        lines.append(f"Shown are {len(shown_lines)} that need a look. `.sentences` has all.")
    return "\n".join(lines)


def as_html(now: Snapshot) -> str:
    said = [headline(now), *notes(now)]
    said += [f"“{shorten(line.posed.text)}” {_proposal(line)}" for line in now.lines if line.proposal is not None][
        :SHOWN
    ]
    above = "".join(f'<p style="opacity:.75;font-size:90%">{escape(line)}</p>' for line in said)
    return f"<div {PLAIN}>{above}{html.body({**page_of(now), 'notices': []}, most=SHOWN)}</div>"
