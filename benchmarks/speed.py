"""How fast recording and previews are, beside other libraries. Prints the tables of docs/performance.md.

Run: python benchmarks/speed.py [ROW ...]. The peers are in the `bench` extra.
"""

import argparse
import gc
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib.metadata import version
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from benchmarks import peers, workloads  # noqa: E402
from benchmarks.workloads import SLEEP, Trial, clock  # noqa: E402

PACKAGES = ("duckdb", "langgraph", "langgraph-checkpoint-sqlite", "apache-hamilton", "corollary", "ftl-reasons")
WAYS = [(python, until) for until in ("returned", "folded") for python in (False, True)]

# Each runs in a new process, and sets `seconds`. Memory is the peak of that whole process.
CLOCK = """
import os, time
clock = time.process_time if os.environ.get("BENCH_CPU") else time.perf_counter
"""
PEAK = """
import json, resource, sys
from pathlib import Path
status = Path("/proc/self/status")  # on Linux, getrusage starts from the parent's peak
peak = (int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 if status.exists()
        else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
print(json.dumps([seconds, peak]))
"""
OPEN = """
import sys
start = clock()
from axon_nb import Session
assert len(Session(sys.argv[1], str).what_if(["s0"]).needs_review) == 200
seconds = clock() - start
"""
LOAD = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
start = clock()
shell.run_line_magic("load_ext", "axon_nb")
seconds = clock() - start
assert shell.find_cell_magic("axon")
"""
CELL = """
import statistics, sys
from IPython import InteractiveShell
from axon_nb import Session
from benchmarks.workloads import instant
shell, times = InteractiveShell.instance(), []
session = Session(sys.argv[1], instant, max_calls=10_000)
shell.user_ns["docs"] = [session.evidence.add(f"d{n}", text=f"Source number {n}.") for n in range(200)]
shell.run_cell('''
from axon_nb import agentic_function
@agentic_function
def ask(doc, question, runtime=None):
    return runtime.exec([doc, question])
''')
for n in range(8):
    session._store.fold()
    start = clock()
    shell.run_cell(f"answers = [ask(doc, 'Question {n}') for doc in docs]").raise_error()
    times.append(clock() - start)
seconds = statistics.median(times[1:]) / 200
"""
GROW = """
import pathlib, statistics, sys
from benchmarks import workloads
folder, kind, size = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
work = workloads.parallel(folder, size) if kind == "par" else workloads.chain(folder, size, python=kind == "python")
with work as trial:
    times = []
    for _ in range(4):
        start = clock()
        times.append(trial() or clock() - start)
seconds = statistics.median(times[1:])
"""


def side_by_side(repeats: int, *works: AbstractContextManager[Trial]) -> list[float]:
    """Medians after one warm-up. The trials take turns, so that a busy moment falls on all of them."""
    times: list[list[float]] = [[] for _ in works]
    with ExitStack() as stack:
        trials = [stack.enter_context(work) for work in works]
        for _ in range(repeats + 1):
            for trial, taken in zip(trials, times, strict=True):
                gc.collect()  # none pays for another's garbage
                start = clock()
                taken.append(trial() or clock() - start)
    return [median(taken[1:]) for taken in times]


def in_new_process(code: str, *arguments: object, repeats: int = 1) -> tuple[float, float]:
    """Median seconds and peak bytes. With repeats, one more warms the disk's cache."""
    command = [sys.executable, "-c", CLOCK + code + PEAK, *map(str, arguments)]
    outputs = [subprocess.check_output(command, cwd=ROOT) for _ in range(repeats + 1 if repeats > 1 else 1)]
    seconds, peaks = zip(*(json.loads(output) for output in outputs[-repeats:]), strict=True)
    return median(seconds), median(peaks)


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def race(work: str, ours: float, others: dict[str, float]) -> None:
    beside = "; ".join(f"{name} {shown(seconds)} ({seconds / ours:,.1f}×)" for name, seconds in others.items())
    line(work, shown(ours), beside)


