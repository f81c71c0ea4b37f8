"""What is given to a grid, a report, a flow's definition or a source is an argument like any other."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.exact import Grounds
from axon_nb.dataflow.feeds import ASSUMED, FIRM, LISTED, NOTHING, Event, Strand, trust_of, unlisted
from axon_nb.errors import AxonError
from axon_nb.lineage.explain import sources_under
from axon_nb.lineage.graph import is_junction
from axon_nb.runtime.python.frames import refuse_in_a_repair, running
from axon_nb.runtime.python.grounds import OURS, Ground, key_of
from axon_nb.runtime.python.origins import origin_of
from axon_nb.runtime.python.sites import site_of
from axon_nb.runtime.python.top_level import TopLevel
from axon_nb.runtime.record import made
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin, joined, judgments_in, without
from axon_nb.storage.rows import Row

F = TypeVar("F", bound=Callable[..., Any])

_SETTINGS = ("name", "model", "dry", "replace", "max_calls", "max_cost")  # they are no part of a question
# Sources and judgments, each of which reaches only the rows that use it. It does not matter what stood beside it.
_PASSED_ON = ("over", "given")


class Arguments:
    """Those of the call of one of our methods that the user's code is making."""

    def __init__(self, top: TopLevel, method: str) -> None:
        self._top, self._ledger, frame = top, top.ledger, running()
        self._frame = frame if frame and frame.job.ledger is top.ledger else None
        self.caller: Caller = (self._frame.body if self._frame else top).called(method)

    def origin(self, position: int | None, keyword: str, value: Any, *, assuming: bool = True) -> Origin:
        caller = self.caller
        # Without source it would rest on all that came before, and a withdrawal would bar it for good.
        if not caller.step.node or caller.is_too_long:
            return Origin()
        grounds = caller.grounds(caller.argument(position, keyword), value)
        if caller.is_too_long:  # as it has just turned out
            return Origin()
        if keyword in _PASSED_ON:
            grounds = grounds._replace(rest=unlisted(grounds.rest))
        decided = (strand for strand in caller.control().rest if trust_of(strand) == FIRM)
        grounds = grounds._replace(rest=grounds.rest.union(decided))  # results may have chosen this definition
        # A script cannot be run again from the middle, so a mere guess would bar its source or grid for good.
        if not (assuming and (self._frame or caller.statement.cell)):
            grounds = grounds._replace(rest=frozenset(one for one in grounds.rest if not _is_guess(one)))
        if self._frame:
            ground = Ground(edges=self._frame.body.edges(grounds, value))
            grounds = Grounds({(): (Event(ground), ())}, NOTHING)
        found = origin_of(self._ledger, grounds, value)
        # No repair can put another value in the place of a result here.
        origin = Origin(
            judgments=[(id, ()) for id in dict.fromkeys(judgments_in(found))],
            sources=[*found.get("sources", ()), *((name, version) for _, name, version in found.get("texts", ()))],
            listed=found.get("listed", []),
            absent=found.get("absent", []),
        )
        return joined(origin, Origin())

    def record(
        self, subject: str, name: str, origins: Mapping[str, Origin], site: str = "", statement: str = ""
    ) -> None:
        """`name` and `site` are for a person. The parameters that are left out stay as they were."""
        ledger = self._ledger
        old = ledger.state.made[subject].data["origins"] if subject in ledger.state.made else {}
        new = {key: origin for key, origin in {**old, **origins}.items() if origin}
        if not (old or new):
            return
        before = made.edges_of(ledger, [subject])
        site = (site or self._site()).partition("(")[0]
        ledger.append([ledger.event("made", subject, origins=new, name=name, site=site, statement=statement)])
        if made.edges_of(ledger, [subject]) - before:
            ledger.append(_outgrown(ledger, subject))

    def _site(self) -> str:
        if self._frame:  # it is the cell of its run that a person can run again
            return self._frame.job.recorder.row.options.get("site", "")
        return ": ".join(site_of(self.caller) or ("",))

    def of_source(self, text: Any, name: str) -> Origin:
        """It is not assumed to rest on all that came before, nor on what was made from the version that it replaces."""
        if not self._top.may_hold_results:
            return Origin()
        origin = self.origin(1, "text", text, assuming=False)
        own = {id for id in judgments_in(origin) if name in sources_under(self._ledger.standing, [id])}
        sources = [source for source in origin.get("sources", ()) if source[0] != name]
        return without({**origin, "sources": sources, "listed": [], "absent": []}, own)

    def hand_back(self, sources: Collection[Any]) -> None:
        """The code gets these sources, and no others."""
        if self.caller.levels:
            self.caller.note(Event(Ground(listed=frozenset(filter(None, map(key_of, sources))))))


def _is_guess(strand: Strand) -> bool:
    return trust_of(strand) == ASSUMED or (trust_of(strand) == LISTED and strand.what.where == OURS)


def _outgrown(ledger: Ledger, subject: str) -> list[Row]:
    """Rows that were made before their questions had these grounds have to be made again. Their replies are reused."""
    runs = [run for id in list(ledger.state.active) if subject in made.subjects_of(run := ledger.runs[id])]
    flagged = {
        run.id: [node.judgment for node in ledger.nodes(run.id) if node.judgment and not is_junction(node.judgment)]
        for run in runs
        if "made" not in run.options
    }
    return [ledger.event("outgrown", run, given={}, judgments=ids) for run, ids in flagged.items()]


def traced(kind: str) -> Callable[[F], F]:
    """For a method that defines a grid or a report by its name. Every parameter that it has, or gains, is followed."""

    def decorate(method: F) -> F:
        signature = inspect.signature(method)

        @functools.wraps(method)
        def define(self: Any, *args: Any, **kwargs: Any) -> Any:
            given = signature.bind(self, *args, **kwargs).arguments
            values = {
                key: value for key, value in list(given.items())[1:] if key not in _SETTINGS and value is not None
            }
            if given.get("dry") or not values:
                return method(self, *args, **kwargs)
            refuse_in_a_repair()
            name = f"{self.name}:{given['name']}" if method.__name__ == "variant" else given["name"]
            ledger, arguments = self._engine.ledger, Arguments(self._engine.python, method.__name__)
            positions = {key: number for number, key in enumerate(list(given)[1 : len(args) + 1])}
            origins = {key: arguments.origin(positions.get(key), key, value) for key, value in values.items()}
            subject, stored = f"{kind} {name}", ledger.state.made.get(f"{kind} {name}")
            arguments.record(subject, f"the {kind} {name!r}", origins)
            count = len(ledger.runs)
            try:
                return method(self, *args, **kwargs)
            except AxonError:
                if len(ledger.runs) == count:  # it was refused, and stays as it was
                    old = stored.data["origins"] if stored else {}
                    arguments.record(subject, f"the {kind} {name!r}", {key: old.get(key, Origin()) for key in origins})
                raise

        return cast(F, define)

    return decorate
