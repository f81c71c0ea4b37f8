import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axon_nb.evidence import split


def passages(text):
    return [text[start:end] for start, end in split(text)]


@pytest.mark.parametrize(
    ("joint", "expected"),
    [
        (" ", ["The price is 840.50 euros.", "Is that final?", "Yes!", '"It is."', "30 days are allowed."]),
        (" ", ["Dr. Vega of Acme Inc. signed No. 4, e.g. Annex B, on Jan. 5.", "It binds Acme Ltd.", "We agree."]),
        (" ", ["The U.S. Navy paid J. Vega approx. 5 dollars.", "See example.org/a.html for more."]),
        (" ", ["It is made in the U.S.", "The price is low.", "They said no.", "Then they left."]),
        (" ", ["La Sra. Núñez vende a 1.250,50 € en EE. UU. y México.", "¿Es caro?", "¡No!", "Véase la pág. 3."]),
        (" ", ["Metales S.A. de C.V. entrega el lunes.", "El pago es a 30 días."]),
        ("", ["价格为每吨840.5欧元。", "他说：“可以接受！”", "何时交货？", "六周"]),
        ("\n", ["Terms:", "1. Pay in 30 days", "2. Return the pallets", "(a) clean", "- and dry", "3.1 Keep records."]),
        ("\n", ["The terms below apply to every order placed after March", "1、付款"]),
        ("\n", ["条款：", "一、三十天内付款", "（二）退还托盘"]),
        ("\n", ["Supplier: Nordic Alloys of Gdansk, a maker of ingots", "Price: 840 euros", "lead time: 12 days"]),
        ("\n", ["1 Introduction . . . . . . . . 3"]),
        ("\n", ["Nordic Alloys", "Price list"]),
        ("\n", ["We offer recycled aluminium, delivered to the plant of\nNordic Alloys, at 840 euros.", "Thank you."]),
        ("\r\n", ["We offer recycled aluminium, delivered to the plant, at\r\n840.50 euros a tonne.", "Thank you."]),
        ("\n", ["本公司提供再生铝锭，送货到厂，质量符合标准，价格为\n每吨840欧元。", "谢谢。"]),
        ("\n", ["- a long item that is\n  wrapped", "- another"]),
        ("\n\n", ["# Quote\n\n## Price\nIt is 840.", "Thanks.", "Terms\n-----\nPay soon.", "# The end"]),
        ("\n\n", ["item: steel | note: Good. Late twice.", "item: zinc | note: None."]),
        ("\n\n", ["Prices follow.", "| item | price |\n|---|---|\n| steel | 840 |\n| zinc | 2400 |", "That is all."]),
    ],
)
def test_text_splits_into_sentences_items_and_rows(joint, expected):
    assert passages(joint.join(expected)) == expected


def test_a_markdown_table_too_long_for_one_passage_splits_into_rows():
    rows = [f"| alloy {number} | {number} |" for number in range(60)]
    assert passages("\n".join(["| item | price |", "|---|---|", *rows])) == ["| item | price |", *rows]


def test_a_long_sentence_is_cut_between_clauses():
    clause = "the buyer shall keep the goods dry, clean and " + "very " * 45 + "safe;"
    assert passages(" ".join([clause] * 3)) == [clause] * 3


def test_blank_text_has_no_passages():
    assert split("") == split(" \n\t\u3000\n---\n") == ()


PIECES = [*"aZ7 .?。价|#-:\n\r\t\f\x1c\xa0", "word ", "Mr. ", "\n1. ", "\n\n", "x" * 300, " " * 300, "\n|---|\n"]


@settings(deadline=None, max_examples=300, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_passages_are_ordered_short_trimmed_and_lose_no_word(text):
    done = 0
    for start, end in split(text):
        assert done <= start < end <= start + 500
        assert text[start:end] == text[start:end].strip()
        assert not any(map(str.isalnum, text[done:start]))
        done = end
    assert not any(map(str.isalnum, text[done:]))
