"""Writing a table or a report through prepare and commit, so that no edit is lost and a what-if can name its cells."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import stored_path
from axon_nb.files import not_ours, shown
from axon_nb.publish import commit, prepare
from axon_nb.publish.commit import Cells, Commit, CommitOutcome, Target
from axon_nb.records import digest
from axon_nb.results.reader import StoreReader
from axon_nb.storage.ledger import new_id
from axon_nb.storage.rows import Row


def write(
    reader: StoreReader, path: Path, data: bytes, cells: Cells, changes: int, overwrite: Any, *, keep: str = ""
) -> Commit:
    """`changes` is the state's count when it was read. The store keeps `keep` and the file's digest, not the file."""
    ledger = reader.ledger
    with ledger.exclusive():
        if ledger.state.changes != changes:
            raise AxonError("The evidence or a verdict changed while the file was being made. Export it again.")
        old, stored = prepare.read(path), stored_path(ledger, path)
        before, after = None if old is None else digest(old), digest(data)
        why = None if before == after else not_ours(ledger, path, before)
        if why and not overwrite:
            raise AxonError(f"{shown(path)} {why}, so it was left as it is. Name another file, or pass overwrite=True.")
        target = Target(path=stored, before=before, text=after, edited=bool(why), paragraphs=[], cells=cells)
        rows: list[Row] = []
        texts = [ledger.keep(keep, rows)] if keep else []
        event = ledger.event("prepared", new_id(), targets=[target._asdict()], texts=texts, judgments=[], sources=[])
        ledger.append([*rows, event], durable=True)
        done = commit.commit(reader, event, authorized=True, overwrite=True, contents={after: data})
    if done.outcome not in (CommitOutcome.COMMITTED, CommitOutcome.ALREADY_COMMITTED):
        raise AxonError(done.reason)
    return done
