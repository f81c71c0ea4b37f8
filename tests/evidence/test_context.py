"""A passage is shown with what gives it its meaning, and with little else."""

import random

import pytest

from axon_nb.evidence import split
from axon_nb.evidence.context import LONGEST_LIST, above, context_of, with_context
from axon_nb.records import Evidence


def pick(text, words):
    return next(passage for passage in Evidence("doc", 1, text, split(text)).passages if words in passage.text)


def context(text, words):
    return [passage.text for passage in context_of(pick(text, words))]


def test_plain_sentences_have_none():
    assert context("The fee is 900 euros. It is due monthly.\n\nThe term is two years.", "monthly") == []


def test_headings_are_those_above_it_and_not_their_siblings():
    text = "# Plans\n\nIntro.\n\n## Basic\n\nNotice is 30 days.\n\n## Premium\n\nIt is big. Notice is 90 days."
    assert context(text, "90 days") == ["# Plans", "## Premium"]


@pytest.mark.parametrize("heading", ["Premium plan", "PREMIUM PLAN.", "Premium plan\n------", "**Premium plan**"])
def test_a_line_that_looks_like_a_heading_counts_as_one(heading):
    text = f"{heading.replace('Premium', 'Basic').replace('PREMIUM', 'BASIC')}\n\nIt is small.\n\n{heading}\n\n"
    assert context(text + "It is big. Notice is 90 days.", "90 days") == [heading.splitlines()[0]]


@pytest.mark.parametrize("opening", ["7. Termination.", "Governing Law.", "3.2 Either party may end this."])
def test_a_clause_names_its_subject_first(opening):
    assert context(f"{opening} That takes a letter. Notice is 90 days.", "90 days") == [opening]


@pytest.mark.parametrize("marks", [("(a)", "(b)", "(c)"), ("-", "-", "-"), ("1.", "2.", "3."), ("i)", "ii)", "iii)")])
@pytest.mark.parametrize("between", ["\n", "\n\n"])
def test_an_item_brings_its_lead_in_and_its_list(marks, between):
    items = [f"{mark} {words}" for mark, words in zip(marks, ("copy it;", "lend it;", "sell it."), strict=True)]
    text = f"The term is a year. The customer shall not:\n\n{between.join(items)}\n\nThe fee is 900 euros."
    assert context(text, "lend") == ["The customer shall not:", items[0], items[2]]
    assert context(text, "shall not") == items
    assert context(text, "The fee") == []


def test_two_lists_keep_their_own_lead_ins():
    text = (
        "The buyer may do this:\n\n(a) copy it;\n\n(b) lend it.\n\nThe buyer may not:\n\n(a) sell it;\n\n(b) rent it."
    )
    assert context(text, "rent") == ["The buyer may not:", "(a) sell it;"]


def test_an_inner_list_has_the_lead_ins_of_both():
    text = "The buyer shall not:\n\n(a) copy it;\n\n(b) hand it to:\n\n(i) rivals;\n\n(ii) the press;\n\n(c) sell it."
    assert context(text, "press") == ["The buyer shall not:", "(b) hand it to:", "(i) rivals;"]
    assert context(text, "sell") == ["The buyer shall not:", "(a) copy it;", "(b) hand it to:"]


def test_a_list_goes_on_after_a_page_number():
    assert "The buyer shall not:" in context("The buyer shall not:\n\n(a) copy it;\n\n7\n\n(b) sell it.", "sell")


def test_a_piece_of_a_long_sentence_brings_its_opening():
    text = "The buyer shall not " + "; ".join(f"({n}) do the thing that is called number {n}" for n in range(60)) + "."
    assert context(text, "number 58")[0].startswith("The buyer shall not")


def test_numbered_sections_are_no_list_to_bring():
    text = "\n\n".join(f"{n}. Subject {n}. This is clause {n}. It binds both." for n in range(1, 6))
    assert context(text, "clause 3") == ["3. Subject 3."]


