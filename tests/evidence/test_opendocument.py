import io
import zipfile

from axon_nb.evidence import read_file

NAMES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "style", "draw", "number", "fo", "dc")
)
FORMS = {
    "struck": 'style:text-line-through-style="solid"',
    "raised": 'style:text-position="super 58%"',
    "hidden": 'text:display="none"',
    "bold": 'fo:font-weight="bold"',
}
STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {form}/></style:style>'
    for name, form in FORMS.items()
)


def made(kind, body, styles="", pages="", manifest=""):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        content = f"<office:automatic-styles>{STYLES}{styles}</office:automatic-styles>"
        content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
        archive.writestr("content.xml", f"<office:document-content {NAMES}>{content}</office:document-content>")
        archive.writestr("styles.xml", f"<office:document-styles {NAMES}>{pages}</office:document-styles>")
        archive.writestr("META-INF/manifest.xml", manifest)
    return file.getvalue()


def p(text):
    return f"<text:p>{text}</text:p>"


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def cell(text, settings=""):
    return f"<table:table-cell {settings}>{text}</table:table-cell>"


def row(*cells, settings=""):
    return f"<table:table-row {settings}>{''.join(cells)}</table:table-row>"


def test_a_text_reads_as_it_is_shown(write):
    comment = f"<office:annotation><dc:creator>Ann</dc:creator><dc:date>2025</dc:date>{p('High.')}</office:annotation>"
    note = (
        f"<text:note><text:note-citation>1</text:note-citation><text:note-body>{p('Net.')}</text:note-body></text:note>"
    )
    box = f"<draw:frame><draw:text-box>{p('Boxed.')}</draw:text-box></draw:frame><draw:frame><draw:image/></draw:frame>"
    body = f"<text:tracked-changes><text:changed-region>{p('sixty')}</text:changed-region></text:tracked-changes>"
    body += '<text:h text:outline-level="2">Price</text:h>'
    body += p(f"{span('struck', 900)} {comment}840{note} per m{span('raised', 3)}{span('hidden', 'No')}{box}.")
    names = row(cell(p(span("bold", "item"))), cell(p(span("bold", "port"))))
    body += f"<table:table>{names}{row(cell(p('tin')), cell(p('Vigo')))}</table:table>"
    foot = p("Draft<text:tab/>Page <text:page-number>1</text:page-number>")
    pages = f'<style:master-page style:name="Standard"><style:footer>{foot}</style:footer></style:master-page>'
    content = read_file(write("a.odt", made("text", body, pages=pages)))
    assert content.text.split("\n\n") == [
        *["## Price", "~~900~~ 840^1 per m^3.", "Comment by Ann: High.", "^1 Net.", "Boxed."],
        *["item: tin | port: Vigo", "Draft"],
    ]
    assert content.warnings[0] == "left out 1 hidden phrase, 1 picture."
    assert "tracked changes" in content.warnings[1]


def test_clauses_keep_their_numbers(passages_of):
    def items(*own, settings=""):
        return f"<text:list {settings}>{''.join(f'<text:list-item>{one}</text:list-item>' for one in own)}</text:list>"

    levels = ['style:num-format="1" style:num-suffix="."', 'style:num-format="a" text:display-levels="2"']
    style = "".join(f'<text:list-level-style-number text:level="{at}" {own}/>' for at, own in enumerate(levels, 1))
    anew = 'text:style-name="L"'
    body = items(p("Price") + items(p("net")), settings=anew) + p("Between.")
    body += items(items(p("gross")), p("Term"), settings=f'{anew} text:continue-numbering="true"')
    body += items(p("Annex"), settings=anew)
    data = made("text", body, f'<text:list-style style:name="L">{style}</text:list-style>')
    assert read_text(passages_of, data) == "1. Price 1.a net Between. 1.b gross 2. Term 1. Annex"


def read_text(passages_of, data):
    return " ".join(" ".join(passages_of("a.odt", data)).split())


def test_a_spreadsheet_reads_as_a_workbook_does(write):
    styles = (
        '<number:currency-style style:name="N"><number:currency-symbol>R$</number:currency-symbol><number:number/>'
        '</number:currency-style><style:style style:name="money" style:family="table-cell" style:data-style-name="N"/>'
    )
    money = 'table:style-name="money" office:value-type="currency" office:value="840.456"'
    rows = [
        row(*(cell(p(name)) for name in ("item", "low", "high", "due"))),
        row(
            cell(f"<office:annotation>{p('Check.')}</office:annotation>{p('tin')}"),
            cell(p("R$840"), f'{money} table:number-columns-repeated="2"'),
            cell(p("04/03/25"), 'office:value-type="date" office:date-value="2025-03-04"'),
        ),
        row(cell(p("old")), settings='table:visibility="collapse"'),
        row(cell(p("zinc")), cell(p("Not sold"), 'table:number-columns-spanned="2"'), "<table:covered-table-cell/>"),
        row(cell("", 'table:number-columns-repeated="16384"'), settings='table:number-rows-repeated="1048570"'),
    ]
    body = f'<table:table table:name="Prices">{"".join(rows)}</table:table>'
    content = read_file(write("a.ods", made("spreadsheet", body, styles)))
    assert content.text.split("\n\n") == [
        "item: tin | low: R$840.456 | high: R$840.456 | due: 2025-03-04",
        "item: zinc | low / high: Not sold",
        "Comment on A2 (tin): Check.",
    ]
    assert content.warnings == ("left out hidden row Prices!3.",)


def test_what_cannot_be_read_says_why(refusal):
    assert "encrypted" in refusal("a.odt", made("text", p("a"), manifest="<manifest:encryption-data/>"))
    assert "not an OpenDocument spreadsheet" in refusal("a.ods", made("text", p("a")))
    assert "damaged" in refusal("a.odt", "words")
    vast = row(cell(p("a"), 'table:number-columns-repeated="9999"'), settings='table:number-rows-repeated="99999"')
    assert "cells. Split it" in refusal("a.ods", made("spreadsheet", f"<table:table>{vast}</table:table>"))
