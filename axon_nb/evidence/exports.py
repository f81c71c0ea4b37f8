"""Knowing one of the store's own exports by what it says, once it has been both moved and edited."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from axon_nb.evidence.copies import words
from axon_nb.storage.ledger import Ledger

_PARAGRAPH = re.compile(r"<!-- judgment (\w+) -->")
_ROW = re.compile(r"^document: (.+?) \| (.+?): ", re.MULTILINE)  # as a sheet, a CSV file or a Markdown table is read
_QUOTING = ": “"  # in a footnote, between a source's name and its words


def origin(ledger: Ledger, text: str) -> str | None:
    """The path of the written file that this text was made from."""
    targets = list(_written(ledger))
    if not targets:
        return None
    rows, marked = _ROW.findall(text), set(_PARAGRAPH.findall(text))
    flat = _flat(text) if _QUOTING in text else ""
    for target in reversed(targets):
        cells = target.get("cells")
        if not cells:
            is_alike = any(paragraph["judgment"] in marked for paragraph in target["paragraphs"])
        elif "page" in cells:
            is_alike = bool(flat) and _has_footnotes(flat, json.loads(ledger.text(cells["page"])))
        else:
            is_alike = bool(rows) and _has_rows(rows, cells)
        if is_alike:
            return str(target["path"])
    return None


def _written(ledger: Ledger) -> Iterator[Mapping[str, Any]]:
    book = ledger.state.book
    for id, change in list(book.changes.items()):
        yield from (target for target in change.data["targets"] if (id, target["path"]) in book.writes)


def _flat(text: str) -> str:
    """Its words, and where a quotation opens: without that, a source under its own title would read as a footnote."""
    return f" {_QUOTING.join(map(words, text.split(_QUOTING)))} "


def _has_footnotes(flat: str, page: Mapping[str, Any]) -> bool:
    """Half of them. The sentences prove nothing, since they are the author's own."""
    texts = (note["text"] for said in page["sentences"] if said for note in said["notes"])
    notes = {_flat(text) for text in texts if _QUOTING in text}
    found = sum(note in flat for note in notes)
    return found > 0 and 2 * found >= len(notes)


def _has_rows(rows: list[tuple[str, str]], cells: Mapping[str, Any]) -> bool:
    """Whether half of the text's rows are the export's, under one of its columns. It may have been filtered."""
    names, columns = set(map(words, cells.get("names", cells["documents"]))), set(map(words, cells["columns"]))
    named = {words(name) for name, _ in rows}
    own = {words(name) for name, column in rows if words(column) in columns} & names
    return bool(own) and 2 * len(own) >= len(named)
