"""What the tests of the store share."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from axon_nb import Policy, agentic_function
from tests.support import add

ROOT = Path(__file__).parents[2]
VIEWS = ("runs", "nodes", "edges", "judgments", "evidence", "citations", "replies", "events")

FLOWS = """
type Offer { euros_per_tonne: Float }
flow Read(doc: Document) -> String {
    step Price { given: doc ask: "Which figure?" output: Offer }
    step Note { ask: "Write a note." }
}
flow Each(docs: List<Document>) -> String {
    for doc in docs { step Gist { given: doc ask: "Sum up." } }
    step Whole { given: Gist.output ask: "Combine." }
}
flow Use(note: String) -> String { step Letter { given: note ask: "Write a letter." } }
"""


@agentic_function
def outline(doc, runtime=None):
    return runtime.exec(f"Outline this: {doc.text}")


def populate(s):
    """A history with versions, verdicts, an applied and a discarded repair, an acceptance and a published report."""
    s.define(FLOWS)
    quote, audit, memo = add(
        s, quote="The price is 840 euros per tonne.", audit="Fire exits were in order. " * 60, memo="A fee of 12 euros."
    )
    read = s.run("Read", {"doc": quote})
    s.run("Use", {"note": read.result})
    each = s.run("Each", {"docs": [quote, audit, memo]})
    fee = s.run("Read", {"doc": memo})
    s.run(outline, {"doc": audit})
    s.confirm(each.judgments[1], "checked")
    s.correct(fee.judgments[0], {"euros_per_tonne": 13}, "misread")
    add(s, quote="The price is 950 euros per tonne.")
    s.repair().apply()
    s.prepare(s.accept(read.latest.result, Policy("review", checks=[])), s.path.parent / "report.md").commit()
    s.reject(s.judgment("Letter"), "too curt")
    s.withdraw("audit", "forged")
    s.repair().discard()


def statuses(s):
    """By id, after checking that SQL says the same."""
    found = {judgment.id: judgment.status for judgment in s.judgments()}
    assert sorted(s.sql("SELECT id, status FROM judgments")) == sorted(found.items())
    return found


def contents(s):
    return {view: sorted(s.sql(f"FROM {view}"), key=repr) for view in VIEWS}


def doubled(s):
    tables = ("texts", "sources", "judgments", "nodes", "replies", "runs", "events")
    return [row for name in tables for row in s.sql(f"SELECT id FROM log.{name} GROUP BY id HAVING count(*) > 1")]


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def python(code, *arguments, before=()):
    """Run code in a new process, and return what it prints."""
    done = subprocess.run(
        [*before, sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        timeout=120,
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


@contextmanager
def held(path, read_only):
    """Another process has the file open. Yields its id."""
    code = f"import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only={read_only}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield process.pid
        finally:
            process.communicate(b"\n")
