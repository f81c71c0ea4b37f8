"""Cutting Markdown into sentences, and putting it together again."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axon_nb.reports.claims import claim_of, clauses
from axon_nb.reports.markup import Document, escaped, references, within_line


def words(source):
    return [written.words for written in Document(source).written]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "One is\nwrapped. Dr. Ross has **two**. ${a.b} is three.",
            ["One is wrapped.", "Dr. Ross has **two**.", "${a.b} is three."],
        ),
        (
            "**Note. This** is one. [See. Here](http://x.example) too.",
            ["**Note. This** is one.", "[See. Here](http://x.example) too."],
        ),
        ("*It is one. It is two.*", ["It is one.", "It is two."]),
        ("**To:** Board\n**From:** Buying\nIt goes on.", ["**To:** Board", "**From:** Buying It goes on."]),
        ("> - It is\n>   quoted. So is this.\n\n```\nNo. Not this.\n```", ["It is quoted.", "So is this."]),
        ("It is one.[^a] It is two.\n\n[^a]: Mine. All mine.", ["It is one.[^a]", "It is two."]),
        ("| a | b |\n|---|---|\n| a | x \\| y |\n| | 1 |", ["a", "b", "a", "x \\| y", "1"]),
        ("Title. Still\n=====\n\n1. 1", ["Title. Still", "1"]),
        ("价格是840欧元。交货需要六周。", ["价格是840欧元。", "交货需要六周。"]),
    ],
)
def test_sentences(source, expected):
    assert words(source) == expected


PIECES = [
    "One is so.",
    "Two **is**",
    "*so.*",
    " ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "# ",
    "| a | b |\n|-|-|\n",
    "| c | d |",
]
PIECES += [
    "`",
    "**",
    "\\",
    "  \n",
    "\t",
    "    ",
    "[^1]",
    "[^1]: x",
    "${a}",
    "<b>",
    "===",
    "Key: ",
    "\u00a0",
    "\x0c",
    "\u2028",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_put_together_as_it_was(source):
    document = Document(source)
    slices = [source[written.start : written.end] for written in document.written]
    assert document.rewritten(slices) == source
    for written, own in zip(document.written, slices, strict=True):
        assert "\n" in own or own == written.words
        claim_of(document, [one.words for one in document.written], document.written.index(written), str)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES, "![a](b)", "&amp;", "---", "~~~", "http://x.example", "+", "_a_"])).map("".join)
)
def test_escaped_text_stays_text(text):
    markdown = within_line(escaped(text))
    document = Document(markdown)
    assert [block["tag"] for block in document.blocks] == ["p"] * bool(text.split())
    assert document.stretches(markdown) == [{"text": " ".join(text.split()), "styles": []}] * bool(text.split()) or (
        "[^" in text and document.plain(markdown) == " ".join(text.split())
    )
    assert references(markdown) == []


def test_a_paragraph_goes_with_its_last_sentence():
    document = Document("# T\n\nA is so. B is so. C is so.\n\n- D is so.\n- E is so.\n\nF is so.\n\nEnd it.\n")
    assert document.rewritten(["T", None, "B!", None, None, "E!", None, "End."]) == "# T\n\nB!\n\n- E!\n\nEnd.\n"


def test_what_a_sentence_is_read_with():
    source = (
        "# Memo\n\nTo: Board\n\n## Alder\n\nThe offer has:\n\n- a fee of ${fee}\n\n| Firm | Fee |\n|-|-|\n| Birch | 7 |"
    )
    document = Document(source)
    claims = [claim_of(document, words(source), at, lambda _: "5") for at in range(len(document.written))]
    assert [(claim.text, claim.before, claim.heading) for claim in claims if not claim.exempt] == [
        ("a fee of 5", "The offer has:", "Alder"),
        ("Birch: Fee: 7", "", "Alder"),
    ]


def test_clauses():
    assert clauses("It sells pulp, paper, and board.") == ["It sells pulp, paper, and board"]
    assert clauses("The fee is 5, and the term is long; it is due.") == [
        "The fee is 5",
        "the term is long",
        "it is due",
    ]
    assert clauses("It is cheap because the mill is old.") == ["It is cheap because the mill is old"]
