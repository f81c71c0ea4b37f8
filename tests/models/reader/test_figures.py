"""Which figure of a text a question may be given, and in which form. No network runs here."""

import pytest

from axon_nb import Session
from axon_nb.models.reader import clauses, figures
from axon_nb.models.reader.question import Question, Sort
from axon_nb.models.reader.texts import CannotTell, Text, of_passages

TABLE = "| Item | 2024 | 2023 |\n|---|---|---|\n| Revenue | 4,250 | 3,900 |\n| Net income | (310) | 120 |"


def read(text, words):
    question = Question.of(words, Sort.NUMBER)
    return figures.number_for(question, figures.fitting(question, text)[0], text)


def cell(source, words):
    with Session(":memory:") as s:
        texts = of_passages([one for one in s.evidence.add("doc", source).passages if "|" in one.text])
    (found,) = [one for one in figures.pieces(texts) if figures.is_labelled(Question.of(words, Sort.NUMBER), one)]
    return found


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("95k euros", 95_000),
        ("$(2,208,887)", -2_208_887),
        ("−€1.2bn", -1_200_000_000),
        ("£3m", 3_000_000),
        ("1 250 000 euros", 1_250_000),
        ("₹2.5 crore", 25_000_000),
    ],
)
def test_all_of_a_number_is_read(written, number):
    assert read(Text(f"Net income was {written}."), "What was net income?") == number


@pytest.mark.parametrize(
    "written",
    ["40 to 50 euros", "more than $500", "€1.250", "1 1/2 million", "3 x 10^6", "500 CR", "a loss of $40", "two dozen"],
)
def test_a_form_that_is_not_understood_gives_no_number(written):
    with pytest.raises(CannotTell):
        read(Text(f"Net income was {written}."), "What was net income?")


def test_a_share_is_no_count():
    assert not figures.fitting(Question.of("How many patients fell ill?", Sort.INTEGER), Text("37% fell ill."))


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("What was revenue in 2023?", 3_900_000_000),
        ("What was revenue in 2024, in millions?", 4250),
        ("2024 net income?", -310_000_000),
    ],
)
def test_a_cell_has_its_row_its_year_and_its_scale(words, number):
    assert read(cell(f"(In millions of dollars)\n\n{TABLE}", words), words) == number


def test_a_scale_that_is_named_out_of_sight_stops_a_cell():
    words = "What was revenue in 2023?"
    assert read(cell(TABLE, words), words) == 3900
    with pytest.raises(CannotTell, match="scale"):
        read(cell(f"# Notes\n\nAmounts are in thousands.\n\n# Results\n\n{TABLE}", words), words)


@pytest.mark.parametrize(
    ("sentence", "words", "own"),
    [
        ("92 adults were assigned to rest (n = 45) or exercise (n = 47).", "How many were assigned to rest?", [45]),
        ("Revenue was $5 million in 2023 and $4 million in 2022.", "What was revenue in 2022?", [4_000_000]),
        ("Stock totaled $87 and other assets totaled $27.", "What were the assets?", [27]),
        ("Rent and heating cost $900 and $80, respectively.", "What does heating cost?", []),
    ],
)
def test_a_figure_belongs_to_the_words_that_stand_by_it(sentence, words, own):
    question, text = Question.of(words, Sort.NUMBER), Text(sentence)
    found = figures.fitting(question, text)
    assert [one.number for one in found if not clauses.is_anothers(question.stems, text, one)] == own


@pytest.mark.parametrize(
    ("sentence", "words", "differs"),
    [
        ("The customer shall transfer an annual fee of $900 in advance.", "What is the annual fee?", False),
        ('It has $4 million included in "Current content liabilities".', "What are the current liabilities?", True),
        ("Severe headaches occurred in 7 adults in the rest group.", "How many adults were in the rest group?", True),
    ],
)
def test_a_part_is_told_from_the_whole(sentence, words, differs):
    question, text = Question.of(words, Sort.NUMBER), Text(sentence)
    assert clauses.differs(question, text, figures.fitting(question, text)[0], sentence) is differs
