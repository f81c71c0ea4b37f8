"""Word, Markdown and HTML; tracked changes; and what a preview and a purge say of the files."""

import zipfile
from random import Random

import docx
import duckdb
import lxml.html
import pytest
from lxml import etree
from markdown_it import MarkdownIt

from axon_nb import AxonError
from axon_nb.evidence.formats.word.xml import W
from tests.reports.clerk import MEMO, SOURCES, add, facts

PRICE, STAFF = "The price is 840 euros per tonne.", "The mill employs 310 people."
RICH = """# Vetting

The price is **840 euros** per tonne.[^own] See [the *site*](https://mill.example/a?b=1&c).

## Terms

3. Delivery takes six weeks.
   - The mill employs 310 people.
4. The roof leaks in winter.

| Item | Finding |
|---|--:|
| Boiler | The boiler was replaced in 2019. |

> Fire exits were in good order.

[^own]: Before tax.
"""


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return [etree.fromstring(archive.read(f"word/{name}.xml")) for name in ("document", "footnotes")]


def read(path, without="del"):
    """Its paragraphs with their styles and footnotes, once the changes of one kind are taken out."""
    document, footnotes = parts(path)
    notes = {note.get(W + "id"): "".join(note.itertext()) for note in footnotes}
    found = []
    for paragraph in document.iter(W + "p"):
        if paragraph.find(f"{W}pPr/{W}rPr/{W}{without}") is None:
            kept = [run for run in paragraph.iter(W + "r") if run.getparent().tag != W + without]
            text = "".join(
                f"^({notes[p.get(W + 'id')].strip()})" if p.tag == W + "footnoteReference" else p.text or ""
                for run in kept
                for p in run
            )
            style = paragraph.find(f"{W}pPr/{W}pStyle")
            found.append(("" if style is None else style.get(W + "val"), text))
    return [one for one in found if one != ("", "")]


def test_word_has_footnotes_headings_lists_and_tables(s):
    done = s.report("memo", RICH, over=add(s)).export("memo.docx")
    assert "marked as unsupported" in repr(done)
    assert read("memo.docx")[:2] == [
        ("Heading1", "Vetting"),
        ("", f"{PRICE}^(Before tax.)^(quote: “{PRICE}”) See the site. [not found in the sources]"),
    ]
    word = docx.Document("memo.docx")
    assert [run.text for run in word.paragraphs[1].runs if run.bold] == ["840 euros"]
    assert word.paragraphs[1].hyperlinks[0].address == "https://mill.example/a?b=1&c"
    assert [p._p.pPr.numPr.ilvl.val for p in word.paragraphs if p.style.name == "List Paragraph"] == [0, 1, 0]
    assert [cell.text for cell in word.tables[0].rows[0].cells] == ["Item", "Finding"]


def test_an_exported_file_can_become_the_text(s, tmp_path):
    first = s.report("memo", RICH, over=add(s))
    first.export("memo.docx")
    docx.Document("memo.docx").save("mine.docx")
    again = s.report("mine", path="mine.docx", over=add(s))
    assert facts(again) == facts(first)
    assert "The price is **840 euros** per tonne.[^1] See [the](https://mill.example/a?b=1&c)" in again.text
    assert "3. Delivery takes six weeks.\n   - The mill" in again.text


def test_a_word_file_of_ones_own(s, tmp_path):
    word = docx.Document()
    word.add_heading("Vetting", 0)
    word.add_paragraph("The price is ").add_run("${price} euros").italic = True
    word.add_paragraph("# 2 * <3> is no markup.")
    word.add_paragraph(STAFF, style="List Bullet")
    word.sections[0].header.paragraphs[0].text = "Draft"
    word.save("memo.docx")
    before = (tmp_path / "memo.docx").read_bytes()
    report = s.report("memo", path="memo.docx", over=add(s), given={"price": 840})
    assert [one.text for one in report.sentences] == [
        "Vetting",
        "The price is 840 euros",
        "# 2 * <3> is no markup.",
        STAFF,
    ]
    assert "headers and footers are not checked" in repr(report)
    with pytest.raises(AxonError, match="never written"):
        report.export("memo.docx", overwrite=True)
    assert (tmp_path / "memo.docx").read_bytes() == before
    (tmp_path / "memo.docx").write_bytes(before[:500])
    with pytest.raises(AxonError, match="damaged"):
        report.update()
    assert report.sentences[-1].support == "supported"


def test_markdown_is_the_authors_own_with_footnotes(s, tmp_path):
    report = s.report("memo", MEMO, over=add(s))
    s.withdraw("audit", "it was of another mill")
    report.export("memo.md")
    text = (tmp_path / "memo.md").read_text()
    assert text.startswith(
        "# Vetting\n\nThe price is **840 euros** per tonne.[^1] The defect rate was 1.2 percent.[^2] "
    )
    assert "**\\[out of date: audit is withdrawn (it was of another mill)\\]**" in text
    assert f"[^1]: quote: “{PRICE}”\n\n[^2]: audit, which is withdrawn.\n" in text


@pytest.mark.parametrize("suffix", ["docx", "md", "html"])
def test_what_is_unsupported_or_out_of_date_is_marked(s, tmp_path, suffix):
    (tmp_path / "quote.md").write_text(PRICE)
    (tmp_path / "memo.txt").write_text(f"{PRICE} The mill employs 3 people. The roof leaks badly.")
    report = s.report("memo", path="memo.txt", over=[*s.evidence.load("quote.md"), *add(s, brochure=STAFF)])
    (tmp_path / "quote.md").write_text("It is free.")
    (tmp_path / "memo.txt").write_text("Anew.")
    report.export(path := tmp_path / f"out.{suffix}")
    text = str(read(path)) if suffix == "docx" else path.read_text()
    for said in (
        "out of date: the file of quote has changed",
        "contradicted by a source",
        "Against it: brochure",
        "not found in the sources",
        "memo.txt has changed",
    ):
        assert said in text


