"""Finding the source, judgment or run that a user names."""

from pathlib import PurePosixPath

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.lineage.graph import is_junction
from axon_nb.records import Evidence
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, Run, summary_of
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import RunRow
from axon_nb.values import codec


class UnknownName(AxonError):
    def __init__(self, name: str, hint: str) -> None:
        super().__init__(f"No judgment is called {name!r}.{hint}")
        self.hint = hint


class UnknownSource(AxonError, KeyError):
    __str__ = AxonError.__str__


def source_name(ledger: Ledger, source: str | Evidence) -> str:
    ledger.sync()
    name = source.name if isinstance(source, Evidence) else source
    if not isinstance(name, str):
        raise AxonError(f"Expected a source or its name, not {codec.describe(name)}.")
    if name not in ledger.state.versions:
        longer = [repr(known) for known in ledger.state.versions if PurePosixPath(known).stem == name]
        hint = f" Did you mean {' or '.join(longer[:5])}?" if longer else did_you_mean(name, ledger.state.versions)
        raise UnknownSource(f"No source is called {name!r}.{hint}")
    return name


def judgment_id(reader: StoreReader, target: Judgment | Run | str) -> str:
    """From a judgment, a run's result, an id or the start of one, or the name of a step."""
    ledger = reader.ledger
    ledger.sync()
    if isinstance(target, Run):
        if target.result is None:
            raise AxonError(f"That run of {target.flow} ended {target.status} with no result.")
        target = target.result
    name = target.id if isinstance(target, Judgment) else target
    if not isinstance(name, str) or not name:
        raise AxonError(f"Expected a judgment, its id or its step's name, not {codec.describe(target)}.")
    if name in ledger.graph and not is_junction(name):
        return name
    standing = ledger.standing
    rows = ledger.judgments(standing.live_judgments())
    # A confirmation or rejection has its subject's name, and is not what the name means.
    rows = [row for row in rows if standing.placed(row.id) or row.id in ledger.state.corrected.values()]
    found = [row.id for row in rows if name in (row.step, f"{row.flow}.{row.step}", row.slot)]
    if len(found) != 1:  # as it is displayed, which tells a function from its question, and one turn from another
        found = [row.id for row in rows if name == reader.judgment(row.id).label] or found
    found = found or [id for id in standing.judgments() if len(name) >= 4 and id.startswith(name)]
    if not found:
        raise UnknownName(name, did_you_mean(name, {row.step for row in rows}))
    if len(found) > 1:
        listed = "".join(f"\n  {j.id}  {j.label}: {summary_of(j, 50)}" for j in map(reader.judgment, found[:10]))
        raise AxonError(f"{len(found)} judgments are called {name!r}. Give the id or the full name of one:{listed}")
    return found[0]


def run_row(reader: StoreReader, target: Run | str | None, notebook: str = "") -> RunRow:
    """From a run, an id or the start of one, or a flow's name for its latest run. None is the notebook's latest."""
    ledger = reader.ledger
    ledger.sync()
    name = target.id if isinstance(target, Run) else target
    if name in ledger.runs:
        return ledger.runs[name]
    counted = [run for run in ledger.runs.values() if ledger.state.counted(run.id)]
    if name is None:
        found = [run for run in counted if run.notebook == notebook] or counted
    else:
        found = [run for run in counted if run.flow == name or (len(str(name)) >= 4 and run.id.startswith(str(name)))]
    if not found:
        hint = did_you_mean(str(name), {run.flow for run in counted})
        raise AxonError(f"No run is called {name!r}.{hint}" if name else "Nothing has been run yet.")
    return max(found, key=lambda run: run.started)
