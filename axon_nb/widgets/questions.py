"""What the browser may ask of an outline. Each public method is a request, and none changes anything."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from axon_nb.records import Passage
from axon_nb.review.sensitivity import Sensitivity
from axon_nb.widgets import passages, protocol
from axon_nb.widgets.details import Details
from axon_nb.widgets.outline import Glimpse, Outline
from axon_nb.widgets.preview import Preview, descendants, resting


class Questions:
    """Ask under the ledger's lock."""

    def __init__(self, outline: Outline, measured: Mapping[str, Sensitivity], policies: Collection[str]) -> None:
        self._outline, self._measured, self._policies = outline, measured, policies
        self._previewed: Preview | None = None
        self._asked: object = None
        self.rows: Sequence[protocol.Row] = ()  # those in sight

    @cached_property
    def _details(self) -> Details:
        return Details(self._outline, self._measured, self._policies)

    def _preview(self, off: list[str]) -> Preview:
        # What a part of the store reaches elsewhere can change while its outline stays.
        asked = off, self._outline.whole or self._outline.ledger.stamp
        if self._previewed is None or self._asked != asked:
            self._asked = asked
            self._previewed = Preview(self._outline, off)
        return self._previewed

    def detail(self, id: str) -> protocol.Detail:
        if isinstance(self._outline, Glimpse):
            return Details(self._outline.at(id), self._measured, self._policies).of(id)
        return self._details.of(id)

    def page(self, source: str, version: int, start: int, end: int, page: int) -> protocol.PagePicture:
        ledger = self._outline.ledger
        return passages.on_page(ledger, Passage(ledger.evidence(source, version), start, end), page)

    def glance(self, off: list[str]) -> protocol.Preview:
        return self._preview(off).glance(self.rows)

    def preview(self, off: list[str], wanted: list[str]) -> protocol.Preview:
        return self._preview(off).of(self.rows, wanted)

    def beyond(self, off: list[str]) -> protocol.Beyond:
        return self._preview(off).beyond()

    def search(self, off: list[str], query: str, status: str) -> protocol.Found:
        return self._preview(off).search(query, status, self.rows)

    def flagged(self, off: list[str]) -> list[str]:
        return self._preview(off).flagged()

    def descendants(self, source: str) -> dict[str, int]:
        return descendants(self._outline, source, self.rows)

    def resting(self, names: list[str]) -> dict[str, int]:
        return resting(self._outline, names)
