"""The question that a judgment answers, as its flow words it."""

from __future__ import annotations

from functools import lru_cache

from axon_nb.language import parse, walk
from axon_nb.language import syntax as ast
from axon_nb.results.views import Judgment, reader_of


def question_of(judgment: Judgment) -> str:
    """Empty where its step has no `ask`. A loop's variable is filled in; any other stays as it is written."""
    ledger = reader_of(judgment).ledger
    run = ledger.runs.get(judgment.run.id)
    if not (run and run.program):
        return ""
    forked = run.options.get("overrides", {}).get(judgment.scope, {}).get("ask")
    ask = forked or _asks(ledger.text(run.program)).get((judgment.flow, judgment.step), "")
    elements = judgment.elements if "$" in ask else {}
    return ast.INTERPOLATION.sub(lambda found: elements.get(found[1] or found[2], found[0]), ask)


@lru_cache(maxsize=8)
def _asks(program: str) -> dict[tuple[str, str], str]:
    asks: dict[tuple[str, str], str] = {}
    for item in parse(program).items:
        if isinstance(item, ast.Intent):
            asks[item.name, item.name] = item.ask or ""
        for step in walk(item.body) if isinstance(item, ast.Flow) else ():
            if isinstance(step, ast.Step) and isinstance(item, ast.Flow):
                ask, key = step.ask or "", (item.name, step.name)
                asks[key] = ask if asks.get(key, ask) == ask else ""  # namesakes in two branches: we cannot tell
    return asks
