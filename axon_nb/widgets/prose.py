"""Reports as the explorer shows them, and what a person decides on them there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from axon_nb.errors import AxonError
from axon_nb.reports import edits, following, page, static
from axon_nb.reports.definition import stored
from axon_nb.reports.snapshot import Checked, Line, Snapshot
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, node_of, reader_of, summary_of
from axon_nb.session import engine_of
from axon_nb.storage.ledger import Ledger
from axon_nb.widgets import passages, picture, protocol
from axon_nb.widgets.outline import Outline

if TYPE_CHECKING:
    from axon_nb.session import Session

PASSAGES = 12  # of one sentence; a total may cite every row of a grid


def runs_of(ledger: Ledger, name: str) -> list[str]:
    return [id for id in ledger.state.active if ledger.runs[id].kind == "sentence" and ledger.runs[id].flow == name]


def add(heading: protocol.Heading, outline: Outline, only: str) -> None:
    """The reports of an explorer. It opens on one unless it has other runs to show. A page without text has none."""
    ledger = outline.ledger
    names = [only] if only else list(ledger.state.reports.definitions) if outline.whole else []
    if names and outline.text:
        heading["prose"] = [_prose(Snapshot(outline.reader, name, outline.standing)) for name in names]
        heading["proseFirst"] = bool(only) or all(ledger.runs[id].kind == "sentence" for id in outline.runs)


def quoted(heading: protocol.Heading) -> list[protocol.Passage]:
    findings = (one["finding"] for own in heading.get("prose", ()) for one in own["sentences"] if "finding" in one)
    return [cited for finding in findings for cited in (*finding["passages"], *finding.get("grounds", ()))]


def behind(ledger: Ledger, shown: Sequence[protocol.Prose]) -> bool:
    """Whether a file has changed since these were made."""
    return any(following.behind(ledger, stored(ledger, one["name"])) != one["behind"] for one in shown)


def _prose(now: Snapshot) -> protocol.Prose:
    lines = {line.at: line for line in now.lines}
    return {
        "name": now.name,
        "blocks": now.document.blocks,
        "sentences": [_sentence(now, at, lines.get(at)) for at in range(len(now.document.written))],
        "tally": now.tally(),
        "behind": following.behind(now.ledger, now.definition),
        "notes": static.remarks(now),
    }


def _sentence(now: Snapshot, at: int, line: Line | None) -> protocol.Sentence:
    written, edit = now.document.written[at], now.wording.edits[at]
    found: protocol.Sentence = {
        "key": now.wording.keys[at],
        "stretches": page.stretches(now, at),
        "words": now.wording.words[at] or written.words,
        "breaks": written.breaks,
        "due": bool(line and not line.is_checked),
    }
    if edit:
        found["person"] = "struck" if not line else "opinion" if line.posed.is_opinion else "edited"
        found["was"] = now.document.plain(written.words, now.values.text)
    if line and line.checked:
        found["finding"] = _finding(now.reader, line.checked)
        if not line.is_checked:
            found["finding"].pop("proposal", None)
    return found


def _finding(reader: StoreReader, checked: Checked) -> protocol.Finding:
    found: protocol.Finding = {
        "id": checked.row.id,
        "text": summary_of(reader.judgment(checked.row.id), 2000).removeprefix(f"({checked.row.outcome}) "),
        "support": checked.support.value,
        "note": checked.note,
        "passages": [passages.described(one) for one in checked.citations[:PASSAGES]],
        "against": len(checked.against),
    }
    if checked.proposal is not None:
        found["proposal"] = checked.proposal
        found["grounds"] = [passages.described(one) for one in checked.proposal_citations]
    return found


def tried(judgment: Judgment) -> protocol.Finding | None:
    """What a rehearsal made of a sentence. None for any other judgment."""
    reader, node = reader_of(judgment), node_of(judgment)
    if not node or node.kind != "sentence":
        return None
    return _finding(reader, Checked.of(reader.ledger, reader.ledger.runs[node.run]))


class StillProse:
    """What a saved notebook shows of a report. It is made again whenever that may have changed."""

    def __init__(self, reader: StoreReader, name: str, key: str, *, after_widget: bool) -> None:
        self._reader, self._name, self._key, self._after_widget = reader, name, key, after_widget

    def bundle(self) -> dict[str, str]:
        now = Snapshot(self._reader, self._name)
        html = picture.framed(static.as_html(now), self._key, after_widget=self._after_widget)
        return {"text/html": html, "text/plain": static.text(now)}


class ProseActions:
    """Each public method is a request. The browser names a sentence by its key."""

    _session: Session

    def reword(self, name: str, key: str, words: str | None) -> None:
        edits.edit(engine_of(self._session), name, key, words, "")

    def take_proposal(self, name: str, key: str, proposal: str) -> None:
        lines = Snapshot(engine_of(self._session).reader, name).lines
        if not any(line.posed.key == key and line.proposal == proposal for line in lines):
            raise AxonError("That proposal no longer stands.")
        self.reword(name, key, proposal)

    def own(self, name: str, key: str) -> None:
        edits.own(engine_of(self._session), name, key, "")

    def take_back(self, name: str, key: str) -> None:
        edits.take_back(engine_of(self._session), name, key, "")

    def hand_over(self, name: str, path: str, changes: bool, overwrite: bool) -> str:
        return repr(self._session.report(name).export(path, changes=changes, overwrite=overwrite))