class Bench:
    def __init__(self, folder: Path, largest: int) -> None:
        self._root, self._largest = folder, largest
        self._opened: dict[int, tuple[float, float]] = {}

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def _store(self, judgments: int) -> Path:
        if not (path := self._root / f"{judgments}.duckdb").exists():
            build = "import sys, pathlib; from benchmarks.workloads import build_store as build\n"
            in_new_process(build + "seconds = build(pathlib.Path(sys.argv[1]), int(sys.argv[2])) or 0", path, judgments)
        return path

    def _open(self, judgments: int) -> tuple[float, float]:
        if judgments not in self._opened:
            repeats = 3 if judgments <= 1_000_000 else 1
            self._opened[judgments] = in_new_process(OPEN, self._store(judgments), repeats=repeats)
        return self._opened[judgments]

    def long_chain(self) -> None:
        works = [workloads.chain(self._folder(), 1000, python=python, until=until) for python, until in WAYS]
        *ours, langgraph = side_by_side(7, *works, peers.langgraph_loop(self._folder(), 1000))
        for (python, until), seconds in zip(WAYS, ours, strict=True):
            work = "1,000 Python functions" if python else "1,000-step flow"
            race(f"{work}, {until}", seconds, {"LangGraph": langgraph})

    def short_chain(self) -> None:
        *ours, langgraph, hamilton = side_by_side(
            21,
            *(workloads.chain(self._folder(), 100, python=python, until=until) for python, until in WAYS),
            peers.langgraph_loop(self._folder(), 100),
            peers.hamilton_chain(self._folder(), 100),
        )
        for (python, until), seconds in zip(WAYS, ours, strict=True):
            work = "100 Python functions" if python else "100-step flow"
            race(f"{work}, {until}", seconds, {"LangGraph": langgraph, "Hamilton": hamilton})

    def cell(self) -> None:
        seconds, _ = in_new_process(CELL, self._folder() / "axon.duckdb")
        line("One call in a cell's loop, each a run of its own", shown(seconds), "")

    def what_if(self) -> None:
        first, again, corollary, reasons = side_by_side(
            15,
            workloads.what_if(self._store(10_000)),
            workloads.what_if(self._store(10_000), again=True),
            peers.corollary_retract(self._folder(), 10_000),
            peers.reasons_what_if(self._folder(), 10_000),
        )
        others = {"Corollary": corollary, "ftl-reasons": reasons}
        race("What-if, 200 of 10,000 judgments, first on that source", first, others)
        race("The same, asked again", again, others)

    def million(self) -> None:
        small, large = side_by_side(21, *(workloads.what_if(self._store(size)) for size in (10_000, 1_000_000)))
        beside = f"{large / small:.2f}× the time among 10,000"
        line("First what-if, 200 of 1,000,000", shown(large), beside)

    def opening(self) -> None:
        seconds, peak = self._open(1_000_000)
        line("Import, open 1,000,000 judgments, first preview", f"{shown(seconds)}, {megabytes(peak)}", "")

    def par(self) -> None:
        ways = ("returned", "folded")
        times = side_by_side(9, *(workloads.parallel(self._folder(), 32, until=until) for until in ways))
        for until, seconds in zip(ways, times, strict=True):
            work, ratio = f"32 steps in `par`, a 200 ms model, {until}", seconds / SLEEP
            line(work, shown(seconds), f"{ratio:.2f}× the sleep")

    def traces(self) -> None:
        [seconds] = side_by_side(3, workloads.trace_import(self._folder(), 1000))
        line("Import a trace of 3,001 spans", shown(seconds), "")

    def load_ext(self) -> None:
        seconds, _ = in_new_process(LOAD, repeats=5)
        line("`%load_ext axon_nb`", shown(seconds), "")

    def growth(self) -> None:
        header("Work", "Sizes", "Times", "Memory")

        def grow(work: str, sizes: list[int], measure: Callable[[int], tuple[float, float]]) -> None:
            measured = [measure(size) for size in sizes]
            times = "; ".join(shown(seconds) for seconds, _ in measured)
            peaks = "; ".join(f"{peak / 1e6:,.0f}" for _, peak in measured)
            line(work, "; ".join(f"{size:,}" for size in sizes), times, f"{peaks} MB")

        def run(kind: str) -> Callable[[int], tuple[float, float]]:
            return lambda size: in_new_process(GROW, self._folder(), kind, size)

        grow("Flow, folded", [100, 1_000, 10_000], run("flow"))
        grow("Python functions, folded", [100, 1_000, 10_000], run("python"))
        grow("Steps in `par`, folded", [32, 320], run("par"))
        grow("Open and preview", [10**n for n in range(4, 8) if 10**n <= self._largest], self._open)


ROWS = [name for name in vars(Bench) if not name.startswith("_")]


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--ten-million", action="store_true", help="also open 10,000,000 judgments; takes minutes")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine; `par` keeps the wall clock")
    options = parser.parse_args()
    if options.cpu:
        os.environ["BENCH_CPU"] = "1"
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {unknown.pop()}")
    rows = [row for row in ROWS if row in (options.rows or ROWS)]

    print(f"{processor()}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}.")
    print(f"{'CPU' if options.cpu else 'Wall-clock'} time. Load average at the start: {os.getloadavg()[0]:.1f}.")
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES) + ".")
    if rows != ["growth"]:
        header("Work", "axon-nb", "Beside it")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), 10_000_000 if options.ten_million else 1_000_000)
        for row in rows:
            getattr(bench, row)()


if __name__ == "__main__":
    main()
