"""What both sides are given: the contracts, the questions, the rules, and the answers to score against.

The contracts and the labels of the hypotheses are from ContractNLI, by Yuta Koreeda and Christopher D. Manning
(2021), Hitachi America, Ltd., CC BY 4.0. The terms and laws in ANSWERS are model-labelled.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

K = 3  # passages for each question


class Question(NamedTuple):
    query: str
    text: str
    kind: type


# The first two are put to each contract, the others to all of them together.
QUESTIONS = {
    "Term": Question("period of years", "For how many years do the obligations last?", int),
    "Law": Question("governing law", "Which state's or country's law governs the agreement?", str),
    "Notice": Question("days of written notice", "How many days of notice must be given?", int),
    "Courts": Question("jurisdiction of the courts", "The courts of which place have jurisdiction?", str),
}
EACH, POOLED = ("Term", "Law"), ("Notice", "Courts")
SUPPORTED = "Do the passages support the claim?"

# Short contracts of the development split, by id. None means that the contract states no term.
ANSWERS = {
    12: (1, "new york"),
    14: (None, "delaware"),
    15: (10, "engl"),
    16: (3, "new york"),
    19: (None, "manitoba"),
    20: (5, "swed"),
    45: (3, "florida"),
    79: (5, "ontario"),
}
FLYER = "Join us for the summer fair. It has been held for 40 years, under the laws of good cheer."


class Claim(NamedTuple):
    source: str
    hypothesis: str
    label: str  # Entailment, Contradiction or NotMentioned
    spans: list[tuple[int, int]]


class Data(NamedTuple):
    texts: dict[str, str]
    answers: dict[str, tuple[int | None, str]]
    claims: list[Claim]
    edits: list[tuple[str, str, str]]  # a source, some of its words, and what they become


def load(path: Path) -> Data:
    data = json.loads(path.read_bytes())
    documents = {f"nda{document['id']}": document for document in data["documents"] if document["id"] in ANSWERS}
    if len(documents) != len(ANSWERS):
        raise SystemExit(f"{path} is not the development split of ContractNLI.")
    claims = [
        Claim(
            name, data["labels"][label]["hypothesis"], found["choice"], [document["spans"][n] for n in found["spans"]]
        )
        for label in data["labels"]
        for name, document in documents.items()
        for found in [document["annotation_sets"][0]["annotations"][label]]
    ]
    edits = [
        ("nda79", "five (5) years", "seven (7) years"),  # an answer
        ("nda16", "reasonable attorney's fees", "no fees"),  # shown only as the context of a passage
        ("nda45", "EXPRESSLY DISCLAIMED", "EXPRESSLY GIVEN"),  # shown to no question
    ]
    texts = {name: document["text"] for name, document in documents.items()}
    return Data(texts, {f"nda{id}": answer for id, answer in ANSWERS.items()}, claims, edits)


def signed_contract(text: str) -> bool | None:
    """The screening rule. A contract with no sign of a signature is for a person to judge."""
    return "confidential" in text.lower() and (bool(re.search("signature|signed|witness", text, re.I)) or None)


def short_enough(years: int) -> bool:
    return years <= 3
