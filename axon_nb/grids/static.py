"""A grid as text and as plain HTML, which is what a saved notebook shows."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from axon_nb.display import PLAIN, SHOWN, Table, plural
from axon_nb.files import shown
from axon_nb.grids import handed
from axon_nb.grids.facts import Facts
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.records import Outcome, Status, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of

_AMBER = "background:rgba(240,170,20,.28);"


def lines(reader: StoreReader, table: Snapshot, notes: Sequence[str], tally: str = "") -> list[str]:
    """A live table has its `tally` at hand."""
    definition = table.definition
    size = f"{plural(len(table.documents), 'document')} by {plural(len(table.columns), 'column')}"
    facts = Facts(reader, table.standing)
    tally = tally or facts.tally(table.cells())
    found = [f"{definition.name}: {size}, on {definition.model}. {tally.capitalize()}."]
    if id := table.summary:
        flagged = " It needs review." if facts.standing.status(id) == Status.NEEDS_REVIEW else ""
        found.append(f"{summary_title(table)}: {summary_of(reader.judgment(id), 600)}{flagged}")
    elif definition.summary:
        run = table.summary_run
        found.append(f"The summary failed. {run.error}" if run else "The summary waits for update().")
    for path, why in handed.outdated(table, facts.standing).items():
        found.append(f"The export {shown(path)} is out of date: {why}.")
    return [*found, *notes, *table.problems[:5]]


def summary_title(table: Snapshot) -> str:
    done, rows = len(table.summary_run.options["grid"]["rows"]) if table.summary_run else 0, len(table.documents)
    title = "Summary" if done >= rows else f"Summary of the {done:,} finished rows of {rows:,}"
    if (totals := table.definition.totals) is None:
        return title
    table.load(table.finished)
    columns = list(totals.values()) or [column.name for column in table.columns]
    gaps = [{column for column in columns if table.row(name)[column].is_empty} for name in table.finished]
    if not (count := sum(map(bool, gaps))):
        return title
    lacked = " or ".join(column for column in columns if any(column in gap for gap in gaps))
    return f"{title}, {'without' if totals else 'with'} {plural(count, 'row')} that lack{'s' * (count == 1)} {lacked}"


def _marks(facts: Facts, cell: Cell) -> str:
    by = " ✎" if cell.corrected else " ✓" if facts.confirmed(cell) else ""
    return by + (" ⚠ needs review" if facts.status(cell) == Status.NEEDS_REVIEW else "")


def text(reader: StoreReader, table: Snapshot, head: Sequence[str]) -> str:
    facts = Facts(reader, table.standing)

    def cell(one: Cell) -> str:
        return (f"({facts.text(one, 40)})" if facts.lack(one) else facts.text(one, 40)) + _marks(facts, one)

    rows = [(shorten(table.shown(name), 40), *map(cell, table.row(name).values())) for name in table.documents[:SHOWN]]
    columns = (DOCUMENT, *(column.name for column in table.columns))
    return "\n".join([*head, repr(Table(columns, rows, total=len(table.documents)))])


def html(reader: StoreReader, table: Snapshot, head: Sequence[str]) -> str:
    facts = Facts(reader, table.standing)

    def cell(one: Cell) -> str:
        style = _AMBER if facts.to_review(one) else ""
        if one.outcome == Outcome.ERROR:
            style += "color:#d73a49;"
        elif facts.lack(one):
            style += "opacity:.65;font-style:italic;"
        quotes = facts.quotes(one)
        title = shorten(one.note or (text_of(quotes[0]) if quotes else ""), 300)
        words = facts.text(one, 120) + _marks(facts, one)
        return f'<td style="text-align:left;{style}" title="{escape(title)}">{escape(words)}</td>'

    def heading(name: str, title: str = "") -> str:
        return f'<th style="text-align:left" title="{escape(title)}">{escape(name)}</th>'

    top = heading(DOCUMENT) + "".join(heading(column.name, column.wording) for column in table.columns)
    body = "".join(
        f"<tr>{heading(table.shown(name))}{''.join(map(cell, table.row(name).values()))}</tr>"
        for name in table.documents[:SHOWN]
    )
    more = f"<small>{SHOWN} of {len(table.documents):,} rows shown.</small>" if table.documents[SHOWN:] else ""
    above = "".join(f'<p style="white-space:pre-wrap">{escape(line)}</p>' for line in head)
    return f"<div {PLAIN}>{above}<table><thead><tr>{top}</tr></thead><tbody>{body}</tbody></table>{more}</div>"
