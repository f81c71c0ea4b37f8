"""The widget: it sends its scene, keeps its saved picture true, and answers the browser's requests."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets
from IPython.display import DisplayHandle

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids.facts import worded
from axon_nb.grids.grid import Grid
from axon_nb.records import SOURCE, Evidence, FirstName
from axon_nb.reports.report import Report
from axon_nb.results import outputs
from axon_nb.results.names import find_source, judgment_id
from axon_nb.results.views import Run
from axon_nb.threads import spawn, uncollected
from axon_nb.widgets import assets, collapse, picture, prose, protocol, scene, sheets, watching
from axon_nb.widgets.actions import Actions
from axon_nb.widgets.outline import Glimpse
from axon_nb.widgets.questions import Questions
from axon_nb.widgets.reopening import Calls
from axon_nb.widgets.repairs import Repairs
from axon_nb.widgets.stage import Stage

if TYPE_CHECKING:
    from axon_nb.session import Session

QUIET = 0.7  # seconds without a request, after which such a grid's files, exports and picture are looked at
UNANSWERED = 60  # scenes sent to a browser that has not been heard from, as when its tab was closed


def _requests(group: type) -> dict[str, Callable[..., Any]]:
    return {name: method for name, method in inspect.getmembers(group, inspect.isfunction) if name[0] != "_"}


ACTIONS, REPAIRS, QUESTIONS = _requests(Actions), _requests(Repairs), _requests(Questions)


class Explorer(Stage, anywidget.AnyWidget):
    """The graph of a run, or of the whole store, with a switch for each source.

    `off` lists the sources and judgments that are switched off, and `selected` is a judgment's id, a node's id,
    `@` and a source's name, or None. With `follow` it shows the runs that this kernel starts until `finish()`.
    """

    _esm = assets.script("widget.js")
    _css = assets.styles()
    _scene = traitlets.Unicode("").tag(sync=True)
    off: Any = traitlets.Any([]).tag(sync=True)
    selected: Any = traitlets.Any(None).tag(sync=True)

    def __init__(self, session: Session, run: Run | Grid | Report | str | None = None, *, follow: bool = False) -> None:
        self._live = session.widgets
        self._views: set[str] = set()  # those on screen
        self._credit = 0
        self._pictures: list[outputs.Output] = []
        self._handles: list[Any] = []
        self._still: sheets.StillTable | prose.StillProse | picture.Still
        self._calls = Calls()
        self._actions = Actions(session)
        Stage.__init__(self, session, run, follow, lambda text: self.send({"progress": text}))
        anywidget.AnyWidget.__init__(self, _scene=self._encoded(), off=[], selected=self._failed)
        self._asked = time.monotonic()  # when it was made, or last heard from
        self.on_msg(self._receive)
        self._subscribe()

    # What Python sees

    @traitlets.validate("off")
    def _named_off(self, proposal: Any) -> list[str]:
        given = proposal["value"]
        targets = given if isinstance(given, list | tuple | set | frozenset) else [given]
        if "off" in self._property_lock:  # from the browser, which knows sources by their names in the record
            targets = [FirstName(target) for target in targets]
        return list(dict.fromkeys(find_source(self._engine.ledger, one) or self._judgment(one) for one in targets))

    @traitlets.validate("selected")
    def _named_selection(self, proposal: Any) -> str | None:
        name = proposal["value"]
        if name is None or (isinstance(name, str) and (self._outline.knows(name) or name.startswith(SOURCE))):
            return name
        return SOURCE + source if (source := find_source(self._engine.ledger, name)) else self._judgment(name)

    def _judgment(self, target: Any) -> str:
        if isinstance(target, str):  # a step's name means the one in this graph, if there is just one
            here = [id for id in self._outline.judgments if target in (id, self._outline.homes[id].name)]
            if len(here) == 1:
                return here[0]
            target = str(target)
        try:
            return judgment_id(self._engine.reader, target.name if isinstance(target, Evidence) else target)
        except AxonError as error:
            hint = did_you_mean(str(target), self._engine.ledger.state.versions)
            raise (AxonError(f"No source is called {target!r}.{hint}") if hint else error) from None

    @traitlets.observe("selected")
    def _bring_into_sight(self, change: Any) -> None:
        with self._busy:
            item = self._outline.find(change["new"] or "")
            # Laying the graph out again for each cell would hold up the keyboard.
            if item and not (self._in_grid or self._report) and not self._open.issuperset(item.ancestors()):
                self._reveal(item)
                self._redraw()
                self._publish()

    def finish(self) -> None:
        """Stop following. It stays on the runs that it has seen, and its static picture is brought up to date."""
        with self._busy:
            self._scope()
            self._since = self._seen = None
            self._refresh()
            self._subscribe()

    def open(self) -> None:
        if self._live:
            super().open()

    def close(self) -> None:
        if hasattr(self, "_engine"):
            watching.unwatch(self._engine, self)
        super().close()

    def __repr__(self) -> str:
        with self._busy:
            self._look_at_files()
            self._refresh()
            if not self._data["aside"]:
                return f"<Explorer of {picture.headline(self._data, self._data['preview']['counts'], ())}>"
            with self._engine.ledger.lock:
                return f"<Explorer of {self._shown}: {worded(self._sheets[self._shown].table.counts())}>"

    def _ipython_display_(self) -> None:
        with self._busy:
            if not self._grid and self._data["aside"]:  # its picture is of the graph
                self._shown, self._seen = "", None
            if self._pictures or time.monotonic() - self._asked > QUIET or not isinstance(self._outline, Glimpse):
                self._look_at_files()
            self._refresh()
            if self.comm is not None:
                self._handles.append(DisplayHandle())  # type: ignore[no-untyped-call]
                self._handles[-1].display(self._view(), raw=True)
            self._settle()
            handle = DisplayHandle()  # type: ignore[no-untyped-call]
            self._take_picture()
            handle.display(self._still.bundle(), raw=True)  # type: ignore[no-untyped-call]
            self._pictures.append(outputs.Output(self._engine.ledger, handle, lambda: self._still.bundle()))

    def _view(self) -> dict[str, Any]:
        data, _ = super()._repr_mimebundle_() or ({}, {})
        return {**data, "text/plain": ""}

    def _take_picture(self) -> None:
        with self._engine.ledger.lock, uncollected():
            if self._grid:
                self._still = sheets.StillTable(self._sheets[self._grid.name], self._key, after_widget=self._live)
            elif self._report:
                self._still = prose.StillProse(self._engine.reader, self._report, self._key, after_widget=self._live)
            else:
                self._still = picture.Still(self._outline, self._data, self.off, after_widget=self._live)

    # Keeping the browser up to date

    def _publish(self) -> None:
        self._scene = self._encoded()

    def _refresh(self) -> None:
        with self._busy:
            if self._seen == self._signature():
                return
            failed = self._failed
            self._rebuild()
            state, outline = self._engine.ledger.state, self._outline
            off = [name for name in self.off if name not in state.withdrawn]
            with self.hold_sync():
                self._publish()
                self.off = [name for name in off if name in state.versions or outline.knows(name)]
                if self._failed != failed:
                    self.selected = self._failed
                elif self.selected and not self.selected.startswith(SOURCE) and not outline.knows(self.selected):
                    self.selected = None
            self._credit -= 1
            if not isinstance(outline, Glimpse):
                self._settle()

    def _settle(self) -> None:
        """The rest of a refresh, for which nobody waits."""
        with self._busy:
            if self._settled:
                return
            self._settled = True
            if isinstance(self._outline, Glimpse):
                before = self._reports, self._grids, self._sheets[self._shown].notes
                self._take_stock()
                if before != (self._reports, self._grids, self._sheets[self._shown].notes):
                    self._data |= {"reports": self._reports, "grids": self._grids}
                    self._publish()
            if self._pictures and self._since is None and not self._data["running"] and (self._grid or not self._aside):
                self._take_picture()
                for output in self._pictures:
                    output.redraw()
            outputs.catch_up()

    def _subscribe(self) -> None:
        wanted = self.comm is not None and (self._since is not None or self._credit > 0)
        (watching.watch if wanted else watching.unwatch)(self._engine, self)

    def _catch_up(self) -> None:
        """Called by the watcher."""
        try:
            self._refresh()
            quiet = time.monotonic() - self._asked > QUIET or not isinstance(self._outline, Glimpse)
            if quiet and not self._data["running"]:
                self._look_at_files()
                self._refresh()
                self._settle()
        except Exception:
            # The session was closed, most likely. The next request meets the same error, and can show it.
            self._seen = None
            watching.unwatch(self._engine, self)
            return
        with self._busy:
            self._subscribe()

    # Answering the browser

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        self._asked = time.monotonic()
        if message.get("background"):  # this thread must stay free to hear of a stop
            self._repairs.stopping.clear()
            spawn(lambda: self._reply(message))
        else:
            self._reply(message)

    def _reply(self, message: dict[str, Any]) -> None:
        reply: protocol.Message
        try:
            reply = {"answer": scene.encode(self._answer(message["ask"], message["with"]))}
        except AxonError as error:
            reply = {"error": str(error)}
        except (Exception, KeyboardInterrupt) as error:  # from the user's own Python, during a repair
            reply = {"error": f"{type(error).__name__}: {error}".removesuffix(": ")}
        self.send({"to": message.get("id", ""), **reply})

    def _answer(self, ask: str, given: dict[str, Any]) -> Any:
        if ask in ACTIONS or ask in REPAIRS:
            try:
                return REQUESTS[ask](self._actions if ask in ACTIONS else self._repairs, **given)
            finally:
                self._refresh()
        if ask not in REQUESTS:
            raise AxonError(f"The explorer has no request called {ask!r}.")
        with self._busy:
            if ask not in QUESTIONS:
                return REQUESTS[ask](self, **given)
            self._refresh()
            with self._engine.ledger.lock, uncollected():
                return QUESTIONS[ask](self._questions, **given)

    def _sight(self, view: str, visible: bool) -> None:
        (self._views.add if visible else self._views.discard)(view)
        self._credit = UNANSWERED if self._views else 0
        if visible:
            self._engine.ledger.sync()
            if not isinstance(self._outline, Glimpse):  # the watcher will
                self._look_at_files()
            self._refresh()
        self._subscribe()

    def _hello(self, view: str) -> None:
        """From a view that has heard nothing yet. If it never will, a new widget takes this one's place."""
        if self._handles and self._calls.is_deaf(view):
            self._scene, self._views, self._fronts = self._encoded(afresh=True), set(), {}
            super().close()
            self._model_id = None
            self.open()
            for handle in self._handles:
                handle.update({"text/plain": ""}, raw=True)  # JupyterLab keeps a closed widget's place hidden
                handle.update(self._view(), raw=True)

    def _front(self, view: str, grid: bool) -> None:
        self._fronts[view] = grid
        if self._aside and not grid:
            self._seen = None
            self._refresh()
        self._bring_into_sight({"new": self.selected})

    def _sheet(self, name: str, since: int) -> protocol.Sheet:
        """From now on, each scene brings the changes of this grid."""
        if name != self._shown and isinstance(self._outline, Glimpse):
            self._seen = None
        self._shown = name
        self._refresh()
        with self._engine.ledger.lock, uncollected():
            return self._sheets_of(name, self._outline.standing.drift).since(since)

    def _fold(self, id: str | None, open: bool) -> None:
        """One group, or with no id all of them."""
        self._refresh()
        if id is None:
            self._choices, self._everything = {}, open
        elif item := self._outline.items.get(id):
            if open and len(self._data["view"]["cards"]) + len(item.children) > collapse.MOST:
                raise AxonError(f"That would draw more than {collapse.MOST:,} nodes. Fold another group first.")
            self._choices[self._outline.key(item)] = open
        self._redraw()
        self._publish()


# All that the browser may ask. Their signatures become its types.
REQUESTS: dict[str, Callable[..., Any]] = {
    **ACTIONS,
    **REPAIRS,
    **QUESTIONS,
    "sight": Explorer._sight,
    "fold": Explorer._fold,
    "front": Explorer._front,
    "hello": Explorer._hello,
    "sheet": Explorer._sheet,
}
