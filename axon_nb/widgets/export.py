"""The explorer as one file that needs no kernel and no network."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from axon_nb import files
from axon_nb.errors import AxonError
from axon_nb.grids.grid import Grid
from axon_nb.grids.handed import cells_of
from axon_nb.lineage.events import EventData
from axon_nb.records import SOURCE, Passage
from axon_nb.reports.report import Report
from axon_nb.results.names import run_row
from axon_nb.results.views import Run
from axon_nb.session import engine_of, measured_of
from axon_nb.threads import uncollected
from axon_nb.widgets import assets, collapse, passages, prose, protocol, publications, scene, sheets
from axon_nb.widgets.details import Details
from axon_nb.widgets.disk import Disk
from axon_nb.widgets.outline import Outline

if TYPE_CHECKING:
    from axon_nb.session import Session

DETAILS = 5000  # nodes and sources whose detail a page holds
PICTURES = 12  # of PDF pages, at some 200 kB each
LAID_OUT = 2500  # cards, over all the ways of folding that a page holds
WALKED = 100_000  # vertices, over the same: each layout looks at all of them

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; \
style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{styles}</style>
<body class="axon-page">
<main id="explorer"></main>
<footer>{notice}</footer>
<script type="application/json" id="record">{record}</script>
<script type="module">{script}</script>
</html>
"""


def _views(outline: Outline, choices: dict[str, bool]) -> dict[str, protocol.View]:
    """A page has no Graphviz, so it holds layouts: the first, all open, all folded, and each group toggled."""
    first = collapse.opened(outline, choices)
    views = {"first": scene.view(outline, first)}
    direction = views["first"]["direction"]
    for name, everything in (("open", True), ("folded", False)):
        if (open := collapse.opened(outline, {}, everything)) != first:
            views[name] = scene.view(outline, open, direction)
    queue, cards = list(outline.root.children), 0
    for item in queue:
        if item.children and cards < LAID_OUT and len(views) * len(outline.vertices) < WALKED:
            open = first - {item} if item in first else {*first, item, *item.ancestors()}
            views[item.id] = scene.view(outline, open, direction, may_turn=False)
            cards += len(views[item.id]["cards"])
            queue += item.children
    return views


def _pages(outline: Outline, quoted: Iterable[protocol.Passage]) -> dict[str, protocol.PagePicture]:
    """Pictures for the first passages from PDFs. The others are left with no pages to offer."""
    ledger = outline.ledger
    found: dict[str, protocol.PagePicture] = {}
    for cited in quoted:
        source, version, start, end = cited["source"], cited["version"], cited["start"], cited["end"]
        keys = {page: f"{source},{version},{start},{end},{page}" for page in cited["pages"]}
        for page, key in keys.items():
            if key not in found and len(found) < PICTURES:
                with suppress(AxonError):  # its file is gone
                    found[key] = passages.on_page(ledger, Passage(ledger.evidence(source, version), start, end), page)
        cited["pages"] = [page for page, key in keys.items() if key in found]
    return found


@uncollected()
def export_html(
    session: Session, path: str | os.PathLike[str], run: Run | Grid | Report | str | None, text: bool, overwrite: bool
) -> Path:
    """Write the page. Without `text` it holds names, statuses and structure, but no source text, prompt or value."""
    engine, ledger = engine_of(session), engine_of(session).ledger
    ledger.sync()
    grid, runs, report = None, None, ""
    if isinstance(run, Grid):
        grid, runs = run.name, sheets.runs_of(ledger, run.name)
    elif isinstance(run, Report):
        runs = prose.runs_of(ledger, report := run.name)
    elif run is not None:
        runs = [ledger.state.latest_run(run_row(engine.reader, run).id)]
    with ledger.lock:
        grids = sheets.offered(ledger, grid or "", whole=runs is None)
        outline = Outline(engine.reader, runs, text=text, joined=Disk(ledger).joined(grids["names"]))
        ledger.fetch_sources(outline.sources[: DETAILS // 2] if text else ())
        made = {
            name: sheets.Sheets(outline.reader, name, outline.standing.drift, {}, text=text) for name in grids["names"]
        }
        for name, each in made.items():
            each.notes = session.grid(name).notes if text else []
        tables = {name: each.since() for name, each in made.items()}
        reports = publications.outdated(outline, made[grid].table if grid else None)
        heading = scene.heading(outline, reports, grids, "All runs" if outline.whole else grid or report)
        prose.add(heading, outline, report)
        failed = None if outline.whole or grid or report else outline.failed
        views = _views(outline, {outline.key(above): True for above in failed.ancestors()} if failed else {})
        in_sight = (outline.items[row["id"]] for view in views.values() for row in view["rows"])
        ids = [id for id in measured_of(session) if id in outline.places]
        ids += sheets.cell_ids(tables.values())
        ids += [SOURCE + name for name in outline.sources[: DETAILS // 2]]
        ids += [item.judgment or item.id for item in (*in_sight, *outline.items.values())]
        ids = list(dict.fromkeys(ids))
        describe = Details(outline, measured_of(session)).of
        details = {id: describe(id) for id in ids[:DETAILS]}
        quoted = [cited for detail in details.values() for cited in detail.get("passages", ())]
        record: protocol.Exported = {
            "scene": heading,
            "views": views,
            "details": details,
            "sheets": tables,
            "pages": _pages(outline, [*prose.quoted(heading), *quoted]),
            "selected": (failed.judgment or failed.id) if failed else None,
        }
    notice = (
        "This page contains source text, prompts and model replies."
        if text
        else "Source text, prompts, model replies and values were left out of this page."
    )
    if len(ids) > DETAILS:
        notice += f" It holds the details of {DETAILS:,} of its {len(ids):,} nodes and sources."
    page = _PAGE.format(
        title=escape(f"{heading['title']} · axon-nb"),
        styles=assets.styles(),
        notice=notice + " A switch only previews: nothing here changes the store.",
        record=scene.encode(record).replace("<", "\\u003c"),
        script=assets.script("page.js"),
    )
    noted = EventData(cells=cells_of(made[grid].table, outline.standing)) if grid else EventData()
    return files.write(ledger, path, page, outline.sources if text else (), overwrite=overwrite, **noted)
