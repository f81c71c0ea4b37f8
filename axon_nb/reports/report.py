"""The report that a user holds, and its sentences. Like a grid, it is a view on the store."""

from __future__ import annotations

import os
from collections.abc import Callable
from html import escape
from typing import Any

from axon_nb.display import PLAIN, SHOWN, Table
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids.supervisor import Supervisor
from axon_nb.grids.update import Update
from axon_nb.publish.commit import Commit
from axon_nb.records import Citation, Status, shorten
from axon_nb.reports import definition as definitions
from axon_nb.reports import edits, static, update
from axon_nb.reports.check import Support
from axon_nb.reports.export import export
from axon_nb.reports.snapshot import Line, Snapshot
from axon_nb.results.views import Judgment
from axon_nb.review.retire import retire
from axon_nb.runtime.engine import Engine
from axon_nb.values import codec


class Sentence:
    """One sentence as it stood when it was taken from its report. Only `status` moves on."""

    def __init__(self, now: Snapshot, line: Line) -> None:
        self._reader, self._line, self._was = now.reader, line, now.status(line)
        self._on_disk = self._was != Status.CURRENT and line.id not in now.ledger.standing.now.flagged
        self.report = now.name
        self.judgment: Judgment | None = now.reader.judgment(line.id) if line.id else None  # None before its check
        self.support: Support = line.support
        self.note = line.checked.note if line.checked else "It has not been checked yet."
        self.proposal = line.proposal  # other words, "" to strike it, or None

    @property
    def text(self) -> str:
        """Without markup, and with its values in place."""
        if self.judgment:
            self._reader.on_read(self.judgment.id, self._line.posed.text)
        return self._line.posed.text

    @property
    def status(self) -> Status:
        status = self.judgment.status if self.judgment else Status.NEEDS_REVIEW
        return Status.NEEDS_REVIEW if self._on_disk and status == Status.CURRENT else status

    @property
    def citations(self) -> list[Citation]:
        """What supports it, or says otherwise, and then what its values cite."""
        return self.judgment.citations if self.judgment else []

    def _facts(self) -> tuple[str, str, str, str, str]:
        line = self._line
        names = dict.fromkeys(one.evidence.present_name for one in (line.checked.citations if line.checked else ()))
        proposal = "" if self.proposal is None else self.proposal or "(strike it)"
        return line.posed.text, self.support, self.status, ", ".join(names), proposal

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sentence) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[str, str, str | None]:
        return self.report, self._line.posed.key, self._line.id

    def __repr__(self) -> str:
        return f"<Sentence {shorten(self._line.posed.text, 100)!r} ({self.support}, {self.status})>"

    def _repr_html_(self) -> str:
        text, support, status, _, proposal = self._facts()
        quotes = "".join(one._repr_html_() for one in (self._line.checked.citations[:5] if self._line.checked else ()))
        proposed = f"<p>Proposed: {escape(proposal)}</p>" if proposal else ""
        facts = f"{support}, {status.replace('_', ' ')}. {self.note}"
        return f"<div {PLAIN}><p>{escape(text)} <small>{escape(facts)}</small></p>{quotes}{proposed}</div>"


class Sentences(list[Sentence]):
    """A list that displays as a table."""

    def _table(self) -> Table:
        rows = [sentence._facts() for sentence in self[:SHOWN]]
        columns = ("sentence", "support", "status", "sources", "proposal")[: 5 if any(row[4] for row in rows) else 4]
        return Table(columns, [row[: len(columns)] for row in rows], total=len(self))

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


Named = Sentence | Judgment | str  # a sentence, its judgment, or some words that only it has


