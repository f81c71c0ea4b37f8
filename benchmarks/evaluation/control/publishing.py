"""The checks, the acceptances, and a commit that is atomic and keeps the user's edits."""

import difflib
import json
import os

import dspy

from benchmarks.evaluation import retrieval, task
from benchmarks.evaluation.control.base import sha

SCHEMA = """
CREATE TABLE IF NOT EXISTS accepted (version TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS changes (id TEXT PRIMARY KEY, path TEXT, before TEXT, text TEXT, versions TEXT, state TEXT);
"""


def _read(path):
    return path.read_text() if path.exists() else None


class Publisher:
    def __init__(self, app):
        self.app, self.db = app, app.db
        self.db.executescript(SCHEMA)

    def accept(self, key, judge=None):
        record = self.app.records("NOT stale").get(key)
        if record is None or record.value is None:
            return False
        quoted = [text for _, text in record.quotes]
        passed = bool(quoted) and not record.invented and not retrieval.unsupported_numbers(record.value, quoted)
        passed = passed and all(self.app.allowed(name) for name, *_ in record.shown)
        if passed and judge:
            passages, claim = "\n".join(["Passages:", *quoted]), f"Claim ({key.partition(' ')[0]}): {record.value}"
            predict = dspy.Predict("passages, claim, question -> answer: bool")
            with dspy.context(**judge):
                passed = predict(passages=passages, claim=claim, question=task.SUPPORTED).answer is True
        statement = "REPLACE INTO accepted VALUES (?)" if passed else "DELETE FROM accepted WHERE version = ?"
        self.db.execute(statement, [record.version])
        return passed

    def accepted(self):
        versions = {version for (version,) in self.db.execute("SELECT version FROM accepted")}
        return [record for record in self.app.records("NOT stale").values() if record.version in versions]

    def prepare(self, path):
        records = sorted(self.accepted(), key=lambda record: record.key)
        notes = list(dict.fromkeys(tuple(quote) for record in records for quote in record.quotes))
        lines = [
            f"**{r.key}**: {r.value} " + "".join(f"[^{notes.index(tuple(quote)) + 1}]" for quote in r.quotes)
            for r in records
        ]
        lines += [f"[^{n}]: “{' '.join(text.split())}” ({name})" for n, (name, text) in enumerate(notes, 1)]
        before, text = _read(path), "\n\n".join(lines) + "\n"
        row = [str(path), before, text, json.dumps([record.version for record in records])]
        self.db.execute("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, 'pending')", [sha(row), *row])
        diff = difflib.unified_diff((before or "").splitlines(), text.splitlines(), lineterm="")
        return sha(row), "\n".join(diff)

    def commit(self, change, path, authorize):
        query = "SELECT before, text, versions, state FROM changes WHERE id = ?"
        before, text, versions, state = self.db.execute(query, [change]).fetchone()
        if state == "done" or _read(path) == text:
            self._mark(change, "done")
            return "already_committed"
        places = [place for place in (path, path.parent) if place.exists()]
        if not authorize() or not all(os.access(p, os.W_OK) and p.stat().st_mode & 0o222 for p in places):
            return "denied"
        if not set(json.loads(versions)) <= {record.version for record in self.accepted()}:
            return "stale"
        query = "SELECT text FROM changes WHERE path = ? AND state != 'pending'"
        ours = {text for (text,) in self.db.execute(query, [str(path)])}
        draft = path.with_name(f".{change}.draft")
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if _read(path) != before or (ours and before is not None and before not in ours):
            draft.unlink()
            return "conflict"
        os.replace(draft, path)
        self._mark(change, "done")
        return "committed"

    def _mark(self, change, state):
        self.db.execute("UPDATE changes SET state = ? WHERE id = ?", [state, change])
