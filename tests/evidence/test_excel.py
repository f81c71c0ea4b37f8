import io
from datetime import date

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

from axon_nb.evidence import read_file
from axon_nb.evidence.formats.number_formats import formatted

ACCOUNTS = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_excel_formats_that_carry_meaning_are_kept(passages_of):
    book = workbook(
        ["share", "price", "mass", "code", "due", "sum"], [0.07, 840.5, 24, 7, date(2025, 3, 14), 0.1 + 0.2]
    )
    for cell, form in zip(book.active[2], ["0%", "#,##0 [$€-407]", '0 "kg"', "000"], strict=False):
        cell.number_format = form
    book.active["XFD1048576"].number_format = "0%"
    assert passages_of("a.xlsx", saved(book)) == [
        "share: 7% | price: 840.5 € | mass: 24 kg | code: 007 | due: 2025-03-14 | sum: 0.3"
    ]


def test_merged_cells_reach_every_row_and_column_that_they_span(passages_of):
    book = workbook(["Prices"], ["seller", "price"], [None, "low", "high"], ["Acme", 800, 840], [None, 90, 95])
    for merged in ["A1:C1", "A2:A3", "B2:C2", "A4:A5"]:
        book.active.merge_cells(merged)
    assert passages_of("a.xlsx", saved(book)) == [
        "Prices",
        "seller: Acme | price low: 800 | price high: 840",
        "seller: Acme | price low: 90 | price high: 95",
    ]


def test_what_a_workbook_leaves_out_is_reported(write):
    book = workbook(["item", "price"], ["steel", "=2*420"])
    book.create_sheet("Notes").append(["Call first."])
    book.create_sheet("Old").sheet_state = "hidden"
    content = read_file(write("a.xlsx", saved(book)))
    assert content.text == "# Sheet\n\nitem: steel\n\n# Notes\n\nCall first."
    hidden, formula = content.warnings
    assert "hidden sheet Old" in hidden
    assert "Sheet!B2" in formula


def test_the_older_excel_format(passages_of):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Prices")
    styles = [
        xlwt.easyxf("font: struck_out on"),
        *(xlwt.easyxf(num_format_str=form) for form in ("0%", '"R$" 0', "d/m/yy")),
    ]
    for top, row in enumerate([["item", "share", "price", "due"], ["tin", 0.07, 840, date(2025, 3, 14)], ["lead"]]):
        for left, cell in enumerate(row):
            sheet.write(top, left, cell, styles[left] if top else xlwt.easyxf())
    sheet.row(2).hidden = True
    assert passages_of("a.xls", saved(book)) == ["item: ~~tin~~ | share: 7% | price: R$ 840 | due: 2025-03-14"]


@pytest.mark.parametrize(
    ("form", "value", "expected"),
    [
        ('"R$" #,##0.00', 840, "R$ 840"),
        ('"HK$"#,##0', 840.456, "HK$840.456"),
        (r"\R\$\ #,##0", 1840, "R$ 1840"),
        ("[$CHF-807] #,##0.00", 840, "CHF 840"),
        ("[$R$-416]#,##0;[Red]-[$R$-416]#,##0", -840, "-R$840"),
        ("#,##0.00 zł", 840, "840 zł"),
        ("[$-409]#,##0", 840, "840"),
        ('#,##0.00 "€/t"', 840, "840 €/t"),
        ('0"kg"', 24, "24 kg"),
        ('General" m²"', 2.5, "2.5 m²"),
        ('0"%"', 7, "7%"),
        ("0.0%;(0.0%)", -0.07, "-7%"),
        (ACCOUNTS, 840, "$840"),
        (ACCOUNTS, -840, "-$840"),
        (ACCOUNTS, 0, "$0"),
        ('0 "kg";-0 "kg";"-"', 0, "0 kg"),
        ('0 "CR";0 "DR"', -5, "-5 DR"),
        ('$#,##0,"K"', 1234567, "$1234.567K"),
        ('[>=1000000]0.0,,"M";[>=1000]0,"K";0', 2500000, "2.5M"),
        ('[>=1000000]0.0,,"M";[>=1000]0,"K";0', 25, "25"),
        ("#,##0,", 1234567, "1234567"),
        ('"INV-"0000', 7, "INV-0007"),
        ("000-00-0000", 1234567, "001-23-4567"),
        ("# ##0", 84, "84"),
        ('"Yes";;"No"', 0, "No"),
        ("0.00E+00", 1200, "1200"),
        ("# ?/8", 2.5, "2.5"),
        ("@", 840, "840"),
        (";;;", 840, ""),
    ],
)
def test_a_number_keeps_what_its_format_says_and_all_its_digits(form, value, expected):
    assert formatted(value, form) == expected


def test_a_row_of_prices_is_no_header(passages_of):
    book = workbook(["steel", 840], ["tin", 910])
    book.active["B1"].number_format = book.active["B2"].number_format = '"CHF" 0'
    assert passages_of("a.xlsx", saved(book)) == ["steel | CHF 840", "tin | CHF 910"]


def test_what_is_struck_is_marked_and_what_is_hidden_is_left_out(write):
    changed = CellRichText(TextBlock(InlineFont(strike=True), "900"), " 840")
    book = workbook(
        ["item", "cost", "margin", "price"], ["tin", 1, 2, 910], ["lead", 1, 2, 5], ["steel", 1, 2, changed]
    )
    sheet = book.active
    sheet["D2"].font, sheet["A4"].comment = Font(strike=True), Comment("Ask again.", "Legal")
    sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions.group("B", "C", hidden=True)
    content = read_file(write("a.xlsx", saved(book)))
    assert content.text.split("\n\n") == [
        "item: tin | price: ~~910~~",
        "item: steel | price: ~~900~~ 840",
        "Comment on A4 (steel): Ask again.",
    ]
    assert content.warnings == ("left out hidden row Sheet!3.", "left out hidden columns Sheet!B, Sheet!C.")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("item,price,,item,price/tin,9,,zinc,5", ["item: tin | price: 9", "item: zinc | price: 5"]),
        (
            "item,price,,port,fee/tin,9,,Vigo,5/,,,Porto,6",
            ["item: tin | price: 9", "port: Vigo | fee: 5", "port: Porto | fee: 6"],
        ),
        ("item,price,,seller,kg/tin,9,,Acme,5", ["item: tin | price: 9 | seller: Acme | kg: 5"]),
        (
            "item,price,,low,high/tin,9,,8,10/zinc,5,,,",
            ["item: tin | price: 9 | low: 8 | high: 10", "item: zinc | price: 5"],
        ),
    ],
)
def test_tables_side_by_side_are_told_from_one_with_an_empty_column(passages_of, lines, expected):
    rows = [[int(cell) if cell.isdigit() else cell or None for cell in line.split(",")] for line in lines.split("/")]
    assert passages_of("a.xlsx", saved(workbook(*rows))) == passages_of("a.csv", lines.replace("/", "\n")) == expected


def test_a_merged_note_stands_once_and_a_text_box_is_read(write):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([("item", "low", "high"), ("tin", 1, 2), ("zinc",)]):
            sheet.write_row(at, 0, row)
        sheet.merge_range("B3:C3", "Not sold")
        sheet.merge_range("A4:C6", "All prices are net.")
        sheet.insert_textbox("E1", "They ended in June.")
    assert read_file(write("a.xlsx", file.getvalue())).text.split("\n\n") == [
        "item: tin | low: 1 | high: 2",
        "item: zinc | low / high: Not sold",
        "All prices are net.",
        "Text box: They ended in June.",
    ]
