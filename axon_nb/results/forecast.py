"""How many model calls a dry run foresees."""

from collections import Counter
from collections.abc import Sequence

from axon_nb.display import plural
from axon_nb.storage.rows import NodeRow


def forecast(nodes: Sequence[NodeRow], asked: Sequence[NodeRow]) -> str:
    """An upper bound, retries aside: both arms of an undecided `if` count, and so does a reply that may be reused."""
    lists: dict[str | None, tuple[str, ...]] = {None: ()}  # for each node, the lists of unknown length that it is under
    for node in nodes:
        own = (node.detail["over"],) if node.detail.get("per_element") else ()
        lists[node.id] = (*own, *lists.get(node.parent, ()))
    calls = Counter(lists[node.id] for node in asked if not node.reused)
    once = calls.pop((), 0)
    counts = [f"{count} per element of {', per element of '.join(over)}" for over, count in calls.items()]
    facts = [" and ".join([f"at most {plural(once, 'model call')} to make", *counts])]
    if not (once or counts):
        facts = ["no model call to make"]
    if reusable := sum(node.reused for node in asked):
        facts.append(plural(reusable, "reusable reply", "reusable replies"))
    return ", ".join(["dry run", *facts])
