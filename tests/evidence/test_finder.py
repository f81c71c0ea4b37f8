import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from axon_nb import Session, downloads
from axon_nb.errors import AxonError, ModelError
from axon_nb.evidence import Finder, indexing, split
from axon_nb.evidence.context import table_head
from axon_nb.evidence.encoder import Encoder
from axon_nb.evidence.finder import Part
from axon_nb.records import Evidence, Passage

# Written and labelled by a language model.
SUPPLIER = json.loads(Path(__file__).with_name("supplier.json").read_bytes())


def source(name, text, version=1):
    return Evidence(name, version, text, split(text))


PASSAGES = [passage for name, text in SUPPLIER["sources"].items() for passage in source(name, text).passages]
QUOTE = PASSAGES[0].evidence


@pytest.fixture(scope="module")
def finder():
    return Finder()


def without(name):
    return [passage for passage in PASSAGES if passage.evidence.name != name]


def test_short_queries_find_their_sentence_and_the_floor_costs_none(finder):
    def missed(floor):
        return {
            query
            for query, answer in SUPPLIER["questions"].items()
            if not any(answer in passage.text for passage in finder.find(query, PASSAGES, floor=floor))
        }

    assert "840 euros" in finder.find("price per tonne", PASSAGES)[0].text
    assert missed(0) <= {"turnover", "lead time"}
    # These two score within the quantised model's difference between processors of the floor.
    assert missed(None) <= {"turnover", "lead time", "headcount"}


def test_the_floor_keeps_out_unrelated_passages(finder):
    assert finder.find("violin sonata", PASSAGES) == []
    assert len(finder.find("violin sonata", PASSAGES, floor=0)) == 5


@pytest.mark.parametrize("floor", [None, 0])
def test_removing_a_source_only_ever_removes_its_own_picks(finder, floor):
    unpicked = 0
    for query in SUPPLIER["questions"]:
        before = finder.find(query, PASSAGES, k=3, floor=floor)
        for name in SUPPLIER["sources"]:
            after = finder.find(query, without(name), k=3, floor=floor)
            kept = [passage for passage in before if passage.evidence.name != name]
            assert after[: len(kept)] == kept
            if kept == before:
                assert after == before
                unpicked += 1
    assert unpicked >= 50


def test_the_order_owes_nothing_to_what_was_searched_before_or_beside(finder):
    everything = finder.find("delivery time", PASSAGES, k=99, floor=0)
    some = PASSAGES[::-2]
    assert Finder().find("delivery time", some, k=99, floor=0) == [found for found in everything if found in some]


def test_ties_go_by_name_and_a_repeated_passage_is_picked_once(finder):
    a, b = (source(name, "The price is 840 euros.").passages for name in "ab")
    assert finder.find("price", b + a + b) == a + b


def test_a_source_is_not_punished_for_being_all_about_the_query(finder):
    rows = "\n\n".join(f"item: {item} | price: 900" for item in ["tin", "zinc", "lead", "copper", "nickel"])
    (best,) = finder.find("price of zinc", PASSAGES + source("list", rows).passages, k=1)
    assert best.text == "item: zinc | price: 900"


def printed(*rows):
    return "\n".join("     ".join(row) for row in rows)