def test_a_sources_or_a_models_text_never_becomes_markup(s, tmp_path):
    hostile = "<script>x</script> **b** [l](http://x.example) ${price} \x07 | # &amp; has a price."
    report = s.report("memo", ask={"<i>H</i>": "What of the price?"}, over=add(s, **{"<b>n</b>": hostile}))
    shown = hostile.replace("\x07", "\ufffd")
    assert [one.text for one in report.sentences] == ["<i>H</i>", shown]
    report.edit(report.sentences[1], "\\&amp; has a price.")
    for name in ("a.html", "a.md", "a.docx"):
        report.export(name)
    page = lxml.html.parse(tmp_path / "a.html").getroot().find("body")
    assert not {"script", "b", "i", "strong"} & {element.tag for element in page.iter()}
    assert hostile[:40] in page.text_content()
    assert not {"script", "b", "i", "strong", "a"} & {
        e.tag for e in lxml.html.fromstring(MarkdownIt().render((tmp_path / "a.md").read_text())).iter()
    }
    assert f"<b>n</b>: “{shown}”" in read("a.docx")[1][1]
    assert "<script>" not in report._repr_html_()


def test_tracked_changes_are_only_what_changed(s):
    report = s.report("memo", MEMO, over=add(s))
    with pytest.raises(AxonError, match="not been exported"):
        report.export("memo.docx", changes=True)
    report.export("memo.docx")
    report.edit("price", "The price is **840 euros** per kilo.")
    report.export("look.html")
    report.export("memo-2.docx", changes=True)
    report.edit("employs", None)
    assert "since memo.docx" in repr(report.export("memo-2.docx", changes=True))
    document, _ = parts("memo-2.docx")
    changed = {
        kind: ["".join(one.itertext()) for one in document.iter(W + kind) if len(one)] for kind in ("del", "ins")
    }
    assert [*filter(None, changed["del"])] == ["tonne", STAFF]
    assert [*filter(None, changed["ins"])] == ["kilo", " [not found in the sources]"]


def test_rejecting_gives_the_old_file_and_accepting_the_new(s):
    lines = [text for source in SOURCES.values() for text in source.split("\n\n")] + ["The roof leaks in winter."]

    def block(random):
        one, two = random.sample(lines, 2)
        return random.choice(
            [f"## {one}", f"{one} {two}", f"- {one}\n- {two}", f"| A | B |\n|-|-|\n| x | {one} |", "---"]
        )

    docs, random = add(s), Random(0)
    blocks = [block(random) for _ in range(5)]
    s.report("memo", "\n\n".join(blocks), over=docs).export("0.docx")
    for turn in range(1, 16):
        at = random.randrange(len(blocks) + 1)
        blocks[at : at + random.randrange(3)] = [block(random) for _ in range(random.randint(len(blocks) < 3, 2))]
        report = s.report("memo", "\n\n".join(blocks))
        report.edit(random.choice(report.sentences), random.choice([None, random.choice(lines)]))
        report.export(f"{turn}-tracked.docx", changes=True)
        report.export(f"{turn}.docx")
        assert read(f"{turn}-tracked.docx", without="ins") == read(f"{turn - 1}.docx")
        assert read(f"{turn}-tracked.docx", without="del") == read(f"{turn}.docx")


def test_a_preview_names_the_files_and_an_export_is_named_while_out_of_date(s, tmp_path):
    report = s.report("memo", MEMO, over=add(s))
    report.export("memo.docx")
    assert f"Published: memo.docx, sentence 2: “{PRICE}”" in repr(s.what_if("quote"))
    assert "out of date" not in repr(report)
    s.withdraw("quote")
    report.update()
    assert "The export memo.docx is out of date" in repr(report)
    report.export("memo.docx")
    assert "The export" not in repr(report)
    (tmp_path / "memo.docx").write_text("mine")
    with pytest.raises(AxonError, match="was edited"):
        report.export("memo.docx")


def test_a_purge_reaches_reports(s, tmp_path, clerk):
    secret = "The zebra discount is forty percent for this customer only."
    docs = add(s, **SOURCES, deal=f"{secret}\n\nPin: 77x19")

    def model(request):
        return f"They get a big okapi rebate. {STAFF}" if request.step == "draft" else clerk(request)

    own = s.report("own", f"{secret} {PRICE} There is a discount for this customer. The pin is secret.", over=docs)
    own.edit("The price", f"So {secret}")
    drafted = s.report("drafted", ask={"Deal": "What is the discount?"}, over=docs, model=model)
    own.export("own.docx")
    drafted.export("drafted.md")
    notes = s.purge("deal").notes
    assert [name for name in ("own.docx", "drafted.md") if not any(name in note for note in notes)] == []
    assert own.text == "(Purged.) (Purged.) There is a discount for this customer. The pin is secret."
    assert drafted.text == f"## Deal\n\n(Purged.) {STAFF}\n"
    own.update()
    assert own.retract(own.sentences[1]).support == "supported"
    own.export("own-2.docx", changes=True)
    assert "zebra" not in str(read("own-2.docx", without="ins"))
    s.export_parquet("dump")
    stored = str([duckdb.read_parquet(str(file)).fetchall() for file in (tmp_path / "dump").glob("*.parquet")])
    assert [word for word in ("zebra", "okapi", "77x19") if word in stored] == []
