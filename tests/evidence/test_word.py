import io
import zipfile

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from axon_nb.evidence import read_file

NAMES = (
    nsdecls("w", "m", "w14")
    + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" xmlns:v="urn:schemas-microsoft-com:vml"'
)


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def made(body, numbering=""):
    document = docx.Document()
    for block in parse_xml(f"<w:body {NAMES}>{body}</w:body>"):
        document.element.body.insert(-1, block)
    document.part.numbering_part.element.extend(parse_xml(f"<w:numbering {NAMES}>{numbering}</w:numbering>"))
    return document


def run(text, form=""):
    return f'<w:r><w:rPr>{form}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def clause(text, level=0, id=90, mark=""):
    numbered = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr>'
    return f"<w:p><w:pPr>{numbered}<w:rPr>{mark}</w:rPr></w:pPr>{run(text) if text else ''}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{c if c.startswith('<') else f'<w:p>{run(c)}</w:p>'}</w:tc>" for c in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def scheme(*levels):
    """List 90, and list 91, which starts it again at 7."""
    own = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/>{"".join(more)}</w:lvl>'
        for at, (style, text, *more) in enumerate(levels)
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    lists = (
        f'<w:num w:numId="{id}"><w:abstractNumId w:val="90"/>{more}</w:num>' for id, more in ((90, ""), (91, again))
    )
    return f'<w:abstractNum w:abstractNumId="90">{own}</w:abstractNum>{"".join(lists)}'


def field(instruction, result="", form=""):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}">{form if kind == "begin" else ""}</w:fldChar></w:r>'
        for kind in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{run(result)}{end}"


LEGAL = scheme(("upperRoman", "Article %1"), ("decimal", "%1.%2", "<w:isLgl/>"), ("lowerLetter", "(%3)"))


def test_word_keeps_its_order_and_accepts_tracked_changes(passages_of):
    document = docx.Document()
    document.add_heading("Quote")
    paragraph = document.add_paragraph("The price is ")
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>900</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>840</w:t></w:r></w:ins>"))
    cells = [cell for row in document.add_table(2, 3).rows for cell in row.cells]
    for cell, text in zip(cells, ["item", "origin", "tonnes", "steel", "Spain", "24"], strict=True):
        cell.text = text
    document.add_picture(io.BytesIO(png()))
    document.add_paragraph("Pay in 30 days", style="List Number")
    document.save(file := io.BytesIO())
    assert passages_of("a.docx", file.getvalue()) == [
        "# Quote\n\nThe price is 840",
        "item: steel | origin: Spain | tonnes: 24",
        "1. Pay in 30 days",
    ]


def png():
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_an_office_file_is_measured_before_it_is_unpacked(refusal):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("word/document.xml", b" " * 101_000_000)
    assert "limit is 100 MB" in refusal("a.docx", file.getvalue())


def test_clauses_are_numbered_as_word_shows_them(passages_of):
    body = [clause("Price"), clause("Net", 1), clause("tin", 2), clause("zinc", 2), table(["item", "kg"], ["tin", "9"])]
    body += [clause("Gross", 1), clause("lead", 2), clause("", 0, mark="<w:del/>"), clause("Term"), clause("old", 2)]
    body += [clause("Plain", id=0), clause("Annex", id=91), clause("Forms", id=91)]
    assert passages_of("a.docx", saved(made("".join(body), LEGAL))) == [
        *["Article I Price", "1.1 Net", "(a) tin", "(b) zinc", "item: tin | kg: 9", "1.2 Gross", "(a) lead"],
        *["Article II Term", "(a) old", "Plain", "Article VII Annex", "Article VIII Forms"],
    ]


def test_clauses_count_on_inside_a_table(passages_of):
    body = clause("Pay.") + table([clause("Ship."), "Enviar."], [clause(""), "Insure."]) + clause("Sign.")
    assert passages_of("a.docx", saved(made(body, scheme(("decimal", "%1."))))) == [
        "1. Pay.",
        "2. Ship. | Enviar.",
        "3. | Insure.",
        "4. Sign.",
    ]


def test_a_long_clause_in_a_table_is_split_into_sentences(passages_of):
    sentence = "The supplier shall not charge more than the price that stands in the order of the buyer."
    body = table([clause(""), " ".join([sentence] * 7)], [clause(""), "Sign."])
    assert passages_of("a.docx", saved(made(body, scheme(("decimal", "%1."))))) == [
        f"1. {sentence}",
        *[sentence] * 6,
        "2. Sign.",
    ]


def test_an_unknown_kind_of_numeral_gets_a_warning(write):
    content = read_file(
        write(
            "a.docx",
            saved(made(clause("付款") + clause("Pay", 1), scheme(("chineseCounting", "第%1条"), ("hebrew1", "%2.")))),
        )
    )
    assert content.text == "第一条 付款\n\n1. Pay"
    assert "hebrew1" in content.warnings[0]


