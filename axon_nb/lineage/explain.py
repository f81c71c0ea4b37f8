"""Why a judgment is flagged, and what it rests on."""

from collections.abc import Collection, Iterable

from axon_nb.lineage.graph import is_junction, is_source
from axon_nb.lineage.standing import Reach, Standing
from axon_nb.records import Edge, Rank, Role


def path(reach: Reach, judgment: str) -> list[str]:
    """From what fell (a source's `@name`, or a judgment) to the flagged judgment, without junctions."""
    steps = [judgment]
    while (cause := reach.flagged.get(steps[-1], steps[-1])) != steps[-1]:
        steps.append(cause)
    return [step for step in reversed(steps) if not is_junction(step)]


def rank(standing: Standing, reach: Reach, judgment: str, off: Collection[str] = ()) -> Rank:
    if reach.flagged.get(judgment) == judgment:
        return Rank.CITED  # it is itself what fell
    roles = {
        role
        for on, role, version in direct_grounds(standing, judgment, through=Role.ASSUMED)
        if is_source(on) and (on[1:] in off or not standing.state.stands(on[1:], version))
    }
    if Role.CITED in roles:
        return Rank.CITED
    return Rank.SHOWN if Role.SHOWN in roles or Role.ASSUMED in roles else Rank.DOWNSTREAM


def direct_grounds(
    standing: Standing, judgment: str, through: Role | None = None, most: int | None = None
) -> list[Edge]:
    """Its edges, with junctions opened: all, or those it reaches in one role. What is inside takes that role.

    With `most`, only that many, the nearest first.
    """
    found: dict[Edge, None] = {}
    opened: set[str] = set()
    queue = sorted(standing.edges(judgment))
    for edge in queue:
        if len(found) == most:
            break
        if not is_junction(edge.on):
            found[edge] = None
        elif edge.on not in opened and through in (None, edge.role):
            opened.add(edge.on)
            queue += [
                inner if inner.role == Role.ABSENT else inner._replace(role=edge.role)
                for inner in sorted(standing.edges(edge.on))
            ]
    return list(found)


def sources_under(standing: Standing, judgments: Iterable[str]) -> list[str]:
    """Every source that these reach, by any edge."""
    seen = dict.fromkeys(id for judgment in judgments for id in standing.state.verdicts.with_subjects(judgment))
    queue, found = list(seen), list[str]()
    for vertex in queue:
        if is_source(vertex):
            found.append(vertex[1:])
        if len(found) == len(standing.state.versions):  # there is no other, however long the chain behind them is
            break
        if vertex in standing.graph:
            for on, _, _ in standing.edges(vertex):
                if on not in seen:
                    seen[on] = None
                    queue.append(on)
    return found


def resting_on(standing: Standing, source: str) -> list[str]:
    """The current judgments that would need review without this source."""
    already = standing.now.flagged
    return [v for v in standing.reach([source]).flagged if not is_junction(v) and v not in already]
