"""A value against its passages. Its numbers must be theirs, and put as a sentence it must be entailed.

The network that marks answers has no say here, since it may be what gave the value.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from axon_nb.models.reader import claims, clauses, english, figures, judge, networks, numerals
from axon_nb.models.reader.answer import Reading, claim_of, question_for, unit_hint
from axon_nb.models.reader.extract import extract, premise
from axon_nb.models.reader.languages import is_english
from axon_nb.models.reader.question import Question, Sort, sort_asked, stems_of
from axon_nb.models.reader.task import Task
from axon_nb.models.reader.texts import CannotTell, NotFound, Text, name_in_words, of_input, of_passages, sentences
from axon_nb.models.support import NOTHING_STATED, Support
from axon_nb.records import Passage
from axon_nb.values import numbers
from axon_nb.values.citations import says_nothing
from axon_nb.values.dates import dates_in

_MOST = 40  # parts of one value
_PLACES = 3  # that hold a value, and are weighed
_ENTAILED, _IN_OTHER_WORDS, _DOUBTFUL = 0.85, 0.95, 0.5
_WITH_ITS_FIGURE = 0.6  # lower, since code has checked the figure, and its rivals are tried
_SURE = 0.8  # the reader's confidence, to dispute a "not stated"
_UNASKED = Support(None, "no question says what the value stands for")
_FOREIGN = Support(None, "the check knows only English")


def sentence(claim: str, cited: Sequence[Passage]) -> Support:
    texts = of_passages(cited)
    if not texts:
        return Support(False, "it cites no passage")
    return claims.check(claim, texts) if _in_english(claim, texts) else _FOREIGN


def examine(task: Task, value: Any, cited: Sequence[Passage]) -> Support:
    """`value` is plain JSON. Every part of it must be supported."""
    parts = [(name, part) for name, part in _parts(value, "") if not says_nothing(part)]
    texts = of_passages(cited)
    if not (parts and texts):
        return Support(False, "it cites no passage")
    if not _in_english(task.ask, texts):
        return _FOREIGN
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
    question = Question.of(task.question, sort_asked(task.question))
    try:
        found = extract(question, judge.nearest(texts, task.question)[:8], as_written=True)
    except NotFound:
        return NOTHING_STATED
    if (found.confidence or 0) < _SURE:
        return NOTHING_STATED
    return Support(None, f"it says that nothing is stated, but the reader finds “{found.value}”")


def _in_english(asked: str, texts: Sequence[Text]) -> bool:
    return is_english(" ".join(text.words for text in texts)[:2000]) and is_english(asked)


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
        return claims.check(value, texts)
    if value is None or not question:
        return _UNASKED
    if not isinstance(value, str):
        return _figure(Question.of(question, Sort.NUMBER, unit_hint(task, name)), value, texts)
    dates = dates_in(value)
    if dates and dates[0].readings == (value,):
        return _figure(Question.of(question, Sort.DAY), value, texts)
    return _phrase(Question.of(question, Sort.TEXT), value, texts)


def _is_claim(value: str, question: str | None, texts: Sequence[Text]) -> bool:
    """A sentence, as opposed to a phrase that answers the question."""
    words = english.words_of(value)
    if len(words) >= 3 and (not question or (value[0].isupper() and value.endswith((".", "!")))):
        return True
    return len(words) >= 5 and not any(_simple(value) in _simple(text.words) for text in texts)


def _verdict(task: Task, question: str, value: bool, texts: list[Text]) -> Support:
    stated = claim_of(task)
    if value and (stated or not judge.compares(question)):
        return claims.check(stated[0] if stated else english.claim(question), texts)
    try:
        found = Reading(task, {}, texts).yes_or_no(question, texts)
    except CannotTell:
        return Support(None, "what it cites does not settle it", texts[0].passage)
    except NotFound:
        # "No" may well mean that the text does not say so, which one passage cannot show.
        return Support(False if value else None, "what it cites does not say", texts[0].passage)
    agrees = found.value == value
    return Support(
        agrees, f"what it cites says {'so' if agrees else 'otherwise'}", found.grounds[0].passage, not agrees
    )


def _figure(question: Question, value: float | str, texts: list[Text]) -> Support:
    stated = list(numerals.of_value(question, value, texts)) or list(numerals.of_value(question, value, _heads(texts)))
    if not stated:
        alike = next((text for text in texts if not numbers.unsupported(value, [text.words])), None)
        if alike:
            return Support(False, "what it cites has those digits in another sign, scale or unit", alike.passage)
        return Support(False, "the value is not in what it cites", texts[0].passage)
    labelled = [text for text in figures.pieces(texts) if figures.is_labelled(question, text)]
    if any(figures.fitting(question, text) for text in labelled):
        stated = [one for one in stated if one.text in labelled]
        if not stated:
            return Support(False, "what it cites has another value under that label", labelled[0].passage, True)
    return claims.best_of(_answers(question, one, texts) for one in stated[:_PLACES])


def _heads(texts: list[Text]) -> list[Text]:
    """A column's header may state a figure of its own, as in "Placebo (n = 45)"."""
    columns = {text.cell.column: text.passage for text in figures.pieces(texts) if text.cell}
    return [Text(f"{column}.", passage) for column, passage in columns.items() if "=" in column]


