"""Rows of several files, what is given to a grid, columns that build on others, lists and totals."""

import re
from dataclasses import dataclass

import pytest

from axon_nb import AxonError, Reply, Session, tool
from tests.grids.reviewing import table
from tests.grids.serving import columns

FEE = ("What is the fee?", int)
OK = ("Is ${fee} within the limit? ${playbook}", bool)


@dataclass
class Item:
    name: str
    price: int


class Counsel:
    """It takes a fee that "is now" over any other, and quotes both of two that differ."""

    name = "counsel"

    def __init__(self):
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        text = request.prompt
        if "within the limit" in text:
            fee, limit = re.search(r"Is (\d+) within", text), re.search(r"The limit is (\d+)\.", text)
            return Reply(int(fee[1]) <= int(limit[1]), cites=[limit[0]]) if limit else Reply(abstain=True)
        if "billed" in text:
            lines = list(re.finditer(r"(\w+) costs (\d+)\.", text))
            return Reply(
                [{"name": line[1], "price": int(line[2])} for line in lines], cites=[line[0] for line in lines]
            )
        topic = re.search(r"What is the (\w+)", text)[1]
        found = list(re.finditer(rf"The {topic} is now (\d+)\.", text)) or list(
            re.finditer(rf"The {topic} is (\d+)\.", text)
        )
        if len({one[1] for one in found}) != 1:
            return Reply(abstain=True, cites=[one[0] for one in found])
        return Reply(int(found[0][1]), cites=[found[0][0]])

    def asked(self):
        requests, self.requests = self.requests, []
        return sorted(request.step for request in requests)


def write(root, **files):
    for name, text in files.items():
        path = root / f"{name.replace('__', '/')}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return root


@pytest.fixture
def counsel():
    return Counsel()


@pytest.fixture
def s(tmp_path, counsel):
    with Session(tmp_path / "axon.duckdb", counsel) as session:
        yield session


@pytest.fixture
def deals(tmp_path):
    return write(
        tmp_path / "deals",
        acme__contract="Acme signs. The fee is 900. The term is 2.",
        acme__amendment="The fee is now 1200.",
        birch__contract="Birch signs. The fee is 400.",
    )


@pytest.fixture
def playbook(s, tmp_path):
    return s.evidence.load(write(tmp_path, playbook="The limit is 1000.") / "playbook.md")[0]


def yearly(fee: int, months: int = 12) -> int:
    return fee * months


def test_a_row_of_several_files_through_its_life(s, counsel, deals):
    grid = s.grid("deals", over=deals, rows="folder", ask={"fee": FEE})
    assert table(grid) == {"acme": "1200", "birch": "400"}
    prompt = next(request.prompt for request in counsel.requests if "Acme" in request.prompt)
    assert "acme/contract:\n" in prompt and "amendment:\n" in prompt
    assert list(grid.cells().source) == ["amendment", "birch/contract"]
    assert grid["acme", "fee"].label == "fee [acme]"
    counsel.asked()

    write(deals, birch__change="The fee is now 450.")
    assert table(grid) == {"acme": "1200", "birch": "400!"}
    assert "new: change" in repr(grid)
    assert (grid.plan().ask, grid.plan().model_calls) == ([("birch", "fee")], 1)
    grid.update()
    assert (table(grid), counsel.asked()) == ({"acme": "1200", "birch": "450"}, ["fee"])

    s.withdraw("amendment")
    assert table(grid) == {"acme": "1200!", "birch": "450"}
    grid.update()
    assert table(grid) == {"acme": "900", "birch": "450"}
    assert "1200" not in counsel.requests[0].prompt

    s.correct(grid["acme", "fee"], 910)
    (deals / "acme").rename(deals / "apex")
    counsel.asked()
    grid.update()
    assert (table(grid), counsel.asked()) == ({"apex": "910*", "birch": "450"}, [])

    s.withdraw(next(name for name in s.evidence.names if "Acme" in s.evidence[name].text))
    s.repair().apply()
    assert table(grid) == {"birch": "450"}
    grid.update()
    s.restore("amendment")
    grid.update()
    assert table(grid)["apex"].startswith("1200")
    assert not grid.plan().due


