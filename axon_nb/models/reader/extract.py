"""The span that answers a question. One network marks it, the other must agree, and no rival may come close."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from axon_nb.display import plural
from axon_nb.models.reader import clauses, english, figures, networks
from axon_nb.models.reader.amounts import MEASURE, SCALES, Amount, amounts_in
from axon_nb.models.reader.figures import Figure
from axon_nb.models.reader.networks import Marked
from axon_nb.models.reader.question import Question, Sort, stems_of, terms_of
from axon_nb.models.reader.texts import CannotTell, Found, NotFound, Text, is_much, joined
from axon_nb.records import shorten, text_of
from axon_nb.values.dates import Written, dates_in
from axon_nb.values.numbers import ANNIVERSARY, years_to

_SPAN = {Sort.TEXT: 30, Sort.LIST: 80}  # tokens at most
_AROUND = 6  # tokens that the reader may mark on each side of a number or a day
_CONTENDERS = 3
_HOPELESS = -9.0  # a margin
_CLOSE = 3.0  # how far a rival's score must be under the best
_BAR_FOR_WORDS, _BAR, _BAR_IN_OTHER_WORDS = 0.5, 1.0, 3.0  # scores
_AGREES, _AGREES_IN_OTHER_WORDS = 0.5, 0.96  # entailment
_BEHIND = 6.0  # how far a margin may be under the best, and still contend


class Candidate(NamedTuple):
    text: Text
    start: int
    end: int
    figure: Figure | None = None
    margin: float = 0.0  # how far the reader puts it above "no answer"
    entailment: float = 0.0
    contradiction: float = 0.0
    score: float = 0.0

    @property
    def words(self) -> str:
        words = self.text.words[self.start : self.end]
        if isinstance(self.figure, Amount) and ANNIVERSARY.fullmatch(words):
            return plural(int(self.figure.number), "year")
        return words

    def agrees(self, other: Candidate) -> bool:
        if self.figure and other.figure:
            return figures.agree(self.figure, other.figure)
        ours, theirs = terms_of(self.words), terms_of(other.words)
        return ours <= theirs or theirs <= ours


def extract(question: Question, texts: Sequence[Text], *, as_written: bool = False, several: bool = False) -> Found:
    """With `as_written`, the value is the span's own words. With `several`, other answers are no rivals."""
    labelled = list(_labelled(question, texts))
    if labelled:
        best = labelled[0]._replace(entailment=1.0, score=10.0)
        # Prose may say otherwise, as an amendment does.
        prose = [text for text in texts if not text.cells and question.terms <= terms_of(text.words)]
        rivals = [
            *labelled[1:],
            *(one for one in _contenders(question, prose, texts, best) if one.score >= _BAR_IN_OTHER_WORDS),
        ]
        scores = [f"{question.text} Its labels say so: “{best.text.words}”"]
    else:
        contenders = _contenders(question, texts, texts, None)
        if not (contenders and _is_enough(question, contenders[0])):
            raise NotFound("")
        best = contenders[0]
        rivals = [one for one in contenders[1:] if one.score > max(best.score - _CLOSE, 0)]
        _check_wording(question, best, texts)
        scores = [f"{question.text} “{best.words}”, margin {best.margin:.1f}, entailment {best.entailment:.2f}"]
    rival = next((one for one in rivals if not one.agrees(best)), None)
    if rival and not several:
        raise CannotTell(f"Both “{shorten(best.words, 60)}” and “{shorten(rival.words, 60)}” fit.")
    if figures.is_denied(question, best.text, best.start):
        raise CannotTell(f"The nearest is “{shorten(best.words, 60)}”, which stands under a negation.")
    value = _as_written(question, best) if as_written or not best.figure else _value(question, best, texts)
    confidence = round(1 / (1 + math.exp(-best.score / 3)), 3)
    return Found(value, confidence, best.text.cite(best.start, best.end), [best.text], scores)


def _is_enough(question: Question, one: Candidate) -> bool:
    if 0 < one.entailment < _AGREES:  # it is 0 where the answer could not be put as a sentence
        return False
    if not one.figure:
        return one.score >= _BAR_FOR_WORDS
    if _is_named(question, one):
        return one.score >= _BAR
    # Both networks take "shipped on" for a delivery date. So other words need near certainty, and no other figure.
    is_alone = len(clauses.alike(one.text, one.figure)) == 1
    return is_alone and one.score >= _BAR_IN_OTHER_WORDS and one.entailment >= _AGREES_IN_OTHER_WORDS


