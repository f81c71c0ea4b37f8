import pytest

from axon_nb import AxonError
from axon_nb.testing import InTurn, document, try_flow

SOURCE = """
flow Count(docs: List<Document>) -> Integer {
    let total = 0
    for d in docs { step Pages { given: d ask: "How many pages?" output: Integer } let total = total + Pages }
    return total
}"""
DOCS = {"docs": [document("a", "One page."), document("b", "Two pages.")]}


def test_replies_by_step_then_the_value_and_the_prompts():
    trial = try_flow("Count", DOCS, {"Pages": InTurn(1, 2)}, source=SOURCE)
    assert (trial.value, trial.status, trial.asked) == (3, "completed", ["Pages", "Pages"])
    assert trial.prompts["Pages"][1] == "b:\nTwo pages.\n\nHow many pages?"


def test_it_takes_the_sessions_definitions_and_records_nothing_there(s):
    s.define(SOURCE)
    assert try_flow("Count", DOCS, {"Pages": lambda request: len(request.passages)}).value == 2
    assert (s.runs(), s.evidence.names) == ([], [])


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ({"Page": 1}, "No reply was given for step Pages"),
        ({"Pages": 1, "Pags": 1}, "'Pages'"),
        ({"Pages": InTurn(1)}, "more often"),
    ],
)
def test_mistaken_replies(replies, message):
    with pytest.raises(AxonError, match=message):
        try_flow("Count", DOCS, replies, source=SOURCE)
