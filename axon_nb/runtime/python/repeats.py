"""Which earlier run a call repeats, when its cell is run again and the results that it is given have changed."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from axon_nb.dataflow import notebook as cells
from axon_nb.records import SOURCE, digest
from axon_nb.runtime.record.admit import place_of
from axon_nb.runtime.record.job import downstream_of_runs
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.payloads import Origin, RunOptions, judgments_in, sources_in, without
from axon_nb.storage.rows import RunRow
from axon_nb.values import codec

Uses = set[tuple[str, str, str]]


def origins_in(options: RunOptions) -> list[Origin]:
    return [*options.get("origins", {}).values(), options.get("decided", Origin()), options.get("outside", Origin())]


def places_of(ledger: Ledger, origins: Iterable[Origin]) -> dict[str, bool]:
    """Where its grounds stand in their own cells, each with whether something still stands there."""
    places, state = {}, ledger.state
    for origin in origins:
        for id in judgments_in(origin):
            run = ledger.judgment(id).run if id in ledger.graph else ""
            if run in ledger.runs:
                latest = ledger.runs[state.latest_run(run)]
                stands = latest.id in state.active and latest.status == "completed"
                key, _, slot = place_of(ledger, id).partition(":")
                places[f"{ledger.runs[run].options.get('place', key)}:{slot}"] = stands and not (
                    state.withdrawn and _tainted(ledger, latest)
                )
        places |= {SOURCE + name: name not in state.withdrawn for name in sources_in(origin)}
    return places


def _uses(options: RunOptions) -> Uses:
    """Where and how each ground counts. With other uses a call makes other judgments, which replace nothing."""
    found = set()
    for where, origin in (*options.get("origins", {}).items(), ("", options.get("decided", Origin()))):
        found |= {(where, "value", id) for id in judgments_in({**origin, "present": []})}
        found |= {(where, "present", id) for id in origin.get("present", ())}
        found |= {(where, "source", name) for name in sources_in(origin)}
    return found


def _is_one_result(origin: Origin) -> bool:
    return origin.keys() <= {"things", "gathered"} and not origin["things"][0][0]


def _tainted(ledger: Ledger, run: RunRow) -> bool:
    return run.result in ledger.standing.tainted


class Repeat(NamedTuple):
    """A call that may repeat an earlier one."""

    name: str
    plain_key: str  # from its arguments alone
    options: RunOptions
    arguments: str
    model: str
    in_loop: bool


class Repeats:
    """A call's family is its function, its text, and those of its arguments that no result feeds."""

    def __init__(self, ledger: Ledger, notebook: str) -> None:
        self._ledger, self._notebook = ledger, notebook
        self._indexed = 0
        self._keys: dict[tuple[str, str], dict[str, None]] = {}  # a family and a place -> run keys, oldest first
        self._cells: dict[str, dict[str, None]] = {}
        self._claiming = threading.Lock()
        self._claims: dict[str, str] = {}  # a key whose run is yet to begin -> the own key of that call

    def _index(self) -> None:
        runs = self._ledger.runs
        if len(runs) < self._indexed:  # some were pruned
            self._indexed = 0
        fresh = list(
            islice(reversed(list(runs.values()) if self._indexed == 0 else runs.values()), len(runs) - self._indexed)
        )
        self._indexed = len(runs)
        for run in reversed(fresh):
            if run.notebook == self._notebook and "cell" in run.options:
                self._cells.setdefault(run.options["cell"], {})[run.key] = None
            if run.notebook != self._notebook or not ("family" in run.options or "origins" in run.options):
                continue
            family = run.options.get("family", run.flow)  # format 1 has none
            for place in ("", *places_of(self._ledger, origins_in(run.options)[:-1])):
                self._keys.setdefault((family, place), {})[run.key] = None

    def _latest(self, key: str) -> RunRow | None:
        ledger = self._ledger
        ids = [id for id in ledger.runs_by_key.get(key, ()) if id in ledger.state.active]
        return ledger.runs[ids[-1]] if ids else None

    def _active(self, key: str) -> RunRow | None:
        run = self._latest(key)
        return run if run and run.status != RUNNING else None

    def retried(self, plain_key: str, options: RunOptions) -> tuple[RunRow, Origin] | None:
        """The same call, if a look at its result decided to make it again; and what else decided that."""
        ledger, decided = self._ledger, options.get("decided", Origin())
        ids = dict.fromkeys(run for id in judgments_in(decided) for run in ledger.graph.runs[id])
        for id in ids:
            run = self._active(ledger.runs[id].key)
            if not run or plain_key not in (run.key, run.options.get("place")):
                continue
            rest = without(decided, {one for one in judgments_in(decided) if id in ledger.graph.runs[one]})
            origins = [*options.get("origins", {}).values(), rest]
            before = origins_in(run.options)[:-1]
            is_renewed = self._is_behind(run) and places_of(ledger, origins).keys() == places_of(ledger, before).keys()
            is_same = _uses({**options, "decided": rest}) == _uses(run.options)
            if (is_renewed or is_same) and not self._feeds(run, origins):
                return run, rest
        return None

    def key_for(self, call: Repeat) -> str:
        """Equal calls on other grounds stand side by side, or the later would flag what was made from the earlier."""
        origins = origins_in(call.options)
        places = places_of(self._ledger, origins)
        # That a look at the store may have decided it, as with `sql`, does not make it another call.
        decided = call.options.get("decided", Origin())
        vague = decided if decided.get("unknown") and not judgments_in(decided) else None
        is_plain = all("things" in one and _is_one_result(one) for one in origins if one and one is not vague)
        uses = _uses(call.options)
        exact = [
            place_of(self._ledger, id) + ("" if where and use == "value" else f" {where} {use}")
            for where, use, id in uses
            if use != "source"
        ]
        own = call.plain_key if is_plain else digest(call.plain_key + "".join(sorted({*places, *exact})))
        with self._claiming:
            earlier = self._active(call.plain_key)
            if earlier and "site" not in earlier.options and not self._feeds(earlier, origins):  # of format 1
                key = earlier.key
            else:
                key = self._repeated(call, places, uses, own) or self.unless_taken(own)
            followed = self._active(key) if key != own else None
            self._claims[key] = own
        call.options["follows"] = followed is not None
        call.options["place"] = followed.options.get("place", key) if followed else call.plain_key
        return key

    def begun(self, key: str) -> None:
        with self._claiming:
            self._claims.pop(key, None)

    def _is_claimed(self, key: str, own: str) -> bool:
        """Whether another call, on another thread, has just taken the key."""
        return self._claims.get(key, own) != own

    def _feeds(self, run: RunRow, origins: Iterable[Origin]) -> bool:
        grounds = {id for origin in origins for id in judgments_in(origin)}
        return not grounds.isdisjoint(downstream_of_runs(self._ledger, [run.id]))

    def _repeated(self, call: Repeat, places: dict[str, bool], uses: Uses, own: str) -> str | None:
        ledger, cell = self._ledger, cells.running()
        with ledger.lock:
            self._index()
        # One turn of a loop is never taken for another whose grounds are all gone.
        looked = [*islice(places, 3), *islice(reversed(places), 3), *([] if call.in_loop and places else [""])]
        kin = (call.options["family"], call.name)
        keys = dict.fromkeys(key for place in looked for one in kin for key in self._keys.get((one, place), ()))
        runs = [run for key in keys if (run := self._active(key)) and run.options["identity"] == call.model]
        runs = [run for run in runs if not ((cell and run.started > cell.time) or self._is_claimed(run.key, own))]
        same = [run for run in runs if ledger.unpiece(run.arguments) == call.arguments]
        for run in (*same, *runs):
            if not (run in same or self._is_behind(run)):
                continue
            before = places_of(ledger, origins_in(run.options)[:-1])
            if any(stands and place not in places for place, stands in before.items()):
                continue
            # With more grounds than before, another cell's call is another call, and a variable may hold its result.
            is_own = cell is not None and run.options.get("cell") == cell.digest
            is_again = bool(places) and (is_own or _uses(run.options) == uses)
            if (is_again or self._is_behind(run)) and not self._feeds(run, origins_in(call.options)):
                return run.key
        return None

    def unless_taken(self, own: str) -> str:
        """A key that another call has inherited is no longer that of the arguments that it was made for."""
        key = own
        while ((run := self._latest(key)) and run.options.get("follows")) or self._is_claimed(key, own):
            key = digest(key)
        return key

    def _is_behind(self, run: RunRow) -> bool:
        """Whether something that it was given has since changed or fallen."""
        ledger, state = self._ledger, self._ledger.state
        if "refused" in run.options or (self._is_past_repair(run) and self._needs_review(run)):
            return True
        for origin in origins_in(run.options):
            ids = [id for id in judgments_in(origin) if id in ledger.graph]
            read = [*origin.get("sources", ()), *((name, version) for _, name, version in origin.get("texts", ()))]
            if not all(map(ledger.standing.live, ids)) or not all(state.stands(*source) for source in read):
                return True
            if state.withdrawn and (
                _any_in(ids, ledger.standing.tainted) or _any_in(sources_in(origin), state.withdrawn)
            ):
                return True
        return False

    def _is_past_repair(self, run: RunRow) -> bool:
        last = self._ledger.runs[self._ledger.runs_by_key[run.key][-1]]
        was_tried = last.options.get("redoes") == run.id and last.status == "error"
        return bool(was_tried or run.options.keys() & {"unstored", "aliased", "wrote", "variables", "guessed"})

    def _needs_review(self, run: RunRow) -> bool:
        state = self._ledger.state
        return bool(state.changes or state.successor) and run.result in self._ledger.standing.now.flagged

    def cell_ended(self, digests: Collection[str], began: int) -> None:
        """A cell has run to its end. Calls that it made before, that need review, and that it no longer makes, go."""
        ledger = self._ledger
        if not (ledger.state.changes or ledger.state.successor):
            return
        with ledger.lock:
            self._index()
        while left := self._left_over(set(digests), began):  # what was made from those that go is then behind too
            reason = "Its cell was run again, and no longer makes this call."
            ledger.append([ledger.event("superseded", run.id, reason, by=run.id) for run in left], durable=True)
            ledger.settle()

    def _left_over(self, digests: set[str], began: int) -> list[RunRow]:
        keys = {key for cell in digests for key in self._cells.get(cell, ())}
        runs = [run for key in keys if (run := self._active(key)) and run.options["clock"] < began]
        runs = [run for run in runs if "refused" in run.options or self._needs_review(run)]
        return [run for run in runs if self._is_behind(run) or self._was_given_a_withdrawn_source(run)]

    def _was_given_a_withdrawn_source(self, run: RunRow) -> bool:
        given = codec.quoted(codec.decode(self._ledger.unpiece(run.arguments), self._ledger.evidence))
        return _any_in((passage.evidence.name for passage in given), self._ledger.state.withdrawn)


def _any_in(names: Iterable[str], among: Collection[str]) -> bool:
    return any(name in among for name in names)
