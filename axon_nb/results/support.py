"""Whether a judgment's passages support it."""

from __future__ import annotations

from axon_nb.models.support import Support, examine
from axon_nb.records import Kind, Outcome
from axon_nb.results.views import Judgment, node_of, reader_of, row_of, value_of
from axon_nb.results.why import Why
from axon_nb.values import citations


def support_of(judgment: Judgment) -> Support:
    """What code computed is as well supported as the answers that it was computed from."""
    if (node := node_of(judgment)) and (said := node.detail.get("support")):  # a report's sentence has had its check
        verdict = {"supported": True, "no claim": True, "cannot tell": None}.get(said, False)
        return Support(verdict, f"its report's check says “{said}”", contradicted=said == "contradicted")
    if judgment.kind == Kind.QUOTE:
        return Support(True, "it is a quotation")
    if judgment.kind == Kind.INFERENCE or judgment.outcome != Outcome.COMPLETED:
        return _of_answer(judgment)
    if judgment.kind == Kind.HUMAN:
        return _of_answer(judgment) if judgment.citations else Support(None, "a person gave it, with no quotation")
    answers = _answers_under(judgment)
    if not answers:
        return _of_answer(judgment)
    verdicts = []
    for answer in answers:
        found = support_of(answer)
        verdicts.append(found._replace(reason=f"{found.reason}, for {answer.label}"))
        if found.verdict is False:
            return verdicts[-1]
    return next((found for found in verdicts if found.verdict is None), verdicts[0])


def says_not_stated(judgment: Judgment) -> bool:
    """Whether it is an answer that says, in words or by abstaining, that there is none."""
    if judgment.kind != Kind.INFERENCE:
        return False
    if judgment.outcome == Outcome.COMPLETED:
        return citations.says_nothing(value_of(judgment))
    return judgment.outcome == Outcome.INSUFFICIENT


def _of_answer(judgment: Judgment) -> Support:
    if judgment.outcome not in (Outcome.COMPLETED, Outcome.INSUFFICIENT):
        return Support(None, f"it ended {judgment.outcome}")
    stands = reader_of(judgment).ledger.state.stands
    cited = [
        passage
        for passage, cite in zip(judgment.citations, row_of(judgment).citations, strict=True)
        if stands(cite.source, cite.version)
    ]
    if judgment.citations and not cited:
        return Support(False, "it cites no passage that still stands")
    return examine(judgment.prompt or "", value_of(judgment), cited)


def _answers_under(judgment: Judgment) -> list[Judgment]:
    """The nearest that a model or a person gave, on every path down."""
    queue, seen, answers = [Why(reader_of(judgment), judgment.id)], {judgment}, []
    for why in queue:
        for ground in why.grounds:
            if ground.judgment in seen:
                continue
            seen.add(ground.judgment)
            if ground.judgment.kind in (Kind.INFERENCE, Kind.HUMAN):
                answers.append(ground.judgment)
            else:
                queue.append(ground)
    return answers
