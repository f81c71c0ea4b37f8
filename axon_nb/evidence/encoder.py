"""An embedding model: from one text to a vector for the whole and a vector for each token."""

import unicodedata
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from axon_nb.errors import ModelError
from axon_nb.networks.network import Floats, Network
from axon_nb.records import digest, shorten

_WINDOW = 256  # tokens a pass; a longer text takes several, so none of it is lost
_UNKNOWN = ("[UNK]", "<unk>")


class Encoded(NamedTuple):
    whole: Floats
    ids: list[int]
    tokens: Floats


class Encoder:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_WINDOW)
            self._run = Network(weights)
            self._unknown = {self._tokenizer.token_to_id(token) for token in _UNKNOWN}
            if self._run(self._tokenizer.encode("a first text").ids).ndim != 2:
                raise ValueError("its first output is not one vector for each token")
        except Exception as error:  # each library has its own, and tokenizers raises plain Exception
            raise ModelError(f"Cannot load the embedding model {weights}: {shorten(str(error), 200)}") from None
        stat = weights.stat()
        self.identity = digest(f"{weights} {stat.st_size} {stat.st_mtime_ns}")

    def encode(self, text: str) -> Encoded:
        """Unit vectors. One text a call, since a quantised model's output shifts with the rest of a batch."""
        windows, words = self._tokenized(text)
        vectors = np.concatenate([self._run(window) for window in windows])
        whole = unit(vectors.mean(axis=0))
        for at, token in words.items():
            if token < 0:
                vectors[at] = np.random.default_rng(-1 - token).standard_normal(len(whole))
        return Encoded(whole, list(words.values()), unit(vectors[list(words)]))

    def words(self, text: str) -> list[int]:
        """The ids of its words, without running the model."""
        return list(self._tokenized(text)[1].values())

    def _tokenized(self, text: str) -> tuple[list[list[int]], dict[int, int]]:
        """The tokens of each pass, and each word's id by its place among them all."""
        # NFKC undoes a PDF's ligatures and full-width digits. The tokenizer refuses lone surrogates.
        text = " ".join(unicodedata.normalize("NFKC", text).split()).encode(errors="replace").decode()
        first = self._tokenizer.encode(text)
        windows = [first, *first.overflowing]
        ids = [token for window in windows for token in window.ids]
        surfaces = [text[start:end].strip() for window in windows for start, end in window.offsets]
        for at, surface in enumerate(surfaces):
            if ids[at] in self._unknown:
                # What the model has no token for, such as most Chinese in an English model, matches only itself.
                ids[at] = -1 - zlib.crc32(surface.encode())
        words = [at for at, surface in enumerate(surfaces) if _is_word(surface)] or [0]
        return [window.ids for window in windows], {at: ids[at] for at in words}


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _is_word(surface: str) -> bool:
    return any(char.isalnum() or char == "%" or unicodedata.category(char) == "Sc" for char in surface)
