"""Work that once grew faster than the job, at one and ten times the size. Prints a table for docs/performance.md.

Run: python -m benchmarks.growth. Times are CPU seconds, with a model that answers at once and a store on disk.
Each includes the fold into DuckDB.
"""

import asyncio
import gc
import tempfile
import time
from pathlib import Path

from axon_nb import Session, agentic_function
from axon_nb.session import flush
from benchmarks.workloads import instant

EACH = 'flow F(docs: List<Document>) { for d in docs { step P { given: d  ask: "Price?" } } }'


def seconds(s: Session, work) -> float:
    flush(s)
    gc.collect()
    start = time.process_time()
    work()
    flush(s)
    return time.process_time() - start


def looped(s: Session, body: str, turns: int) -> float:
    step = 'step P { given: [d, x]  ask: "Q" }'
    s.define(f"flow F(d: Document, xs: List<Integer>) {{ let keep = []  for x in xs {{ {step} {body} }} }}")
    return seconds(s, lambda: s.run("F", {"d": s.evidence.add("d", text="Steel costs 840."), "xs": list(range(turns))}))


def reviewed(s: Session, size: int) -> float:
    docs = [s.evidence.add(f"d{n}", text=f"Vendor {n} offers steel.") for n in range(size)]
    s.define(EACH)
    return seconds(s, lambda: s.run("F", {"docs": docs}))


def filter_loop(s: Session, size: int) -> float:
    """A loop that keeps some answers in a list"""
    return looped(s, 'if P.output != "no" { let keep = keep + [P.output] }', size)


def export_with_break(s: Session, size: int) -> float:
    """The HTML export of a loop that may break"""
    looped(s, 'if P.output == "stop" { break }', size)
    return seconds(s, lambda: s.export_html(s.path.with_name("page.html")))


def reliance(s: Session, size: int) -> float:
    """Reliance, after reopening"""
    reviewed(s, size)
    s.close()
    with Session(s.path, instant) as again:
        return seconds(again, again.reliance)


@agentic_function
async def ask(doc, question, runtime=None):
    return await runtime.async_exec([doc, question])


async def ask_all(docs):
    await asyncio.gather(*[ask(doc, "Price?") for doc in docs])


def gathered(s: Session, size: int) -> float:
    """Python calls in `asyncio.gather`, each a run"""
    docs = [s.evidence.add(f"d{n}", text=f"Vendor {n} offers steel.") for n in range(size)]
    return seconds(s, lambda: asyncio.run(ask_all(docs)))


def first_run(s: Session, size: int) -> float:
    """A question to each document"""
    return reviewed(s, size)


def repair_of_one(s: Session, size: int) -> float:
    """Its repair, after one document is revised"""
    reviewed(s, size)
    s.evidence.add("d7", text="Vendor 7 offers copper.")
    return seconds(s, lambda: s.repair().apply())


def measured(work, size: int) -> float:
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder, Session(Path(folder, "axon.duckdb"), instant) as s:
            times.append(work(s, size))
    return sorted(times)[1]


if __name__ == "__main__":
    measured(export_with_break, 2)  # so that no row pays for the imports
    print("| Work | 200 | 2,000 | Growth |\n|---|---|---|---|")
    for work in (filter_loop, export_with_break, reliance, gathered, first_run, repair_of_one):
        small, large = measured(work, 200), measured(work, 2000)
        print(
            f"| {work.__doc__} | {small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f}× |", flush=True
        )
