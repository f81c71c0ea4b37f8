"""Showing results: counts, and tables with a text and an HTML form."""

from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from html import escape
from typing import TYPE_CHECKING, Any

from axon_nb.records import shorten

if TYPE_CHECKING:
    import pandas

SHOWN = 50  # rows
PLAIN = 'class="tex2jax_ignore mathjax_ignore"'  # keeps MathJax from reading prices as formulas

under_a_bar = ContextVar("under_a_bar", default=False)  # this work is counted in a progress bar, and draws none itself


def plural(number: int, noun: str, many: str | None = None) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {many or noun + 's'}"


class Table:
    """Rows that are already fetched, so that nothing holds the store."""

    def __init__(self, columns: Sequence[str], rows: Sequence[Sequence[Any]], *, total: int = 0) -> None:
        self._total = total or len(rows)  # for display: how many rows there would be
        self.columns = list(columns)
        self.remarks: Sequence[str] = ()  # to show under it
        self._rows = [tuple(row) for row in rows]

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self._rows)

    def fetchone(self) -> tuple[Any, ...] | None:
        """The first row."""
        return self._rows[0] if self._rows else None

    def df(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self._rows, columns=self.columns)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self._rows)

    def _cells(self, width: int) -> list[list[str]]:
        return [["" if cell is None else shorten(str(cell), width) for cell in row] for row in self._rows[:SHOWN]]

    def _footer(self) -> str:
        if not self._rows:
            return "No rows."
        return f"{SHOWN} of {self._total:,} rows shown." if self._total > SHOWN else ""

    def __repr__(self) -> str:
        lines = [self.columns, *self._cells(70)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, *filter(None, [self._footer(), *self.remarks])]).rstrip()

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(c)}</{tag}>' for c in cells) + "</tr>"

        head, body = row("th", self.columns), "".join(row("td", cells) for cells in self._cells(240))
        table = f"<table {PLAIN}><thead>{head}</thead><tbody>{body}</tbody></table>"
        footer = f"<small>{self._footer()}</small>" if self._footer() else ""
        return table + footer + "".join(f"<div {PLAIN}>⚠ {escape(remark)}</div>" for remark in self.remarks)


Parameters = Sequence[Any] | Mapping[str, Any] | None
