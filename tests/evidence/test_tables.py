import numpy as np
import pandas as pd
import pytest

from axon_nb.evidence import read_file, read_value

CSV = "item,origin,price\nsteel,Spain,840\nzinc,Peru,2400\n"
ROWS = ["item: steel | origin: Spain | price: 840", "item: zinc | origin: Peru | price: 2400"]


@pytest.mark.parametrize(
    "data",
    [
        CSV,
        CSV.replace(",", ";"),
        CSV.replace(",", " , "),
        CSV.replace(",", "\t").encode("utf-16"),
        "sep=:\r\n" + CSV.replace(",", ":"),
        CSV.replace("\n", ",,\n"),
        CSV.replace("\n", "\n\n"),
        CSV.replace("zinc", "item,origin,price\nzinc"),
        f"```csv\n{CSV}```\n",
    ],
)
def test_csv_reads_the_same_however_it_was_saved(passages_of, data):
    assert passages_of("a.csv", data) == ROWS


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("Price list,,\n,,\n" + CSV, ["Price list", *ROWS]),
        ("Seller,Acme,\nDate,2025-01-31,\n" + CSV, ["Seller | Acme", "Date | 2025-01-31", *ROWS]),
        ("Seller,Acme\n\nitem,price\nsteel,840\n", ["Seller | Acme", "item: steel | price: 840"]),
        ("item,price\n\nsteel,840\n", ["item: steel | price: 840"]),
        (CSV + "\nStock\nsite,bays,tonnes\nVigo,2,90\n", [*ROWS, "Stock", "site: Vigo | bays: 2 | tonnes: 90"]),
        (CSV + "\ntin,Laos,n/a\n", [*ROWS, "item: tin | origin: Laos | price: n/a"]),
        ("item,price\n,EUR/t\nsteel,840\n", ["item: steel | price (EUR/t): 840"]),
        ("item;price\nsteel;840,50\nzinc;1.200,5\n", ["item: steel | price: 840,50", "item: zinc | price: 1.200,5"]),
        ("steel,840\nzinc,2400\n", ["steel | 840", "zinc | 2400"]),
        (",2023,2024\nsteel,800,840\n", ["steel | 2023: 800 | 2024: 840"]),
        (",price\nsteel,840\n", ["steel | price: 840"]),
        ("code,land\nA007,NA\n007,\n", ["code: A007 | land: NA", "code: 007"]),
        ('item,note\nsteel,"Good. Late,\ntwice."\n', ["item: steel | note: Good. Late, twice."]),
        ("Seller,Acme\nPrice,840\nPort,Vigo\n", ["Seller | Acme", "Price | 840", "Port | Vigo"]),
        ("price\n840\n900\n", ["price: 840", "price: 900"]),
        ("Read me\nExported by Ann\n", ["Read me", "Exported by Ann"]),
    ],
)
def test_the_header_is_found_and_values_stay_as_typed(passages_of, data, expected):
    assert passages_of("a.csv", data) == expected


def test_each_part_of_a_long_row_names_the_row(passages_of):
    parts = passages_of("a.csv", f"item,note,price\nsteel,{'very good ' * 120},840\n")
    assert len(parts) == 3
    assert all(part.startswith("item: steel | note: ") for part in parts)
    assert parts[-1].endswith("price: 840")
    assert "".join(parts).count("good") == 120


def test_markdown_tables_are_rewritten_and_the_rest_is_kept(write):
    code = "```\n| a | b |\n|---|---|\n| 1 | 2 |\n```\n"
    text = f"# *Prices*\n\n| item | price |\n|:--|--:|\n| steel | 840 |\n\n{code}"
    assert read_file(write("a.md", text)).text == f"# *Prices*\n\nitem: steel | price: 840\n\n{code}"
    ragged = "| item | price |\n|---|---|\n| steel | 840 | net |\n"
    assert read_file(write("a.md", ragged)).text == ragged


def test_json_records_name_their_owner(passages_of):
    data = '{"ok": true, "name": "Acme", "offers": [{"item": "tin", "price": 1.50, "tags": ["a", "b"], "end": null}]}'
    assert passages_of("a.json", data) == [
        "ok: true | name: Acme",
        "name: Acme | offers.item: tin | offers.price: 1.50 | offers.tags: a; b | offers.end: null",
    ]
    assert passages_of("a.jsonl", '{"a": 1, "a": 2}\r\n\r\n{"b": {"c": 3}}') == ["a: 1 | a: 2", "b.c: 3"]


def test_a_data_frame_keeps_its_types_and_labels():
    frame = pd.DataFrame(
        {
            "item": ["steel", "zinc"],
            "tonnes": [24, 10**17 + 1],
            "share": np.array([0.1, np.nan], dtype="float32"),
            "due": pd.to_datetime(["2025-03-14", None]),
        }
    )
    expected = "item: steel | tonnes: 24 | share: 0.1 | due: 2025-03-14\n\nitem: zinc | tonnes: 100000000000000001"
    assert read_value(frame).text == read_value(frame.set_index("item")).text == expected


@pytest.mark.parametrize("groups", [",2023,,2024,", ",2023,2023,2024,2024", "Prices\n,2023,,2024,"])
def test_a_row_of_groups_joins_the_header(passages_of, groups):
    found = passages_of("a.csv", f"{groups}\nitem,low,high,low,high\ntin,1,2,3,4\nzinc,5,6,7,8")
    assert found[-2] == "item: tin | 2023 low: 1 | 2023 high: 2 | 2024 low: 3 | 2024 high: 4"


def test_a_long_cell_is_cut_between_its_sentences(passages_of):
    sentence = "The supplier shall not charge more than the price that stands in the order."
    parts = passages_of("a.csv", f"item,note\nsteel,{' '.join([sentence] * 9)}\n")
    assert [part.removeprefix("item: steel | note: ").replace(sentence, "").strip() for part in parts] == ["", ""]
