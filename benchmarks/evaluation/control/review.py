"""The first workflow: each contract's term and law, two questions to all of them, and the longest term."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.evaluation import task


class State(TypedDict, total=False):
    names: list[str]
    topic: str
    records: Annotated[dict, operator.or_]


def review(app):
    def plan(state):
        jobs = [(step, step, state["names"]) for step in task.POOLED]
        jobs += [(f"{step} [{name}]", step, [name]) for name in state["names"] for step in task.EACH]
        return [Send("extract", job) for job in jobs]

    def extract(job):
        key, step, names = job
        return {"records": {key: app.extract(key, task.QUESTIONS[step], names)}}

    def rules(state):
        terms = {name: state["records"][f"Term [{name}]"] for name in state["names"]}
        made = [app.compute(f"Short [{name}]", lambda v: task.short_enough(*v), [terms[name]]) for name in terms]
        made.append(app.compute("Longest", max, list(terms.values())))
        return {"records": {record["key"]: record for record in made}}

    graph = StateGraph(State).add_node(extract).add_node(rules)
    return graph.add_conditional_edges(START, plan).add_edge("extract", "rules")
