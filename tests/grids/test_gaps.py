"""A gap says what it is, and an answer with invented quotations does not stand."""

import csv

import openpyxl
import pytest

from axon_nb import Insufficient, Reply, Session, agentic_function, tool
from axon_nb.models.base import Answer
from tests.grids.reviewing import table

TRIAL = "In the treated group 22 patients died. The trial ran in Spain. It lasted a year."
DEATHS = {"deaths": ("How many died?", int)}


class Patchy:
    """It answers, abstains, or cannot tell, as the question says."""

    name = identity = "patchy"

    def ask(self, request, on_text=None):
        if not request.passages:
            return Answer(Reply(request.prompt))
        if request.content.endswith("How many died?"):
            return Answer(Reply(22, cites=["22 patients died"]))
        return Answer(Reply(abstain=True), gap="cannot tell" if request.content.endswith("Wie?") else "")


def gappy(s, **more):
    return s.grid("g", over=[s.evidence.add("trial", TRIAL)], ask=DEATHS | {"cost": "Cost?", "who": "Wie?"}, **more)


@pytest.mark.parametrize(("k", "silence"), [(None, "not stated"), (1, "not found"), (3, "not stated")])
def test_the_kinds_differ_on_screen_and_in_every_export(tmp_path, k, silence):
    with Session(tmp_path / "axon.duckdb", Patchy()) as s:
        grid = gappy(s, k=k)
        assert list(grid.cells().gap) == [None, silence, "cannot tell"]
        assert f"({silence})" in repr(grid)
        assert f"1 answered, 1 cannot tell, 1 {silence}" in repr(grid)
        for suffix in ("md", "csv", "xlsx"):
            grid.export(tmp_path / f"g.{suffix}")
    assert f"| *{silence}* | *cannot tell* |" in (tmp_path / "g.md").read_text()
    [row] = csv.DictReader((tmp_path / "g.csv").read_text("utf-8-sig").splitlines())
    assert row["notes"] == ("cost: not found; " if k == 1 else "") + "who: cannot tell"
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "g.xlsx")["Table"][2]][2:] == [
        silence,
        "cannot tell",
    ]


def test_a_person_who_finds_no_answer_has_read_it_all():
    with Session(":memory:", Patchy()) as s:
        grid = gappy(s, k=1)
        s.correct(grid["trial", "cost"], None)
        assert grid.cells().gap[1] == "not stated"


@pytest.mark.parametrize("type", ["Json", "String"])
def test_a_summary_is_told_the_questions_the_quotations_and_the_kinds_of_gap(type):
    with Session(":memory:", Patchy()) as s:
        s.define(f'flow Sum(rows: List<{type}>) {{ step All {{ given: rows  ask: "Sum up." }} }}')
        told = gappy(s, k=1, summary="Sum").summary.value
    for words in ("deaths: How many died?", "deaths: 22", "“22 patients died”", "cost: not found", "who: cannot tell"):
        assert words in told


def test_python_still_gets_plain_rows():
    @tool
    def keep(rows):
        return rows

    with Session(":memory:", Patchy()) as s:
        s.define("flow Sum(rows: List<Json>) { step All { apply: keep  given: rows } }")
        assert gappy(s, summary="Sum").summary.value == [{"document": "trial", "deaths": 22, "cost": None, "who": None}]


class Inventing:
    def __init__(self, times=99, quotations=("In all, 999 patients died.",)):
        self.prompts, self.times, self.quotations = [], times, quotations

    def __call__(self, request):
        self.prompts.append(request.prompt)
        return (
            Reply(999, cites=self.quotations) if len(self.prompts) <= self.times else Reply(22, cites=["22 patients"])
        )


def test_it_is_asked_again_with_the_reason():
    with Session(":memory:", model := Inventing(times=1)) as s:
        assert table(s.grid("g", over=[s.evidence.add("trial", TRIAL)], ask=DEATHS)) == {"trial": "22"}
    assert "none of its quotations is in the input ('In all, 999 patients died.')" in model.prompts[1]


@pytest.mark.parametrize("text", [TRIAL, TRIAL * 30])
def test_then_it_is_unverified_and_waits_for_a_person(text, capsys):
    with Session(":memory:", Inventing()) as s:
        grid = s.grid("g", over=[s.evidence.add("trial", text)], ask=DEATHS, part_size=1000)
        cell = grid.cells().iloc[0]
        assert (cell.outcome, cell.value, cell.gap) == ("undetermined", None, "cannot tell")
        assert "(unverified: 999)" in repr(grid)
        assert "1 needs review" in repr(grid)
        assert grid.df().deaths.isna().all()
        assert "1 needs review" in capsys.readouterr().err
        assert grid.update().model_calls == 0
        s.confirm(grid["trial", "deaths"])
        assert grid.df().deaths["trial"] == 999


def test_a_flow_does_not_pass_it_on():
    with Session(":memory:", model := Inventing()) as s:
        s.define(
            'flow F(doc: Document) { step N { given: doc  ask: "How many?"  output: Integer }'
            '  step Say { given: N.output  ask: "Comment." } }'
        )
        run = s.run("F", {"doc": s.evidence.add("trial", TRIAL)})
        assert (run.status, run.value) == ("undetermined", None)
    assert not any("Comment." in prompt for prompt in model.prompts)


def test_nor_does_a_function():
    @agentic_function
    def deaths(doc, runtime=None):
        return runtime.exec([doc, "How many?"], response_format=int)

    with Session(":memory:", Inventing()) as s, pytest.raises(Insufficient, match="unverified"):
        deaths(s.evidence.add("trial", TRIAL))


@pytest.mark.parametrize(
    "quotations",
    [
        ("Made up.", "22 patients died"),
        ("trial:\nIn the treated group 22 patients died.",),
        ("patients died. The trial ran",),
    ],
)
def test_one_true_quotation_is_enough_however_it_was_copied(quotations):
    with Session(":memory:", Inventing(quotations=quotations)) as s:
        cell = s.grid("g", over=[s.evidence.add("trial", TRIAL)], ask=DEATHS)["trial", "deaths"]
        assert (cell.outcome, len(cell.citations)) == ("completed", 1)
