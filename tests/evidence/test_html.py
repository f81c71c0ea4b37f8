import pytest

from axon_nb.evidence import read_file


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>T</title><style>p{}</style><p>One\n <b>bold</b>&nbsp;word<p>Two<!-- no -->", ["One bold word", "Two"]),
        ("<nav>Home</nav><p hidden>No<p style='display: none'>No<p>Yes</body></html><p>Also", ["Yes", "Also"]),
        ("<p><del>900</del> 840 per 10<sup>3</sup> kg", ["~~900~~ 840 per 10^3 kg"]),
        ("<ol start=4><li>Pay<li>Ship<ul><li>dry</ul></ol>", ["4. Pay", "5. Ship", "- dry"]),
        (
            "<table><tr><th>seller<th>item<tr><td rowspan=2>Acme<td>tin<tr><td>zinc</table>",
            ["seller: Acme | item: tin", "seller: Acme | item: zinc"],
        ),
        ("<table><tr><td>Seller<td>Acme<tr><td>Port<td>Vigo</table>", ["Seller | Acme", "Port | Vigo"]),
        ("<table><tr><th>Seller<td>Acme<tr><th>Price<td>840</table>", ["Seller | Acme", "Price | 840"]),
        ("<table><tr><td><p>Left<td><p>Right</table>", ["Left | Right"]),
        (
            "<ol type=a><li>Pay<li value=4>Ship</ol><ol style='list-style-type:upper-roman' reversed><li>A<li>B</ol>",
            ["a. Pay", "d. Ship", "II. A", "I. B"],
        ),
        ("<p><input type=checkbox checked>Tin <input type=radio>Zinc ☑ Lead", ["[x] Tin [ ] Zinc [x] Lead"]),
        (
            "<p>Port <select><option>Vigo<option selected>Porto</select> at "
            "<input value=840><input type=hidden value=1>",
            ["Port Porto at 840"],
        ),
        (
            "<style>.old, b{text-decoration:line-through} .up{vertical-align:super}</style>"
            "<p><i class=old>900</i> 840<i class=up>1</i>",
            ["~~900~~ 840^1"],
        ),
        (
            "<style>.tab{display:none} .tab.on{display:block} @media print{p{display:none}}</style>"
            "<p class=tab>No<p class='tab on'>Yes",
            ["Yes"],
        ),
        ("<style>.tab{display:none} main .tab{display:block}</style><main><p class=tab>Yes", ["Yes"]),
        ("<p><del>It is free. It is 9<b>00</b>.</del> It is 840.", ["~~It is free.~~", "~~It is 900.~~", "It is 840."]),
        (
            "<table><tr><th>item<th>price<tr style='text-decoration:line-through'><td>tin<td>9</table>",
            ["item: ~~tin~~ | price: ~~9~~"],
        ),
        ("<meta charset=iso-8859-1><p>Núñez, 840 €".encode("cp1252"), ["Núñez, 840 €"]),
        ("<meta charset=gb2312><p>价格".encode("gb2312"), ["价格"]),
    ],
)
def test_html_reads_as_a_browser_shows_it(passages_of, html, expected):
    assert passages_of("a.html", html) == expected


@pytest.mark.parametrize(
    "html",
    [
        "<style>div > .a b{display:none}</style><div><p class=a>Yes<b>No</b></div>",
        "<style>p:not(.on), [data-x='1']{display:none}</style><p>No<p class=on>Yes<i data-x=1>No</i>",
        "<style>p + p{display:none!important} p::after, p:hover{display:none}</style><p>Yes<p style=display:block>No",
        "<style>i{display:none} @media (min-width:600px){i{display:inline} b{display:none}}</style><i>Yes</i><b>No</b>",
        "<style>@media (max-width:600px){p{display:none}} p:::{display:none} }</style><p>Yes",
        "<div style='visibility:hidden'>No<p>No<p style='visibility:visible'>Yes</div>",
        "<div style='font-size:0px'>No<p style='font:12px serif'>Yes</p>No</div>",
        "<p style='opacity:0.0'>No<p style='max-height:0;overflow:hidden'>No<p style='opacity:0.5;height:0'>Yes",
        "<dialog>No</dialog><table><tbody hidden><tr><td>No</tbody><tr><td>Yes<td style='display:none'>No</table>",
    ],
)
def test_hidden_text_stays_out(passages_of, html):
    assert passages_of("a.html", html) == ["Yes"]


def table(*rows):
    """A cell that starts with a digit and a star spans that many columns, and one with "!" is a header's."""

    def cell(text):
        span, _, text = text.rpartition("*")
        return f"<{'th' if text.startswith('!') else 'td'} colspan={span or 1}>{text.lstrip('!')}"

    return "<table>" + "".join("<tr>" + "".join(map(cell, row.split(";"))) for row in rows) + "</table>"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            table(
                ";;;;;;;",
                ";7*Year ended",
                ";2*2024;;;2*2023;",
                "8*Europe",
                "Sales;$;9,400;;;$;(8,100;)",
                "8*Asia",
                "Sales;2*310;;;2*—;",
                "Margin;;12;%;;;(3;)%",
            ),
            [
                "Europe",
                "Sales | Year ended 2024: $9,400 | Year ended 2023: $(8,100)",
                "Asia",
                "Sales | Year ended 2024: 310 | Year ended 2023: —",
                "Margin | Year ended 2024: 12% | Year ended 2023: (3)%",
            ],
        ),
        (table("Total;$;(840;)"), ["Total | $(840)"]),
        (table("!fee;!currency;!days", "840;$;30"), ["fee: 840 | currency: $ | days: 30"]),
        (
            table("!item;!kg", "2*!Europe", "tin;9", "!item;!kg", "2*!Asia", "tin;7"),
            ["Europe", "item: tin | kg: 9", "Asia", "item: tin | kg: 7"],
        ),
        (table("!item;!kg", "tin;9", "!port;!days", "Vigo;7"), ["item | kg", "tin | 9", "port | days", "Vigo | 7"]),
        (table("Seller;Acme", "Price;840", "Days;30"), ["Seller | Acme", "Price | 840", "Days | 30"]),
        (table("<b>(a)</b>;<b>Price</b>", "(b);It is net."), ["(a) Price", "(b) It is net."]),
        (
            table("Home;Shop;Help", "Dear Ann,<p>It is 910.;;", "Imprint;;"),
            ["Home | Shop | Help", "Dear Ann,", "It is 910.", "Imprint"],
        ),
        ("<table><form><tr><td>Yes<td>Also</form></table>", ["Yes", "Also"]),
    ],
)
def test_a_value_is_whole_and_named_only_by_its_own_header(write, html, expected):
    assert read_file(write("a.html", html)).text.split("\n\n") == expected
