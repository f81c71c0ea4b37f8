"""A report says what a person set, and each paragraph keeps its place."""

# ruff: noqa: F811

from pathlib import Path

from axon_nb import Policy
from axon_nb.widgets import publications
from tests.grids.prices import FLOW, buyer, m, offers  # noqa: F401
from tests.support import add

ANY = Policy("any", checks=[lambda judgment: True])


def publish(session, *judgments):
    session.prepare([session.accept(one, ANY) for one in judgments], "report.md").commit()
    return Path("report.md").read_text()


def test_a_correction_is_not_footnoted_with_the_value_that_it_replaced(m):
    grid = offers(m)
    text = publish(m, m.correct(grid["a", "price"], 11))
    assert "A person corrected this value." in text and "is 10" not in text
    assert "“10 euros”" in publish(m, m.correct(grid["a", "price"], 12, quote="10 euros"))
    assert "person" not in publish(m, grid["b", "price"])


def test_what_was_made_from_a_correction_says_so(m):
    m.define(FLOW + "flow Outer(doc: Document) { step Inner { apply: Read  given: doc } }")
    run = m.run("Outer", {"doc": add(m, a="The price is 840 euros.")[0]})
    m.correct("Price", 950)
    m.repair().apply()
    text = publish(m, run.latest.result)
    assert "950" in text and "a person corrected" in text.lower() and "840" not in text


def runs(session):
    session.define(FLOW)
    docs = add(session, acme="The price is 10 euros.", birch="The price is 20 euros.", cobalt="The price is 30 euros.")
    return [session.run("Read", {"doc": doc}) for doc in docs]


def test_one_suppliers_price_does_not_replace_anothers_unannounced(m):
    acme, birch, _ = runs(m)
    publish(m, acme)
    assert m.prepare(m.accept(birch, ANY), "report.md").losses == ["report.md would lose 1 paragraph: Price (acme)."]
    assert m.prepare(m.accept(m.correct(acme, 11), ANY), "report.md").losses == []


def test_publishing_again_starts_from_the_files_paragraphs_in_its_order(m):
    acme, birch, cobalt = runs(m)
    m.accept(acme, ANY)
    publish(m, cobalt, birch)
    m.evidence.add("cobalt", text="The price is 31 euros.")
    m.repair().apply()
    m.accept(cobalt.latest, ANY)
    draft = publications.draft(m._reader, acme.result.id, None)
    assert [entry["text"] for entry in draft["entries"] if entry["chosen"]] == ["31", "20", "10"]
