"""A value against its passages: one that was extracted is read again, and a claim must be entailed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from axon_nb.models.reader import english, judge
from axon_nb.models.reader.amounts import amounts_in
from axon_nb.models.reader.answer import Reading, claim_of, question_for, unit_hint
from axon_nb.models.reader.extract import Sort, extract, sort_asked
from axon_nb.models.reader.languages import is_english
from axon_nb.models.reader.task import Task
from axon_nb.models.reader.texts import (
    CannotTell,
    Found,
    NotFound,
    Text,
    name_in_words,
    of_input,
    of_passages,
    sentences,
)
from axon_nb.models.support import NOTHING_STATED, Support
from axon_nb.records import Passage
from axon_nb.values import numbers
from axon_nb.values.citations import says_nothing
from axon_nb.values.dates import dates_in

_PREMISE = 1800  # characters, which fit one pass
_MOST = 40  # parts of one value
_SLACK = 6.0  # how far under its least margin the reader is unsure, and not yet sure of the opposite
_ENOUGH = 4.05  # assurance; fitted on half of ContractNLI's development split
_UNASKED = Support(None, "no question says what the value stands for")


def examine(task: Task, value: Any, cited: Sequence[Passage]) -> Support:
    """`value` is plain JSON. Every part of it must be supported."""
    parts = [(name, part) for name, part in _parts(value, "") if not says_nothing(part)]
    texts = of_passages(cited)
    if not (parts and texts):
        return Support(False, "it cites no passage")
    if not (is_english(" ".join(text.words for text in texts)[:2000]) and is_english(task.ask)):
        return Support(None, "the check knows only English")
    alone = not isinstance(value, dict) or len(value) == 1
    verdicts = []
    for name, part in parts[:_MOST]:
        question = task.question if alone and len({name for name, _ in parts}) == 1 else None
        found = _part(task, question, name, part, texts)
        verdicts.append(found if alone else found._replace(reason=f"{name}: {found.reason}"))
        if found.verdict is False:
            return verdicts[-1]
    if len(parts) > _MOST:
        return Support(None, f"it has more than {_MOST} parts")
    return next((one for one in verdicts if one.verdict is None), verdicts[0])


def silence(task: Task) -> Support:
    """A "not stated" holds unless the reader finds a clear answer in what the model was shown."""
    texts = [text for block in task.inputs for text in of_input(block)]
    if not (task.question and texts) or claim_of(task) or english.is_yes_or_no(task.question):
        return NOTHING_STATED
    try:
        found = extract(
            task.question, judge.nearest(texts, task.question)[:8], sort_asked(task.question), as_written=True
        )
    except NotFound:
        return NOTHING_STATED
    if found.lead < _SLACK / 2:
        return NOTHING_STATED
    return Support(None, f"it says that nothing is stated, but the reader finds “{found.value}”")


def _parts(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _parts(part, f"{name} {name_in_words(key)}".strip())
    elif isinstance(value, list):
        for part in value:
            yield from _parts(part, name)
    elif isinstance(value, str) and value.strip():
        yield from ((name, sentence) for line in value.splitlines() if line.strip() for sentence in sentences(line))
    else:
        yield name, value


def _part(task: Task, question: str | None, name: str, value: Any, texts: list[Text]) -> Support:
    is_verdict = claim_of(task) or english.is_yes_or_no(task.sentence)
    if isinstance(value, str) and is_verdict and (stance := judge.stance_of(value.strip(". "))):
        value = stance[0]
    kind = "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "number"
    question = question or (question_for(name, {}, {"type": kind}) if name else None)
    if isinstance(value, bool):
        asked = question or task.sentence
        return _verdict(task, asked, value, texts) if asked else _UNASKED
    if isinstance(value, str) and _is_claim(value, question, texts):
        return _claim(value, texts)
    if value is None or not question:
        return _UNASKED
    return _extracted(question, unit_hint(task, name), value, texts)


def _is_claim(value: str, question: str | None, texts: Sequence[Text]) -> bool:
    """A sentence, as opposed to a phrase that answers the question."""
    words = english.words_of(value)
    if len(words) >= 3 and (not question or (value[0].isupper() and value.endswith((".", "!")))):
        return True
    return len(words) >= 5 and not any(_simple(value) in _simple(text.words) for text in texts)


def _claim(claim: str, texts: Sequence[Text]) -> Support:
    group: list[Text] = []
    for text in judge.nearest(texts, claim):
        if not group or sum(len(one.words) for one in [*group, text]) <= _PREMISE:
            group.append(text)
    group.sort(key=texts.index)
    odds = judge.weigh(group, claim)
    closest = judge.nearest(group, claim)[0].passage
    if odds.contradiction > 0.5:
        return Support(False, "what it cites says otherwise", closest)
    premise = " ".join(text.words for text in group)
    score = judge.assurance(odds, claim, group)
    if odds.entailment < 0.05 or (score < _ENOUGH and odds.entailment < 0.98):
        if odds.entailment > 0.5:
            return Support(None, "what it cites is near it, but in other words", closest)
        return Support(False, "what it cites does not say so", closest)
    if numbers.unsupported(claim, [premise]):
        return Support(None, "it has a number that is not in what it cites", closest)
    return Support(True, "what it cites entails it", closest)


def _verdict(task: Task, question: str, value: bool, texts: list[Text]) -> Support:
    stated = claim_of(task)
    if value and (stated or not judge.compares(question)):
        return _claim(stated[0] if stated else english.claim(question), texts)
    try:
        found = Reading(task, {}, texts).yes_or_no(question, texts)
    except CannotTell:
        return Support(None, "what it cites does not settle it", texts[0].passage)
    except NotFound:
        # "No" may well mean that the text does not say so, which one passage cannot show.
        return Support(False if value else None, "what it cites does not say", texts[0].passage)
    agrees = found.value == value
    return Support(agrees, f"what it cites says {'so' if agrees else 'otherwise'}", found.grounds[0].passage)


def _extracted(question: str, hint: str, value: Any, texts: list[Text]) -> Support:
    texts = judge.nearest(texts, f"{question} {value}")[:8] if len(texts) > 8 else texts
    is_day = isinstance(value, str) and any(value in date.readings for date in dates_in(value))
    sort = Sort.DAY if is_day else sort_asked(question) if isinstance(value, str) else Sort.NUMBER
    holding = [text for text in texts if _holds(text.words, value)]
    shown = (holding or texts)[0].passage
    if not holding and (is_day or not isinstance(value, str)):
        return Support(False, "the value is not in what it cites", shown)
    found: Found | None = None
    try:
        found = extract(question, texts, sort, hint=hint, as_written=isinstance(value, str), slack=_SLACK)
    except CannotTell:
        return Support(None, "the reader cannot tell what the passage gives for this question", shown)
    except NotFound:
        pass
    if found and _same(found.value, value):
        sure = found.lead >= 0 or (found.lead > -_SLACK / 2 and found.entailment > 0.95)
        reason = "the reader finds the same answer" if sure else "the reader is unsure that this answers the question"
        return Support(sure or None, reason, found.grounds[0].passage)
    if isinstance(value, str) and not numbers.claimed(value) and (claim := english.statement(question, value)):
        # A choice, a paraphrase, or one item of several.
        if judge.weigh(texts, claim).entailment >= 0.95:
            return Support(True, "what it cites entails it", judge.deciding(texts, claim, "entailment")[0].passage)
    elif not holding and isinstance(value, str) and not numbers.claimed(value):
        return Support(None, "the value is not in what it cites, in those words", shown)
    if found and found.lead >= 0:
        return Support(False, "the reader finds another answer there", found.grounds[0].passage)
    return Support(False, "what it cites does not answer the question", shown)


def _holds(words: str, value: Any) -> bool:
    if numbers.claimed(value):
        return not numbers.unsupported(value, [words])
    return _simple(value) in _simple(words)


def _same(read: Any, value: Any) -> bool:
    if not isinstance(value, str):
        return math.isclose(read, value) or math.isclose(read, value * 100)  # 1.5 percent may be given as 0.015
    if numbers.claimed(value):
        return not numbers.unsupported(value, [read]) and _units(value) <= _units(read)
    return f" {_simple(value)} " in f" {_simple(read)} " or f" {_simple(read)} " in f" {_simple(value)} "


def _units(text: str) -> set[str]:
    return {amount.unit for amount in amounts_in(text) if amount.unit}


def _simple(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
