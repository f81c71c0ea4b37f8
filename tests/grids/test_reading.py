"""What a grid's model is shown: each document whole, a long one in parts, or passages in their context."""

import dataclasses

import pytest

from axon_nb import AxonError, Session
from tests.grids.reviewing import table
from tests.grids.serving import chapters, columns, question
from tests.models.stub import Says

GUESTS = {"guests": (question("guests"), list[str])}
PLANS = (
    "## Basic\n\nIt suits small teams. The notice period is 30 days.\n\n## Fees\n\nInvoices are sent by post.\n\n"
    "## Premium\n\nIt suits large firms. The notice period is 90 days. Pets are welcome."
)


def long_grid(s, text, ask, **more):
    return s.grid("long", over=[s.evidence.add("book", text)], ask=ask, **{"part_size": 1000} | more)


def test_a_callable_gets_the_whole_document_and_one_question(m, fake):
    m.grid("plans", over=[m.evidence.add("terms", PLANS)], ask={"a": "First?", "b": "Second?"})
    assert sorted(request.prompt for request in fake.requests) == [
        f"terms:\n{PLANS}\n\n{q}?" for q in ("First", "Second")
    ]
    assert "finder" not in vars(m._engine.resources)


def test_passages_stand_in_order_under_their_headings_with_the_gaps_marked(m, fake):
    m.grid("plans", over=[m.evidence.add("terms", PLANS)], ask={"a": "Is the notice period 90 days?"}, k=2)
    assert fake.requests[0].prompt.splitlines() == [
        *("## Basic", "[…]", "The notice period is 30 days.", "[…]"),
        *("## Premium", "[…]", "The notice period is 90 days.", "[…]"),
        *("", "Is the notice period 90 days?"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("## Premium", "## Gold", "needs_review"),
        ("It suits large firms. ", "", "needs_review"),  # the gap closes
        ("large firms", "the very largest firms", "current"),
        ("## Fees", "## Bills and fees", "current"),
    ],
)
def test_an_edit_flags_a_cell_if_it_changes_what_the_cell_was_shown(m, old, new, status):
    grid = m.grid("plans", over=[m.evidence.add("terms", PLANS)], ask={"a": "Is the notice period 90 days?"}, k=1)
    m.evidence.add("terms", PLANS.replace(old, new))
    assert grid["terms", "a"].status == status


def test_the_likeliest_part_is_read_first_and_the_rest_is_spared(hosted, reader):
    grid = long_grid(hosted, chapters(6, c4="The fee is 900."), columns("fee"))
    [request] = reader.requests
    assert "Chapter 4" in request.text
    assert request.text.count("[…]") == 2
    cell = grid.cells().iloc[0]
    assert (cell.value, cell.quote) == (900, "## Chapter 4\n\nThe fee is 900.")


def test_not_stated_means_that_all_was_read_and_each_part_was_sent_once(hosted, reader):
    text = chapters(6, c1="The fee is 900.", c4="The term is 2.")
    grid = long_grid(hosted, text, columns("fee", "term", "rent"))
    assert table(grid) == {"book": "900 2 (insufficient)"}
    assert grid.cells().gap[2] == "not stated"
    assert sorted(request.text.split("Chapter ")[-1][0] for request in reader.requests) == list("012345")
    assert all(line in grid["book", "rent"].prompt for line in text.splitlines())
    assert hosted.sql("SELECT sum(input_tokens + output_tokens) FROM replies").fetchone() == (grid.last_update.tokens,)


def test_a_list_goes_through_all_parts_and_keeps_the_documents_order(hosted):
    text = chapters(5, c0="Ada is a guest.", c2="Bo is a guest. Ada is a guest.", c4="Guests: Cy is a guest.")
    cell = long_grid(hosted, text, GUESTS)["book", "guests"]
    assert cell.value == ["Ada", "Bo", "Cy"]
    assert {citation.text for citation in cell.citations} == {f"{name} is a guest." for name in cell.value}


@pytest.mark.parametrize(("facts", "value"), [({"c3": "There is an alarm."}, True), ({}, False)])
def test_a_no_that_quotes_nothing_does_not_end_the_reading(hosted, facts, value):
    text = chapters(4, c0="What is the alarm for, one asks.", **facts)
    assert long_grid(hosted, text, {"alarm": (question("alarm"), bool)})["book", "alarm"].value is value