def _is_named(question: Question, one: Candidate) -> bool:
    """Whether its own sentence or heading says, in a word of the question's, what the figure is."""
    is_a_price = isinstance(one.figure, Amount) and one.figure.per and MEASURE.get(one.figure.unit or "") == "money"
    if is_a_price and question.is_of_any_price:
        return True
    return bool(question.stems & stems_of(premise(one.text, []))) or clauses.speaks_of_itself(one.text)


def _check_wording(question: Question, best: Candidate, shown: Sequence[Text]) -> None:
    """Among many sentences, one that is nearly about what is asked is likely, and the networks are sure of it."""
    if not isinstance(best.figure, Amount):
        return
    if clauses.is_a_tail(question, best.text, best.figure):
        raise CannotTell(f"The nearest is “{best.words}”, which only starts when something else ends.")
    if question.sort is Sort.EXTENT or not is_much(shown):
        return
    if clauses.differs(question, best.text, best.figure, premise(best.text, shown)):
        raise CannotTell(f"The nearest is “{best.words}”, which may be about something else.")


def _labelled(question: Question, texts: Sequence[Text]) -> Iterator[Candidate]:
    """The cells whose labels are the question's own words. They need no network."""
    for text in figures.pieces(texts):
        if not figures.is_labelled(question, text):
            continue
        if question.sort in _SPAN:
            yield Candidate(text, text.start, len(text.words) - 1)
            continue
        found = figures.fitting(question, text)
        for figure in found:
            if figure is found[0] or "(" not in text.words[found[0].end : figure.start]:
                yield Candidate(text, figure.start, figure.end, figure)


def _contenders(
    question: Question, texts: Sequence[Text], shown: Sequence[Text], known: Candidate | None
) -> list[Candidate]:
    """The likeliest few that differ, from each other and from what is known, the best first."""
    marked = sorted(_marked(question, texts), key=lambda one: -one.margin)
    distinct: list[Candidate] = []
    for one in marked:
        hopeful = one.margin > max(marked[0].margin - _BEHIND, _HOPELESS) and len(distinct) < _CONTENDERS
        if hopeful and not any(one.agrees(other) for other in [*distinct, *filter(None, [known])]):
            distinct.append(one)
    return sorted((_scored(question, one, shown) for one in distinct), key=lambda one: -one.score)


def _marked(question: Question, texts: Sequence[Text]) -> Iterator[Candidate]:
    if question.sort in _SPAN:
        texts = [text for text in texts if not figures.is_of_another(question, text)]
        for text, marked in zip(texts, networks.mark(question.text, [text.words for text in texts]), strict=True):
            best = _best_span(marked, text, _SPAN[question.sort])
            if best and not _echoes(question, best):
                yield best
        return
    # In a table of figures, a row or a column that is not named as in the question is another one.
    pieces = [text for text in figures.pieces(texts) if not (text.cell and text.cell.among > 1 and text.cell.column)]
    found = [(text, _possible(question, text)) for text in pieces]
    if not any(fitting for _, fitting in found):
        return
    if is_much(texts):
        found = [(text, fitting) for text, fitting in found if fitting]
    marks = networks.mark(question.text, [_in_years(text.words) for text, _ in found])
    for (text, fitting), marked in zip(found, marks, strict=True):
        others: list[Figure] = [*figures.amounts_of(text), *figures.days_of(text)]
        for figure in fitting:
            yield Candidate(text, figure.start, figure.end, figure, _margin(marked, figure, others))


def _in_years(words: str) -> str:
    """The networks do not count anniversaries. It keeps its length, so that places in the text hold."""
    return ANNIVERSARY.sub(lambda match: f"end of {plural(years_to(match), 'year')}".ljust(len(match[0])), words)


def _echoes(question: Question, one: Candidate) -> bool:
    """Whether it only names what is asked for, as a heading does."""
    terms, words = terms_of(one.words), one.text.words
    is_title = ":" not in words and not any(word.islower() for word in re.findall(r"\w{5,}", words))
    if is_title and len(words) < 100 and question.terms <= terms_of(words):
        return not (re.search(r"\d", one.words) and question.terms <= terms_of(words[: one.start]))
    is_heading = len(words) - len(one.words) < 8 and len(terms) < 4 and not any(map(str.isdigit, one.words))
    if terms and (terms <= question.terms or (is_heading and terms & question.terms)):
        return " or " not in question.text
    if question.terms and question.terms <= terms and one.words.islower():
        return True
    return english.only_echoes(question.text, one.words)


def _possible(question: Question, text: Text) -> list[Figure]:
    if figures.is_of_another(question, text):
        return []
    fitting = figures.fitting(question, text)
    tied = [one for one in fitting if isinstance(one, Written) or clauses.is_tied(question, text, one)]
    return [one for one in tied if not clauses.is_anothers(question.stems, text, one)]


