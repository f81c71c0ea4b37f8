"""How fast a large grid is on screen, as a DataFrame and as a page, at one and ten times the size.

Run: python -m benchmarks.screen [view] [frame] [--keep FOLDER]. See docs/performance.md.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from axon_nb import Reply, Request, Session

SUMMARY = 'flow Conclude(rows: List<Json>) { step Overall { ask: "Sum it up." } }'
TRIALS, FRAMES = 15, 200


def _model(request: Request) -> Reply | str:
    return Reply(f"Ohio {request.step}", cites=["Ohio"]) if request.passages else "Overall"


_model.name = "instant"  # type: ignore[attr-defined]


def built(folder: Path, rows: int, columns: int) -> Path:
    """A store with a grid over a folder of files, and its summary."""
    home = folder / f"g{rows}x{columns}"
    if not (home / "s.duckdb").exists():
        (home / "docs").mkdir(parents=True)
        for n in range(rows):
            text = f"Agreement {n} is governed by the law of Ohio. The fee under it is {n} euros.\n"
            (home / f"docs/d{n:05}.md").write_text(text)
        with Session(home / "s.duckdb", _model, concurrency=1) as s:
            s.define(SUMMARY)
            questions = {f"q{n}": f"Question {n}?" for n in range(columns)}
            s.grid("g", over=home / "docs", ask=questions, summary="Conclude", max_calls=10**6)
    return home / "s.duckdb"


def _apart(work: Callable[..., Any], *given: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(work, *given).result()


def _table(head: list[str], rows: list[list[str]]) -> None:
    print("\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows)), flush=True)


# As a DataFrame, and as a page


def _timed(work: Callable[[], object]) -> str:
    started = time.process_time()
    work()
    return f"{time.process_time() - started:.2f} s"


def _frames(store: Path) -> list[str]:
    import pandas  # noqa: F401  its import is no work of ours

    with Session(store, _model) as s:
        return [_timed(s.grid("g").df), _timed(s.grid("g").df)]


def _page(store: Path) -> list[str]:
    with Session(store, _model) as s:
        page = store.with_name("page.html")
        seconds = _timed(lambda: s.export_html(page, run=s.grid("g"), overwrite=True))
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
    return [seconds, f"{peak} MB", f"{page.stat().st_size / 1e6:.0f} MB"]


def frame(folder: Path, sizes: list[int]) -> None:
    stores = {size: _apart(built, folder, size, 5) for size in sizes}
    _table(
        ["Rows of 5 cells", "`df()` in a new process", "`df()` again", "The page", "Its peak memory", "Its size"],
        [[f"{size:,}", *_apart(_frames, store), *_apart(_page, store)] for size, store in stores.items()],
    )
    print("All are processor times.")


# On screen

START = """
import time
import axon_nb.widgets
from axon_nb import Session
s = Session({store!r}, lambda request: "unused")
grid = s.grid("g")
for verdict in s._engine.ledger.state.verdicts.given()[::-1]:
    s.retract(verdict.subject)
grid.df();  # the rows are in memory, as after an update
"""
# From an act until a frame begins in which the page has what the selector names.
UNTIL = """async ([act, ...selectors]) => {
    const panel = jupyterapp.shell.currentWidget, started = performance.now(), times = [];
    if (act === "run") {
        panel.content.activeCellIndex = 1;
        jupyterapp.commands.execute("notebook:run-cell");
    } else if (act === "confirm") {
        panel.node.querySelector("[role=grid]").dispatchEvent(new KeyboardEvent("keydown", {key: "c"}));
    } else panel.node.querySelector(act).click();
    for (const selector of selectors) {
        do await new Promise(requestAnimationFrame); while (!panel.node.querySelector(selector));
        times.push(performance.now() - started);
    }
    return times;
}"""
SCROLL = """async (table, frames) => {
    for (let frame = 0; frame < frames; frame++) {
        table.scrollTop = (frame * 90) % 12000;
        await new Promise(requestAnimationFrame);
    }
}"""
SWITCH = '[aria-rowindex="2"] [role=switch]'


def _on_screen(lab: Any, store: Path) -> list[list[str]]:
    """Elapsed times, and then the processor time that the kernel and the page's main thread took for each."""
    lab.create(f"{store.parent.name}.ipynb", START.format(store=str(store)), "grid")
    lab.run(0)
    tools = lab.page.context.new_cdp_session(lab.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> tuple[float, float]:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        page = next(float(metric["value"]) for metric in metrics if metric["name"] == "TaskDuration")
        return 1000 * lab.python("time.process_time()"), 1000 * page

    def trial(*steps: str) -> list[float]:
        before = spent()
        elapsed = lab.page.evaluate(UNTIL, steps)
        return [*elapsed, *(after - then for after, then in zip(spent(), before, strict=True))]

    first, *opened = trial("run", "[role=gridcell]", '.ax-bar[data-mode="current"]')
    lab.explorer(1)
    switched = []
    for _ in range(TRIALS):
        switched.append(trial(SWITCH, '[data-cell="0"][data-status="needs_review"]'))
        trial(SWITCH, '[data-cell="0"][data-status="current"]')
    confirmed = []
    for cell in (f'[data-cell="{20 * (n % 5) + n // 5}"]' for n in range(TRIALS)):
        trial(cell, f"{cell}[aria-selected]", ".ax-detail:not([aria-busy]) mark")
        confirmed.append(trial("confirm", f'{cell}[data-word="confirmed"]'))
    lab.page.keyboard.press("Escape")
    before = spent()[1]
    lab.cell(1).get_by_role("grid").evaluate(SCROLL, FRAMES)
    scrolled = (spent()[1] - before) / FRAMES
    lab.close()
    figures = {
        "its first rows are on screen": [first],
        "all rows are in": opened,
        "a switch": [median(column) for column in zip(*switched, strict=True)],
        "a confirmation": [median(column) for column in zip(*confirmed, strict=True)],
    }
    rows = [[name, *(f"{ms:,.0f} ms" for ms in times), "", ""][:4] for name, times in figures.items()]
    return [*rows, ["a scrolled frame", "", "", f"{scrolled:.1f} ms"]]


def view(folder: Path, sizes: list[int]) -> None:
    from tests.widgets import browsing

    stores = {size: _apart(built, folder, size, 20) for size in sizes}
    with (
        tempfile.TemporaryDirectory() as home,
        browsing.open_browser() as browser,
        browsing.open_lab(browser, Path(home)) as lab,
    ):
        rows = [[f"{size:,}", *row] for size, store in stores.items() for row in _on_screen(lab, store)]
    _table(["Rows of 20 cells", "Until", "Elapsed", "Kernel", "Page"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="view or frame; by default both")
    parser.add_argument("--keep", type=Path, help="a folder in which the stores are kept for the next time")
    parser.add_argument("--rows", type=int, nargs="+", help="by default 500 and 5000 on screen, 1000 and 10000 else")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (given.keep or Path(temporary)).resolve()
        if "view" in given.parts or not given.parts:
            view(folder, given.rows or [500, 5000])
        if "frame" in given.parts or not given.parts:
            frame(folder, given.rows or [1000, 10_000])


if __name__ == "__main__":
    main()
