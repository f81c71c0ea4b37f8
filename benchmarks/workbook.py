"""A large grid's workbook, there and back, in processor time. See docs/performance.md.

Run: python -m benchmarks.workbook [--sizes 1000 10000] [--keep FOLDER]
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from axon_nb import Session
from benchmarks.screen import built


def measure(store: Path) -> list[str]:
    """Just after a restart, when every row has to come from the file; then again; then one edit comes back."""
    import openpyxl

    figures, path = [], store.with_suffix(".xlsx")
    with Session(store) as s:
        grid = s.grid("g")
        for _ in range(2):
            started = time.process_time()
            grid.export(path, overwrite=True)
            figures.append(time.process_time() - started)
        book = openpyxl.load_workbook(path)
        row, column = book["Table"]["A2"].value, book["Table"]["B1"].value
        book["Table"]["B2"] = edit = f"Edited at {time.time()}"
        book.save(path)
        del book
        started = time.process_time()
        grid.import_edits(path)
        figures.append(time.process_time() - started)
        assert grid[row, column].value == edit
    return [f"{seconds:.1f} s" for seconds in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores for the next time")
    given = parser.parse_args()
    print("| Rows of 5 cells | Export, after a restart | Export, again | `import_edits` |\n" + "| --- " * 4 + "|")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        for size in given.sizes:
            store = fresh.submit(built, Path(given.keep or scratch), size, 5).result()
            print(f"| {size:,} | {' | '.join(fresh.submit(measure, store).result())} |", flush=True)


if __name__ == "__main__":
    main()
