"""The second workflow: what each contract says on a topic."""

from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.evaluation import task
from benchmarks.evaluation.control.review import State


def clauses(app):
    def clause(job):
        name, topic = job
        key = f"Clause [{name}] {topic}"
        question = task.Question(topic, f"What does the contract say on this? {topic}", str)
        return {"records": {key: app.extract(key, question, [name])}}

    graph = StateGraph(State).add_node(clause)
    return graph.add_conditional_edges(
        START, lambda state: [Send("clause", (n, state["topic"])) for n in state["names"]]
    )
