"""The request that most model tests make."""

from dataclasses import replace

from axon_nb.models import Request
from axon_nb.records import Evidence

SENTENCES = ["The offer is valid for 30 days.", "We sell the flake at 840 euros per tonne.", "It ships from Gdansk."]
TEXT = "\n\n".join(SENTENCES)
QUOTE = Evidence("quote", 1, TEXT, tuple((TEXT.index(s), TEXT.index(s) + len(s)) for s in SENTENCES))
OFFER = {"type": "object", "properties": {"euros_per_tonne": {"type": "number"}}, "required": ["euros_per_tonne"]}


def question(ask="What is the price per tonne?", **changes):
    return replace(Request("Price", "", f"{TEXT}\n\n{ask}", {"type": "number"}, tuple(QUOTE.passages)), **changes)
