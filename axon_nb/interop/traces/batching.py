"""A finished trace needs no live progress, so its rows are written together: all of them or none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from axon_nb.runtime.record.recorder import Recorder
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import NodeRow, Row


class _Batch:
    """Reads from a ledger, and holds back what is appended."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.other_rows: dict[tuple[type, str], Row] = {}
        self.node_rows: dict[str, NodeRow] = {}  # a node's end takes the place of its start

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ledger, name)

    def append(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if type(row) is NodeRow:
                self.node_rows[row.id] = row
            else:
                self.other_rows.setdefault((type(row), row.id), row)


@contextmanager
def batched(recorder: Recorder) -> Iterator[None]:
    ledger = recorder.ledger
    batch = _Batch(ledger)
    recorder.ledger = cast(Ledger, batch)
    try:
        yield
    finally:
        recorder.ledger = ledger
    ledger.append([*batch.other_rows.values(), *batch.node_rows.values()])
