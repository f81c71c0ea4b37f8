import pytest

from axon_nb.evidence import read_file

TABLE = """<table-wrap id="t1"><object-id>10.1/t1</object-id><label>Table 2.</label>
<caption><title>Outcomes</title><p>By day 28.</p></caption><alternatives><graphic xlink:href="t1.gif"/><table>
<thead><tr><th rowspan="2"/><th colspan="2">Drug (n=158)<hr/></th><th colspan="2">Placebo<break/>(n=78)</th></tr>
<tr><th>Any</th><th>Severe</th><th>Any</th><th>Severe</th></tr></thead>
<tbody><tr><td colspan="5">Events</td></tr>
<tr><td>Rash</td><td>11</td><td/><td>2<xref ref-type="table-fn">1</xref></td><td>2</td></tr>
<tr><td>Deaths</td><td colspan="2">22</td><td colspan="2">10</td></tr></tbody></table></alternatives>
<table-wrap-foot><fn><label>1</label><p>One withdrew.</p></fn></table-wrap-foot></table-wrap>"""

ARTICLE = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) v1.2//EN" "JATS-archivearticle1.dtd">
<article xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:mml="http://www.w3.org/1998/Math/MathML"><front>
<journal-meta><journal-title-group><journal-title>Trials</journal-title></journal-title-group></journal-meta>
<article-meta><article-id pub-id-type="doi">10.1/x</article-id>
<title-group><article-title>A trial of <italic>one</italic> drug</article-title></title-group>
<contrib-group><contrib contrib-type="author"><name><surname>Li</surname><given-names>A</given-names></name></contrib>
</contrib-group><pub-date pub-type="epub"><day>9</day><month>4</month><year>2020</year></pub-date>
<abstract><p>It did not help.</p></abstract><kwd-group><kwd>virus</kwd><kwd>lung</kwd></kwd-group></article-meta>
</front><body><sec><label>1</label><title>Methods</title><p>We excluded:<list list-type="alpha-lower">
<list-item><p>children</p></list-item><list-item><p>counts over 10<sup>9</sup>&nbsp;per L</p></list-item></list></p>
<sec><title>Dose</title><p>It was <inline-formula><alternatives><tex-math>1/2</tex-math><mml:math><mml:mfrac>
<mml:mn>1</mml:mn><mml:mn>2</mml:mn></mml:mfrac></mml:math></alternatives></inline-formula> g.</p></sec></sec></body>
<back><ref-list><ref><label>1</label><element-citation><source>Lancet</source><year>2019</year><volume>3</volume>
</element-citation></ref></ref-list></back><floats-group>{TABLE}</floats-group></article>"""


def paragraphs(path):
    return read_file(path).text.split("\n\n")


def test_fragments_of_an_article_keep_their_sections_and_tables(write):
    xml = f"<abstract><sec><title>Aim</title><p>Age &#x2265;18.</p></sec></abstract><sec><title>Results</title><p>See:{TABLE}So.</p></sec>"  # noqa: E501
    assert paragraphs(write("a.xml", xml)) == [
        "# Abstract",
        "## Aim",
        "Age ≥18.",
        "# Results",
        "See:",
        "Table 2: Outcomes By day 28.",
        "Events",
        "Rash | Drug (n=158) Any: 11 | Placebo (n=78) Any: 2^1 | Placebo (n=78) Severe: 2",
        "Deaths | Drug (n=158) Any / Severe: 22 | Placebo (n=78) Any / Severe: 10",
        "1 One withdrew.",
        "So.",
    ]


def test_a_whole_article(write):
    assert paragraphs(write("a.nxml", ARTICLE))[:18] == [
        "# A trial of one drug",
        "journal-title: Trials",
        "article-id (doi): 10.1/x",
        "contrib (author): Li A",
        "pub-date (epub): 2020-04-09",
        "kwd-group: virus; lung",
        "## Abstract",
        "It did not help.",
        "## 1 Methods",
        "We excluded:",
        "a. children",
        "b. counts over 10^9 per L",
        "### Dose",
        "It was (1)/(2) g.",
        "## References",
        "1 Lancet 2019 3",
        "## Tables and figures",
        "Table 2: Outcomes By day 28.",
    ]


def test_a_table_without_a_header_keeps_each_cell_in_its_place(write):
    xml = "<table-wrap><table><tr><td>a</td><td>1</td><td>2</td></tr><tr><td>b</td><td/><td>3</td></tr></table></table-wrap>"  # noqa: E501
    assert paragraphs(write("a.xml", xml)) == ["a | 1 | 2", "b |  | 3"]


def test_other_xml_is_text_under_its_names(write):
    xml = """<?xml version="1.0" encoding="ISO-8859-1"?><i:Invoice xmlns:i="urn:i" id="7"><No>A-1</No>
    <Seller><Name>Müller</Name></Seller><Total currency="EUR">840</Total>
    <Note>Up to 10<sup>3</sup> <b>kg</b>.</Note><Note><![CDATA[a < b]]></Note><Paid on="1 May"/></i:Invoice>"""
    assert paragraphs(write("a.xml", xml.encode("latin-1"))) == [
        "# Invoice (id: 7)",
        "No: A-1",
        "# Invoice (id: 7) / Seller",
        "Name: Müller",
        "# Invoice (id: 7)",
        "Total (currency: EUR): 840 | Note: Up to 10 3 kg.",
        "Note: a < b | Paid: on: 1 May",
    ]


def test_entities_are_neither_expanded_nor_fetched(write):
    secret = write("secret.txt", "the password")
    doctype = f'<!DOCTYPE a [<!ENTITY far SYSTEM "{secret.as_uri()}"><!ENTITY x "]>ha"><!ENTITY y "&x;&x;">]>'
    content = read_file(write("a.xml", f"{doctype}<a>&far; &y; &eacute; &amp;</a>"))
    assert content.text == "a: &far; &y; é &"
    assert "&far;, &y;" in content.warnings[0]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [("<?xml version='1.0'?>\n<a>\n<b></a>", "line 3: mismatched tag"), ("<a>" * 5000 + "</a>" * 5000, "too deeply")],
    ids=["broken", "deep"],
)
def test_bad_xml_is_refused_with_its_cause(refusal, xml, cause):
    assert cause in refusal("a.xml", xml)
