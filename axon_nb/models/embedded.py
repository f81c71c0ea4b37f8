"""A small model that writes, on this machine, with no key or server."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from axon_nb.downloads import fetch, is_folder, with_revision
from axon_nb.errors import ModelError, TooLong
from axon_nb.models import schemas
from axon_nb.models.base import Answer, Reply, Request
from axon_nb.models.process import ModelProcess
from axon_nb.records import digest

NOTICE = (
    "{model} is a very small model. Check what it writes.\n"
    "It cannot reason, or notice that an answer is missing. For real writing, name a larger model."
)

# Without worked examples, these models get far fewer bare values right. An option to abstain went unused.
INSTRUCTION = "Answer the question from the text."
EXAMPLES = (
    (
        "The bridge opened in 1932.\n\nIt is 503 metres long and carries 8 lanes.\n\n"
        "It was built by Dorman Long.\n\nHow long is the bridge in metres?",
        "metres",
        503,
    ),
    (
        "There were 40 polling stations.\n\nTurnout was 61.5 percent.\n\nWhat was the turnout in percent?",
        "percent",
        61.5,
    ),
    (
        "The ferry takes 55 minutes.\n\nIt sails to Tallinn twice a day.\n\nWhere does the ferry sail to?",
        "destination",
        "Tallinn",
    ),
    (
        "The van weighs 2 tonnes.\n\nIts tank holds 70 litres.\n\nIt costs 31,500 dollars.\n\nWhat does the van cost?",
        "dollars",
        31500,
    ),
)
# Fixed spacing leaves no way to run on in white space. Keywords that the grammar lacks are left to validation.
GRAMMAR_OPTIONS = {"lenient": True, "whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
REPLY_TOKENS = 256
_FILES = ("config.json", "tokenizer.json", "*.safetensors")
_OPTIONAL_FILES = ("tokenizer_config.json", "generation_config.json", "chat_template.*", "*.safetensors.index.json")


class EmbeddedModel:
    def __init__(self, source: str) -> None:
        version = ""
        if is_folder(source):
            source = str(Path(source).expanduser().resolve())
            version = _fingerprint(Path(source))
        self.name = f"local:{source}"
        self._source = source
        wording = digest(repr((INSTRUCTION, EXAMPLES, GRAMMAR_OPTIONS, REPLY_TOKENS)))
        self.identity = f"local:{self._source}{version}#{wording}"

    def download(self) -> Path:
        if find_spec("mistralrs") is None:
            raise ModelError(
                "The embedded model needs the mistralrs package, which is not installed. It has no build for Intel "
                'Macs or Windows on ARM.\nName another model, such as "ollama:llama3.2", with --model or AXON_MODEL.'
            )
        return fetch(self._source, _FILES, optional=_OPTIONAL_FILES)

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        loaded = self._load()
        prose = request.stream and schemas.is_text(request.schema)
        wrapped = not prose and not (request.schema.get("type") == "object" and request.schema.get("properties"))
        examples = [] if prose else _examples(wrapped)
        messages = [
            {"role": "system", "content": f"{request.system}\n\n{INSTRUCTION}".lstrip()},
            *examples,
            {"role": "user", "content": request.content},
        ]
        for message in messages:  # half a surrogate pair is no text to the tokenizer
            message["content"] = message["content"].encode(errors="replace").decode()
        job: dict[str, Any] = {
            "messages": messages,
            "temperature": request.temperature,
            "max_tokens": loaded.room(request, [message["content"] for message in messages]),
        }
        if not prose:
            job |= {"grammar_type": "json_schema", "grammar": _grammar(request.schema, wrapped)}
        loaded.introduce()
        output = loaded.process.generate(job, on_text if prose else None)

        value, problem = None, None
        if output.cut_off:
            problem = f"the reply was cut off after {output.output_tokens} tokens"
        elif prose:
            value = output.text
        else:
            try:
                value = json.loads(output.text)["answer"] if wrapped else json.loads(output.text)
            except ValueError:
                problem = "the reply is not JSON"
        return Answer(
            Reply(abstain=True) if _from_examples(value, request.prompt) else Reply(value),
            raw=output.text,
            problem=problem,
            attach=True,
            by="" if is_folder(self._source) else f"local:{with_revision(self._source, loaded.folder)}",
            sent="\n\n".join([INSTRUCTION, *(message["content"] for message in examples)]),
            input_tokens=output.input_tokens,
            output_tokens=output.output_tokens,
            cost=0.0,
        )

    def _load(self) -> _Loaded:
        with _loading:
            if self.identity not in _loaded:
                _loaded[self.identity] = _Loaded(self._source, self.download())
            return _loaded[self.identity]


class _Loaded:
    """What a process keeps of one model."""

    def __init__(self, source: str, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._title, self.folder = Path(source).name, folder
        try:
            config = json.loads((folder / "config.json").read_bytes())
            self._window = int(config["max_position_embeddings"])
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # the tokenizer raises nothing narrower
            raise ModelError(f"{folder} does not hold a language model that can be read: {error!r}") from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._notices = [NOTICE.format(model=self._title)] if "smollm" in self._title.lower() else []
        self.process = ModelProcess(self._title, folder)

    def introduce(self) -> None:
        with _loading:
            if self._notices:
                print(self._notices.pop(), file=sys.stderr)

    def room(self, request: Request, texts: list[str]) -> int:
        """How many tokens the reply may take. Input that leaves no room is refused, never cut."""
        if (request.needs_context or 0) > self._window:
            raise ModelError(
                f"Step {request.step} requires a context of {request.needs_context:,} tokens, "
                f"and {self._title} has {self._window:,}.\nName a larger model."
            )
        used = sum(self._count(text) + 8 for text in texts)  # 8 covers the markup around a message
        wanted = request.max_tokens or REPLY_TOKENS
        if used + min(wanted, REPLY_TOKENS) > self._window:
            raise TooLong(
                f"The input of step {request.step} is too long: about {used:,} tokens, and {self._title} holds "
                f"{self._window:,} with its reply.\nNarrow it with a Find step first, or name a larger model."
            )
        return min(wanted, self._window - used)

    def _count(self, text: str) -> int:
        sample = text[: self._window * 100]  # enough to refuse a whole book without tokenizing it
        return len(self._tokenizer.encode(sample)) * len(text) // max(len(sample), 1)


_loaded: dict[str, _Loaded] = {}
_loading = threading.Lock()


def _examples(wrapped: bool) -> list[dict[str, str]]:
    return [
        message
        for question, field, value in EXAMPLES
        for message in (
            {"role": "user", "content": question},
            {"role": "assistant", "content": json.dumps({"answer" if wrapped else field: value})},
        )
    ]


def _from_examples(value: Any, prompt: str) -> bool:
    """Whether the model, finding no answer in its input, took one from our examples. That must not pass as fact."""
    if isinstance(value, dict | list):
        return any(_from_examples(part, prompt) for part in (value.values() if isinstance(value, dict) else value))
    return any(value == ours and _letters(str(ours)) not in _letters(prompt) for _, _, ours in EXAMPLES)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _grammar(schema: schemas.Schema, wrapped: bool) -> str:
    if wrapped:  # a bare number has no closing mark, and the model then writes digits without end
        inner, definitions = schemas.detach(schema)
        schema = schemas.record({"answer": inner}, definitions)
    return json.dumps({**schemas.closed(schema), "x-guidance": GRAMMAR_OPTIONS})


def _fingerprint(folder: Path) -> str:
    """Changes when the model in a folder does, without reading its weights."""
    files = sorted(path for pattern in _FILES + _OPTIONAL_FILES for path in folder.glob(pattern) if path.is_file())
    return "@" + digest(repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]))
