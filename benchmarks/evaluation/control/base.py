"""What every workflow needs: sources and their screening, dependency records, checkpoints and repair."""

import hashlib
import json
import sqlite3
from dataclasses import asdict, dataclass, field
from typing import Any

import dspy
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.evaluation import retrieval, task

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, text TEXT, withdrawn INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS screenings (version TEXT PRIMARY KEY, allowed INTEGER);
CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, workflow TEXT, inputs TEXT);
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, run TEXT, body TEXT, stale INTEGER DEFAULT 0);
"""


def sha(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass
class Record:
    """One conclusion, with all that it was made from."""

    key: str
    value: Any
    quotes: list = field(default_factory=list)
    invented: list = field(default_factory=list)
    shown: list = field(default_factory=list)
    query: str = ""
    searched: list = field(default_factory=list)
    parents: list = field(default_factory=list)

    @property
    def version(self):
        return sha([self.key, self.value, self.quotes, self.invented, self.shown])


class Extract(dspy.Signature):
    passages: str = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.OutputField()
    quotes: list[str] | None = dspy.OutputField()


class App:
    def __init__(self, folder, lm, retrieve, workflows):
        self.lm, self.retrieve = lm, retrieve
        self.db = sqlite3.connect(folder / "app.sqlite", check_same_thread=False, isolation_level=None)
        self.db.executescript(SCHEMA)
        self.saver = SqliteSaver(sqlite3.connect(folder / "checkpoints.sqlite", check_same_thread=False))
        self.graphs = {build.__name__: build(self).compile(checkpointer=self.saver) for build in workflows}
        dspy.configure_cache(disk_cache_dir=str(folder / "replies"))

    def close(self):
        self.db.close()
        self.saver.conn.close()

    def texts(self, names=None):
        found = dict(self.db.execute("SELECT name, text FROM sources WHERE NOT withdrawn"))
        return found if names is None else {name: found[name] for name in names if name in found}

    def add(self, name, text):
        """A revision flags only the records whose retrieval it changes."""
        texts = self.texts() | {name: text}
        changed = [
            record.key
            for record in self.records().values()
            if name in record.searched
            and self.retrieve(record.query, {n: texts[n] for n in record.searched if n in texts})
            != [tuple(quote) for quote in record.shown]
        ]
        self._flag(self._downstream(changed))
        self.db.execute("INSERT INTO sources VALUES (?1, ?2, 0) ON CONFLICT DO UPDATE SET text = ?2", [name, text])

    def allowed(self, name):
        """None waits for a person."""
        if (text := self.texts().get(name)) is None:
            return False
        said = self.db.execute("SELECT allowed FROM screenings WHERE version = ?", [sha(text)]).fetchone()
        return bool(said[0]) if said else task.signed_contract(text)

    def answer(self, name, allowed):
        self.db.execute("REPLACE INTO screenings VALUES (?, ?)", [sha(self.texts()[name]), allowed])

    def records(self, where="1"):
        rows = self.db.execute(f"SELECT key, body FROM records WHERE {where}")
        return {key: Record(**json.loads(body)) for key, body in rows}

    def affected(self, name):
        return self._downstream([r.key for r in self.records().values() if any(n == name for n, *_ in r.shown)])

    def _downstream(self, keys):
        found, records = set(keys), self.records().values()
        while more := {record.key for record in records if found.intersection(record.parents)} - found:
            found |= more
        return found

    def _flag(self, keys):
        self.db.executemany("UPDATE records SET stale = 1 WHERE key = ?", [[key] for key in keys])

    def withdraw(self, name):
        self._flag(self.affected(name))
        self.db.execute("UPDATE sources SET withdrawn = 1 WHERE name = ?", [name])

    def extract(self, key, question, names):
        shown = self.retrieve(question.query, self.texts(names))
        record = Record(key, None, shown=shown, query=question.query, searched=names)
        if shown:
            predict = dspy.Predict(Extract.with_updated_fields("answer", type_=question.kind))
            with dspy.context(**self.lm):
                said = predict(passages=retrieval.written(shown), question=question.text)
            record.value = said.answer
            if said.quotes is None:
                record.quotes = retrieval.attach(said.answer, shown)
            else:
                record.quotes, record.invented = retrieval.locate(said.quotes, shown)
        return asdict(record)

    def compute(self, key, function, parents):
        values = [parent["value"] for parent in parents if parent["value"] is not None]
        inherited = {part: [x for parent in parents for x in parent[part]] for part in ("quotes", "invented", "shown")}
        value = function(values) if values else None
        return asdict(Record(key, value, parents=[parent["key"] for parent in parents], **inherited))

    def run(self, workflow, **inputs):
        """Goes on from the last checkpoint if the same run was cut short. DSPy's cache answers what is unchanged."""
        graph, run, texts = self.graphs[workflow], sha([workflow, inputs]), self.texts(inputs["names"])
        config = {"configurable": {"thread_id": sha([run, texts, self.lm["lm"].model])}, "max_concurrency": 1}
        start = None if graph.get_state(config).next else inputs | {"names": list(texts), "records": {}}
        made = graph.invoke(start, config, durability="sync")["records"]
        with self.db:
            self.db.execute("BEGIN")
            self.db.execute("REPLACE INTO runs VALUES (?, ?, ?)", [run, workflow, json.dumps(inputs)])
            self.db.execute("DELETE FROM records WHERE run = ?", [run])
            rows = [[key, run, json.dumps(record)] for key, record in made.items()]
            self.db.executemany("REPLACE INTO records VALUES (?, ?, ?, 0)", rows)
        return list(made)

    def repair(self):
        """Returns the records that have lost all that they quoted, for a person to look at."""
        old = self.records("stale")
        due = "SELECT workflow, inputs FROM runs WHERE id IN (SELECT run FROM records WHERE stale)"
        for workflow, inputs in self.db.execute(due).fetchall():
            self.run(workflow, **json.loads(inputs))
        return [
            key
            for key, new in self.records().items()
            if key in old
            and old[key].quotes
            and new.value is not None
            and not any(quote in new.quotes for quote in old[key].quotes)
        ]