@pytest.mark.parametrize(
    "table",
    [printed, lambda *rows: "\n".join(" | ".join(row) for row in rows)],
    ids=["printed", "with bars"],
)
@pytest.mark.parametrize(
    ("query", "figure"),
    [
        ("zinc shipped from Chile in 2023", "412"),  # by its column head
        ("zinc shipped from Chile in 2019", "733"),
        ("zinc shipped from Norway in 2023", "268"),  # by its title
        ("zinc returned in 2023", "19"),  # by its section
    ],
)
def test_a_row_is_found_by_the_head_of_its_table(finder, table, query, figure):
    def metals(zinc):
        return ("Tin", "55", "56"), ("Lead", "57", "58"), ("Zinc", zinc, "60")

    blocks = [
        "Shipped from Chile",
        table(("Tonnes", "2019", "2018"), *metals("733")),
        "The quay was rebuilt.",
        "Shipped from Chile",
        table(("Tonnes", "2023", "2022"), *metals("412")),
        "The office moved.",
        "Shipped from Norway",
        table(("Tonnes", "2023", "2022"), *metals("268")),
        "A crane was bought.",
        "Stocks",
        table(("Tonnes", "2023", "2022"), ("Sold:",), *metals("84"), ("Returned:",), *metals("19")),
        "The auditor was changed.",
        "Zinc is shipped from several ports.",
    ]
    (best,) = finder.find(query, source("report", "\n\n".join(blocks)).passages, k=1)
    assert best.text.replace("|", "").split() == ["Zinc", figure, "60"]


def test_the_rows_of_a_table_of_words_do_not_lend_each_other_their_words(finder):
    rows = zip(["tin", "zinc", "lead", "copper", "nickel"], ["Lima", "Oslo", "Cairo", "Perth", "Quito"], strict=True)
    plan = source("plan", printed(("Material", "Origin"), *rows) + "\n\nOur tin is inspected on arrival.")
    assert [table_head(passage) for passage in plan.passages] == [[], *[["Material     Origin"]] * 5, []]
    assert finder.find("origin of lead", plan.passages)[0].text == "lead     Cairo"


def test_a_head_that_is_cut_short_within_a_word_is_searched(finder):
    text = f"# {'a ' * 247}zincography\n\n" + printed(("Tonnes", "2023"), ("Tin", "55"), ("Lead", "57"))
    assert finder.find("lead in 2023", source("report", text).passages)[0].text == "Lead     57"


def test_any_span_can_be_searched_to_its_end(finder):
    long = Evidence("notes", 0, "and so on, " * 150 + "a violin sonata")
    spans = [Passage(long, 0, 1650), Passage(long, 0, len(long.text))]
    assert finder.find("violin sonata", spans, k=1, floor=0) == spans[1:]


def test_searching_does_not_count_as_reading(finder):
    read = []
    evidence = Evidence("a", 1, "The price is 840.", ((0, 17),), _on_read=read.append)
    assert finder.find("price", evidence.passages)
    assert read == []


def test_threads_share_a_finder(finder):
    shared, queries = Finder(), list(SUPPLIER["questions"])[:8]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda query: shared.find(query, PASSAGES), queries))
    assert found == [finder.find(query, PASSAGES) for query in queries]


def test_the_cache_is_reused_mended_and_purged(finder, tmp_path):
    folder = tmp_path / "new" / "vectors"
    expected = finder.find("price", QUOTE.passages)
    assert Finder(cache=folder).find("price", QUOTE.passages) == expected
    (file,) = folder.iterdir()
    written = file.stat().st_ino, file.read_bytes()
    assert Finder(cache=folder).find("price", QUOTE.passages) == expected
    assert file.stat().st_ino == written[0]

    file.write_bytes(written[1][:2000] + bytes(500) + written[1][2500:])
    mender = Finder(cache=folder)
    assert mender.find("price", QUOTE.passages) == expected
    assert bytes(500) not in file.read_bytes()

    mender.find("price", source("derived", "The price is 840.", version=0).passages)
    Finder(cache=folder).forget(QUOTE)
    assert list(folder.iterdir()) == []


def test_a_row_follows_an_edit_to_the_head_of_its_table(monkeypatch):
    monkeypatch.setattr(indexing, "LONG", 2)

    def report(first, second):
        tables = [printed(("Tonnes", year), ("Tin", "55"), ("Zinc", n)) for year, n in ((first, "7"), (second, "8"))]
        return "\n\nThe office moved.\n\n".join(tables)

    with Session(":memory:") as s:
        for years, row in ((("2023", "1998"), "Zinc     7"), (("1998", "2023"), "Zinc     8")):
            assert s.evidence.find("zinc in 2023", s.evidence.add("report", report(*years)), k=1)[0].text == row


