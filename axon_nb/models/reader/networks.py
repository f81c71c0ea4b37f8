"""The two models that read: one marks the span that answers a question, one says whether a text entails a claim."""

from __future__ import annotations

import ctypes
import json
import sys
import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import ByteLevelBPETokenizer, Tokenizer

from axon_nb.downloads import fetch, with_revision
from axon_nb.errors import ModelError
from axon_nb.models.reader import ENTAILMENT, READER
from axon_nb.networks.network import Floats, Network
from axon_nb.records import shorten

_FILES = {
    READER: ("config.json", "model.safetensors", "vocab.json", "merges.txt"),
    ENTAILMENT: ("config.json", "model.safetensors", "tokenizer.json"),
}
WINDOW = 500  # tokens of question and text in one pass
LONGEST_QUESTION = 200  # tokens
_LONG = 128  # tokens of a pass whose memory is worth giving back
# glibc keeps what a thread has freed for that thread, and every run has new threads. Other C libraries lack this.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class _Loaded:
    def __init__(self, name: str) -> None:
        folder = fetch(name, _FILES[name])
        try:
            self.labels = json.loads((folder / "config.json").read_bytes()).get("label2id")
            self.tokenizer = _tokenizer(folder)
            network = Network(folder / "model.safetensors", threads=0)
        except Exception as error:  # each library has its own, and tokenizers raises plain Exception
            raise ModelError(f"Cannot load {name} from {folder}: {shorten(str(error), 200)}") from None
        # A check reads again what a step has just read. The key is token ids, and stays in memory.
        self._network = lru_cache(maxsize=256)(network)
        self._name = with_revision(name, folder)

    def run(self, ids: tuple[int, ...]) -> Floats:
        if (used := _used.get()) is not None:
            used[self._name] += len(ids)
        with _turn:
            output = self._network(ids)
        if len(ids) > _LONG and _trim:
            _trim(0)
        return output

    def encode(self, text: str) -> Any:
        # Half a surrogate pair is no text to the tokenizer. One "?" takes its place, so offsets hold.
        return self.tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)


def _tokenizer(folder: Path) -> Any:
    if (folder / "vocab.json").exists():
        return ByteLevelBPETokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"), trim_offsets=True)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


_loaded: dict[str, _Loaded] = {}
_loading = threading.Lock()
_turn = threading.Semaphore(2)  # each pass spreads over the cores; a second fills its gaps, and more only cost memory
_used: ContextVar[Counter[str] | None] = ContextVar("used", default=None)


@contextmanager
def metered() -> Iterator[Counter[str]]:
    """Counts the tokens that each model reads on this thread."""
    used = Counter[str]()
    token = _used.set(used)
    try:
        yield used
    finally:
        _used.reset(token)


def download_all() -> None:
    for name, files in _FILES.items():
        fetch(name, files)


def _model(name: str) -> _Loaded:
    with _loading:
        if name not in _loaded:
            _loaded[name] = _Loaded(name)
        return _loaded[name]


class Marked(NamedTuple):
    """What the reader made of one text. A span's margin is how far its score is above that of "no answer"."""

    starts: list[int]  # where each token starts in the text
    ends: list[int]
    margins: Floats  # by first token and last token

    def tokens(self, start: int, end: int) -> tuple[int, int]:
        """The first and the last token that these characters touch."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end) - 1


def mark(question: str, texts: Sequence[str]) -> list[Marked]:
    """Texts are read together, as many as fit a pass, since the reader chooses better among rivals."""
    model = _model(READER)
    begin, end = model.tokenizer.token_to_id("<s>"), model.tokenizer.token_to_id("</s>")
    head = (begin, *model.encode(question).ids[:LONGEST_QUESTION], end, end)
    room = WINDOW - len(head)
    encoded = [model.encode(" " + text) for text in texts]
    marked = []
    for group in _groups([len(one.ids) for one in encoded], room):
        logits = model.run((*head, *[id for at in group for id in encoded[at].ids][:room], end))
        nothing, rest = logits[0].sum(), logits[len(head) : -1]
        for at in group:
            size = len(encoded[at].ids)
            own, rest = rest[:size], rest[size:]
            offsets = encoded[at].offsets[: len(own)]
            margins = np.add.outer(own[:, 0], own[:, 1]) - nothing
            margins[np.tril_indices(len(own), -1)] = -np.inf
            marked.append(Marked([max(a - 1, 0) for a, _ in offsets], [b - 1 for _, b in offsets], margins))
    return marked


class Odds(NamedTuple):
    entailment: float
    neutral: float
    contradiction: float


def weigh(premise: str, claim: str) -> Odds:
    model = _model(ENTAILMENT)
    begin, end = model.tokenizer.token_to_id("[CLS]"), model.tokenizer.token_to_id("[SEP]")
    tail = (end, *model.encode(claim).ids[:LONGEST_QUESTION], end)
    logits = model.run((begin, *model.encode(premise).ids[: WINDOW - len(tail)], *tail))
    odds = np.exp(logits - logits.max())
    return Odds(*(float(odds[model.labels[label]] / odds.sum()) for label in Odds._fields))


def _groups(sizes: list[int], room: int) -> Iterator[list[int]]:
    group: list[int] = []
    for at, size in enumerate(sizes):
        if group and sum(sizes[other] for other in group) + size > room:
            yield group
            group = []
        group.append(at)
    if group:
        yield group