class Report:
    """A text whose every sentence is checked against its sources. `Session.report` makes one."""

    def __init__(self, engine: Engine, name: str, explore: Callable[[Report], Any]) -> None:
        self._engine, self._explore = engine, explore
        self.name = name
        self.last_update: Update | None = None  # the latest that this object made

    def _now(self) -> Snapshot:
        return Snapshot(self._engine.reader, self.name)

    @property
    def model(self) -> str:
        return definitions.stored(self._engine.ledger, self.name).model

    @property
    def text(self) -> str:
        """Its Markdown as it stands, with values and edits in place."""
        now = self._now()
        words: list[str | None] = [None] * len(now.document.written)
        for line in now.lines:
            words[line.at] = now.markdown(line)
        text = now.document.rewritten(words)
        for id in filter(None, (line.id for line in now.lines)):
            self._engine.reader.on_read(id, text)
        return text

    @property
    def sentences(self) -> Sentences:
        """With headings and the cells of tables, and without those that are struck."""
        now = self._now()
        return Sentences(Sentence(now, line) for line in now.lines)

    def __getitem__(self, words: Named) -> Sentence:
        """The sentence that has these words."""
        if found := self._sentence(self._key(words)):
            return found
        raise AxonError("That sentence is struck. `retract` brings it back.")

    def update(self, *, max_calls: int | None = None, max_cost: float | None = None) -> Update:
        """Follow its file, its sources and its values, and check what that bears on. `max_cost` is in US dollars."""
        engine = self._engine
        stored = definitions.stored(engine.ledger, self.name)
        self.last_update = update.update(engine, stored, None, Supervisor.of(engine, max_calls, max_cost))
        return self.last_update

    def retire(self) -> None:
        """Supersede all of its sentences. Their replies and its edits are kept, and `update` brings it back."""
        ledger = self._engine.ledger
        with ledger.exclusive():
            runs = map(ledger.runs.__getitem__, list(ledger.state.active))
            retire(ledger, [run.id for run in runs if run.kind == "sentence" and run.flow == self.name])

    # A person's word

    def edit(self, sentence: Named, words: str | None, reason: str = "") -> Sentence | None:
        """Put other words, in Markdown, in a sentence's place, and check them. None strikes it."""
        edits.edit(self._engine, self.name, key := self._key(sentence), words, reason)
        return self._sentence(key)

    def accept(self, sentence: Named, reason: str = "") -> Sentence | None:
        """Take a sentence's proposal."""
        found = self[sentence]
        if found.proposal is None or (isinstance(sentence, Sentence) and sentence.proposal != found.proposal):
            raise AxonError("That sentence has no proposal, or another by now. Look at it again, or edit it.")
        return self.edit(found, found.proposal, reason)

    def confirm(self, sentence: Named, reason: str = "") -> Sentence:
        """Say that a sentence is your own opinion. It then rests on no source, and is not marked."""
        edits.own(self._engine, self.name, self._key(sentence), reason)
        return self[sentence]

    def retract(self, sentence: Named, reason: str = "") -> Sentence | None:
        """Take back the latest edit or confirmation of a sentence, a struck one too."""
        edits.take_back(self._engine, self.name, key := self._key(sentence), reason)
        return self._sentence(key)

    def _sentence(self, key: str) -> Sentence | None:
        now = self._now()
        return next((Sentence(now, line) for line in now.lines if line.posed.key == key), None)

    def _key(self, sentence: Named) -> str:
        if isinstance(sentence, Judgment) and (place := place_of(self._engine, sentence.id)) and place[0] == self.name:
            return place[1]
        if isinstance(sentence, Sentence) and sentence.report == self.name:
            return sentence._line.posed.key
        if not isinstance(sentence, str) or not sentence.strip():
            raise AxonError(f"Name a sentence of {self.name}, or some of its words, not {codec.describe(sentence)}.")
        now, words = self._now(), " ".join(sentence.split())
        texts = {
            key: now.document.plain(one.words) for key, one in zip(now.wording.keys, now.document.written, strict=True)
        }
        texts |= {line.posed.key: line.posed.text for line in now.lines}
        found = [key for key, text in texts.items() if text == words] or [
            k for k, text in texts.items() if words in text
        ]
        if not found:
            raise AxonError(f"No sentence of {self.name} says {shorten(words)!r}.{did_you_mean(words, texts.values())}")
        if found[1:]:
            raise AxonError(f"{len(found)} sentences of {self.name} say {shorten(words)!r}. Give more of one.")
        return found[0]

    # Handing over

    def export(
        self, path: str | os.PathLike[str], *, changes: bool | str | os.PathLike[str] = False, overwrite: bool = False
    ) -> Commit:
        """Write it as .docx, .md or .html, with a footnote for each citation.

        `changes` gives a Word file with tracked changes: since the last export, or since the one that it names.
        A file that someone has edited is left alone, unless `overwrite`.
        """
        return export(self._engine.reader, self.name, path, changes, overwrite)

    # Showing

    def __repr__(self) -> str:
        return static.text(self._now())

    def _repr_html_(self) -> str:
        return static.as_html(self._now())

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self._explore(self))  # type: ignore[no-untyped-call]


def place_of(engine: Engine, judgment: str) -> tuple[str, str] | None:
    """The report and the key of the sentence that this judgment is, or was."""
    ledger = engine.ledger
    runs = [ledger.runs[id] for id in ledger.graph.runs[judgment]] if judgment in ledger.graph else []
    return next(((run.flow, run.options["sentence"]["key"]) for run in runs if run.kind == "sentence"), None)
