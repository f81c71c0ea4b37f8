"""One sentence against some passages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from axon_nb.models.reader import clauses, english, judge, networks, numerals
from axon_nb.models.reader.amounts import MEASURE, Amount, amounts_in
from axon_nb.models.reader.figures import Figure
from axon_nb.models.reader.numerals import Stated
from axon_nb.models.reader.question import stems_of, terms_of
from axon_nb.models.reader.texts import Text, joined
from axon_nb.models.support import Support
from axon_nb.records import Passage

_PREMISE = 1800  # characters, which fit one pass
_ENOUGH = 4.25  # assurance; the least at which under 15% of the wrong claims pass, on the tuning half of ContractNLI
_CONTRADICTED = 0.9  # the network is quick to see a contradiction in what is only about something else
_SURE, _SURE_OF_A_FIGURE = 0.97, 0.9  # entailment that needs no shared words; a figure in common is one
_RIVALS = 2
_ALONE = 6  # sentences that are also tried one by one: among others, the network overlooks the one that matters
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def check(claim: str, texts: Sequence[Text]) -> Support:
    """It is tried on the passages nearest to it, since a text's other citations are about other things."""
    return best_of(_against(claim, group)._replace(passages=_passages(group)) for group in _groups(claim, texts))


def _passages(group: Sequence[Text]) -> tuple[Passage, ...]:
    return tuple(dict.fromkeys(text.passage for text in group if text.passage))


def best_of(verdicts: Iterable[Support]) -> Support:
    """The first that supports, or else the first that cannot tell, or else the first."""
    seen = []
    for found in verdicts:
        if found.verdict:
            return found
        seen.append(found)
    return next((found for found in seen if found.verdict is None), seen[0])


def unrivalled(claim: str, words: str, stated: Stated, premise: str) -> Support | None:
    """Why not, if the claim does as well with another figure of that sentence in the place of these words.

    The network often passes any figure that the sentence has.
    """
    text, figure = stated.text, stated.figure
    rivals = sorted(clauses.rivals(_said_of(claim, words), text, figure), key=lambda one: abs(one.start - figure.start))
    others = [text.words[one.start : one.end] for one in rivals]
    ours = networks.weigh(premise, claim).entailment
    for other in [other for other in dict.fromkeys(others) if other not in claim][:_RIVALS]:
        theirs = networks.weigh(premise, claim.replace(words, other)).entailment
        if 1 - theirs < 3 * (1 - ours):
            return Support(None, f"“{other}” would fit as well", text.passage)
    return None


def _groups(claim: str, texts: Sequence[Text]) -> Iterator[list[Text]]:
    """What the nearest source says, as a whole and by the sentence. Then the next source, and then all together."""
    ranked = judge.nearest(texts, claim)
    by_source: dict[object, list[Text]] = {}
    for text in ranked:
        by_source.setdefault(text.passage and text.passage.evidence, []).append(text)
    tries = [*list(by_source.values())[:2], ranked] if len(by_source) > 1 else [ranked]
    if len(tries[0]) > 1:
        tries[1:1] = [[text] for text in tries[0][:_ALONE]]
    for tried in tries:
        group: list[Text] = []
        for text in tried:
            if not group or len(joined([*group, text])) <= _PREMISE:
                group.append(text)
        yield sorted(group, key=texts.index)


def _against(claim: str, group: list[Text]) -> Support:
    closest = judge.nearest(group, claim)[0]
    given = [(words, _in_place(claim, found)) for words, found in numerals.of_claim(claim, group) if found is not None]
    premise = _premise(group, given)
    odds = networks.weigh(premise, claim)
    if not english.denies(claim) and (permitted := english.as_permission(premise)) != premise:
        odds = max(odds, networks.weigh(permitted, claim))
    is_contradicted = odds.contradiction > _CONTRADICTED
    if missing := [words for words, found in given if not found]:
        return Support(False, f"“{missing[0]}” is not in what it cites", closest.passage, is_contradicted)
    if is_contradicted:
        return Support(False, "what it cites says otherwise", closest.passage, True)
    # Shared words make up for the network's doubt, but not about a figure: a wrong one shares them too.
    is_doubted = odds.contradiction > 0.5 or odds.entailment < (0.5 if given else 0.05)
    is_sure = odds.entailment >= (_SURE_OF_A_FIGURE if given else _SURE)
    if is_doubted or not (is_sure or judge.assurance(odds, claim, group) >= _ENOUGH):
        if odds.entailment > 0.5:
            return Support(None, "what it cites is near it, but in other words", closest.passage)
        return Support(False, "what it cites does not say so", closest.passage)
    if judge.overlooks_denial(claim, group):
        return Support(None, "it stands under a negation", closest.passage)
    for words, found in given:
        if found[0].doubt:
            return Support(None, found[0].doubt.rstrip("."), found[0].text.passage)
        if all(_is_anothers(claim, words, one) for one in found):
            return Support(None, f"“{words}” seems to be said of something else", found[0].text.passage)
        if not found[0].text.cell and (rivalled := unrivalled(claim, words, found[0], premise)):
            return rivalled
    return Support(True, "what it cites entails it", closest.passage)


def _is_anothers(claim: str, words: str, stated: Stated) -> bool:
    """Whether what the claim says of these words is said of another figure in the passage."""
    if "respectively" in stated.text.words:
        return False
    return clauses.is_outdone(_said_of(claim, words), stated.text, stated.figure)


def _said_of(claim: str, words: str) -> frozenset[str]:
    own = [clauses.clause_of(Text(claim), one) for one in amounts_in(claim) if claim[one.start : one.end] == words]
    return stems_of(f"{own[0].before} {own[0].after}") if own else frozenset()


def _in_place(claim: str, found: list[Stated]) -> list[Stated]:
    """Less the cells of another year or column than the claim names. The surest come first."""
    years, terms = set(_YEAR.findall(claim)), terms_of(claim)
    kept = []
    for one in found:
        own = set(_YEAR.findall(one.text.words[: one.text.start]))
        if not (years and own and years.isdisjoint(own)):
            kept.append(one)
    return sorted(kept, key=lambda one: (bool(one.doubt), -len(terms & terms_of(one.text.words))))


def _premise(group: list[Text], given: list[tuple[str, list[Stated]]]) -> str:
    """Of a row, only the cells that the claim gives. The network does no sums, so a figure is spelt as in the claim."""
    stated = sorted(((found[0], words) for words, found in given if found), key=lambda pair: -pair[0].figure.start)
    said = []
    for text in group:
        for piece in [cell for cell in text.cells if any(one.text == cell for one, _ in stated)] or [text]:
            words, end = piece.words, len(piece.words)
            for one, spelt in stated:
                if one.text == piece and one.figure.end <= end and _may_respell(one.figure, spelt):
                    words, end = words[: one.figure.start] + spelt + words[one.figure.end :], one.figure.start
            said.append(piece._replace(words=words))
    return joined(said)


def _may_respell(figure: Figure, spelt: str) -> bool:
    """Not where words would be lost with it, as the "years" of "4 years" would."""
    if not isinstance(figure, Amount) or figure.bound or figure.doubt or re.match(r"[a-z<>]", spelt):
        return False
    return MEASURE.get(figure.unit or "") in ("money", None) or any(one.unit for one in amounts_in(spelt))
