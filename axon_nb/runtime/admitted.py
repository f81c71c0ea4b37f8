"""A top-level call's arguments, traced to where they came from."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from axon_nb.dataflow import notebook
from axon_nb.dataflow.feeds import CUT
from axon_nb.lineage.graph import is_judgment
from axon_nb.records import Evidence, Passage, digest, shorten
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.body import FEW
from axon_nb.runtime.python.rebuild import Outdated, Rebuilder
from axon_nb.runtime.python.repeats import Repeat
from axon_nb.runtime.python.sites import Written, recipe_of, site_of
from axon_nb.runtime.python.state import state_of
from axon_nb.runtime.python.top_level import Kept
from axon_nb.runtime.record.admit import Admission, identity, place_of
from axon_nb.runtime.record.job import CannotRedo, Job, Redo, downstream_of_runs
from axon_nb.storage.payloads import Origin, RunOptions, joined
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, INSUFFICIENT, Traced, control


class Admitted:
    """Without `written` the arguments came from no Python, or the run is a `redo` and says where they came from."""

    def __init__(
        self,
        engine: Engine,
        name: str,
        values: Mapping[str, Any],
        redo: Redo | None,
        written: Written | None,
        *,
        for_flow: bool,
    ) -> None:
        self._engine, self._name, self._values, self._redo = engine, name, dict(values), redo
        self._for_flow = for_flow
        self.encoded = codec.encode(self._values)
        self._launch = digest(name + self.encoded)
        self.caller = written.caller if written else engine.python.called("")
        self.options: RunOptions = {}
        if redo:
            self.options = {key: redo.of.options[key] for key in _CARRIED if key in redo.of.options}  # type: ignore[assignment,literal-required]
        elif written:
            self._trace(written)
        self._admit()

    def _trace(self, written: Written) -> None:
        engine, top, caller = self._engine, self._engine.python, written.caller

        @cache
        def excluded() -> set[str]:
            # We do not guess that an argument came from the call's own earlier result, or from what was made of that.
            same = top.launched.get(self._launch)
            return downstream_of_runs(engine.ledger, [engine.ledger.state.latest_run(same)]) if same else set()

        origins = {}
        for key, value in self._values.items():
            grounds = caller.grounds(written.argument(key), value)
            origin = top.origin_of(grounds, value, excluded)
            if grounds.rest >= CUT and not isinstance(value, Evidence | Passage):
                names = {
                    passage.evidence.name for passage in codec.quoted(value)
                } - engine.ledger.state.withdrawn.keys()
                self.options |= {"cut": sorted(names.union(self.options.get("cut", ())))} if names else {}
            for outside in engine.outside:
                origin = joined(origin, outside(value, excluded))
            self._set_guesses_apart(origin)
            if origin:
                origins[key] = origin
        if origins:
            self.options["origins"] = origins
        decided = top.origin_of(caller.control(), None, excluded)
        self._set_guesses_apart(decided)
        if "present" in decided:  # as in a `try`, for a call that is given that result anyway
            own = {id for origin in origins.values() for _, id, _ in origin.get("things", ())}
            decided = joined(decided, Origin(present=[id for id in decided.pop("present") if id not in own]))
        if "listed" in decided:  # as with `if doc.name != "draft"`, for a call that is given that source anyway
            given = {passage.evidence.name for passage in codec.quoted(self._values)}
            listed = [name for name in decided.pop("listed") if name not in given]
            decided = joined(decided, Origin(listed=listed))
        if decided:
            self.options["decided"] = decided
        if codec.OPAQUE in self.encoded:
            self.options["unstored"] = True
        if site := site_of(caller):
            self.options["site"] = f"{site[0]}: {shorten(site[1], 80)}"
        if self.options.keys() - {"site", "guessed", "cut"}:
            self.options["family"] = self._family(origins)
        if cell := notebook.running():
            self.options["cell"] = cell.digest

    def _set_guesses_apart(self, origin: Origin) -> None:
        if "guessed" in origin:
            self.options["guessed"] = joined(self.options.get("guessed", {}), Origin(guessed=origin.pop("guessed")))

    def _family(self, origins: Mapping[str, Origin]) -> str:
        # A list of sources may lose one, and it is still the same call.
        steady = {
            key: value
            for key, value in self._values.items()
            if isinstance(value, Evidence) or not (key in origins or are_sources(value))
        }
        recipe = codec.encode([steady, recipe_of(self.caller)])
        return digest(self._name + identity(self._engine.ledger, None, recipe))

    def _admit(self) -> None:
        admission = Admission(self._engine.ledger, unwrap=self._for_flow)
        redo, origins = self._redo, self.options.get("origins", {})
        rebuilder = Rebuilder(self._engine.ledger, redo.follow if redo else None)
        try:
            origin = joined(self.options.get("decided", Origin()), self.options.get("guessed", Origin()))
            decided = rebuilder.grounds(origin, shown=False)
        except Outdated as outdated:
            raise CannotRedo(f"Whether Python makes this call depends on {outdated}.") from None
        try:
            if redo:
                Rebuilder(self._engine.ledger, redo.follow).grounds(redo.of.options.get("outside", Origin()))
        except Outdated as outdated:
            raise CannotRedo(f"It uses a variable that Python made from {outdated}.") from None
        self.control = control(decided.edges)
        self.traced: dict[str, Traced] = {}
        for key, value in self._values.items():
            try:
                origin = origins.get(key, Origin())
                self.traced[key] = rebuilder.argument(value, origin, admission) if origin else admission(value)
            except Outdated as outdated:
                self.traced[key] = self._without(key, f"from {outdated}")
        # Another list of the same length may go with it, element by element, and cannot be shortened to match.
        for key, traced in self.traced.items() if rebuilder.shortened else ():
            if isinstance(traced.value, list | tuple) and len(traced.value) in rebuilder.shortened:
                self.traced[key] = self._without(key, "to go with a list that has lost an element")
        self.uses = admission.uses + rebuilder.uses

    def _without(self, key: str, made: str) -> Traced:
        if self._redo:
            raise CannotRedo(f"Python made its argument `{key}` {made}.")
        note = (
            f"Python made its argument `{key}` {made}. {Rebuilder.advice(self.options.get('origins', {}).get(key, {}))}"
        )
        self.options["refused"] = f"{note}."
        return Traced(None, missing=INSUFFICIENT, note=note)

    def _identity(self) -> str:
        """An argument that is one result stays the same argument when the cell that makes it is run again."""
        ledger, keys = self._engine.ledger, dict(self._values)
        for key, origin in self.options.get("origins", {}).items():
            for position, id, part in origin.get("things", ())[:1]:
                if not position:
                    keys[key] = f"result of {place_of(ledger, id)} {tuple(part)}"
        encoded = codec.encode(keys) if "origins" in self.options else self.encoded
        return self._name + identity(ledger, keys, encoded)

    def key(self, name: str, model: str, settings: str = "") -> str:
        """A run takes the place of the earlier one with its key."""
        repeats = self._engine.python.repeats
        notebook_name = self._redo.of.notebook if self._redo else self._engine.notebook
        own = digest(f"{notebook_name}\0{self._identity()}{settings}\0{model}")
        if self._redo:
            return own
        if "family" not in self.options:
            return repeats.unless_taken(own)
        self.options["family"] = digest(self.options["family"] + settings)
        if retried := repeats.retried(own, self.options):
            # It takes that run's place, so it cannot rest on it.
            run, self.options["decided"] = retried
            self.options |= {"follows": run.options.get("follows", False), "place": own}
            self._admit()
            return run.key
        in_loop = any(level.loops for level in self.caller.levels)
        return repeats.key_for(Repeat(name, own, self.options, self.encoded, model, in_loop))

    def enter(self, job: Job, function: Function | None = None) -> None:
        top = self._engine.python
        job.caller = self.caller
        job.recorder.use(self.uses)
        # Each step of the run rests on the results that decided it, so many of them travel as one edge.
        results = frozenset(edge for edge in self.control if edge.role == ASSUMED and is_judgment(edge.on))
        self.control = self.control - results | job.recorder.junction(results, ASSUMED, least=FEW)
        top.repeats.begun(job.recorder.row.key)
        top.launched[self._launch] = job.recorder.id
        if not job.redo and (codec.OPAQUE in self.encoded or (function and "<locals>" in function.address)):
            lost = {key: value for key, value in self._values.items() if codec.OPAQUE in codec.encode(value)}
            top.kept[job.recorder.row.key] = Kept(function, lost, {key: state_of(value) for key, value in lost.items()})


_CARRIED = ("origins", "decided", "guessed", "cut", "unstored", "site", "family", "follows", "place", "cell")


def are_sources(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, Evidence) for item in value)