def _scored(question: Question, one: Candidate, shown: Sequence[Text]) -> Candidate:
    claim = english.statement(question.text, one.words)
    if claim is None:
        return one._replace(score=one.margin - 6)
    said = _in_years(premise(one.text, shown)) if one.figure else premise(one.text, shown)
    odds = networks.weigh(english.situated(said, claim) if one.margin > 0 else said, claim)
    logit = math.log(max(odds.entailment, 1e-4) / max(1 - odds.entailment, 1e-4))
    return one._replace(
        entailment=odds.entailment, contradiction=odds.contradiction, score=0.4 * one.margin + logit - 1.0
    )


def premise(text: Text, shown: Sequence[Text]) -> str:
    """A short sentence seldom names its subject, so the one before it, or else its heading, goes with it."""
    at = shown.index(text) if text in shown else 0
    if at and len(shown[at - 1].words) + len(text.words) < 300 and _adjoin(shown[at - 1], text):
        return joined(shown[at - 1 : at + 1])
    if text.above and len(text.above[-1]) + len(text.words) < 300 and not text.lead:
        return f"{text.above[-1].rstrip('.:')}. {text.words}"
    return text.words


def _adjoin(first: Text, second: Text) -> bool:
    if not (first.passage and second.passage):
        return first.passage is second.passage
    between = text_of(first.passage.evidence)[first.passage.end : second.passage.start]
    return first.passage.evidence == second.passage.evidence and not (between.strip() or first.cells or second.cells)


def _best_span(marked: Marked, text: Text, longest: int) -> Candidate | None:
    if not marked.starts:
        return None
    # Where an answer is said twice, the best start and the best end span both, unless length costs something.
    places = np.arange(len(marked.starts))
    length = places[None, :] - places[:, None]
    margins = np.where(length < longest, marked.margins - 3 * np.maximum(length / longest - 0.25, 0), -np.inf)
    first, last = np.unravel_index(margins.argmax(), margins.shape)
    start, end, words = marked.starts[first], marked.ends[last], text.words
    # The reader marks pieces of words and of numbers, and may leave a bracket open.
    wholes = [match.span() for match in re.finditer(r"\w+(?:[-/]\w+)*", words)]
    wholes += [(one.start, one.end) for one in amounts_in(words)] + [(one.start, one.end) for one in dates_in(words)]
    for low, high in wholes:
        if low < end and start < high:
            start, end = min(start, low), max(end, high)
    if words.count("(", start, end) > words.count(")", start, end) and words[end : end + 1] == ")":
        end += 1
    bare = re.search(r"[^\s,;:.“”\"*#|](?:.*[^\s,;:.“”\"*|])?", words[start:end])
    if not bare or not any(map(str.isalnum, bare[0])):
        return None
    return Candidate(text, start + bare.start(), start + bare.end(), None, float(margins[first, last]))


def _margin(marked: Marked, figure: Figure, others: Sequence[Figure]) -> float:
    """Of the best span that overlaps this figure, and reaches no other."""
    first, last = marked.tokens(figure.start, figure.end)
    low, high = max(first - _AROUND, 0), last + _AROUND
    for other in others:
        if other.end <= figure.start:
            low = max(low, marked.tokens(other.start, other.end)[1] + 1)
        elif other.start >= figure.end:
            high = min(high, marked.tokens(other.start, other.end)[0] - 1)
    return float(marked.margins[low : last + 1, first : high + 1].max(initial=-np.inf))


def _as_written(question: Question, best: Candidate) -> str:
    """A figure without its table's scale would be another figure."""
    cell = next((text for text in figures.pieces([best.text]) if text.cell and text.cell.value == best.words), None)
    for amount in figures.amounts_of(cell or best.text):
        if cell or best.start <= amount.start < best.end:
            figures.check_period(question, amount, best.words)
    amounts = list(figures.amounts_of(cell)) if cell else []
    if len(amounts) != 1 or any(own.scale > 1 for own in amounts_in(best.words)):
        return best.words
    scale = next((word for word, scale in SCALES.items() if scale == amounts[0].scale), "")
    return f"{best.words} {scale}".strip()


def _value(question: Question, best: Candidate, texts: Sequence[Text]) -> Any:
    if isinstance(best.figure, Written):
        return figures.day_of(best.figure, best.words, texts)
    assert best.figure
    number = figures.number_for(question, best.figure, best.text)
    return float(number) if number % 1 else int(number)
