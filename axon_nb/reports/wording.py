"""A report's sentences in their present words: the stored text, with people's edits in place."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

from axon_nb.lineage.events import Event
from axon_nb.lineage.reports import text_of_sections
from axon_nb.lineage.state import State
from axon_nb.records import digest
from axon_nb.reports import definition as definitions
from axon_nb.reports.claims import Claim, claim_of
from axon_nb.reports.markup import Document, references
from axon_nb.reports.values import Value, Values
from axon_nb.storage.ledger import Ledger


class Posed(NamedTuple):
    """All that a sentence's check starts from."""

    key: str
    text: str  # as a reader sees it
    claim: Claim
    values: dict[str, Value]  # by reference
    is_opinion: bool
    recipe: str  # equal where a check would be the same, given the same sources


class Wording:
    def __init__(self, ledger: Ledger, name: str) -> None:
        self.definition = definition = definitions.stored(ledger, name)
        self.sections = definitions.sections_of(ledger, definition)
        self.document = Document(text_of_sections(self.sections))
        self.keys = definitions.keys_of(self.document, definition.keys)
        self.places = {key: at for at, key in enumerate(self.keys)}
        edits = ledger.state.reports.edits.get(name, {})
        self.edits: list[Event | None] = [edits[key][-1] if edits.get(key) else None for key in self.keys]
        self.words = [
            edit.data["words"] if edit else written.words
            for edit, written in zip(self.edits, self.document.written, strict=True)
        ]
        self._without_values: dict[int, Posed] = {}

    def posed(self, at: int, values: Values) -> Posed:
        if found := self._without_values.get(at):
            return found
        words, edit, definition = self.words[at] or "", self.edits[at], self.definition
        claim = claim_of(self.document, self.words, at, values.text)
        named = {reference: values[reference] for reference in references(words)}
        text = " ".join(self.document.plain(words, values.text).split())
        # An opinion covers the values that the person saw.
        is_opinion = bool(edit and edit.data.get("opinion") == digest(text))
        recipe = digest(str([text, claim, named, is_opinion, definition.identity]))
        found = Posed(self.keys[at], text, claim, named, is_opinion, recipe)
        if not named:
            self._without_values[at] = found
        return found


_wordings: WeakKeyDictionary[State, dict[str, tuple[int, Wording]]] = WeakKeyDictionary()


def wording_of(ledger: Ledger, name: str) -> Wording:
    """It is kept until something is recorded about a report, since each sentence's run asks for it."""
    ledger.sync()
    with ledger.lock:
        state = ledger.state
        known = _wordings.setdefault(state, {})
        found = known.get(name)
    if not found or found[0] != state.reports.changes:
        found = known[name] = (state.reports.changes, Wording(ledger, name))
    return found[1]