def test_a_row_that_was_not_asked_again_is_not_current(s, deals):
    grid = s.grid("deals", over=deals, rows="folder", ask={"fee": FEE})
    write(deals, birch__change="The fee is now 450.")
    grid.update(max_calls=0)
    assert table(grid)["birch"] == "(pending)"


def test_an_amendment_puts_a_correction_up_for_a_second_look(s, deals):
    grid = s.grid("deals", over=deals, rows="folder", ask={"fee": FEE})
    s.correct(grid["birch", "fee"], 410)
    write(deals, birch__change="The fee is now 450.")
    grid.update()
    assert table(grid)["birch"].endswith("!")


def test_a_file_that_cannot_be_read_marks_its_row(s, deals):
    (deals / "birch" / "side letter.pdf").write_bytes(b"%PDF-1.4 broken")
    assert table(s.grid("deals", over=deals, rows="folder", ask={"fee": FEE})) == {"acme": "1200", "birch": "400!"}


def test_rows_by_mapping_or_of_loaded_sources(s, deals):
    terms = s.evidence.add("terms", "The term is 7.")
    over = {"one": [deals / "birch", terms], "two [b]": ["terms"]}
    assert table(s.grid("a", over=over, ask={"term": ("What is the term?", int)})) == {"one": "7", "two [b]": "7"}
    s.correct(s.grid("a")["two [b]", "term"], 8)
    assert table(s.grid("a", ask={"term": ("What is the term?", int), "fee": FEE}))["two [b]"] == "8* (insufficient)"
    write(deals, loose="The fee is 5.")
    grid = s.grid("b", over=s.evidence.load(deals), rows="folder", ask={"fee": FEE})
    assert table(grid) == {"acme": "1200", "birch": "400", "loose": "5"}


def test_files_that_differ_leave_the_cell_undetermined_with_both(s, deals):
    write(deals, birch__letter="The fee is 500.")
    grid = s.grid("deals", over=deals, rows="folder", ask={"fee": FEE, "year": yearly})
    assert table(grid)["birch"] == "(undetermined) (undetermined)"
    note = grid.cells().note[2]
    assert "400" in note and "500" in note
    s.correct(grid["birch", "fee"], 500)
    grid.update()
    assert table(grid)["birch"] == "500* 6000"


def test_with_passages_each_file_has_its_own(s, counsel, deals):
    write(
        deals, acme__contract="\n\n".join(f"The fee for service {n} is what the fee schedule says." for n in range(9))
    )
    grid = s.grid("deals", over=deals, rows="folder", ask={"fee": ("What is the fee for a service?", int)}, k=1)
    assert table(grid)["acme"] == "1200"


def test_only_the_columns_that_name_a_source_rest_on_it(s, counsel, deals, playbook, tmp_path):
    ask = {"ok": OK, "fee": FEE, "year": yearly}
    grid = s.grid(
        "deals", over=deals, rows="folder", given={"playbook": playbook}, ask=ask, summary=lambda fee: sum(fee)
    )
    assert table(grid) == {"acme": "False 1200 14400", "birch": "True 400 4800"}
    assert ["limit is" in request.prompt for request in counsel.requests].count(True) == 2
    assert {j.label for j in s.what_if(off=["playbook"]).needs_review} == {"ok [acme]", "ok [birch]"}
    counsel.asked()

    write(tmp_path, playbook="The limit is 1500.")
    assert table(grid) == {"acme": "False! 1200 14400", "birch": "True! 400 4800"}
    assert (grid.plan().ask, grid.plan().model_calls) == ([("acme", "ok"), ("birch", "ok")], 2)
    grid.update()
    assert (table(grid)["acme"], counsel.asked()) == ("True 1200 14400", ["ok", "ok"])

    s.correct(grid["acme", "fee"], 2000)
    assert table(grid)["acme"] == "True! 2000* 14400!"
    grid.update()
    assert (table(grid)["acme"], counsel.asked(), grid.summary.value) == ("False 2000* 24000", ["ok"], 2400)

    s.withdraw("playbook")
    grid.update()
    assert (table(grid)["acme"], counsel.asked()) == ("(insufficient) 2000* 24000", [])
    s.restore("playbook")
    grid.update()
    assert (table(grid)["acme"], counsel.asked()) == ("False 2000* 24000", [])


