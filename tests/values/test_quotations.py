import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axon_nb.records import Evidence, Passage
from axon_nb.values.quotations import find


def found(quotation, text):
    whole = f"Before. {text} After."
    place = find(quotation, [Passage(Evidence("a", 1, whole), 8, 8 + len(text))])
    return place and place.text


@pytest.mark.parametrize(
    ("quotation", "words"),
    [
        ("The official fee is 12 euros", "The o\ufb03cial fee is 12 euros"),
        ("The o\ufb03cial fee", "the official fee"),
        ("See the confidential annex", "See the confi\u00addential annex"),
        ("It is binding on both", "It is bind-\ning on both"),
        ("It is bind- ing on both", "It is binding on both"),
        ("It is non-refundable", "It is non-\n  refundable"),
        ("价格为每吨八百四十欧元", "价格为每吨八百四十\n欧元"),
        ("价格为每吨840欧元,含运费。", "价格为每吨 840\n欧元，\n含运费"),
        ('"Núñez\'s price - 840 €."', "Nu\u0301n\u0303ez’s price – 840\xa0€"),
        ("The price is 840 euros", "The price is ~~900~~ 840 euros"),
        ("Delivery is free for steel", "Delivery is **free** for steel"),
        ("Delivery is free for steel", "Delivery is free^2 for steel"),
        ("The buyer ... pays in 30 days", "The buyer, acting in good faith, pays in 30 days"),
        ("The buyer […] pays in 30 days", "The buyer, as defined in clause 4, pays in 30 days"),
        ("All data . . . is secret", "All data, including but not limited to prices, is secret"),
        ("买方……在30天内付款", "买方应当诚信地在30天内付款"),
        ("The fee is 12 euros. ... Tax is extra", "The fee is 12 euros. It is due in 3 days. Tax is extra"),
        ("The fee ... is due on delivery", "The fee of 12 euros is due on delivery"),
        ("... pays in 30 days ...", "pays in 30 days"),
    ],
)
def test_a_faithful_quotation_is_found_at_its_place(quotation, words):
    assert found(quotation, f"The \ufb01rst is this: {words}. And more.") == words


@pytest.mark.parametrize(
    ("quotation", "text"),
    [
        ("The fee is 12", "The fee is 120 euros."),
        ("The fee is 12", "The fee is 12.50 euros."),
        ("The fee is 12", "The fee is 12 million."),
        ("840 euros", "It costs 1,840 euros."),
        ("840 euros", "It costs 1 840 euros."),
        ("840 euros", "The balance is -840 euros."),
        ("8401 for steel", "It is 840¹ for steel."),
        ("10 kg", "It is 10^3 kg."),
        ("1012 days", "In 10-\n12 days."),
        ("84012", "价格840\n12"),
        ("within six", "Pay within sixty days."),
        ("five days", "Pay in forty-five days."),
        ("四十欧元", "价格为八百四十欧元。"),
        ("The seller can", "The seller cannot cancel."),
        ("The seller can", "The seller can’t cancel."),
        ("lawful", "It is unlawful."),
        ("refundable", "It is non-refundable."),
        ("shall charge more", "The supplier shall not charge more."),
        ("shall ... charge more", "The supplier shall not charge more."),
        ("The supplier ... charge more", "The supplier won’t ever charge more."),
        ("... charge more", "The supplier shall not charge more."),
        ("The supplier shall…", "The supplier shall not charge more."),
        ("El proveedor ... cobra más", "El proveedor nunca cobra más."),
        ("供应商……收取费用", "供应商不得收取费用。"),
        ("The buyer ... pays in 60 days", "The buyer, acting in good faith, pays in 30 days."),
        ("The fee is ... 12 euros", "The fee is 840 euros and the deposit is 12 euros."),
        ("The fee is 840 ... euros", "The fee is 840 thousand euros."),
        ("The fee is 1...0 euros", "The fee is 1,840 euros."),
        ("The buyer ... delivers", "The buyer pays. The seller delivers."),
        ("item: tin ... price: low", "item: tin | price: high\n\nitem: zinc | price: low"),
        ("pays ... The buyer", "The buyer pays."),
        ("...", "The buyer pays."),
        ("After", "The buyer pays."),
    ],
)
def test_an_altered_quotation_is_not(quotation, text):
    assert found(quotation, text) is None


def test_a_number_is_found_where_it_stands_whole():
    text = "It rose from 1,840 to 840.00 euros."
    assert find("840", [Passage(Evidence("a", 1, text), 0, len(text))]).start == text.index("840.00")


def test_a_common_first_piece_is_found_late_in_a_long_text():
    words = "The buyer, in good faith, pays"
    assert found("The ... pays", "The seller waits. " * 500 + words) == words


WORDS = ["buyer", "o\ufb03ce", "Núñez", "840", "12.5", "价格", "con\xadtract", "(a)", "€", "it’s", "a-b", "½"]


@settings(deadline=None, max_examples=150, derandomize=True, database=None)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), st.lists(st.sampled_from(WORDS), max_size=4))
def test_any_words_are_found_across_line_breaks_with_the_right_offsets(words, others):
    wrapped = "Start\n" + "\n".join(words) + "\nend"
    assert found(" ".join(["start", *words, "end"]), " ".join([*others, wrapped, *others])) == wrapped
