"""The same work in other libraries, each used as its documentation shows.

Each function sets the work up and yields a trial. A trial is timed as a whole, unless it returns its own seconds.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TypedDict

from benchmarks.workloads import CONE, Trial, answer, clock, expected, module_from


class Loop(TypedDict):
    text: str
    step: int


@contextmanager
def langgraph_loop(folder: Path, steps: int) -> Iterator[Trial]:
    """One node that runs again and again. That is quicker than a conditional edge, and than a node for each step."""
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Command

    def step(state: Loop) -> Any:
        update = {"text": answer(f"{state['text']}\n\nStep {state['step']}"), "step": state["step"] + 1}
        return Command(update=update, goto="ask" if state["step"] + 1 < steps else END)

    builder: Any = StateGraph(Loop).add_node("ask", step).add_edge(START, "ask")
    with closing(sqlite3.connect(folder / "checkpoints.sqlite", check_same_thread=False)) as connection:
        graph, seeds = builder.compile(checkpointer=SqliteSaver(connection)), count()

        def trial() -> float:
            seed = str(next(seeds))
            config = {"configurable": {"thread_id": seed}, "recursion_limit": steps + 10}
            start = clock()
            text = graph.invoke({"text": seed, "step": 0}, config)["text"]
            seconds = clock() - start
            assert text == expected(seed, steps)
            return seconds

        yield trial


@contextmanager
def hamilton_chain(folder: Path, steps: int) -> Iterator[Trial]:
    from hamilton import driver

    source = "from benchmarks.workloads import answer\n" + "".join(
        f'\ndef s{n + 1}(s{n}: str) -> str:\n    return answer(f"{{s{n}}}\\n\\nStep {n}")\n' for n in range(steps)
    )
    flow = driver.Builder().with_modules(module_from(folder, source)).with_cache(path=str(folder / "cache")).build()
    seeds = count()

    def trial() -> float:
        seed = str(next(seeds))  # a new input, so every step is a miss and is stored
        start = clock()
        text = flow.execute([f"s{steps}"], inputs={"s0": seed})[f"s{steps}"]
        seconds = clock() - start
        assert text == expected(seed, steps)
        return seconds

    yield trial


@contextmanager
def corollary_retract(folder: Path, judgments: int) -> Iterator[Trial]:
    from corollary import BeliefBase

    beliefs = BeliefBase()
    for source in range(judgments // CONE):
        beliefs.assert_(f"s{source}:0", "text")
        for n in range(CONE):
            beliefs.justify(f"s{source}:{n + 1}", "text", antecedents=[f"s{source}:{n}"], source="model:instant")
    sources = count()

    def trial() -> float:
        beliefs.changes()
        source = next(sources)  # a retraction is for good, so each trial takes another source
        start = clock()
        beliefs.retract(f"s{source}:0")
        seconds = clock() - start
        assert len(beliefs.changes()) == CONE + 1
        return seconds

    yield trial


@contextmanager
def reasons_what_if(folder: Path, judgments: int) -> Iterator[Trial]:
    from reasons import Justification, api
    from reasons.network import Network
    from reasons.storage import Storage

    network, path = Network(), str(folder / "reasons.db")
    for source in range(judgments // CONE):
        network.add_node(f"s{source}-0", "text")
        for n in range(CONE):
            network.add_node(f"s{source}-{n + 1}", "text", [Justification("SL", [f"s{source}-{n}"])])
    with closing(Storage(path)) as storage:
        storage.save(network)
    sources = count()

    def trial() -> None:
        assert len(api.what_if_retract(f"s{next(sources)}-0", db_path=path)["retracted"]) == CONE

    yield trial
