"""The work that benchmarks/speed.py times in axon-nb.

Each function sets the work up and yields a trial. A trial is timed as a whole, unless it returns its own seconds.
"""

import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4
from zlib import crc32

from axon_nb import Request, Session
from tests.interop.traces import spans

Trial = Callable[[], float | None]

CONE = 200  # the judgments that rest on each source
SLEEP = 0.2


def clock() -> float:
    return time.process_time() if os.environ.get("BENCH_CPU") else time.perf_counter()


def answer(prompt: str) -> str:
    """The instant model. Each answer differs, so no step repeats another's question."""
    return f"answer {crc32(prompt.encode()):08x}"


def instant(request: Request) -> str:
    return answer(request.prompt)


def expected(seed: str, steps: int) -> str:
    for n in range(steps):
        seed = answer(f"{seed}\n\nStep {n}")
    return seed


def module_from(folder: Path, source: str) -> ModuleType:
    path = folder / f"chain_{uuid4().hex}.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def chain_flow(steps: int, given: str = "String") -> str:
    return f"flow Chain(seed: {given}) {{\n" + "".join(f'step S{n} {{ ask: "Step {n}" }}\n' for n in range(steps)) + "}"


def chain_functions(steps: int) -> str:
    """One decorated function a step, as in Hamilton."""
    step = '@agentic_function\ndef s{n}(text, runtime=None):\n    return runtime.exec(f"{{text}}\\n\\nStep {n}")\n'
    return (
        "from axon_nb import agentic_function\n"
        + "".join(step.format(n=n) for n in range(steps))
        + "@agentic_function\ndef chain(seed, runtime=None):\n"
        + "".join(f"    seed = s{n}(seed)\n" for n in range(steps))
        + "    return seed\n"
    )


@contextmanager
def chain(folder: Path, steps: int, *, python: bool = False, until: str = "folded") -> Iterator[Trial]:
    """`until` is "returned" (every row is in the journal) or "folded" (into DuckDB)."""
    with Session(folder / "axon.duckdb", instant, max_calls=steps) as session:
        flow: Any = module_from(folder, chain_functions(steps)).chain if python else "Chain"
        if not python:
            session.define(chain_flow(steps))
        store, seeds = session._store, count()

        def trial() -> float:
            start = clock()
            run = session.run(flow, {"seed": str(next(seeds))})
            if until == "folded":
                store.fold()
            seconds = clock() - start
            store.fold()  # or it would happen in the background, during another's trial
            assert run.model_calls == steps
            return seconds

        yield trial


@contextmanager
def parallel(folder: Path, steps: int, *, until: str = "folded") -> Iterator[Trial]:
    def slow(request: Request) -> str:
        time.sleep(SLEEP)
        return answer(request.prompt)

    with Session(folder / "axon.duckdb", slow, concurrency=steps) as session:
        branches = "".join(f'step S{n} {{ given: seed ask: "Step {n}" }}\n' for n in range(steps))
        session.define(f"flow Wide(seed: String) {{ par {{ {branches} }} }}")
        seeds = count()

        def trial() -> float:
            session._store.fold()
            start = time.perf_counter()  # sleeping takes no CPU time
            assert session.run("Wide", {"seed": str(next(seeds))}).model_calls == steps
            if until == "folded":
                session._store.fold()
            return time.perf_counter() - start

        yield trial


@contextmanager
def trace_import(folder: Path, turns: int) -> Iterator[Trial]:
    """One long trace, in which each turn retrieves another document and asks a model."""
    file, stores = spans.write(folder, spans.long_trace(turns, turns)), count()

    def trial() -> float:
        with Session(folder / f"{next(stores)}.duckdb", instant) as session:
            start = clock()
            [run] = session.import_otlp(file)
            assert run.model_calls == turns
            return clock() - start

    yield trial


# Copy `k` of a row has the ids and source names of the original, salted with `k`.
_COPIES = {
    "sources": "salted(id, k) AS id, name || '.' || k AS name",
    "runs": "salted(id, k) AS id, salted(key, k) AS key, salted(result, k) AS result",
    "events": "salted(id, k) AS id, if(kind = 'added', subject || '.' || k, salted(subject, k)) AS subject",
    "replies": "salted(id, k) AS id, salted(run, k) AS run, salted(key, k) AS key, salted(asked, k) AS asked",
    "nodes": """salted(run, k) || '.' || position AS id, salted(run, k) AS run, salted(judgment, k) AS judgment,
        salted(run, k) || parent[13:] AS parent, salted(reply, k) AS reply""",
    "judgments": """salted(id, k) AS id, salted(run, k) AS run, salted(question, k) AS question,
        [[if(e[1] LIKE '@%', e[1] || '.' || k, salted(e[1], k)), e[2], e[3]] FOR e IN edges] AS edges""",
}


def build_store(path: Path, judgments: int) -> None:
    """Sources with a chain of CONE judgments on each. The first 10,000 are run; more are copies of their rows."""
    with Session(path, instant) as session:
        session.define(chain_flow(CONE, "Document"))
        for n in range(min(judgments, 10_000) // CONE):
            session.run("Chain", {"seed": session.evidence.add(f"s{n}", text=f"Source number {n}.")})
        store = session._store
        with store.whole(), store.database.open(write=True) as db:
            db.execute("CREATE TEMP MACRO salted(id, k) AS printf('%016x', hash(id || k))[:len(id)]")
            for table, changed in _COPIES.items():
                db.execute(f"CREATE OR REPLACE TEMP TABLE original AS FROM log.{table}")
                for first in range(1, judgments // 10_000, 25):
                    db.execute(
                        f"""INSERT INTO log.{table} SELECT * EXCLUDE (k) REPLACE ({changed})
                            FROM original, range(?, ?) AS _(k) ORDER BY k, original.rowid""",
                        [first, min(first + 25, judgments // 10_000)],
                    )


@contextmanager
def what_if(path: Path, *, again: bool = False) -> Iterator[Trial]:
    """Each trial asks about a source that none has asked about since opening, unless `again`."""
    with Session(path, instant) as session:
        sources = count()

        def trial() -> None:
            assert len(session.what_if([f"s{0 if again else next(sources)}"]).needs_review) == CONE

        yield trial
