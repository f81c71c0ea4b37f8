"""What a report is: its text, its sources, its values and its model. The store keeps it as an event."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from axon_nb import files
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.content import MOST_BYTES, Unreadable
from axon_nb.evidence.formats.plain import decode
from axon_nb.lineage.reports import PURGED, Section, text_of_sections
from axon_nb.records import digest
from axon_nb.reports.markup import Document
from axon_nb.reports.values import Given
from axon_nb.storage.journal import encode
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Row

LONGEST = 1_000_000  # characters of a report


@dataclass(frozen=True)
class Definition:
    name: str
    model: str
    identity: str  # the model's
    paths: list[str] = field(default_factory=list)  # folders, globs and files
    sources: list[str] | None = None  # None, with no paths, for all that the store has
    given: dict[str, Given] = field(default_factory=dict)
    file: str = ""  # the author's own, which is followed
    encoding: str | None = None  # of its sources' text files
    questions: dict[str, str] = field(default_factory=dict)  # of a draft, by heading

    # Set when its text is stored
    text: str = ""  # an id in `texts`, of its sections
    keys: list[str] = field(default_factory=list)  # each sentence's
    read: str = ""  # a digest of the file
    problems: list[str] = field(default_factory=list)  # what the file has and the report lacks


def stored(ledger: Ledger, name: str) -> Definition:
    ledger.sync()
    known = ledger.state.reports.definitions
    if name not in known:
        hint = did_you_mean(name, known) or " To make one, give its text, its file or its questions."
        raise AxonError(f"No report is called {name!r}.{hint}")
    return Definition(**known[name].data["definition"])


def sections_of(ledger: Ledger, definition: Definition) -> list[Section]:
    found: list[Section] = json.loads(ledger.text(definition.text)) if definition.text else []
    return found


def section(markdown: str, heading: str = "", question: str = "", read: Sequence[str] = ()) -> Section:
    if len(markdown) > LONGEST:
        raise AxonError(f"The text has {len(markdown):,} characters, and the limit is {LONGEST:,}. Split it.")
    markdown = re.sub(r"\r\n?", "\n", markdown).replace("\0", "\ufffd").encode(errors="replace").decode()
    cuts = [0, *(at for written in Document(markdown).written for at in (written.start, written.end)), len(markdown)]
    pieces = [markdown[start:end] for start, end in pairwise(cuts)]
    return {"heading": heading, "question": question, "read": list(read), "pieces": pieces}


def read_file(path: Path) -> tuple[str, str, list[str]]:
    """Its Markdown, a digest of its bytes, and what could not be taken over."""
    suffix = path.suffix.lower()
    if suffix not in (".md", ".markdown", ".txt", ".docx"):
        raise AxonError(f"A report is read from .md, .txt or .docx, and {files.shown(path)} is none of these.")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Unreadable(f"it is larger than {MOST_BYTES // 10**6} MB.")
        data = files.read(path) or b""
        if suffix != ".docx":
            return decode(data, None), digest(data), []
        from axon_nb.reports.word.reading import as_markdown

        markdown, problems = as_markdown(data)
        return markdown, digest(data), [f"{path.name}: {problem}" for problem in problems]
    except OSError as error:
        raise AxonError(f"Cannot read {files.shown(path)}: {error.strerror}.") from None
    except Unreadable as error:
        raise AxonError(f"Cannot read {files.shown(path)}: {error}") from None


def save(ledger: Ledger, definition: Definition, sections: Sequence[Section]) -> Definition:
    """It needs the store's lock."""
    rows: list[Row] = []
    event = ledger.state.reports.definitions.get(definition.name)
    earlier = Definition(**event.data["definition"]) if event else None
    text = ledger.keep(encode(sections), rows)
    if earlier and earlier.text == text:
        keys = earlier.keys
    else:
        keys = _keys(Document(text_of_sections(sections)), ledger, earlier)
    data = json.loads(encode(asdict(replace(definition, text=text, keys=keys))))
    if not event or event.data["definition"] != data:
        ledger.append([*rows, ledger.event("report", definition.name, definition=data, texts=[text])], durable=True)
    return Definition(**data)


def _identities(document: Document) -> list[str]:
    """A sentence is its words, and a cell is also its row and column."""
    written = document.written
    return [
        digest(str([one.words.split(), *(written[at].words for at in (one.row, one.column) if at is not None)]))[:12]
        for one in written
    ]


def _assigned(document: Document, known: Sequence[str], taken: Sequence[str | None]) -> list[str]:
    """A key is a sentence's identity, and a number that tells equal sentences apart. Those `taken` are settled."""
    free: dict[str, list[str]] = {}
    settled = set(taken)
    for key in reversed(known):
        if key not in settled:
            free.setdefault(key.partition("-")[0], []).append(key)
    counts, used, found = Counter[str](), set(known), []
    for identity, own in zip(_identities(document), taken, strict=True):
        key = own or ""
        if not key and free.get(identity):
            key = free[identity].pop()
        while not key:
            counts[identity] += 1
            key = "" if (new := f"{identity}-{counts[identity]}") in used else new
        found.append(key)
    return found


def keys_of(document: Document, stored: Sequence[str]) -> list[str]:
    """The stored keys, as far as they fit: a purge changes words, and a later release may cut sentences otherwise."""
    taken: list[str | None] = [None] * len(document.written)
    if len(stored) == len(taken):
        for at, (written, identity) in enumerate(zip(document.written, _identities(document), strict=True)):
            taken[at] = stored[at] if stored[at].startswith(identity) or written.words == PURGED else None
    return _assigned(document, stored, taken)


def _keys(new: Document, ledger: Ledger, earlier: Definition | None) -> list[str]:
    """Of two equal sentences, each keeps its key by its neighbours, and so its edits."""
    taken: list[str | None] = [None] * len(new.written)
    if not earlier:
        return _assigned(new, (), taken)
    old = Document(text_of_sections(sections_of(ledger, earlier)))
    known = keys_of(old, earlier.keys)
    for a, b, size in SequenceMatcher(None, _identities(old), _identities(new), autojunk=False).get_matching_blocks():
        taken[b : b + size] = known[a : a + size]
    return _assigned(new, known, taken)
