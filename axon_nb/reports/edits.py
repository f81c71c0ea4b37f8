"""A person's word on a sentence: other words, striking it, or making it their own opinion. Each can be taken back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.grids.supervisor import Supervisor
from axon_nb.lineage.events import EventData
from axon_nb.records import digest, shorten
from axon_nb.reports import update
from axon_nb.reports.markup import escaped, references, within_line
from axon_nb.reports.snapshot import Line, Snapshot
from axon_nb.reports.wording import wording_of
from axon_nb.results.reader import StoreReader
from axon_nb.runtime.engine import Engine
from axon_nb.values import codec

LONGEST = 5000  # characters of one edit


def _line(now: Snapshot, key: str) -> Line | None:
    """None for a sentence that is struck."""
    if key not in now.wording.places:
        raise AxonError(f"That sentence is no longer in {now.name}. Take it from `.sentences` again.")
    return next((line for line in now.lines if line.posed.key == key), None)


def edit(engine: Engine, name: str, key: str, words: Any, reason: str) -> None:
    now = Snapshot(engine.reader, name)
    line, at, data = _line(now, key), now.wording.places[key], EventData(sentence=key, words=None)
    if words is not None and not isinstance(words, str):
        raise AxonError(f"Give the sentence's new words, or None to strike it, not {codec.describe(words)}.")
    if words and len(words) > LONGEST:
        raise AxonError(f"An edit has at most {LONGEST:,} characters. Put a longer text into the report itself.")
    if words and line and line.checked and words == line.proposal:
        # A model wrote it, so it is plain text, and a purge of what it was made from takes it out.
        words, data["sources"] = escaped(words), sorted({one.evidence.name for one in line.checked.proposal_citations})
    if words and words.strip():
        words = " ".join(words.encode(errors="replace").decode().split())
        for reference in references(words):
            now.values.require(reference)
        is_cell = now.document.written[at].role in ("cell", "label")
        data["words"] = words.replace("\\|", "|").replace("|", "\\|") if is_cell else within_line(words)
    if data["words"] != now.wording.words[at]:
        _record(engine, now, reason, data)


def own(engine: Engine, name: str, key: str, reason: str) -> None:
    """It then rests on no source, and only on the values that it names."""
    now = Snapshot(engine.reader, name)
    if not (line := _line(now, key)):
        raise AxonError("That sentence is struck. Take that back first.")
    flagged = engine.ledger.standing.stale.flagged
    for reference, value in line.posed.values.items():
        if value.lack or value.judgment in flagged:
            raise AxonError(f"${{{reference}}} {'has no value' if value.lack else 'needs review'}. See to that first.")
    if not line.posed.is_opinion:
        earlier = now.wording.edits[line.at]
        data = EventData(sentence=key, words=now.wording.words[line.at], opinion=digest(line.posed.text))
        _record(engine, now, reason, {**data, "sources": earlier.data.get("sources", ()) if earlier else ()})


def take_back(engine: Engine, name: str, key: str, reason: str) -> None:
    now = Snapshot(engine.reader, name)
    _line(now, key)
    if not (latest := now.wording.edits[now.wording.places[key]]):
        raise AxonError("No edit or confirmation stands on that sentence, so there is none to take back.")
    _record(engine, now, reason, EventData(sentence=key, undoes=latest.id))


def _record(engine: Engine, before: Snapshot, reason: str, data: EventData) -> None:
    """And check the sentence, with any that is read with it."""
    ledger, name = engine.ledger, before.name
    engine.resources.model_of(before.definition.model, before.definition.identity)  # a missing one is told first
    if engine.reader.author:
        data["author"] = engine.reader.author
    with ledger.exclusive():
        ledger.append([ledger.event("edited", name, str(reason), **data)], durable=True)
    recipes = {line.posed.recipe for line in before.lines}
    changed = {line.posed.key for line in Snapshot(engine.reader, name).lines if line.posed.recipe not in recipes}
    update.check(engine, name, Supervisor.of(engine), None, {data["sentence"], *changed})


def listed(reader: StoreReader) -> Iterator[tuple[str, str, str, str, str, str, str | None]]:
    """As rows of `Session.verdicts`."""
    for name, by_sentence in list(reader.ledger.state.reports.edits.items()):
        wording, now = wording_of(reader.ledger, name), Snapshot(reader, name)
        lines = {line.posed.key: line for line in now.lines}
        for key, edits in by_sentence.items():
            for event in edits[-1:]:
                line, words = lines.get(key), event.data["words"]
                kind = "confirmed" if "opinion" in event.data else "corrected" if words else "struck"
                use = "in use"
                if key not in wording.places:
                    use = "not in use: its sentence has left the text"
                elif line and kind == "confirmed" and not line.posed.is_opinion:
                    use = "needs a second look"
                if words is None and key in wording.places:
                    words = wording.document.written[wording.places[key]].words
                text = shorten(wording.document.plain(words or ""), 50)
                yield (
                    f"sentence [{name}]",
                    kind,
                    text,
                    event.reason,
                    use,
                    (line and line.id) or "",
                    event.data.get("author"),
                )
