"""What the reader knows of numbers and grammar. No network runs here."""

import pytest

from axon_nb.models.reader import english
from axon_nb.models.reader.amounts import amounts_in
from axon_nb.models.reader.texts import of_input
from axon_nb.values.citations import says_nothing


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("$3.2 billion, up 11%", [(3_200_000_000, "dollars", None), (11, "percent", None)]),
        ("forty-five (45) business days", [(45, "days", None)]),
        ("1.450,50 € per tonne", [(1450.5, "euros", "tonnes")]),
        ("the second (2nd) anniversary", [(2, "years", None)]),
        ("clause 1.2.3 of May 20, 2014", []),
    ],
)
def test_amounts(text, amounts):
    assert [(one.number, one.unit, one.per) for one in amounts_in(text)] == amounts


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        ("Does the warranty cover water damage?", "The warranty covers water damage."),
        ("Is parking included?", "Parking is included."),
        ("May the tenant keep pets?", "The tenant may keep pets."),
    ],
)
def test_what_a_yes_would_mean(question, claim):
    assert english.claim(question) == claim


def test_an_answer_takes_the_place_of_what_was_asked_for():
    assert english.statement("Which state's or country's law governs it?", "Ohio") == "Ohio law governs it."


def test_an_answer_that_repeats_the_question_is_known():
    answers = ["both parties", "the Parties and their successors", "Acme and Borealis", "Party City Inc."]
    assert [english.only_echoes("Who are the parties?", one) for one in answers] == [True, True, False, False]


def test_saying_that_nothing_is_stated_is_told_from_a_negative_claim():
    assert all(
        map(
            says_nothing, ["Not stated.", "not_mentioned", "The text does not say.", "No price is stated.", {"a": None}]
        )
    )
    assert not any(
        map(says_nothing, ["No defects were found.", "No warranty is given.", "Not stated, but 40.", False, 0])
    )


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many guests were in the hall?", "9 guests were in the hall."),
        ("How many guests had a fever?", "9 guests had a fever."),
        ("In how many guests was a fever reported?", "A fever was reported in 9 guests."),
        ("How many shops have they opened?", "They have opened 9 shops."),
    ],
)
def test_a_count_takes_its_place(question, said):
    assert english.statement(question, "9") == said


@pytest.mark.parametrize("dash", "-‐‑–")
def test_a_numbered_name_is_no_amount(dash):
    assert [one.number for one in amounts_in(f"ACTT{dash}1 had 1062 patients.")] == [1062]


def test_an_item_keeps_its_last_word_whole():
    texts = of_input("You may not: (a) hire a contractor (b) move to Ireland, nor (c) sing.")
    assert [text.words.removeprefix("You may not ") for text in texts] == [
        "hire a contractor.",
        "move to Ireland.",
        "sing.",
    ]
