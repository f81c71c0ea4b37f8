"""Some servers drop the input that does not fit, and answer 200. Lineage must not list text the model never saw."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from unicodedata import category

import httpx2

from axon_nb.errors import TooLong
from axon_nb.models import faults
from axon_nb.models.endpoints import Endpoint

_SMALLEST_WINDOW = 2048  # Ollama's least default, in tokens
_TEMPLATE = 200  # tokens that a chat template may add
_KEPT = 32  # Ollama cuts to half its window, plus half of the first few tokens, which it keeps
_REFUSES_FROM = (0, 13)  # by this version, Ollama's own API honours `truncate: false`
_FAULTS = (httpx2.HTTPError, ValueError, LookupError, TypeError)

# No tokenizer in use makes one token of more than one of these: two Chinese or Japanese characters on average,
# a word, three digits, or a run of marks that stands alone, such as a table's bar.
_PIECE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_\u3040-\u9fff]+|\d{1,3}|(?<!\S)[^\w\s]+(?!\S)")


def fewest_tokens(text: str) -> int:
    # Vowel signs, accents and joiners are no `\w`, and would cut a word of Hindi into four.
    within_words = {ord(char): None for char in set(text) if category(char) in ("Mn", "Mc", "Me", "Cf")}
    return len(_PIECE.findall(text.translate(within_words) if within_words else text))


class Cuts:
    """Watches over one request."""

    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient, step: str, texts: Sequence[str]) -> None:
        self._endpoint, self._http, self._step, self._texts = endpoint, http, step, texts
        self._root = endpoint.url.removesuffix("/v1")
        self._fits = False  # Ollama itself has said so
        self.window: int | None = None

    async def prevent(self) -> None:
        """A token is at least a byte, so a short input needs no asking."""
        size = sum(len(text.encode()) for text in self._texts)
        if self._endpoint.provider == "ollama" and size + _TEMPLATE > _SMALLEST_WINDOW:
            await self._ask_ollama()

    async def detect(self, read: int, written: int) -> None:
        """From the server's counts of tokens."""
        cut = not self._fits and 0 < read < 0.8 * sum(map(fewest_tokens, self._texts)) - 100
        # Ollama's cuts leave a count just above a round one, which hints at Ollama under another name.
        provider = self._endpoint.provider
        if provider == "ollama" or (provider == "openai" and read >= 256 and read % 256 <= _KEPT):
            self.window = await self._ollama_window()
        if self.window and 0 <= read - self.window // 2 <= _KEPT and not (cut or self._fits):
            await self._ask_ollama()  # the input may be just that long
            cut = not self._fits
        if cut or (self.window and read + written > self.window):  # it also drops input to go on writing
            raise self._too_long(
                f"the server dropped part of the input (it read {read:,} tokens and wrote {written:,}), "
                "so the reply is not used"
            )

    async def _ask_ollama(self) -> None:
        """Its OpenAI API always cuts, but its own can refuse. It caches what it read, for the real request."""
        with suppress(*_FAULTS):
            version = (await self._http.get(f"{self._root}/api/version", timeout=5)).json()["version"]
            if tuple(map(int, re.findall(r"\d+", version)[:3])) < _REFUSES_FROM:
                return
            roles = zip(("system", "user"), self._texts, strict=True)
            trial = {
                "model": self._endpoint.model,
                "messages": [{"role": role, "content": text} for role, text in roles],
                "truncate": False,
                "stream": False,
                "options": {"num_predict": 1},
            }
            response = await self._http.post(f"{self._root}/api/chat", json=trial)
            if response.is_error and faults.ABOUT_LENGTH.search(response.text):
                self.window = await self._ollama_window()
                raise self._too_long("the server would drop part of the input, so it was not asked")
            self._fits = response.is_success and "prompt_eval_count" in response.json()

    async def _ollama_window(self) -> int | None:
        """The context that the running model was given, which is often far below what it could take."""
        names = {self._endpoint.model.lower(), f"{self._endpoint.model.lower()}:latest"}
        with suppress(*_FAULTS):
            running = (await self._http.get(f"{self._root}/api/ps", timeout=5)).json()["models"]
            return next((int(model["context_length"]) for model in running if model["name"].lower() in names), None)
        return None

    def _too_long(self, what: str) -> TooLong:
        window = f" Ollama runs it with {self.window:,} tokens; see OLLAMA_CONTEXT_LENGTH." if self.window else ""
        return TooLong(f"Step {self._step} is too long for {self._endpoint.name}: {what}.\n{faults.NARROW}{window}")