CONTROL = '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="{}"/></w14:checkbox></w:sdtPr>'
CONTROL += "<w:sdtContent>{}</w:sdtContent></w:sdt>"
BOX = f"<w:txbxContent><w:p>{run('Not binding.')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    ("inside", "expected", "warning"),
    [
        (
            CONTROL.format(1, run("☒")) + run(" Tin ") + CONTROL.format(0, run("☐")) + run(" Zinc"),
            "[x] Tin [ ] Zinc",
            None,
        ),
        (
            field(
                "FORMCHECKBOX", form='<w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData>'
            ),
            "[x]",
            None,
        ),
        (
            field(
                "FORMCHECKBOX",
                form='<w:ffData><w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox></w:ffData>',
            ),
            "[ ]",
            None,
        ),
        (
            field(
                "FORMDROPDOWN",
                form='<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="Vigo"/>'
                '<w:listEntry w:val="Porto"/></w:ddList></w:ffData>',
            ),
            "Porto",
            None,
        ),
        (
            '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run("o", '<w:rFonts w:ascii="Wingdings"/>'),
            "[x][ ]",
            None,
        ),
        ('<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>' + run("5"), "≤5", None),
        (run("See ") + field("REF _Ref1", "2.1"), "See 2.1", None),
        (
            run("9", "<w:strike/>") + run("00 ", "<w:dstrike/>") + run("840", '<w:strike w:val="0"/>'),
            "~~900~~ 840",
            None,
        ),
        (run("840") + run("1", '<w:vertAlign w:val="superscript"/>'), "840^1", None),
        (run("Steel") + "<w:r><w:tab/><w:t>840</w:t><w:tab/><w:t>240</w:t></w:r>", "Steel | 840 | 240", None),
        (run("It is ") + run("never ", "<w:vanish/>") + run("840"), "It is 840", "1 hidden phrase"),
        (run("It is ") + "<m:oMath><m:r><m:t>2x</m:t></m:r></m:oMath>", "It is [equation]", "1 equation"),
        (
            run("It is ") + f"<w:moveFrom>{run('900')}</w:moveFrom><w:moveTo>{run('840')}</w:moveTo>",
            "It is 840",
            "tracked changes",
        ),
        (
            run("Pay")
            + f"<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice>"
            + f"<mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>"
            + run(" now."),
            "Pay now.\n\nNot binding.",
            None,
        ),
    ],
)
def test_a_paragraph_reads_as_it_shows(write, inside, expected, warning):
    content = read_file(write("a.docx", saved(made(f"<w:p>{inside}</w:p>"))))
    assert content.text == expected
    assert [warning in found for found in content.warnings] == ([True] if warning else [])


def test_a_style_can_strike_or_hide(passages_of):
    document = docx.Document()
    document.styles["Quote"].font.strike = document.styles["Strong"].font.hidden = True
    document.add_paragraph("It is free. It is fast.", "Quote").add_run(" Secret.", "Strong")
    assert passages_of("a.docx", saved(document)) == ["~~It is free.~~", "~~It is fast.~~"]


def test_headers_notes_and_comments_stand_apart_from_the_sentences(passages_of):
    document = made(f'<w:p>{run("It is 840")}<w:r><w:footnoteReference w:id="5"/></w:r>{run(" euros.")}</w:p>')
    notes = f'<w:footnotes {NAMES}><w:footnote w:id="5"><w:p>{run("Net of tax.")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), document.part.package)
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    document.add_comment(document.paragraphs[0].runs[0], "Too low. It is 900.", author="Legal")
    section = document.sections[0]
    section.header.paragraphs[0].text = "Draft"
    section.first_page_header.paragraphs[0].text = "Switched off"
    section.footer.paragraphs[0]._p.extend(
        parse_xml(f"<w:p {NAMES}>{run('Ref. 2291 Page ')}{field('PAGE', '2')}</w:p>")
    )
    assert passages_of("a.docx", saved(document)) == [
        *["Draft", "It is 840^1 euros.", "Comment by Legal: Too low.", "Comment by Legal: It is 900."],
        *["^1 Net of tax.", "Ref. 2291"],
    ]


def test_merged_cells_reach_every_row_and_column(passages_of):
    document = docx.Document()
    grid = document.add_table(4, 3)
    for first, last in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 0), (3, 0))]:
        grid.cell(*first).merge(grid.cell(*last))
    texts = {(0, 0): "seller", (0, 1): "price", (1, 1): "low", (1, 2): "high", (2, 0): "Acme"}
    for place, text in (texts | {(2, 1): "800", (2, 2): "840", (3, 1): "90", (3, 2): "95"}).items():
        grid.cell(*place).text = text
    assert passages_of("a.docx", saved(document)) == [
        "seller: Acme | price low: 800 | price high: 840",
        "seller: Acme | price low: 90 | price high: 95",
    ]


def test_accounts_keep_a_currency_and_a_bracket_with_their_number(passages_of):
    body = table(["", "", "2024", "", "", "2023", ""], ["Profit", "$", "310", "", "$", "(2,208", ")"])
    assert passages_of("a.docx", saved(made(body))) == ["Profit | 2024: $310 | 2023: $(2,208)"]