@pytest.mark.parametrize("store", ["axon.duckdb", ":memory:"])
def test_an_edit_embeds_only_what_it_changed_and_gives_the_very_same_index(finder, tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(indexing, "LONG", 10)
    lines = [f"Lot {n} weighs {n * 7} tonnes." for n in range(20)] + ["Prices are firm."] * 2
    embedded, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, text: embedded.append(text) or encode(self, text))
    edits = [
        ([*lines[:3], "A violin is sold.", *lines[4:]], {lines[3], "A violin is sold."}),
        ([*lines[:3], *lines[4:-1]], {"A violin is sold.", "Prices are firm."}),
        ([*lines[4:-1], *lines[:3]], {lines[4]}),
    ]
    with Session(store) as s:
        s.evidence.find("price", s.evidence.add("lots", "\n\n".join(lines)))
        for edited, changed in edits:
            embedded.clear()
            lots = s.evidence.add("lots", "\n\n".join(edited))
            [(_, patched)] = s._engine.resources.finder._indexes_of([Part(lots, lots.spans)])
            assert set(embedded) == changed
            [(_, anew)] = finder._indexes_of([Part(lots, lots.spans)])
            assert [array.tobytes() for array in patched] == [array.tobytes() for array in anew]


def test_a_cache_that_cannot_be_written_is_only_a_miss(finder, write):
    blocked = Finder(cache=write("file", "not a folder") / "vectors")
    assert blocked.find("price", QUOTE.passages) == finder.find("price", QUOTE.passages)


@pytest.mark.parametrize(("query", "k"), [(" ", 5), (None, 5), ("price", 0), ("price", 2.5), ("price", True)])
def test_bad_arguments_are_refused(finder, query, k):
    with pytest.raises(AxonError, match="Find"):
        finder.find(query, PASSAGES, k=k)


def test_a_model_in_a_folder(finder, tmp_path):
    original = downloads.fetch(finder.name, ["tokenizer.json", "onnx/model_quantized.onnx"])
    shutil.copy(original / "tokenizer.json", tmp_path)
    with pytest.raises(ModelError, match="has none of"):
        Finder(str(tmp_path)).prefetch()
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(ModelError, match="Cannot load"):
        Finder(str(tmp_path)).find("price", PASSAGES)
    shutil.copy(original / "onnx/model_quantized.onnx", tmp_path / "model.onnx")
    assert Finder(str(tmp_path)).find("price", PASSAGES) == finder.find("price", PASSAGES)


SPANISH = source("es", "La fábrica emplea a 212 personas. El precio es de 840 euros por tonelada. Enviamos por tren.")
CHINESE = source("zh", "工厂有212名员工。价格为每吨840欧元。我们通过铁路发货。")


def test_the_default_model_matches_other_languages_word_for_word(finder):
    assert "840" in finder.find("precio por tonelada", SPANISH.passages)[0].text
    assert "840" in finder.find("价格", CHINESE.passages)[0].text
    assert "铁路" in finder.find("铁路", CHINESE.passages)[0].text


def test_the_multilingual_model_matches_meaning_across_languages():
    multilingual = Finder("multilingual")
    questions = [
        ("How many workers are there?", "¿Cuántos trabajadores hay?", "有多少工人？"),
        ("What does it cost?", "¿Cuánto cuesta?", "多少钱？"),
        ("means of transport", "medio de transporte", "运输方式"),
    ]
    for evidence in (SPANISH, CHINESE):
        for answer, queries in zip(evidence.passages, questions, strict=True):
            for query in queries:
                assert multilingual.find(query, evidence.passages, k=1) == [answer], query


def test_sessions_share_one_copy_of_the_model():
    assert Finder()._model() is Finder()._model()