def test_of_a_long_list_the_nearest_items_come():
    found = context("These are approved:\n\n" + "".join(f"- Supplier number {n}\n" for n in range(900)), "number 450")
    assert {"These are approved:", "- Supplier number 449", "- Supplier number 451"} <= set(found)
    assert sum(map(len, found)) <= LONGEST_LIST + 100


def test_a_row_has_its_title_scale_header_and_section():
    text = (
        "Segments\n\n(in millions)\n\nYear | 2018 | 2019\n\nRetail\n\nSales | 141 | 170\n\nCosts | 134 | 163\n\n"
        "Cloud\n\nSales | 256 | 350\n\nCosts | 183 | 258"
    )
    assert context(text, "258") == ["Segments", "(in millions)", "Year | 2018 | 2019", "Cloud"]


def test_a_second_table_has_its_own_title():
    rows = "Zone: North | Sales: {}\n\nZone: South | Sales: 9\n\n"
    text = "Results for 2024\n\n" + rows.format(125) + "Results for 2023\n\n" + rows.format(121)
    assert context(text, "121") == ["Results for 2023"]


def test_a_long_markdown_table_keeps_its_header():
    text = "Prices are in euros.\n\n| item | price |\n|---|---|\n" + "".join(f"| part {n} | {n} |\n" for n in range(80))
    assert context(text, "part 70") == ["Prices are in euros.", "| item | price |"]


@pytest.mark.parametrize("seed", range(30))
def test_on_any_text_it_is_in_order_and_apart_from_the_passage(seed):
    lines = ["# A", "## B", "Title", "Lead in:", "- x", "  - y", "(a) z.", "(i) w", "2. Two. More.", "a | 1", "| h |"]
    lines += ["|---|", "One. Two.", "", "", "===", "（一）甲", "long " * 130]
    text = "\n".join(random.Random(seed).choices(lines, k=40))
    for passage in Evidence("doc", 1, text, split(text)).passages:
        spans = [(one.start, one.end) for one in sorted([passage, *context_of(passage)], key=lambda one: one.start)]
        ends = [at for span in spans for at in span]
        assert ends == sorted(ends)
        assert all(one.end <= passage.start for one in above(passage))
        assert any(one.start <= passage.start and passage.end <= one.end for one in with_context([passage]))


PRINTED = """Segments (in millions)

                             Year ended May 31,
                             2024^(1)   2023
Fiscal 2024
Retail
Sales                        141        170
Costs of goods, with their
freight                      134        163
Profit                       7          7
Cloud, which from this year on includes what was reported as hosting, and what was reported as storage and as other
Sales                        256        350
Current:
Cash                         5          6
Total current                5          6
Land                         31         32
Shares                       2022       2021
Issued                       90         80
"""


def test_a_printed_row_has_its_own_header_and_section():
    title, period, years, year, retail, _, wrapped, _, _, cloud, *_, shares, _ = filter(
        None, map(str.strip, PRINTED.split("\n"))
    )
    head = [title, period, years, year]
    assert context(PRINTED, "freight") == [*head, retail, wrapped]
    assert context(PRINTED, "Profit") == [*head, retail]
    assert context(PRINTED, "256") == [*head, cloud]
    assert context(PRINTED, "Land") == head
    assert context(PRINTED, "Issued") == [title, period, shares]


def test_a_printed_table_has_nothing_of_the_one_before():
    table = "The sales were these.\n\n          Year {}\n          Low   High\nRetail\nTin       {}     2\n\n"
    assert "Year 2024" not in context(table.format(2024, 1) + table.format(2023, 9), "9")


def test_an_amount_brings_the_note_on_its_scale():
    text = "We sell tea (amounts in millions).\n\n# Results\n\nIt went well. Income was $5,007. We have 80 shops."
    assert context(text, "5,007") == ["(amounts in millions)", "# Results"]
    assert context(text, "80 shops") == ["# Results"]
    assert context(text.replace("Results", "Results (€m)"), "5,007") == ["# Results (€m)"]
