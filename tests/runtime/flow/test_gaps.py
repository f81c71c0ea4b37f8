"""An answer that is not stated keeps its place."""

import re

import pytest

from axon_nb import AxonError, Reply, tool
from tests.support import add, run

PRICES = 'for d in docs { step P { given: d ask: "Price?" output: Integer } }\n'


@pytest.fixture
def docs(m, fake):
    def price(request):
        found = re.search(r"(\d+) euros", request.prompt)
        return int(found[1]) if found else Reply(abstain=True)

    @tool
    def Double(price):
        return price * 2

    @tool
    def Same(values):
        return values

    fake.replies["P"] = price
    return add(m, a="840 euros", silent="No figure.", c="920 euros")


@pytest.mark.parametrize(
    ("rest", "value"),
    [
        ("return P.output", [840, None, 920]),
        ("for p in P.output { step D { apply: Double given: p } }", [1680, None, 1840]),
        (
            "step S { apply: Same given: P output: List<Integer> } for p in S { step D { apply: Double given: p } }",
            [1680, None, 1840],
        ),
        ("return [P.output[1], P.output[2], P.output.length]", [None, 920, 3]),
        ("let all = [] for p in P.output { let all = all + [p] } return all", [840, None, 920]),
        ("let n = 0 for p in P.output { if p.is_null { let n = n + 1 } } return n", 1),
        ("let sum = 0 for p in P.output { let sum = sum + p } return sum", None),
        ("for p in P.output { if p > 900 { step D { apply: Double given: p } } }", [None, 1840]),
    ],
)
def test_a_gap_keeps_its_place(m, docs, rest, value):
    assert run(m, PRICES + rest, docs=docs).value == value


def test_a_withdrawn_source_still_drops_out(m, docs):
    done = run(m, PRICES, docs=docs)
    m.withdraw("a")
    m.repair().apply()
    assert done.latest.value == [None, 920]


def test_a_model_is_told_whose_each_entry_is_only_where_one_is_missing(m, fake, docs):
    body = PRICES + 'step Sum { ask: "Dearest?" }'
    run(m, body, docs=docs)
    assert fake.prompt("Sum") == "- a: 840\n- silent: (not stated)\n- c: 920\n\nDearest?"
    run(m, body, docs=docs[::2])
    assert fake.prompt("Sum") == "- 840\n- 920\n\nDearest?"


def test_nested_loops_keep_their_gaps_and_names(m, fake, docs):
    body = f"for year in [2024, 2025] {{ {PRICES} }} let all: List<List<Float>> = P.output "
    body += 'step Sum { ask: "${all}" given: [] }'
    run(m, body + " return all", docs=docs[:2])
    assert m.runs()[0].value == [[840, None], [840, None]]
    assert fake.prompt("Sum").startswith("- 2024:\n  - a: 840.0\n  - silent: (not stated)\n- 2025:\n")


def test_a_list_of_nothing_but_gaps_is_shown_to_no_model(m, fake, docs):
    done = run(m, PRICES + 'step Sum { ask: "Dearest?" } return P', docs=docs[1:2])
    assert (done.value, done.status, fake.asked) == ([None], "insufficient", ["P"])


def test_a_tool_that_trips_over_a_gap_is_told_of_it(m, docs):
    @tool
    def Dearest(prices):
        return max(prices)

    with pytest.raises(TypeError, match="holds the place of a missing answer"):
        run(m, PRICES + "step D { apply: Dearest }", docs=docs)


def test_passages_are_named_only_where_their_sources_are_several(m, fake):
    docs = add(m, acme="The price is 1 euro.", globex="The price is 2 euros.")
    find = 'step L { apply: Find given: docs ask: "price" } step A { ask: "Who?" }'
    run(m, find, docs=docs)
    assert {"acme: The price is 1 euro.", "globex: The price is 2 euros."} < set(fake.prompt("A").splitlines())
    run(m, find, docs=docs[:1])
    assert fake.prompt("A") == "The price is 1 euro.\n\nWho?"
    each = "".join(f'step L{n} {{ apply: Find given: docs[{n}] ask: "price" output: Passage }}' for n in (0, 1))
    run(m, each + 'step A { given: [L0, L1] ask: "Who?" }', docs=docs)
    assert fake.prompt("A") == "acme: The price is 1 euro.\n\nglobex: The price is 2 euros.\n\nWho?"


@pytest.mark.parametrize(
    ("declared", "good", "bad"),
    [("Float?", 1, True), ("List<Integer>", [1], [1, False]), ("Offer", {"price": 1}, {"price": True})],
)
def test_true_is_not_a_number(m, fake, declared, good, bad):
    fake.replies["A"] = good
    run(m, f'step A {{ ask: "a" output: {declared} }}', "type Offer { price: Float }")
    with pytest.raises(AxonError, match="expected a number"):
        m.correct("A", bad)


def test_a_list_that_a_long_loop_gathers_keeps_its_order_gaps_and_grounds(m, docs):
    many = [*add(m, **{f"d{n}": f"{n} euros" for n in range(60)}), *docs]
    body = 'let keep = [] for d in docs { step P { given: d ask: "?" output: Integer } '
    body += "if P.is_null or P != 7 { let keep = keep + [P] } } "
    done = run(m, body + "for p in keep { step D { apply: Double given: p } }", docs=many)
    assert done.value == [2 * n for n in range(60) if n != 7] + [1680, None, 1840]
    assert done.judgments[-2] in m.what_if("c").needs_review
    assert all(done.result in m.what_if(name).needs_review for name in ("d7", "d30", "silent"))
    # Edges grow with the turns, and not with their square.
    ledger = m._engine.ledger
    assert sum(len(ledger.graph.grounds[vertex]) for vertex in ledger.graph.vertices()) < 40 * len(many)
