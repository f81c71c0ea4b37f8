"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.plain import decode

_SEPARATORS = "\t;|,"  # the comma loses a tie, since it also turns up in numbers and prose
_FENCE = re.compile(r"\A```\w*$|^```\s*\Z", re.MULTILINE)  # around a table copied from a chat
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's optional first line


def read_csv(data: bytes, encoding: str | None) -> Content:
    return Content(tables.render(rows(data, encoding), strict=True))


def rows(data: bytes, encoding: str | None) -> list[list[str]]:
    text = _FENCE.sub("", decode(data, encoding))
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() - 1 :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    found: list[list[str]] = []
    try:
        for row in _rows(text, separator):
            found.append(row)
    except csv.Error as error:
        raise Unreadable(
            f"row {len(found) + 1} is not valid CSV ({error}). Look for a quotation mark that is not closed or doubled."
        ) from None
    return found


def _rows(text: str, separator: str, strict: bool = True) -> Iterator[list[str]]:
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows agree on a width of two or more. csv.Sniffer is misled by title rows."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        widths.update(len(row) for row in islice(_rows(text[:500_000], separator, strict=False), 200) if len(row) > 1)
    return max(widths.values(), default=0)
