"""What a purge takes out of reports: each sentence that quotes the source, or that a model wrote from it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from axon_nb.erase.excerpts import Excerpts
from axon_nb.lineage.events import Event
from axon_nb.lineage.reports import PURGED, Section
from axon_nb.records import Evidence, Outcome, digest
from axon_nb.storage.journal import encode
from axon_nb.storage.rewriting import Rewrite
from axon_nb.storage.rows import TextRow
from axon_nb.store import Store


class ReportPurging:
    def __init__(self, store: Store, name: str, texts: Mapping[str, str], rewrite: Rewrite) -> None:
        self._store, self._name, self._texts, self._rewrite = store, name, texts, rewrite
        self.notes: dict[str, None] = {}
        runs = [run for run in store.runs.values() if run.kind == "sentence" and run.result]
        made = list(zip(runs, store.judgments([run.result or "" for run in runs]), strict=True))
        # A drafted sentence that other sources support holds nothing that is this one's alone.
        supported = {
            (run.flow, run.options["sentence"]["key"])
            for run, row in made
            if row.outcome == Outcome.COMPLETED and row.citations and name not in {c.source for c in row.citations}
        }
        drafted = [found for event in store.events.values() for found in self._drafted(event)]
        self._written = {(report, key): words for report, key, words in drafted if (report, key) not in supported}
        # Their judgments, and their words, wherever those were copied to.
        self.judgments = [row.id for run, row in made if (run.flow, run.options["sentence"]["key"]) in self._written]
        proposed = [event.data["words"] or "" for event in store.events.values() if self._was_proposed(event)]
        self.wordings = [Evidence(name, 1, words) for words in (*self._written.values(), *proposed)]

    def _sections(self, event: Event) -> list[Section]:
        found: list[Section] = json.loads(self._texts[event.data["definition"]["text"]])
        return found

    def _drafted(self, event: Event) -> Iterator[tuple[str, str, str]]:
        if event.kind == "report":
            keys = iter(event.data["definition"]["keys"])
            for section in self._sections(event):
                sentences = list(zip(section["pieces"][1::2], keys, strict=False))
                if self._name in section["read"]:
                    yield from ((event.subject, key, words) for words, key in sentences[1:])  # after its heading

    def _was_proposed(self, event: Event) -> bool:
        return event.kind == "edited" and self._name in event.data.get("sources", ())

    def _keep(self, value: Any) -> str:
        text = encode(value)
        self._rewrite.put(TextRow(digest(text), text))
        return digest(text)

    def definition(self, event: Event, excerpts: Excerpts) -> Event:
        data, sections = dict(event.data["definition"]), self._sections(event)
        keys = iter(data["keys"])
        for pieces in (section["pieces"] for section in sections):
            for at, piece in enumerate(pieces):
                if at % 2 == 0:  # between the sentences: code, or a footnote of the author's
                    pieces[at] = "\n".join(PURGED if excerpts.occur_in(line) else line for line in piece.split("\n"))
                elif (event.subject, next(keys, "")) in self._written or excerpts.occur_in(piece):
                    pieces[at] = PURGED
        data["given"] = {
            name: {"value": encode(PURGED)} if excerpts.occur_in(given.get("value")) else given
            for name, given in data["given"].items()
        }
        data["text"], before = self._keep(sections), data["text"]
        if data["text"] != before and event == self._store.state.reports.definitions[event.subject]:
            self.notes[f"The report {event.subject} now says {PURGED} where it held its words."] = None
            if data["file"]:
                self.notes[f"Its file {data['file']} was left as it is, and an update reads that again."] = None
        return event._replace(data={**event.data, "definition": data, "texts": [data["text"]]})

    def edit(self, event: Event, excerpts: Excerpts) -> Event:
        if self._was_proposed(event) or excerpts.occur_in(event.data.get("words")):
            return event._replace(data={"sentence": event.data["sentence"], "words": PURGED})
        return event

    def export(self, event: Event, excerpts: Excerpts) -> tuple[Event, bool]:
        """With whether its file may hold the source's text."""
        (target,) = event.data["targets"]
        cells, page = target["cells"], self._page(target["cells"]["page"], excerpts)
        target = {**target, "cells": {**cells, "page": page}}
        holds = self._name in cells["sources"] or page != cells["page"]
        return event._replace(data={**event.data, "targets": [target], "texts": [page]}), holds

    def _page(self, id: str, excerpts: Excerpts) -> str:
        """What an export said, which later changes are tracked against. Returns the id of what is left of it."""
        page = json.loads(self._texts[id])
        for said in filter(None, page["sentences"]):
            words = "".join(stretch["text"] + stretch.get("note", "") for stretch in said["stretches"])
            if self._name in said["sources"] or excerpts.occur_in(words):
                said["stretches"] = [{"text": PURGED, "styles": []}]
            for note in said["notes"]:
                if self._name in note["sources"] or excerpts.occur_in(note["text"]):
                    note["text"] = PURGED
            said["mark"] = PURGED if excerpts.occur_in(said["mark"]) else said["mark"]
        blocks = list(page["blocks"])
        for block in blocks:
            blocks += block.get("children", ())
            if excerpts.occur_in(block.get("code")):
                block["code"] = PURGED
        page["title"] = PURGED if excerpts.occur_in(page["title"]) else page["title"]
        return self._keep(page)