def test_a_record_is_filled_from_several_parts():
    @dataclasses.dataclass
    class Deal:
        fee: int | None
        term: int | None

    def model(request):
        return {"fee": 900 if "fee is" in request.prompt else None, "term": 2 if "term is" in request.prompt else None}

    with Session(":memory:", model) as s:
        grid = long_grid(s, chapters(4, c0="The fee is 900.", c3="The term is 2."), {"deal": ("Which deal?", Deal)})
        assert dict(grid["book", "deal"].value) == {"fee": 900, "term": 2}


def test_a_part_comes_with_the_head_of_its_table(hosted, reader):
    rows = "".join(f"Item number {n} | {n} | {n + 1}\n\n" for n in range(90))
    long_grid(hosted, f"# Costs\n\n(in millions)\n\nItem | 2023 | 2024\n\n{rows}", columns("rent"))
    assert len(reader.requests) > 2
    assert all("(in millions)" in request.text and "Item | 2023 | 2024" in request.text for request in reader.requests)


@pytest.mark.parametrize("ask", [columns("fee"), columns("fee", "rent", "tax")])
def test_a_server_that_refuses_gets_smaller_parts_and_a_second_run_asks_nothing(hosted, reader, stub, ask):
    reader.window = 5000
    grid = long_grid(hosted, chapters(20, c17="The fee is 900."), ask | GUESTS, part_size=None)
    assert grid["book", "fee"].value == 900
    assert all(f"Chapter {n}\n" in grid["book", "guests"].prompt for n in range(20))
    assert len(stub.seen) - len(reader.requests) <= 4  # refusals
    assert grid.variant("same", over=list(hosted.evidence)).last_update.model_calls == 0


def test_a_server_that_cuts_gets_smaller_parts(hosted, reader):
    def cut(says, asked):
        return Says({"quotes": [], "value": None}, input_tokens=500) if len(asked.text) > 5000 else says

    reader.reply = cut
    assert table(long_grid(hosted, chapters(20, c9="The fee is 900."), columns("fee"), part_size=None)) == {
        "book": "900"
    }


def test_a_list_that_outgrows_the_reply_gets_smaller_parts(hosted, reader):
    reader.reply = lambda says, asked: Says("{", cut_off=True) if asked.text.count("a guest") > 1 else says
    text = chapters(4, c0="Ada is a guest.", c3="Bo is a guest.")
    assert long_grid(hosted, text, GUESTS, part_size=None)["book", "guests"].value == ["Ada", "Bo"]


def test_a_window_that_holds_nothing_is_an_error_and_no_gap(hosted, reader):
    reader.window = 10
    cells = long_grid(hosted, chapters(4), columns("fee", "rent"), part_size=None).cells()
    assert (list(cells.outcome), list(cells.gap)) == (["error"] * 2, [None] * 2)


def test_an_update_that_was_stopped_goes_on_from_the_last_part(hosted, reader):
    grid = long_grid(hosted, chapters(6), columns("fee", "rent"), max_calls=4)
    assert grid.update().model_calls == 2
    assert list(grid.cells().gap) == ["not stated"] * 2


def test_a_rejected_answer_is_read_for_anew(hosted, reader):
    grid = long_grid(hosted, chapters(3, c1="The fee is 900."), columns("fee"))
    hosted.reject(grid["book", "fee"])
    assert grid.update().model_calls == 1


def test_the_model_decides_what_is_shown_unless_k_is_given(m):
    over, ask = [m.evidence.add("terms", PLANS)], {"a": "Notice?"}
    assert "k: 8" in m.grid("g", over, ask, model="local", dry=True).source
    m.grid("g", over, ask)
    assert "k: 8" in m.grid("g", model="local", dry=True).source
    m.grid("g", k=2)
    assert "k: 2" in m.grid("g", ask={"b": "Fee?"}).source
    assert "Find" not in m.grid("g", over, ask).source


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"part_size": 10}, "from 1,000 up"),
        ({"k": 2, "part_size": 5000}, "either k"),
        ({"part_size": 5000, "model": "local"}, "passages"),
    ],
)
def test_a_size_that_cannot_hold_is_refused(m, given, message):
    with pytest.raises(AxonError, match=message):
        m.grid("g", [m.evidence.add("terms", PLANS)], {"a": "Notice?"}, **given)
