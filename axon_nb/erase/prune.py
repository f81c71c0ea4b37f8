"""Which old runs can go without changing a status, a reuse, a verdict, an acceptance or a repair."""

from __future__ import annotations

from collections.abc import Iterable

from axon_nb.display import plural
from axon_nb.lineage.events import Event
from axon_nb.lineage.graph import is_junction
from axon_nb.storage import schema
from axon_nb.storage.rewriting import Rewrite, mentioned
from axon_nb.storage.rows import RunRow, exchanges_of
from axon_nb.storage.schema import Connection
from axon_nb.store import Store

# These go with their run or judgment. Any other event keeps the judgments that it mentions.
_BOOKKEEPING = ("started", "superseded", "regrounded", "carried", "remembered", "outgrown")


class Pruning:
    """A run is kept or dropped whole. It is kept if it counts, or made something that a kept row refers to."""

    def __init__(self, store: Store, db: Connection, before: int | None) -> None:
        self._store, self._db = store, db
        self.rewrite = Rewrite()
        self._runs: set[str] = set()
        self._judgments: set[str] = set()
        self._wanted: list[str] = []  # judgments to keep, not yet looked at
        self._first_run: dict[str, str] = dict(db.execute("SELECT id, run FROM log.judgments").fetchall())
        self._referred: dict[str, list[str]] = {}  # run -> the judgments that it made or used
        self._replies: dict[str, list[str]] = {}  # run -> the replies that it used
        self._second_replies: set[str] = set()  # to a question that was put again after a rejection
        rejected = {row.slot for row in store.judgments(list(store.standing.rejected))}
        for node in schema.scan(db, "nodes"):
            self._referred.setdefault(node.run, []).extend(filter(None, (node.judgment, *node.uses)))
            if node.reply:
                self._replies.setdefault(node.run, []).extend(exchanges_of(node))
                if "asked" in node.detail and node.slot in rejected:
                    self._second_replies.add(node.reply)
        texts = "SELECT r.id, t.text FROM log.runs r JOIN log.texts t ON r.arguments = '#' || t.id"
        self._arguments: dict[str, str] = dict(db.execute(texts).fetchall())

        discarded = {event.subject for event in store.events.values() if event.kind == "discarded"}
        old = {
            run.id
            for run in store.runs.values()
            if run.id not in store.state.active
            and (before is None or run.started < before)
            and not (run.revision not in discarded and self._pending(run))
        }
        self._keep_runs(store.runs.keys() - old)
        for event in store.events.values():
            if event.kind not in _BOOKKEEPING:
                self._wanted += mentioned(event.subject, event.data)
        self._close()
        needed = len(old & self._runs)
        self.notes = []
        if needed:
            self.notes.append(
                f"Kept {plural(needed, 'old run')} that a current run, a verdict or an acceptance refers to."
            )
        self._plan()

    def _pending(self, run: RunRow) -> bool:
        """Part of a repair that its kernel could still apply."""
        state = self._store.state
        return (
            not state.counted(run.id)
            and run.options.get("redoes") in state.active
            and not self._store.journal.is_dead(run.writer)
        )

    def _keep_runs(self, ids: Iterable[str]) -> None:
        for id in ids:
            if id not in self._runs and id in self._store.runs:
                self._runs.add(id)
                run = self._store.runs[id]
                self._wanted += self._referred.get(id, ())
                self._wanted += mentioned(self._arguments.get(id, run.arguments), run.options)

    def _close(self) -> None:
        store, graph, state = self._store, self._store.graph, self._store.state
        while self._wanted:
            id = self._wanted.pop()
            if id in self._judgments or id not in graph:
                continue
            self._judgments.add(id)
            self._wanted += [edge.on for edge in (*graph.grounds[id], *state.regrounded.get(id, ()))]
            if is_junction(id):
                continue
            # A repair finds a judgment's successor through a run that made it and counted.
            made = [run for run in graph.runs[id] if state.counted(run)] or graph.runs[id]
            if self._runs.isdisjoint(made):
                self._keep_runs(made[-1:])
            # The key of its first run is part of the key of every run that it was handed to.
            if (
                state.verdicts.on(id).subjects is None
                and (first := store.runs.get(self._first_run[id]))
                and not self._heir(first, id)
            ):
                self._keep_runs([first.id])

    def _heir(self, first: RunRow, judgment: str) -> str | None:
        """A kept run that can stand as the first to have made the judgment."""
        runs = self._store.runs
        made = (first.id, *self._store.graph.runs[judgment])
        return next((run for run in made if run in self._runs and runs[run].key == first.key), None)

    def _plan(self) -> None:
        store, rewrite = self._store, self.rewrite
        gone = rewrite.dropped["runs"] = store.runs.keys() - self._runs
        rewrite.dropped["judgments"] = self._first_run.keys() - self._judgments
        for row in schema.scan(self._db, "judgments"):
            if row.id in self._judgments and row.run in gone:
                rewrite.put(row._replace(run=self._heir(store.runs[row.run], row.id) or self._kept_successor(row.run)))
        rewrite.dropped["nodes"] = {
            id for id, run in self._db.execute("SELECT id, run FROM log.nodes").fetchall() if run in gone
        }
        for event in store.events.values():
            self._plan_event(event, gone)
        self._plan_replies(gone)

    def _kept_successor(self, run: str) -> str:
        successor = self._store.state.successor
        while run not in self._runs and run in successor:
            run = successor[run]
        return run

    def _plan_event(self, event: Event, gone: set[str]) -> None:
        match event.kind:
            case "started" | "superseded" | "outgrown" if event.subject in gone:
                self.rewrite.drop(event)
            case "superseded" if event.data["by"] in gone:
                heir = self._kept_successor(event.data["by"])
                # If the line ends in a retired run that goes, this one is now its end.
                self.rewrite.put(event._replace(data={**event.data, "by": event.subject if heir in gone else heir}))
            case "regrounded" | "carried" if event.subject not in self._judgments:
                self.rewrite.drop(event)
            case "remembered" if event.data["run"] in gone:
                self.rewrite.drop(event)

    def _plan_replies(self, gone: set[str]) -> None:
        """Keep what kept runs got or used, and whatever they would be given if they asked again."""
        used = {reply for run in self._runs for reply in self._replies.get(run, ())} | self._second_replies
        replies = self._db.execute("SELECT id, run, key, reusable, model FROM log.replies ORDER BY time").fetchall()
        kept = {id for id, run, *_ in replies if id in used or run not in gone}
        # Nothing says which run used a tool's cached result, so the newest of each stays.
        keys = {key for id, _, key, _, model in replies if id in kept or model.startswith("tool:")}
        kept.update({key: id for id, _, key, reusable, _ in replies if reusable and key in keys}.values())
        self.rewrite.dropped["replies"] = {id for id, *_ in replies} - kept
