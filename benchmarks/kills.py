"""Kill a process at random moments, and check that its store has lost nothing.

Run: python benchmarks/kills.py [--kills 200] [--seed 0]
"""

import argparse
import multiprocessing
import os
import random
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

from axon_nb import Request, Session
from axon_nb.storage import schema
from axon_nb.storage.rows import NodeRow, Row

PHASES = ("creating", "running", "folding", "migrating", "purging")
STEPS = 60
FLOW = "flow Chain(doc: Document) {" + "".join(f'step S{n} {{ ask: "Step {n}" }}\n' for n in range(STEPS)) + "}"
SECRET = "The safe opens with the word zanzibar."
NEXT_MIGRATION = "ALTER TABLE log.migrations ADD COLUMN note VARCHAR; CREATE VIEW main.steps AS FROM main.nodes;"


class Model:
    name = "counting"

    def __init__(self) -> None:
        self.asked: list[str] = []

    def __call__(self, request: Request) -> str:
        self.asked.append(request.step)
        return f"{crc32(request.prompt.encode())} " * 150  # long enough to be stored as a text of its own


@contextmanager
def next_format() -> Iterator[None]:
    with patch.object(schema, "migrations", return_value=[*schema.migrations(), NEXT_MIGRATION]):
        yield


def victim(folder: Path, phase: str, pipe: Connection, stop_at: int) -> None:
    """Tells the pipe when the phase begins and ends, and notes each step once it is recorded."""

    @contextmanager
    def during(name: str) -> Iterator[None]:
        if name == phase:
            pipe.send("begun")
        yield
        if name == phase:
            pipe.send("ended")
            time.sleep(60)

    def note(rows: Sequence[Row]) -> None:
        for row in rows:
            if type(row) is NodeRow and row.kind == "ask" and row.status == "completed":
                os.write(finished, f"{row.name}\n".encode())

    def model(request: Request) -> str:
        if request.step == f"S{stop_at // 2}" and phase != "running":
            session._store.fold()  # a part of the run is in the file, and a part in the journal
        if request.step == f"S{stop_at}" and phase != "running":
            with during("folding"):
                if phase == "folding":
                    session._store.fold()
            if phase == "migrating":
                with during("migrating"), next_format():
                    Session(folder / "axon.duckdb")
        return answer(request)

    answer, model.name = Model(), Model.name  # type: ignore[attr-defined]
    finished = os.open(folder / "finished", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    with during("creating"):
        session = Session(folder / "axon.duckdb", model, notebook="victim")
    session._store.listeners.append(note)
    session.define(FLOW)
    secret = session.evidence.add("secret", text=SECRET)
    document = session.evidence.add("doc", text="A document.")
    with during("running"):
        session.run("Chain", {"doc": document})
    session._store.listeners.remove(note)
    session.run("Chain", {"doc": secret})
    with during("purging"):
        session.purge("secret")


def strike(folder: Path, phase: str, stop_at: int, delay: float | None) -> float | None:
    """Kill the victim this long into the phase. Returns the phase's length if it had ended, or else None."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["axon_nb.session", "axon_nb.storage.archive", "axon_nb.evidence", "unittest.mock"])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=victim, args=(folder, phase, theirs, stop_at))
    process.start()
    theirs.close()
    try:
        assert ours.recv() == "begun"
        begun = time.perf_counter()
        ours.poll(delay)
        length = time.perf_counter() - begun
    finally:
        process.kill()
        process.join()
    try:
        ours.recv()
    except EOFError:
        return None
    finally:
        ours.close()
    return length


def verify(folder: Path, phase: str, resume: bool) -> None:
    finished = (folder / "finished").read_text().split()
    model = Model()
    with Session(folder / "axon.duckdb", model, notebook="victim") as session:
        dead = session.runs()[:1]
        if phase == "purging":
            session.purge("secret")  # one that was cut short can be done again
            assert not any(b"zanzibar" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
        for view in ("runs", "nodes", "judgments", "replies", "events"):
            assert session.sql(f"SELECT id FROM {view} GROUP BY id HAVING count(*) > 1").fetchall() == []
        assert session.sql("FROM nodes WHERE status = 'running'").fetchall() == []
        assert dict(session.sql("SELECT id, status FROM judgments")) == {j.id: j.status for j in session.judgments()}
        if not dead:
            assert not finished
            return
        [run] = dead
        done = "SELECT name FROM nodes WHERE run = ? AND kind = 'ask' AND status = 'completed' ORDER BY position"
        stored = [name for (name,) in session.sql(done, [run.id])]
        # The kill may fall between recording a step and noting it.
        assert stored[: len(finished)] == finished and len(stored) - len(finished) in (0, 1), (stored, finished)
        assert [judgment.step for judgment in run.judgments] == stored
        assert session.sql("SELECT status FROM runs WHERE id = ?", [run.id]).fetchall() == [(run.status,)]
        assert run.status == "cancelled" or (run.status == "completed" and len(stored) == STEPS)

        session.define(FLOW)
        arguments = {"doc": session.evidence["doc"]}
        again = session.resume(run) if resume and run.status == "cancelled" else session.run("Chain", arguments)
        assert set(model.asked).isdisjoint(stored) and len(model.asked) + len(stored) >= STEPS - 1
        assert again.status == "completed" and run.latest == again
        assert again.value == session.run("Chain", arguments, fresh=True).value


def campaign(kills: int, seed: int) -> Counter[str]:
    """Counts only the kills that land inside their phase, though every store is checked."""
    chance, landed = random.Random(seed), Counter[str]()
    lengths: dict[str, float] = {}
    while landed.total() < kills:
        phase = PHASES[landed.total() % len(PHASES)]
        delay = chance.uniform(0, lengths[phase]) if phase in lengths else None
        with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The store's journal had a torn last line")
            length = strike(Path(name), phase, chance.randrange(2, STEPS), delay)
            if length is None:
                landed[phase] += 1
            elif delay is None:
                lengths[phase] = length
                continue
            with next_format() if phase == "migrating" else warnings.catch_warnings():
                verify(Path(name), phase, resume=chance.random() < 0.5)
    return landed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    landed = campaign(options.kills, options.seed)
    print(
        f"{landed.total()} kills, and nothing lost: " + ", ".join(f"{n} while {phase}" for phase, n in landed.items())
    )


if __name__ == "__main__":
    main()
