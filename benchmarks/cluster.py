"""What a Dask cluster leaves for the kernel to do, in processor time. See docs/performance.md.

Run: python -m benchmarks.cluster [--sizes 3 30] [--pdfs FOLDER]
"""

import argparse
import multiprocessing
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate

from axon_nb import Session
from benchmarks.edit import A_PAGE, clauses

ASK = {
    "law": "Which state's law governs this agreement?",
    "start": ("When does this agreement take effect?", "Date"),
    "term": "How long does this agreement last?",
    "notice": ("How many days' notice ends this agreement?", int),
    "assign": ("May a party assign this agreement?", bool),
}
STATES = ("Ohio", "Texas", "Oregon", "Delaware", "New York")


def write(folder: Path, numbers: range, given: Path | None) -> Path:
    """Contracts of three pages, unless the user has some."""
    folder.mkdir()
    for n in numbers:
        if given:
            shutil.copy(sorted(given.glob("*.pdf"))[n], folder)
            continue
        lines = [
            f"This agreement takes effect on {n % 28 + 1} March {2000 + n % 25}, and lasts for {n % 7 + 2} years.",
            *clauses(n, 3 * A_PAGE),
            f"Either party may end this agreement with {n + 10} days' notice. Neither party may assign it.",
            f"This agreement is governed by the law of the State of {STATES[n % len(STATES)]}.",
        ]
        style = getSampleStyleSheet()["BodyText"]
        SimpleDocTemplate(str(folder / f"c{n}.pdf")).build([Paragraph(line, style) for line in lines])
    return folder


def review(files: Path, address: str | None) -> tuple[float, list[str]]:
    """The kernel's time, with that of its own pool for reading, and the ids of the cells."""
    with tempfile.TemporaryDirectory() as folder, Session(Path(folder, "s.duckdb"), "local", executor=address) as s:
        s.evidence.find("load the model", s.evidence.add("warm-up", "Ready."))
        started = sum(os.times()[:4])
        grid = s.grid("g", over=files, ask=ASK)
        seconds = sum(os.times()[:4]) - started
        assert grid.last_update and not grid.last_update.failed
        return seconds, [grid[row, column].id for row in grid.documents for column in ASK]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3, 30])
    parser.add_argument("--pdfs", type=Path, help="a folder of your own, with one more than the sizes' sum")
    given, spawn = parser.parse_args(), multiprocessing.get_context("spawn")
    options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its page of health would take port 8787
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,  # its scheduler is in this process
        Client(cluster) as client,
        ProcessPoolExecutor(1, spawn) as alone,
        ProcessPoolExecutor(1, spawn) as kernel,
    ):
        print("| PDFs | The kernel alone | With a cluster | Share | The worker | The scheduler | Cores fed |")
        print("| --- " * 7 + "|")
        first = 0
        for size in [1, *given.sizes]:  # after a warm-up, which loads the models
            files = write(Path(folder, f"from{first}"), range(first, first + size), given.pdfs)
            without, ids = alone.submit(review, files, None).result()
            worker, scheduler = sum(client.run(time.process_time).values()), time.process_time()
            left, same = kernel.submit(review, files, cluster.scheduler_address).result()
            worker, scheduler = sum(client.run(time.process_time).values()) - worker, time.process_time() - scheduler
            assert same == ids
            if first:
                figures = f"{without:.1f} s | {left:.2f} s | {left / without:.1%} | {worker:.1f} s | {scheduler:.2f} s"
                print(f"| {size:,} | {figures} | {worker / left:.0f} |", flush=True)
            first += size


if __name__ == "__main__":
    main()
