"""The second workflow: what each contract says on a topic."""

from benchmarks.evaluation import task

FLOW = f"""
flow Clauses(docs: List<Document>, topic: String) {{
    for doc in docs {{
        use Find(over = doc, query = topic, k = {task.K})
        step Clause {{ given: Find_result  ask: "What does the contract say on this? ${{topic}}"  output: String }}
    }}
}}
"""


def clauses(session, docs, topic):
    session.define(FLOW)
    return session.run("Clauses", {"docs": docs, "topic": topic})
