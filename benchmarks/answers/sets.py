"""Five sets of documents, with six wordings of each question. Half of the documents and of the wordings are held out.

Contracts are Kleister-NDA (Applica, 2020), trials are from Yun and others (2024), and filings from FinanceBench (Islam
and others, 2023). The data folder holds kleister-nda/, trials/ and filings/, each with its expected.csv.
"""

import csv
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

NAMES = ("contracts", "trials", "filings", "invoices", "everyday")
DOCUMENTS = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}
_WORDINGS = {"tuning": slice(0, 3), "held-out": slice(3, 6), "all": slice(None)}


class Asked(NamedTuple):
    field: str
    words: str
    type: str
    expected: Any  # None if the document states none


class Document(NamedTuple):
    name: str
    source: Path | str  # a file, or the text
    questions: list[Asked]


def documents(name: str, part: str, data: Path) -> Iterator[Document]:
    if name == "contracts":
        for row in _rows(data / "kleister-nda")[DOCUMENTS[part]]:
            path = data / "kleister-nda" / "pdf" / f"{row['document']}.pdf"
            yield Document(row["document"][:6], path, _questions("contract", row, part))
    elif name == "trials":
        for row in _rows(data / "trials")[DOCUMENTS[part]]:
            called = _read("labels")["trial"][row["document"]]
            labels = row | dict(zip(("intervention", "comparator", "outcome"), called, strict=True))
            path = data / "trials" / "papers" / f"{row['document']}.xml"
            yield Document(row["document"], path, _questions("trial", labels, part))
    elif name == "filings":
        for stem, labels in list(_read("labels")["filing"].items())[DOCUMENTS[part]]:
            questions = _questions("filing", labels | {"earlier": labels["year"] - 1}, part)
            yield Document(stem, data / "filings" / f"{stem}.pdf", [one for one in questions if one.field in labels])
    else:
        for kind, written in _read(name).items():
            for number, labels in list(enumerate(written))[DOCUMENTS[part]]:
                yield Document(f"{kind}-{number}", labels["text"], _questions(kind, labels, part))


def _questions(kind: str, labels: dict[str, Any], part: str) -> list[Asked]:
    return [
        Asked(field, words.format(**labels), type, None if labels.get(field, "") == "" else labels[field])
        for field, (type, *wordings) in _read("wordings")[kind].items()
        for words in wordings[_WORDINGS[part]]
    ]


def _rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "expected.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