def test_a_given_judgment_is_followed(s, deals, playbook):
    s.define('flow Limit(doc: Document) { step limit { given: doc ask: "What is the limit?" output: Integer } }')
    limit = s.run("Limit", {"doc": playbook}).result
    ask = {"fee": FEE, "room": lambda fee, limit: limit - fee, "length": lambda playbook: len(playbook.text)}
    grid = s.grid("deals", over=deals, rows="folder", given={"limit": limit, "playbook": playbook}, ask=ask)
    assert table(grid) == {"acme": "1200 -200 18", "birch": "400 600 18"}
    s.correct(limit, 1300)
    assert table(grid)["acme"] == "1200 -200! 18"
    grid.update()
    assert table(grid)["acme"] == "1200 100 18"
    s.withdraw(playbook)
    assert table(grid)["acme"] == "1200 100! 18!"
    s.repair().apply()
    assert table(grid)["acme"] == "1200 (insufficient) (insufficient)"


def test_a_given_source_in_the_folder_has_no_row(s, tmp_path):
    folder = write(tmp_path / "flat", acme="The fee is 1.", playbook="The limit is 9.")
    playbook = s.evidence.load(folder / "playbook.md")[0]
    assert table(s.grid("g", over=folder, given={"playbook": playbook}, ask={"fee": FEE, "ok": OK})) == {
        "acme": "1 True"
    }


def test_a_gap_gives_a_gap_and_a_total_says_what_it_lacked(s, counsel, deals):
    @tool
    def weeks(term: int) -> int:
        return 52 * term

    ask = {
        "fee": FEE,
        "term": ("What is the term?", int),
        "weeks": weeks,
        "more": ("What is the fee for ${term}?", int),
    }
    grid = s.grid("deals", over=deals, rows="folder", ask=ask, summary=lambda fee, term: (fee, term))
    assert table(grid) == {"acme": "1200 2 104 1200", "birch": "400 (insufficient) (insufficient) (insufficient)"}
    assert list(grid.cells().gap[5:]) == ["not stated"] * 3
    assert counsel.asked().count("more") == 1
    assert list(map(list, grid.summary.value)) == [[1200], [2]]
    assert "Summary, without 1 row that lacks term:" in repr(grid)
    s.correct(grid["birch", "term"], 1)
    s.repair().apply()
    assert list(map(list, grid.summary.value)) == [[1200, 400], [2, 1]]
    assert "lacks" not in repr(grid)


def test_a_total_may_take_the_rows(s, deals):
    def total(rows):
        return {row["document"]: row["term"] for row in rows}

    grid = s.grid("deals", over=deals, rows="folder", ask={"term": ("What is the term?", int)}, summary=total)
    assert grid.summary.value == {"acme": 2, "birch": None}
    assert "Summary, with 1 row that lacks term:" in repr(grid)


def test_a_function_that_changes_is_run_again_and_a_dry_run_changes_none(s, counsel, deals):
    grid = s.grid("deals", over=deals, rows="folder", ask={"fee": FEE, "x": lambda fee: fee + 1})
    counsel.asked()
    s.grid("deals", ask={"fee": FEE, "x": lambda fee: fee + 2})
    s.grid("deals", ask={"fee": FEE, "x": lambda fee: fee + 3}, dry=True)
    s.correct(grid["birch", "fee"], 10)
    grid.update()
    assert (table(grid), counsel.asked()) == ({"acme": "1200 1202", "birch": "10* 12"}, [])


