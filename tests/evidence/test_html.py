import pytest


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
        ("<table><tr><td><p>Left<td><p>Right</table>", ["Left", "Right"]),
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