def _answers(question: Question, stated: numerals.Stated, texts: list[Text]) -> Support:
    text = stated.text
    if other := figures.is_of_another(question, text):
        return Support(False, f"what it cites is about another {other}", text.passage)
    if stated.doubt:
        return Support(None, stated.doubt.rstrip("."), text.passage)
    if figures.is_labelled(question, text):
        return Support(True, "what it cites has it under that label", text.passage)
    claim = english.statement(question.text, stated.words)
    if claim is None:
        return _UNASKED
    around = premise(text, texts)
    found = _entailed(claim, text, around, _WITH_ITS_FIGURE)
    if not found.verdict:
        return found
    if figures.is_denied(question, text, stated.figure.start):
        return Support(None, "it stands under a negation", text.passage)
    if clauses.is_outdone(question.stems, text, stated.figure):
        return Support(None, "the question's words stand by another figure", text.passage)
    if text.cell and text.cell.among > 1 and not _is_its_column(question, text, texts):
        return Support(None, "its row or column is not named as in the question", text.passage)
    return claims.unrivalled(claim, stated.words, stated, around) or found


def _is_its_column(question: Question, text: Text, texts: list[Text]) -> bool:
    """Whether the question names this cell's column better than the others of its row, and something of the row."""
    row = next(one for one in texts if text in one.cells)
    named = {one: question.stems & stems_of(one.cell.column) for one in row.cells if one.cell}
    is_best = all(stems < named[text] or not stems for one, stems in named.items() if one != text)
    return bool(named[text] and is_best and text.cell and question.stems & stems_of(" ".join(text.cell.row)))


def _phrase(question: Question, value: str, texts: list[Text]) -> Support:
    """A name, a choice, a paraphrase, one item of several, or an amount in words."""
    for words, stated in numerals.of_claim(value, texts):
        if stated == []:
            return Support(False, f"“{words}” is not in what it cites", texts[0].passage)
        if stated and all(one.doubt for one in stated):
            return Support(None, stated[0].doubt.rstrip("."), stated[0].text.passage)
    pieces = [text for text in figures.pieces(texts) if _simple(value) in _simple(text.words[text.start :])]
    if labelled := [text for text in pieces if figures.is_labelled(question, text)]:
        return Support(True, "what it cites has it under that label", labelled[0].passage)
    holding = pieces or [text for text in texts if _simple(value) in _simple(text.words)]
    if holding and all(figures.is_of_another(question, text) for text in holding):
        other = figures.is_of_another(question, holding[0])
        return Support(False, f"what it cites is about another {other}", holding[0].passage)
    claim = english.statement(question.text, value)
    if claim is None:
        return _UNASKED
    bar = _ENTAILED if holding else _IN_OTHER_WORDS
    return claims.best_of(
        _entailed(claim, text, premise(text, texts), bar) for text in judge.nearest(holding or texts, claim)[:_PLACES]
    )


def _entailed(claim: str, text: Text, said: str, bar: float) -> Support:
    odds = networks.weigh(english.situated(said, claim), claim)
    if odds.entailment >= bar:
        return Support(True, "what it cites entails it", text.passage)
    if odds.entailment >= _DOUBTFUL:
        return Support(None, "what it cites may or may not answer the question", text.passage)
    return Support(False, "what it cites does not answer the question", text.passage, odds.contradiction > 0.9)


def _simple(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
