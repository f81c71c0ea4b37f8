"""From the arguments of `Session.report` to a definition."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import stored_path
from axon_nb.grids import documents as grid_documents
from axon_nb.grids.building import documents_in
from axon_nb.grids.grid import Grid
from axon_nb.lineage.reports import Section
from axon_nb.reports import definition as definitions
from axon_nb.reports import values
from axon_nb.reports.definition import Definition
from axon_nb.reports.recording import writes
from axon_nb.results.views import Judgment, Run, row_of
from axon_nb.runtime.engine import Engine
from axon_nb.values import codec


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or set(name) & set("/[],"):
        raise AxonError(f"A report's name is one line of text without /, commas or [ ], not {codec.describe(name)}.")
    return name


def build(
    engine: Engine,
    name: str,
    *,
    text: Any,
    path: Any,
    ask: Any,
    over: Any,
    given: Any,
    model: Any,
    encoding: str | None,
) -> tuple[Definition, list[Section] | None]:
    """With its text, if that is given. What is left out stays as it was."""
    ledger = engine.ledger
    ledger.sync()
    starts = sum(start is not None for start in (text, path, ask))
    if starts > 1:
        raise AxonError("Give a report one of text=, path= and ask=.")
    if starts and name not in ledger.state.reports.definitions:
        made = Definition(name, "", "")
    else:
        made = definitions.stored(ledger, name)
    if starts or model is not None:
        chosen = engine.resources.model if model is None else engine.resources.model_named(model)
        made = replace(made, model=chosen.name, identity=chosen.identity)
    if given is not None:
        if not isinstance(given, Mapping):
            raise AxonError('`given` maps names to judgments, grids or values, such as {"ratio": grid.summary}.')
        made = replace(made, given={key: values.stored(engine.reader, key, value) for key, value in given.items()})
    if encoding is not None:
        made = replace(made, encoding=encoding)
    if over is not None:
        made = _over(engine, made, over)

    if text is not None:
        return replace(made, file="", read="", questions={}), [definitions.section(_text(text))]
    if path is not None:
        if not isinstance(path, str | os.PathLike) or not str(path).strip() or "\0" in str(path):
            raise AxonError(f"`path` names a Markdown or Word file, not {codec.describe(path)}.")
        file = Path(os.path.realpath(Path(path).expanduser()))
        definitions.read_file(file)
        return replace(made, file=stored_path(ledger, file), questions={}), None
    if ask is not None:
        if not writes(made.model):
            raise AxonError("The default model checks sentences, but cannot draft them. Name one that writes: model=.")
        return replace(made, file="", read="", questions=_questions(ask)), None
    return made, None


def _text(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise AxonError(f"`text` is the report's Markdown, not {codec.describe(text)}. A file goes into path=.")
    if re.fullmatch(r"\S+\.(?:md|docx)", text):
        raise AxonError(f"`text` is the report's Markdown. To follow that file, write path={text!r}.")
    return text


def _questions(ask: Any) -> dict[str, str]:
    is_mapping = isinstance(ask, Mapping) and ask
    if not is_mapping or not all(isinstance(part, str) and part.strip() for item in ask.items() for part in item):
        raise AxonError('`ask` maps each section\'s heading to its question, such as {"Findings": "What was found?"}.')
    return dict(ask)


def _over(engine: Engine, made: Definition, over: Any) -> Definition:
    """A grid brings its documents and its cells, and a judgment its value."""
    several = isinstance(over, Iterable) and not isinstance(over, str | bytes | Mapping)
    documents: list[Any] = []
    given = dict(made.given)
    for item in over if several else [over]:
        item = item.result if isinstance(item, Run) else item
        if isinstance(item, Grid):
            documents += map(engine.ledger.evidence, sorted(grid_documents.listed(engine.ledger, item.name).sources))
        if not isinstance(item, Grid | Judgment):
            documents.append(item)
            continue
        word = re.sub(r"\W+", "_", item.name if isinstance(item, Grid) else row_of(item).step)
        if (value := values.stored(engine.reader, word, item)) not in given.values():
            given[next(name for n in count(1) if (name := f"{word}_{n}" if n > 1 else word) not in given)] = value
    if given and not documents:
        return replace(made, paths=[], sources=[], given=given)
    found = documents_in(engine.ledger, documents)
    return replace(made, paths=found["paths"], sources=found["sources"], given=given)
