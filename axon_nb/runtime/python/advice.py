"""What to do when a variable still holds something withdrawn, and which cells have yet to run again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from axon_nb.dataflow.caller import Caller
from axon_nb.records import Evidence
from axon_nb.runtime.python.frames import Frame
from axon_nb.runtime.python.sites import names_read
from axon_nb.runtime.python.top_level import TopLevel
from axon_nb.values import codec


def given(top: TopLevel, caller: Caller, frame: Frame, values: Mapping[str, Any], said: str) -> str:
    """For a call that had nothing to stand on. If a withdrawn source is the cause: where that is, and what to write."""
    state = top.ledger.state
    names = {passage.evidence.name for passage in codec.quoted(dict(values))} & state.withdrawn.keys()
    if not names:
        return said
    frames = [one for level in caller.levels for one in level.frames]
    step = next(iter(caller.steps.values()))
    read = names_read(caller)
    outermost = step.evaluated.scope.variable("")[0].values or {}  # a thread or a task may have no frame of the user's
    spaces = [outermost, *(space for one in frames for space in (one.f_globals, one.f_locals))]
    variables = {name: value for space in spaces for name, value in list(space.items())}
    variables = {name: value for name, value in variables.items() if name.isidentifier() and name[0] != "_"}
    session = next((name for name, value in variables.items() if type(value).__name__ == "Session"), "session")
    for name in sorted(read & variables.keys(), key=lambda name: name not in outermost):
        held = variables[name]
        members = list(held.values()) if isinstance(held, dict) else held if isinstance(held, list | tuple) else []
        if any(isinstance(one, Evidence) and one.name in names for one in members):
            test = f"one.present_name not in {session}.evidence.withdrawn"
            line = f"[one for one in {name} if {test}]"
            if isinstance(held, dict):
                line = f"{{key: one for key, one in {name}.items() if {test}}}"
            said += (
                f" `{name}` still holds it. Where `{name}` is made, add this line, and run the cells again in order:"
            )
            said += f"\n    {name} = {line}"
            break
    if cell := caller.statement.cell:
        top.raised[frame.job.recorder.id] = (cell, len(cell.digests), said)
    return said


def waiting(top: TopLevel) -> dict[str, str]:
    """The runs that ended without a value for the sake of a stale variable, and whose cells have not run since."""
    ledger, found = top.ledger, {}
    for id in list(ledger.state.active):
        run = ledger.runs[id]
        cell, count, said = top.raised.get(id, (None, 0, ""))
        if cell and cell.failed and len(cell.digests) == count:
            found[id] = f"Its cell stopped at it ({run.options.get('site')}). {said}"
        elif "refused" in run.options:
            found[id] = f"{run.options['refused']} Then run its own ({run.options.get('site')})."
    return dict(sorted(found.items(), key=lambda pair: ledger.runs[pair[0]].started))
