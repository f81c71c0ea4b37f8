"""About how many requests, tokens and dollars an update takes. Nothing is sent, and no model is loaded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from axon_nb import models
from axon_nb.evidence import batch, parts
from axon_nb.grids.definition import Definition
from axon_nb.grids.layout import Column
from axon_nb.language import syntax as ast
from axon_nb.language.queries import walk
from axon_nb.models.endpoints import PROVIDERS
from axon_nb.models.joint import Field
from axon_nb.models.remote import RemoteModel
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.review.redo import program_from
from axon_nb.storage.ledger import Ledger

SAMPLE = 100  # of the files that have yet to be read; the others are taken to be like these
_BYTES = 4  # to a token. Counting bytes, and not letters, comes close in other scripts too.
_FORMAT = 150  # tokens that say how to reply
_ANSWER = 80  # tokens of one answer with its quotations
_PASSAGE = 100  # tokens of one passage with its context


class Request(NamedTuple):
    input: int  # tokens
    output: int


class Estimator:
    def __init__(
        self, ledger: Ledger, definition: Definition, rows: Mapping[str, Sequence[str]], unread: Mapping[str, batch.Job]
    ) -> None:
        """`rows` has the sources of each."""
        self._ledger, self._definition, self._rows, self._unread = ledger, definition, rows, unread
        self._names = list(dict.fromkeys([*(name for row in rows.values() for name in row), *definition.given_sources]))
        hosted = definition.model.partition(":")[0] in PROVIDERS
        self._model = model if hosted and isinstance(model := models.resolve(definition.model), RemoteModel) else None
        self._sizes: dict[str, list[int]] = {}
        self._batches = cache(self._batch)
        self.sampled = sum(name in unread for name in self._names) > SAMPLE

    def _tokens_of(self, row: str) -> list[int]:
        """Of each part of its documents. Files that fit into one part go together, but for the local model."""
        sizes = [size for name in self._rows[row] for size in self._tokens_in(name)]
        together = not self._definition.model.startswith("local") and (
            self._definition.k or sum(sizes) * _BYTES <= (self._definition.part_size or 0)
        )
        return [sum(sizes)] if together and sizes else sizes

    def _tokens_in(self, source: str) -> list[int]:
        """Of each part of it that is shown."""
        if source in self._ledger.state.withdrawn:
            return []
        if not self._sizes:
            stored = [name for name in self._names if name not in self._unread]
            self._ledger.fetch_sources(stored)
            self._sizes = {name: self._measure(text_of(self._ledger.evidence(name))) for name in stored}
            new = [name for name in self._names if name in self._unread]
            sample = new[:: -(-len(new) // SAMPLE) or 1]
            read = batch.read_all([self._unread[name] for name in sample])
            sizes = [self._measure(one.content.text) if isinstance(one, batch.Read) else [] for one in read]
            self._sizes |= {name: sizes[at * len(sample) // len(new)] for at, name in enumerate(new)}
        k = self._definition.k
        return [min(tokens, k * _PASSAGE) if k else tokens for tokens in self._sizes[source]]

    def _named_by(self, column: Column) -> int:
        """The tokens of the given sources that it is shown."""
        given = (one for one in self._definition.given if one.name in column.needs)
        return sum(size for one in given for name in one.sources for size in self._tokens_in(name))

    def _measure(self, text: str) -> list[int]:
        whole = (Passage(Evidence("", 0, text), 0, len(text)),)
        size = None if self._definition.k else self._definition.part_size
        return [_tokens(text_of(part[0])) for part in (parts.divide(whole, size) if size else [whole])]

    def questions(self, row: str, columns: Sequence[str]) -> list[Request]:
        """The most that a row of a grid of questions takes: every part, for every question."""
        requests = []
        for asked in self._batches(tuple(columns)):
            rest = _FORMAT + self._named_by(asked[0]) + sum(_tokens(column.question) for column in asked)
            requests += [Request(text + rest, _ANSWER * len(asked)) for text in self._tokens_of(row)]
        return requests

    def _batch(self, names: tuple[str, ...]) -> list[list[Column]]:
        waiting = [column for column in self._definition.columns if column.name in names and not column.tool]
        if self._definition.k or not self._model:
            return [[column] for column in waiting]
        program = program_from(self._definition.work.source)
        flow = program.flow(self._definition.work.name)
        types = {step.name: step.output for step in walk(flow.body if flow else ()) if isinstance(step, ast.Step)}
        batches = [[column] for column in waiting if column.needs]  # it may share with none
        waiting = [column for column in waiting if not column.needs]
        while waiting:
            count = self._model.room(
                [Field(c.step, c.question, program.shapes.shape(types[c.step]).schema) for c in waiting]
            )
            batches.append(waiting[:count])
            waiting = waiting[count:]
        return batches

    def own(self, row: str, calls: int) -> list[Request]:
        """Of the user's own flow or function. Each call is taken to be shown the whole document."""
        return [Request(sum(self._tokens_of(row)) + _FORMAT, _ANSWER)] * calls if calls else []

    def summary(self, cells: int, calls: int) -> list[Request]:
        return [Request(cells * _ANSWER + _FORMAT, 5 * _ANSWER)] * calls

    def cost(self, requests: Sequence[Request]) -> float | None:
        """None if the model has no published price."""
        if not self._model:
            return 0.0 if self._definition.model.partition(":")[0] == "local" else None
        count = max(len(requests), 1)
        price = self._model.price(sum(r.input for r in requests) // count, sum(r.output for r in requests) // count)
        return None if price is None else price * count


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.01 else "under $0.01"


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES + 1
