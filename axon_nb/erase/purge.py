"""What a purge erases. Rows keep their place in the graph, so that what is left still shows and repairs.

Two nets catch it. The lineage gives whatever was made from the source, however it is worded. The source's own
wording gives what the lineage cannot see, such as a pasted sentence or the prompt of a step that failed.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, cast

from axon_nb.erase.excerpts import Excerpts
from axon_nb.erase.reports import ReportPurging
from axon_nb.evidence import copies
from axon_nb.evidence.content import MOST_BYTES
from axon_nb.evidence.tracking import file_of, stored_path
from axon_nb.lineage.events import Event, EventData
from axon_nb.lineage.graph import is_junction
from axon_nb.records import SOURCE, Edge, Evidence, Role, digest, text_of
from axon_nb.runtime.record.succession import FAILED
from axon_nb.storage import rows as tables
from axon_nb.storage import schema
from axon_nb.storage.journal import encode
from axon_nb.storage.payloads import NodeDetail, Origin, judgments_in, sources_in
from axon_nb.storage.rewriting import JUDGMENT_ID, Rewrite, mentioned
from axon_nb.storage.rows import JudgmentRow, NodeRow, ReplyRow, Row, RunRow, TextRow, exchanges_of
from axon_nb.storage.schema import Connection
from axon_nb.store import Store

PURGED = "(purged)"
EMPTY = TextRow(digest(""), "")

_HARMLESS = ("applies", "condition", "over", "taken", "failed_here", "span")  # details that come from the program
_VERDICTS = ("confirmed", "rejected", "corrected")
_DECISIONS = ("decided", "examined", "screened", "answered")


class Purging:
    def __init__(self, store: Store, db: Connection, name: str, sources: Sequence[Evidence], reason: str) -> None:
        self._store, self._db, self._name = store, db, name
        self.rewrite = Rewrite()
        self.notes: list[str] = []
        self._published: set[str] = set()  # the paths of written files that may quote it
        self.runs: set[str] = set()
        self.replies: set[str] = set()
        self.changes: list[Event] = []  # prepared reports that are erased
        self._texts: dict[str, str] = dict(db.execute("SELECT id, text FROM log.texts").fetchall())
        self._tags = [f'"{tag}":{encode(name)},' for tag in ("$evidence", "$passage")]
        self._version = max((s.version for s in sources if s.name == name and text_of(s)), default=1)

        self._reports = ReportPurging(store, name, self._texts, self.rewrite)
        self._excerpts = Excerpts([*(source for source in sources if source.name == name), *self._reports.wordings])
        others = [(f"the source {source.name}", text_of(source)) for source in sources if source.name != name]
        programs = {run.program: run.flow for run in store.runs.values() if run.program}
        others += [(f"the definition of {flow}", self._texts.get(id, "")) for id, flow in programs.items()]
        if shared := self._excerpts.share_with(others):
            self.notes.append(f"Some of its wording also stands in {', '.join(shared)}, and was left there.")
        self._quoting = {id for id, text in self._texts.items() if self._excerpts.occur_in(text)}

        self._find_judgments()
        self.judgments = sum(not is_junction(id) for id in self._erased)
        self._values: dict[str, Any] = {}  # of the judgments that runs were handed
        self._erase_judgments()
        self._erase_nodes_and_replies()
        for run in store.runs.values():
            self._put(run, self._without_text(run))
        for event in store.history():
            self._erase_event(event)
        self.notes += self._reports.notes
        self._name_exports()
        self._erase_source(reason)
        self.run_keys = {store.runs[run].key for run in self.runs if run in store.runs}

    def _unpiece(self, piece: str) -> str:
        return piece[1:] if piece[:1] == "=" else self._texts.get(piece[1:], "")

    def _quotes(self, *pieces: str) -> bool:
        return any(p[1:] in self._quoting if p[:1] == "#" else self._excerpts.occur_in(p) for p in pieces)

    def _holds(self, text: str) -> bool:
        """Whether a value in JSON holds the source itself, or a passage of it."""
        return any(tag in text for tag in self._tags)

    def _value(self, row: JudgmentRow) -> str:
        return self._texts.get(row.value_text, "null") if row.value_text else row.value or "null"

    # Finding the judgments

    def _find_judgments(self) -> None:
        store, standing = self._store, self._store.standing
        on = SOURCE + self._name
        shown = [(v, on) for v, role, _ in store.graph.dependents[on] if role not in (Role.RANGE, Role.ABSENT)]
        for reply in schema.scan(self._db, "replies"):
            if self._quotes(*reply.prompt, reply.raw, reply.answer, f"={reply.problem}"):
                self.replies.add(reply.id)
        seeds = [
            row.id
            for row in schema.scan(self._db, "judgments")
            if any(cite.source == self._name for cite in row.citations)
            or self._holds(self._value(row))
            or self._quotes(f"#{row.value_text}" if row.value_text else f"={row.value}")
        ]
        seeds += [n.judgment for n in schema.scan(self._db, "nodes") if n.judgment and n.reply in self.replies]
        seeds += self._reports.judgments

        self._erased: set[str] = set()
        pending = [*shown, *((id, id) for id in seeds)]
        while pending:
            self._erased.update(standing.walk(pending, self._erased, everything=True))
            # A verdict copies or replaces its subject's value, so the two go together.
            groups = ({human, *subjects} for human, subjects in standing.spoken_of.items())
            pending = [(id, id) for group in groups if group & self._erased for id in group - self._erased]

        # The rest get an edge to the source, or they would stay current with no value. They also get a new id,
        # or the same question and answer in a later run would be taken for the erased row.
        followed = standing.walk(shown, standing.spoken_of, everything=True)
        self._renamed = {id: id[:-16] + digest(f"{id} {store.now()}") for id in self._erased - followed.keys()}
        self._edge = Edge(on, Role.ASSUMED.value, self._version)

    def _put(self, old: Row, new: Row) -> None:
        if self._renamed and not self._renamed.keys().isdisjoint(mentioned(new)):
            new = tables.load(tables.TABLES[type(new)], json.loads(self._rename(encode(new))))
        if new != old:
            if new.id != old.id:
                self.rewrite.drop(old)
            self.rewrite.put(new)

    def _rename(self, text: str) -> str:
        return JUDGMENT_ID.sub(lambda id: self._renamed.get(id[0], id[0]), text)

    # Erasing

    def _erase_judgments(self) -> None:
        handed = {
            id
            for run in self._store.runs.values()
            for origin in run.options.get("origins", {}).values()
            for id in judgments_in(origin)
        }
        for old in schema.scan(self._db, "judgments"):
            row = old
            if row.id in handed:
                self._values[row.id] = json.loads(self._value(row))
            if row.id in self._erased and not is_junction(row.id):
                row = row._replace(
                    value="null" if row.value == "null" else encode(_placeholder(row.id)),
                    value_text=None,
                    citations=[cite for cite in row.citations if cite.source != self._name],
                    edges=[*row.edges, self._edge] if row.id in self._renamed else row.edges,
                )
            self._put(old, row)

    def _erase_nodes_and_replies(self) -> None:
        handed = {run.id for run in self._store.runs.values() if self._was_handed(run)}
        clean: set[str] = set()  # replies of steps that had nothing of the source
        for node in schema.scan(self._db, "nodes"):
            if self._erased.intersection(node.uses):
                handed.add(node.run)
            # A question of a report leaves no judgment, and says itself what it was shown.
            shown = {on for on, _, _ in node.detail.get("edges", ())} if node.reply else set()
            if SOURCE + self._name in shown or not self._erased.isdisjoint(shown):
                self.replies.update(exchanges_of(node))
            if node.judgment in self._erased or node.reply in self.replies:
                self.runs.add(node.run)
            elif node.judgment and node.reply:
                clean.update(exchanges_of(node))
        # A step that failed left no judgment, and so no edge to say what it was shown.
        failed = f"SELECT DISTINCT run FROM log.nodes WHERE status IN {FAILED}"
        self.runs |= handed.intersection(run for (run,) in self._db.execute(failed).fetchall())
        self.runs |= {run for run in handed if self._store.runs[run].status in FAILED}

        doubtful: set[str] = set()
        for node in schema.scan(self._db, "nodes"):
            exposed = node.judgment in self._erased or (node.run in self.runs and not node.judgment)
            if exposed:
                doubtful.update(exchanges_of(node))
            # A turn of a loop is named after its element.
            exposed |= node.kind == "turn" and node.run in self.runs
            quoting = self._quotes(node.detail.get("sent", "="), "=" + encode([node.name, node.detail]))
            self._put(node, self._without_detail(node) if exposed or quoting else node)
        for reply in schema.scan(self._db, "replies"):
            if reply.id in self.replies or (reply.id not in clean and (reply.id in doubtful or reply.run in self.runs)):
                self.replies.add(reply.id)
                self.rewrite.put(_blank(reply))

    def _without_detail(self, node: NodeRow) -> NodeRow:
        detail = cast(
            NodeDetail, {key: value for key, value in node.detail.items() if key in (*_HARMLESS, "retries", "parts")}
        )
        if "error" in node.detail:
            detail["error"] = PURGED
        caption = node.kind == "turn" and not node.slot.endswith("/" + node.name)
        return node._replace(name=PURGED if caption or self._excerpts.occur_in(node.name) else node.name, detail=detail)

    def _was_handed(self, run: RunRow) -> bool:
        arguments = self._unpiece(run.arguments)
        origins = run.options.get("origins", {}).values()
        return (
            self._holds(arguments)
            or self._quotes(run.arguments)
            or any(self._was_read(origin) for origin in origins)
            or not self._erased.isdisjoint(mentioned(arguments, run.options))
        )

    def _was_read(self, origin: Origin) -> bool:
        return self._name in sources_in({**origin, "listed": []})

    def _without_text(self, run: RunRow) -> RunRow:
        options = run.options.copy()
        if run.id in self.runs or self._excerpts.occur_in(run.error, encode(options.get("warnings"))):
            run, options["warnings"] = run._replace(error=run.error and PURGED), []
        if "site" in options and (run.id in self.runs or self._excerpts.occur_in(options["site"])):
            options["site"] = options["site"].partition(": ")[0]  # the rest is the user's code, which may quote it
        if "overrides" in options:  # a fork's own value or question
            options["overrides"] = {
                slot: override
                for slot, override in options["overrides"].items()
                if not self._excerpts.occur_in(encode(override))
            }
        if self._was_handed(run):
            text, origins = self._unpiece(run.arguments), dict(options.get("origins", {}))
            arguments = json.loads(text)
            for key, value in arguments.items():
                arguments[key], origin = self._argument(value, origins.pop(key, {}))
                origins |= {key: origin} if origin else {}
            if arguments != json.loads(text):
                self.runs.add(run.id)
            if origins:
                options["origins"] = origins
            text = self._rename(encode(arguments))
            if len(text) >= tables.LARGE:
                self.rewrite.put(TextRow(digest(text), text))
            run = run._replace(arguments="#" + digest(text) if len(text) >= tables.LARGE else "=" + text)
        return run._replace(options=options)

    def _argument(self, value: Any, origin: Origin) -> tuple[Any, Origin]:
        """Erase a plain value so that a repair still knows what to do with it.

        A repair puts a successor's value where the very result stood. What is erased anywhere else is traced to the
        source, so that a repair finds it withdrawn and skips the run.
        """
        things = [(id, part) for _, id, part in origin.get("things", ())]
        found = [(id, path) for id, path in (*things, *origin.get("judgments", ())) if id in self._values]
        erased = [(id, path) for id, path in found if id in self._erased]
        clean = [_at(self._values[id], path) for id, path in found if id not in self._erased]
        traced = bool(erased) or self._was_read(origin)
        emptied = 0

        def erase(part: Any) -> Any:
            nonlocal emptied
            if whole := next((id for id, path in erased if not path and self._values[id] == part), None):
                emptied += 1
                return _placeholder(whole)
            if isinstance(part, dict) and next(iter(part), "") in ("$evidence", "$passage", "$judgment"):
                return part
            if not self._excerpts.occur_in(encode(part)) and (not traced or part in clean):
                return part
            if isinstance(part, list):
                return [erase(item) for item in part]
            if isinstance(part, dict) and (list(part) == ["$tuple"] or not next(iter(part), "").startswith("$")):
                return {key: erase(item) for key, item in part.items() if not self._excerpts.occur_in(key)}
            emptied += 1
            return ""

        value = erase(value)
        replaced = [id for id, _ in things if id in self._erased]
        replaced += [name for _, name, _ in origin.get("texts", ()) if name == self._name]
        if emptied > len(replaced):
            return value, {**origin, "sources": [*origin.get("sources", ()), (self._name, self._version)]}
        return value, origin

    def _erase_event(self, old: Event) -> None:
        event, kind, data = old, old.kind, old.data
        of_source = event.subject == self._name or event.subject.rpartition(" v")[0] == SOURCE + self._name
        exposed = of_source or event.subject in self._erased or self._name in data.get("sources", ())
        quoting = self._quotes("=" + encode(data), *(f"#{id}" for id in mentioned(data)))
        if kind == "moved" and of_source and "name" in data:  # another source may have taken its first name
            self.rewrite.put(event._replace(kind="displaced", data={"version": data["version"], "name": data["name"]}))
            return
        if (
            (kind == "grounded" and event.subject in self._erased)
            or (kind in ("moved", "reread") and of_source)
            or (kind == "followed" and not self._holds_another(data["path"]))
            or (kind == "consulted" and (exposed or quoting))
        ):
            self.rewrite.drop(event)
            return
        if kind == "added" and of_source:
            event = event._replace(
                data=cast(EventData, {key: data.get(key) for key in ("version", "name") if key in data})
            )
        elif kind in _DECISIONS and (exposed or quoting):
            if "findings" in data:
                data = {**data, "findings": [[*found[:3], ""] for found in data["findings"]]}
            event = event._replace(reason=event.reason and PURGED, data=data)
        elif kind in _VERDICTS and event.subject in self._erased:
            # It still says what took whose place, but answers no question again and upholds nothing.
            quotes = [(self._name, self._version)]
            data = {**data, "question": event.id, "answer": "", "freestanding": False, "quotes": quotes}
            data.pop("place", None)
            event = event._replace(reason=event.reason and PURGED, data=data)
        elif kind == "regrounded" and event.subject in self._erased:
            edges = data["edges"]
            event = event._replace(data={"edges": [*edges, self._edge] if event.subject in self._renamed else edges})
        elif kind == "report":
            event = self._reports.definition(event, self._excerpts)
        elif kind == "edited":
            event = self._reports.edit(event, self._excerpts)
        elif kind == "prepared" and "page" in (data["targets"][0].get("cells") or {}):
            event, holds = self._reports.export(event, self._excerpts)
            if holds and (event.subject, data["targets"][0]["path"]) in self._store.state.book.writes:
                self._published.add(data["targets"][0]["path"])
        elif kind == "prepared":
            event = self._without_reports(event)
        if self._excerpts.occur_in(event.reason):
            event = event._replace(reason=PURGED)
        self._put(old, event)

    def _holds_another(self, folder: str) -> bool:
        """Whether a followed folder is of use without this source. Its name may say whose the source was."""
        store = self._store
        files = (file_of(store, name) for name in store.state.versions if name != self._name)
        return any(file and file.is_relative_to(store.home / folder) for file in files)

    def _without_reports(self, event: Event) -> Event:
        store, targets = self._store, []
        written = {e.data["path"] for e in self._events("writing", "written") if e.subject == event.subject}
        for target in event.data["targets"]:
            cells = target.get("cells") or {}
            in_table = self._name in (*cells.get("documents", ()), *cells.get("sources", ()))
            if (
                in_table
                or target["text"] in self._quoting
                or any(
                    paragraph["judgment"] in self._erased or any(name == self._name for name, _ in paragraph["quotes"])
                    for paragraph in target["paragraphs"]
                )
            ):
                if target["path"] in written:
                    self._published.add(target["path"])
                # A label may name a loop's element by its text.
                paragraphs = [
                    {**p, "label": PURGED} if p["judgment"] in self._erased else p for p in target["paragraphs"]
                ]
                if in_table:  # a short value could be guessed from its digest
                    target = {**target, "cells": {k: v for k, v in cells.items() if k not in ("shown", "sheets")}}
                else:
                    target = {**target, "text": EMPTY.id, "paragraphs": paragraphs}
            targets.append(target)
        if targets == event.data["targets"]:
            return event
        self.changes.append(event)
        self.rewrite.put(store.event("dropped", event.subject))  # so that the emptied report is never written
        texts = sorted({target["text"] for target in targets})
        return event._replace(data={**event.data, "targets": targets, "texts": texts})

    def _name_exports(self) -> None:
        """Every file that the store wrote and that may hold its text: by the record, or by what is in it."""
        store = self._store
        for path in store.state.book.wrote:
            export, file = store.state.book.exports.get(path), store.home / path
            if export and self._name in export.data["sources"]:
                self._published.add(path)
            with suppress(OSError):
                readable = path not in self._published and file.is_file() and file.stat().st_size < MOST_BYTES
                if readable and self._excerpts.occur_in(file.read_text("utf-8", "replace")):
                    self._published.add(path)
        self.notes += [
            f"The published file {path} may quote it, and was left as it is." for path in sorted(self._published)
        ]

    def _events(self, *kinds: str) -> Iterable[Event]:
        return (event for event in self._store.events.values() if event.kind in kinds)

    def _marks(self) -> set[str]:
        """Digests by which its file is known again: of its bytes, its words, and where it stands in any format."""
        store, name = self._store, self._name
        marks = {e.data["file"] for e in self._events("added", "reread") if e.subject == name and "file" in e.data}
        for version in range(1, store.state.versions[name] + 1):
            if store.sources[name, version].text != EMPTY.id:
                marks.add(copies.wording(store, name, version))
        if (file := file_of(store, name)) and name not in store.state.displaced:
            marks |= {digest(stored_path(store, path)) for path in (file, file.with_suffix(""))}
        return marks

    def _erase_source(self, reason: str) -> None:
        store, name = self._store, self._name
        latest = store.sources[name, store.state.versions[name]]
        versions = [row for row in store.sources.values() if row.name == name]
        if latest.text != EMPTY.id:
            # One more version, so that restoring the source cannot make an erased judgment current again.
            added = store.event("added", name, version=latest.version + 1)
            versions.append(latest._replace(id=added.id, time=added.time, version=latest.version + 1))
            self.rewrite.put(added)
        blank = (row._replace(text=EMPTY.id, spans="[]", pages="[]", path=None, encoding=None) for row in versions)
        reason = PURGED if self._excerpts.occur_in(reason) else reason
        files = sorted(self._marks())
        self.rewrite.put(EMPTY, *blank, store.event("purged", name, reason, files=files))
        if file := file_of(store, name):
            self.notes.append(f"Its file {stored_path(store, file)} was left as it is.")


def _placeholder(judgment: str) -> str:
    """Each differs, because an argument is matched to the judgment it came from by its content."""
    return f"(purged {judgment[:6]})"


def _blank(reply: ReplyRow) -> ReplyRow:
    """Its tokens, cost and time stay on the record."""
    piece = "=" + PURGED
    return reply._replace(
        key="", asked="", reusable=False, prompt=[piece], raw=piece, answer="={}", problem=reply.problem and PURGED
    )


def _at(value: Any, path: Sequence[str | int]) -> Any:
    for key in path:
        inner = value.get("$tuple", value) if isinstance(value, dict) else value
        try:
            value = inner[key]
        except (LookupError, TypeError):
            return None
    return value
