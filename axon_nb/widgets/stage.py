"""What an explorer shows, made anew whenever the store has moved on. It knows no browser."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from axon_nb.grids.grid import Grid
from axon_nb.reports.report import Report
from axon_nb.results.names import owner_of, run_row
from axon_nb.results.views import Run
from axon_nb.session import engine_of, measured_of, policies_of
from axon_nb.storage.ledger import new_id
from axon_nb.threads import uncollected
from axon_nb.widgets import collapse, prose, protocol, publications, scene, sheets, watching
from axon_nb.widgets.disk import Disk
from axon_nb.widgets.outline import Glimpse, Item, Outline
from axon_nb.widgets.preview import Preview
from axon_nb.widgets.questions import Questions
from axon_nb.widgets.repairs import Repairs

if TYPE_CHECKING:
    from axon_nb.session import Session

PORTABLE = 3000  # vertices; a larger lineage stays in the kernel, which then answers each switch
FEW_CELLS = 600  # a grid with more has no outline while it is in front, so that a verdict shows at once


class Stage:
    def __init__(
        self, session: Session, run: Run | Grid | Report | str | None, follow: bool, tell: Callable[[str], None]
    ) -> None:
        """`tell` reports the progress of slow work."""
        self._session, self._engine = session, engine_of(session)
        ledger = self._engine.ledger
        ledger.sync()
        self._report, run = (run.name, None) if isinstance(run, Report) else ("", run)
        self._grid: Grid | None
        self._grid, run = (run, None) if isinstance(run, Grid) else (None, run)
        self._shown = self._grid.name if self._grid else ""  # the grid whose changes are sent
        self._sheets: dict[str, sheets.Sheets] = {}
        self._fronts: dict[str, bool] = {}  # for each view, whether a grid is in front
        self._disk = Disk(ledger)
        self._reports: list[protocol.Report] = []
        self._settled = False
        self._runs = (
            [run_row(self._engine.reader, run).id] if run is not None else [] if follow or self._report else None
        )
        self._since = ledger.now() if follow else None
        self._grids = self._offered()
        self._key = new_id()
        self._busy = threading.RLock()  # the watcher's thread and the kernel's both refresh
        self._choices: dict[str, bool] = {}
        self._everything: bool | None = None
        self._direction = "LR"
        self._seen: object = None
        self._failed: str | None = None
        self._events = 0
        self._repairs = Repairs(session, self._whole_outline, tell)
        self._rebuild()

    @property
    def _in_grid(self) -> bool:
        return bool(self._shown) and all(self._fronts.values())

    def _scope(self) -> list[str] | None:
        ledger = self._engine.ledger
        if self._grid:
            with ledger.lock:
                return sheets.runs_of(ledger, self._grid.name)
        if self._report:
            with ledger.lock:
                return sorted(prose.runs_of(ledger, self._report))
        if self._runs is None:
            return None
        with ledger.lock:
            if self._since is not None:
                mine = (run for run in ledger.runs.values() if run.writer == ledger.writer and not run.revision)
                self._runs = list(dict.fromkeys([*self._runs, *(run.id for run in mine if run.started > self._since)]))
            return [id for id in dict.fromkeys(map(ledger.state.latest_run, self._runs)) if id in ledger.runs]

    def _offered(self) -> protocol.Grids:
        with self._engine.ledger.lock:
            return sheets.offered(self._engine.ledger, self._grid.name if self._grid else "", whole=self._runs is None)

    def _signature(self) -> object:
        """It changes whenever the scene could have. Another run's steps leave it alone."""
        ledger, watcher = self._engine.ledger, watching.watcher_of(self._engine)
        runs = None if self._grid else self._scope()
        with ledger.lock:
            running = ledger.unfinished & (ledger.state.active if runs is None else set(runs))
            if self._grid:
                running = {id for id in running if owner_of(ledger.runs[id]) == self._grid.name}
            growth = running and (ledger.stamp, watcher and watcher.pieces)
            return id(ledger.graph), len(ledger.events), runs, growth, ledger.standing.today

    def _sheets_of(self, name: str, drifted: Mapping[str, str]) -> sheets.Sheets:
        if name not in self._sheets:
            remarks = self._grid.remarks if self._grid else {}
            self._sheets[name] = sheets.Sheets(self._engine.reader, name, drifted, remarks)
        self._sheets[name].table.catch_up(drifted)
        return self._sheets[name]

    def _outlined(self) -> Outline:
        reader, ledger = self._engine.reader, self._engine.ledger
        joined = self._disk.joined(self._grids["names"])
        if self._in_grid:
            table = self._sheets_of(self._shown, joined | self._disk.drift()).table
            cells = len(table.documents) * len(table.columns)
            if cells > FEW_CELLS or not (self._grid or len(ledger.graph) <= PORTABLE):
                return Glimpse(reader, self._shown, table.sources, table.standing)
        return Outline(reader, self._scope(), joined=joined)

    def _whole_outline(self) -> Outline:
        with self._engine.ledger.lock, uncollected():
            return Outline(self._engine.reader, self._scope()) if isinstance(self._outline, Glimpse) else self._outline

    @uncollected()
    def _rebuild(self) -> None:
        self._outdated, ledger = self._repairs.outdated, self._engine.ledger
        with ledger.lock:
            self._seen, self._settled = self._signature(), False
            outline = self._outline = self._outlined()
            glimpse = isinstance(outline, Glimpse)
            self._aside = glimpse or bool(self._grid and self._in_grid)
            self._questions = Questions(outline, measured_of(self._session), policies_of(self._session))
            table = self._sheets_of(self._shown, outline.standing.drift).table if self._shown else None
            if not glimpse:
                self._take_stock()
            title = self._grid.name if self._grid else "All runs" if self._runs is None else self._report
            lineage = not glimpse and len(outline.vertices) <= PORTABLE
            self._heading = scene.heading(outline, self._reports, self._grids, title, lineage=lineage)
            prose.add(self._heading, outline, self._report)
            self._heading["running"] |= bool(table and table.running)
            self._events += 1
        if outline.failed and not (outline.whole or self._grid or self._report) and outline.failed.id != self._failed:
            self._failed = outline.failed.id
            self._reveal(outline.failed)
        self._redraw()

    def _take_stock(self) -> None:
        """What takes a look at every row: a grid's folder, and what was handed over."""
        ledger, outline = self._engine.ledger, self._outline
        if self._grid and not self._sheets[self._shown].table.running:
            self._sheets[self._shown].notes = self._grid.notes
        with ledger.lock:
            own = self._shown and not outline.whole
            table = self._sheets_of(self._shown, outline.standing.drift).table if own else None
            self._reports = publications.outdated(outline, table)
            self._grids = self._offered()

    def _reveal(self, item: Item) -> None:
        self._choices |= {self._outline.key(above): True for above in item.ancestors()}

    def _redraw(self) -> None:
        outline, watcher = self._outline, watching.watcher_of(self._engine)
        view = scene.no_view()
        self._open = set() if self._aside else collapse.opened(outline, self._choices, self._everything)
        if not self._aside:
            view = scene.view(outline, self._open, self._direction, dict(watcher.streamed) if watcher else None)
            self._direction, self._questions.rows = view["direction"], view["rows"]
        with outline.ledger.lock:
            self._data: protocol.Scene = {
                **self._heading,  # type: ignore[typeddict-item]  # the sheet is added as it is sent
                "view": view,
                "preview": Preview(outline, ()).of(view["rows"]),
                "aside": self._aside,
                "onDisk": bool(outline.standing.drift) and not any(map(outline.covers, outline.standing.stale.flagged)),
                "following": self._since is not None,
                "key": self._key,
                "outdated": self._outdated,
                "events": self._events,
            }

    def _look_at_files(self) -> None:
        """No event tells of a file that has changed. Looking takes too long to do it for every request."""
        outline = self._outline
        found = self._disk.look(self._grids["names"], None if isinstance(outline, Glimpse) else outline.sources)
        notes = self._grid.notes if self._grid else []  # a new file changes no status
        with self._busy:
            if self._grid and notes != self._sheets[self._shown].notes:
                self._sheets[self._shown].notes, self._seen = notes, None
            if found != self._outline.standing.drift or prose.behind(outline.ledger, self._data.get("prose", [])):
                self._seen = None

    def _encoded(self, *, afresh: bool = False) -> str:
        if not self._shown:
            return scene.encode(self._data)
        with self._engine.ledger.lock, uncollected():
            news = self._sheets_of(self._shown, self._outline.standing.drift).news(afresh=afresh)
        return scene.encode(self._data | {"sheet": news})
