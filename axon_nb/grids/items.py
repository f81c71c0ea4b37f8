"""A cell that holds a list, as a table: a row for each item, with the passage that states it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from axon_nb.grids import matching
from axon_nb.grids.sheet_values import signature, spelled
from axon_nb.records import Passage, text_of
from axon_nb.results.views import Judgment, reader_of, row_of, value_of
from axon_nb.values import codec
from axon_nb.values.citations import widen

VALUE = "value"  # heads the items of a list that holds no records
_CANDIDATES = 2000  # passages of the cited sources that are searched for an item which the model did not quote


class Item(NamedTuple):
    fields: dict[str, Any]
    quote: Passage | None


def fields_of(value: Any) -> list[dict[str, Any]]:
    plain = codec.plain(value)
    return [item if isinstance(item, dict) else {VALUE: item} for item in plain] if isinstance(plain, list) else []


def items_of(judgment: Judgment) -> list[Item]:
    """Empty unless its value is a list. An item has no quotation if no passage holds most of its values."""
    ledger = reader_of(judgment).ledger
    cites = [cite for cite in row_of(judgment).citations if cite.source not in ledger.state.withdrawn]
    cited = widen(Passage(ledger.evidence(cite.source, cite.version), cite.start, cite.end) for cite in cites)
    sources = dict.fromkeys(passage.evidence for passage in cited)
    others = [passage for source in sources for passage in source.passages]
    items: list[Item] = []
    for fields in fields_of(value_of(judgment)):
        values = [leaf for leaf in codec.leaves(fields) if leaf is not None and not isinstance(leaf, bool)]
        taken = {item.quote for item in items}
        quote = _stating(values, cited, taken, len(values) // 2 + 1)
        if not quote and len(others) <= _CANDIDATES:
            quote = _stating(values, others, taken, len(values))
        items.append(Item(fields, quote))
    return items


def _stating(
    values: Sequence[Any], passages: Sequence[Passage], taken: set[Passage | None], least: int
) -> Passage | None:
    """The one that holds the most of them. An item that is listed twice has the next such passage."""
    texts = [value for value in values if isinstance(value, str) and any(map(str.isalpha, value))]
    best, rank = None, (least - 1, True)
    for passage in passages if values else ():
        text = text_of(passage)
        # Figures alone recur from line to line.
        if texts and not any(matching.occurs(value, text) for value in texts):
            continue
        found = (sum(matching.occurs(value, text) for value in values), passage not in taken)
        if found > rank:
            best, rank = passage, found
    return best


def holds_records(values: Iterable[Any]) -> bool:
    """Whether a column is one of lists of records."""
    lists = (plain for value in values if isinstance(plain := codec.plain(value), list))
    return any(isinstance(item, dict) for plain in lists for item in plain)


def signature_of(lines: Sequence[dict[str, Any]]) -> str:
    """Of a cell's items, as a sheet has them. An empty field counts for nothing."""
    given = ((at, name, line[name]) for at, line in enumerate(lines) for name in sorted(line) if spelled(line[name]))
    return signature(part for field in given for part in field)


def headings(items: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for fields in items for name in fields))
