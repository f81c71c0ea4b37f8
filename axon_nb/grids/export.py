"""A grid as a file for someone who has no notebook."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.evidence import tracking
from axon_nb.evidence.naming import numbered
from axon_nb.files import checked, shown
from axon_nb.grids import static
from axon_nb.grids.facts import Facts
from axon_nb.grids.handed import cells_of
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.publish import tables
from axon_nb.publish.commit import Cells, Commit
from axon_nb.publish.markdown import QUOTE, literal
from axon_nb.records import Gap, Status, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of
from axon_nb.threads import uncollected

WHOLE = 30_000  # characters; a spreadsheet's cell holds little more


def export(reader: StoreReader, table: Snapshot, target: Any, overwrite: bool) -> Commit:
    path, changes = checked(target, reader.ledger), reader.ledger.state.changes
    if not (render := _FORMATS.get(path.suffix.lower())):
        raise AxonError(f"A grid is exported as .xlsx, .csv or .md, and {shown(path)} is none of these.")
    with uncollected():
        table.cells()
        table.fetch_sources()
        cells = cells_of(table, table.standing, summary=render is not _csv)
        data = render(reader, table, cells)
    return tables.write(reader, path, data, cells, changes, overwrite)


def _workbook(reader: StoreReader, table: Snapshot, record: Cells) -> bytes:
    from axon_nb.grids.workbook import Workbook  # XlsxWriter is slow to import

    return Workbook(reader, table, record).render()


def _inert(text: str) -> str:
    """A spreadsheet runs a field that starts like a formula, and may cut fields at semicolons or tabs too."""
    return re.sub(r"""(^|[;\t])(?=[\s"]*[=+@-])""", r"\1'", text)


def _csv(reader: StoreReader, table: Snapshot, _: Cells) -> bytes:
    """Shaped like `df()`. If a value is in doubt, or is missing although the text may have it, `notes` says so.

    A file that could not be read has a row with only that note.
    """
    facts = Facts(reader, table.standing)

    def field(cell: Cell) -> Any:
        value = facts.value(cell)
        return value if value is None or isinstance(value, int | float) else _inert(facts.text(cell, WHOLE))

    def remark(cell: Cell) -> str | None:
        if facts.status(cell) == Status.NEEDS_REVIEW and not facts.rejected(cell):
            return f"needs review ({drift})" if (drift := facts.drift(cell)) else "needs review"
        return lack if (lack := facts.lack(cell)) != Gap.NOT_STATED else None

    rows = [list(table.row(name).values()) for name in table.documents]
    partly, unread = _problems(reader, table)
    notes = [
        "; ".join([*(f"{cell.column}: {said}" for cell in row if (said := remark(cell))), *partly.get(name, ())])
        for name, row in zip(table.documents, rows, strict=True)
    ]
    head = [DOCUMENT, *(column.name for column in table.columns)]
    if any(notes) or unread:
        head.append(numbered("notes", head))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_inert, head))
    for name, row, note in zip(table.documents, rows, notes, strict=True):
        writer.writerow([_inert(table.shown(name)), *map(field, row), _inert(note)][: len(head)])
    for problem in unread:
        file = re.match(r"Cannot read (.+?): ", problem)
        writer.writerow([_inert(file[1]) if file else "", *[None] * len(table.columns), _inert(problem)])
    return out.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel misreads UTF-8


def _problems(reader: StoreReader, table: Snapshot) -> tuple[dict[str, list[str]], list[str]]:
    """What was left out of each row's files, and the problems that belong to no row."""
    ledger, rows = reader.ledger, dict[str, str]()
    for row in table.documents if table.problems else ():
        files = filter(None, (tracking.file_of(ledger, name) for name in table.sources_of(row)))
        rows |= {tracking.stored_path(ledger, file): row for file in files}
    partly: dict[str, list[str]] = {}
    others = []
    for problem in table.problems:
        if owner := rows.get(PurePath(problem.partition(": ")[0]).as_posix()):
            partly.setdefault(owner, []).append(problem)
        else:
            others.append(problem)
    return partly, others


def _markdown(reader: StoreReader, table: Snapshot, _: Cells) -> bytes:
    facts = Facts(reader, table.standing)
    notes: list[str] = []

    def field(cell: Cell) -> str:
        text = literal(facts.text(cell, WHOLE))
        if facts.lack(cell):
            text = f"*{text}*"
        if cell.corrected or facts.confirmed(cell):
            text += f" *({'corrected' if cell.corrected else 'confirmed'})*"
        if facts.to_review(cell):
            text += " **needs review**"
        if quotes := facts.quotes(cell):
            page = f", page {number}" if (number := facts.page(cell)) else ""
            quoted = literal(shorten(" … ".join(text_of(quote) for quote in quotes), QUOTE))
            notes.append(f"{len(notes) + 1}. “{quoted}” ({literal(facts.files(cell))}{page})")
            text += f" [{len(notes)}]"
        return text

    names = [DOCUMENT, *(literal(column.name) for column in table.columns)]
    rows = [
        names,
        ["---"] * len(names),
        *([literal(table.shown(d)), *map(field, table.row(d).values())] for d in table.documents),
    ]
    parts = [f"# {literal(table.definition.name)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    if id := table.summary:
        flagged = " **needs review**" if facts.standing.status(id) == Status.NEEDS_REVIEW else ""
        parts += [f"## {static.summary_title(table)}", literal(summary_of(reader.judgment(id), WHOLE)) + flagged]
    used = {*table.listing.sources, *table.definition.given_sources}
    sections = {
        "Questions": [f"- **{literal(c.name)}**: {literal(c.wording)}" for c in table.columns if c.wording],
        "Not read, or not in full": [f"- {literal(problem)}" for problem in table.problems],
        "Out of date": [
            f"- The file of {literal(table.shown(name))} has {fate}."
            for name, fate in facts.standing.drift.items()
            if name in used
        ],
        "Quotations": notes,
    }
    parts += [f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    return ("\n\n".join(parts) + "\n").encode("utf-8", "replace")


_FORMATS: dict[str, Callable[[StoreReader, Snapshot, Cells], bytes]] = {
    ".xlsx": _workbook,
    ".csv": _csv,
    ".md": _markdown,
}
