"""The first workflow: each contract's term and law, two questions to all of them, and the longest term."""

from axon_nb import tool
from benchmarks.evaluation import task

FLOW = """
flow Review(docs: List<Document>) {{
    use Find(over = docs, query = "{Notice.query}", k = {k})
    step Notice {{ given: Find_result  ask: "{Notice.text}"  output: Integer }}
    use Find(over = docs, query = "{Courts.query}", k = {k})
    step Courts {{ given: Find_result  ask: "{Courts.text}"  output: String }}
    for doc in docs {{
        use Find(over = doc, query = "{Law.query}", k = {k})
        step Law {{ given: Find_result  ask: "{Law.text}"  output: String }}
        use Find(over = doc, query = "{Term.query}", k = {k})
        step Term {{ given: Find_result  ask: "{Term.text}"  output: Integer }}
        step Short {{ apply: IsShort  given: Term.output  output: Boolean }}
    }}
    step Longest {{ apply: LongestOf  given: Term.output  output: Integer? }}
}}
"""


@tool
def IsShort(years) -> bool:
    return task.short_enough(years)


@tool
def LongestOf(terms) -> int | None:
    return max((years for years in terms if years is not None), default=None)


def review(session, docs):
    session.define(FLOW.format(k=task.K, **task.QUESTIONS))
    return session.run("Review", {"docs": docs})