def test_a_dollar_that_names_nothing_stays_text(s, counsel, deals):
    question = "What is the fee, in $USD, US$ or ${5}, if over $100?"
    s.grid("deals", over=deals, rows="folder", ask={"fee": (question, int)})
    assert counsel.requests[0].prompt.endswith(question)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"ask": {"a": "Is ${b} so?", "b": "Is ${a} so?"}}, "each need the next"),
        ({"ask": {"fee": FEE, "ok": "Is ${fees} so?"}}, "nothing is called 'fees'. Did you mean"),
        ({"ask": {"fee": FEE, "ok": lambda fees: 1}}, "takes 'fees', which is no column"),
        ({"ask": {"fee": FEE}, "given": {"limit": 1000}}, "Write a plain value into the question"),
        ({"ask": {"fee": FEE}, "given": {"limit": "nowhere"}}, "nowhere"),
        ({"ask": {"fee": FEE}, "summary": lambda fee, term: 1}, "No column is called 'term'"),
        ({"ask": {"fee": FEE}, "rows": "folders"}, 'rows is "file", or "folder"'),
    ],
)
def test_mistakes_are_refused_before_any_call(s, counsel, deals, arguments, message):
    with pytest.raises(AxonError, match=message):
        s.grid("deals", over=deals, **arguments)
    assert (counsel.asked(), s.grids()) == ([], [])


def test_a_list_of_records_is_a_table_with_a_quotation_for_each_item(s, tmp_path):
    folder = write(tmp_path / "bills", one="Ink costs 5.\n\nPaper costs 7.", two="Ink costs 6.", three="Nothing.")
    grid = s.grid("bills", over=folder, ask={"items": ("Which items are billed?", list[Item]), "fee": FEE})
    frame = grid.table("items")
    assert frame[["document", "name", "price", "quote"]].values.tolist() == [
        ["one", "Ink", 5, "Ink costs 5."],
        ["one", "Paper", 7, "Paper costs 7."],
        ["two", "Ink", 6, "Ink costs 6."],
    ]
    s.withdraw("two")
    assert grid.table("items")[["quote", "status"]].values.tolist()[2] == [None, "needs_review"]


def test_a_comparison_scores_the_models_answers(s, counsel, tmp_path):
    import pandas

    folder = write(tmp_path / "flat", acme="The fee is 1.", birch="The fee is 2.")
    gold = pandas.DataFrame({"fee": [9, 2]}, index=["acme", "birch"])
    grid = s.grid("g", over=folder, ask={"fee": FEE})
    s.correct(grid["acme", "fee"], 9)
    s.grid("g", ask={"fee": FEE, "year": yearly})
    variant = grid.variant("v", ask={"fee": "What is the fee, then?"})
    compared = grid.compare(variant, gold)
    assert (compared.changed, [score.accuracy for score in compared.scores]) == ([], [0.5, 0.5])
    s.grid("g", model=lambda request: counsel(request))  # which is never asked what a person has settled
    compared = grid.compare(variant, gold)
    assert [score.accuracy for score in compared.scores] == [1, 1]
    assert "Left out: 2 cells with no answer of the model's own" in repr(compared)


def test_on_a_provider_a_rows_files_and_plain_questions_share_one_request(hosted, reader, tmp_path):
    deals = write(tmp_path / "deals", acme__contract="The fee is 900.", acme__annex="The term is 2.")
    given = {"playbook": hosted.evidence.add("playbook", "The limit is 1000.")}
    ask = columns("fee", "term") | {"year": yearly, "limit": ("What is the limit? ${playbook}", int)}
    plan = hosted.grid("deals", over=deals, rows="folder", given=given, ask=ask, dry=True).plan()
    assert plan.model_calls == 2
    grid = hosted.grid("deals", over=deals, rows="folder", given=given, ask=ask)
    assert table(grid) == {"acme": "900 2 10800 1000"}
    assert list(grid.cells().source) == ["contract", "annex", "contract", "playbook"]
    assert sorted((one.topics, "1000" in one.text) for one in reader.requests) == [
        (["fee", "term"], False),
        (["limit"], True),
    ]
