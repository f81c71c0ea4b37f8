"""Why a judgment is flagged, in a sentence."""

from collections.abc import Collection

from axon_nb.lineage import explain
from axon_nb.lineage.graph import is_source
from axon_nb.lineage.standing import Reach, Standing
from axon_nb.records import Rank, Role
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import is_forked


def fallen(
    reader: StoreReader, standing: Standing, first: str, sources: Collection[str], judgments: Collection[str]
) -> str:
    """What happened to the source or judgment at the start of a path."""
    state = standing.state
    if is_source(first):
        name = first[1:]
        shown = state.names.shown(name)
        if name in state.withdrawn:
            return f"{shown} is withdrawn" + (f" ({state.withdrawn[name]})" if state.withdrawn[name] else "")
        if name in sources:
            return f"{shown} is switched off"
        return (
            f"the file of {shown} has {standing.drift[name]}"
            if name in standing.drift
            else f"{shown} was revised or restored"
        )
    step = reader.judgment(first).label
    if first in judgments:
        return f"{step} is switched off"
    if first in standing.rejected:
        return f"{step} was rejected" + (f" ({standing.rejected[first]})" if standing.rejected[first] else "")
    if first in standing.voided and first not in state.verdicts.corrected:
        return f"{step} needs repair: {standing.voided[first]}"
    if first in standing.doubted:
        return f"{step} needs a second look: {standing.doubted[first]}"
    if first in standing.lapsed:
        return f"{step} needs a new acceptance: {standing.lapsed[first]}"
    if first in standing.outgrown and standing.live(first):
        runs = (run for run in standing.graph.runs[first] if run in state.outgrown)
        why = next((state.outgrown[run].reason for run in runs), "")
        return why or f"{step} was made from a folder that now holds other files"
    if is_forked(reader.ledger, first):
        return f"{step} is only in a fork"
    return f"{step} was {'corrected' if first in state.verdicts.corrected else 'superseded'}"


def reason(
    reader: StoreReader,
    standing: Standing,
    reach: Reach,
    id: str,
    sources: Collection[str] = (),
    judgments: Collection[str] = (),
) -> str:
    """One sentence on why a judgment is flagged."""
    path = explain.path(reach, id)
    cause = fallen(reader, standing, path[0], sources, judgments)
    if len(path) == 1:
        return cause + "."
    rank = explain.rank(standing, reach, id, sources)
    if rank != Rank.DOWNSTREAM and len(path) == 2:
        exact = any(edge.on == path[0] and edge.role != Role.ASSUMED for edge in standing.edges(id))
        return f"{cause}, and this {'cited' if rank == Rank.CITED else 'was shown' if exact else 'may have seen'} it."
    between = [reader.judgment(step).label for step in (path[1:-1] if len(path) < 8 else [*path[1:3], *path[-3:-1]])]
    if len(path) >= 8:
        between.insert(2, "…")
    return cause + (
        f", and this depends on it through {' → '.join(between)}." if between else ", and this depends on it."
    )
