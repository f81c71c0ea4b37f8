"""Finding the source, judgment or run that a user names."""

from pathlib import PurePosixPath

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.lineage.graph import is_junction
from axon_nb.records import Evidence, FirstName
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, Run, is_fork, summary, summary_of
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
    if found := find_source(ledger, source):
        return found
    shown = [ledger.state.names.shown(known) for known in ledger.state.versions]
    longer = [repr(known) for known in shown if PurePosixPath(known).stem == name]
    hint = f" Did you mean {' or '.join(longer[:5])}?" if longer else did_you_mean(name, shown)
    raise UnknownSource(f"No source is called {name!r}.{hint}")


def find_source(ledger: Ledger, source: object) -> str | None:
    """Its name in the record, from its evidence or from any name that it has had."""
    if isinstance(source, Evidence):
        source = FirstName(source.name)
    return ledger.state.names.find(source)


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
    corrections = {word.correction for _, word in ledger.state.verdicts}
    rows = [row for row in rows if standing.placed(row.id) or row.id in corrections]
    found = [row.id for row in rows if name in (row.step, f"{row.flow}.{row.step}", row.slot)]
    if len(found) != 1:  # as it is displayed, which tells a function from its question, and one turn from another
        found = [row.id for row in rows if name == reader.judgment(row.id).label] or found
    found = found or [id for id in standing.judgments() if len(name) >= 4 and id.startswith(name)]
    if not found:
        raise UnknownName(name, did_you_mean(name, {row.step for row in rows}))
    if len(found) > 1:
        advice = f"Give the id or the full name of one:{to_choose_from(reader, found)}"
        raise AxonError(f"{len(found)} judgments are called {name!r}. {advice}")
    return found[0]


def to_choose_from(reader: StoreReader, ids: list[str]) -> str:
    more = f"\n  and {len(ids) - 10} more" if len(ids) > 10 else ""
    return "".join(f"\n  {_told_apart(reader, id)}" for id in ids[:10]) + more


def _told_apart(reader: StoreReader, id: str) -> str:
    """Namesakes differ in their run, if in nothing else."""
    judgment, ledger = reader.judgment(id), reader.ledger
    run = ledger.runs[judgment.run.id]
    given = codec.decode(ledger.unpiece(run.arguments), ledger.evidence, lambda id: reader.judgment(id).label)
    arguments = ", ".join(summary(value, 40) for value in (given.values() if isinstance(given, dict) else [given]))
    where = f"in {run.flow}({arguments}) on {run.model}, run {run.id}"
    return f"{id}  {judgment.label}: {summary_of(judgment, 40)}  {where}"


def owner_of(run: RunRow | None) -> str:
    """The named set of rows that a run is one of, or else nothing. A verdict reaches no run of another owner."""
    return run.options["grid"]["grid"] if run and "grid" in run.options else ""


def forks(ledger: Ledger) -> list[RunRow]:
    """The latest of each."""
    found = {run.key: run for run in list(ledger.runs.values()) if is_fork(run) and not run.revision}
    return [run for run in found.values() if not ledger.state.counted(run.id)]


def run_row(reader: StoreReader, target: Run | str | None, notebook: str = "", *, or_fork: bool = False) -> RunRow:
    """From a run, an id or the start of one, or a flow's name for its latest run. None is the notebook's latest.

    A flow's name never means a fork of it, and None does only with `or_fork`. The word "fork" is the latest fork.
    """
    ledger = reader.ledger
    ledger.sync()
    name = target.id if isinstance(target, Run) else target
    if name in ledger.runs:
        return ledger.runs[name]
    real = [run for run in ledger.runs.values() if ledger.state.counted(run.id) and not is_fork(run)]
    forked = [run for run in ledger.runs.values() if is_fork(run) and not run.revision]
    if name is None:
        candidates = [*real, *forked] if or_fork else real
        found = [run for run in candidates if run.notebook == notebook] or candidates
    else:
        found = [run for run in real if run.flow == name] or (forked if name == "fork" else [])
        found = found or [run for run in (*real, *forked) if len(str(name)) >= 4 and run.id.startswith(str(name))]
    if not found:
        hint = did_you_mean(str(name), {run.flow for run in real})
        raise AxonError(f"No run is called {name!r}.{hint}" if name else "Nothing has been run yet.")
    return max(found, key=lambda run: run.started)
