"""Yes or no, and closed choices, by whether the text entails each answer."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any

from axon_nb.models.reader import english, networks
from axon_nb.models.reader.amounts import amounts_in
from axon_nb.models.reader.extract import extract
from axon_nb.models.reader.networks import Odds
from axon_nb.models.reader.question import Question, Sort
from axon_nb.models.reader.texts import CannotTell, Found, NotFound, Text, is_much, joined, name_in_words

YES, NO, CHOSEN = 0.8, 0.95, 0.6  # the least probability to answer on; the model is too quick to see a contradiction
_YES_IN_MUCH, _NO_IN_MUCH, _ASSURED = 0.9, 0.98, 6.5
_UNRELATED = 0.3  # of a claim's words; with more of them, the model may just have missed the point
_PREMISE = 600  # characters read at once; in more, the model overlooks the sentence that matters
_NEAREST = 8  # sentences that are weighed at all

_STANCES = {
    True: r"yes|true|supports?|supported|entails?|entailed|entailment|agrees?|confirms?|confirmed",
    False: r"no|false|contradicts?|contradicted|contradiction|refutes?|refuted|disagrees?",
    None: r"silent|neutral|unknown|unclear|other|none|neither|n/a|not (stated|mentioned|specified|enough info\w*)",
}
_COMPARISONS = {
    "at least|no (?:less|fewer) than": operator.ge,
    "at most|no more than": operator.le,
    "under|below|(?:less|fewer|lower|shorter|smaller) than": operator.lt,
    "over|above|exceeds?|(?:more|higher|longer|larger|greater) than": operator.gt,
}


def stance_of(choice: Any) -> list[bool | None]:
    """What a choice such as "supports" or "not stated" means. Empty for one that names a thing."""
    word = name_in_words(str(choice))
    return [meaning for meaning, pattern in _STANCES.items() if re.fullmatch(pattern, word)]


def decide(claim: str, texts: Sequence[Text]) -> Found:
    """True if the texts entail the claim, and False if they contradict it."""
    weighed = [(group, weigh(group, claim)) for group in _groups(texts, claim)]
    pro, for_it = max(weighed, key=lambda pair: pair[1].entailment)
    con, against = max(weighed, key=lambda pair: pair[1].contradiction)
    scores = [f"{claim} Entailment {for_it.entailment:.2f}, contradiction {against.contradiction:.2f}"]
    yes, no = for_it.entailment >= YES, against.contradiction >= NO
    if yes and no:
        raise CannotTell("Some passages say yes and others no.")
    if is_much(texts):
        sure = [
            pair
            for pair in weighed
            if pair[1].entailment >= _YES_IN_MUCH and assurance(pair[1], claim, pair[0]) >= _ASSURED
        ]
        yes, no = bool(sure), against.contradiction >= _NO_IN_MUCH
        pro, for_it = max(sure, key=lambda pair: pair[1].entailment, default=(pro, for_it))
    if yes and overlooks_denial(claim, pro):
        raise CannotTell("What says so stands under a negation.")
    if yes:
        return _found(True, for_it.entailment, deciding(pro, claim, "entailment"), scores)
    if no and for_it.entailment < 0.5:
        return _found(False, against.contradiction, deciding(con, claim, "contradiction"), scores)
    related = is_much(texts) and any(_echoed(claim, group) >= _UNRELATED for group, _ in weighed)
    if related or max(for_it.entailment, against.contradiction) > 0.5:
        raise CannotTell("The passages do not settle it.")
    raise NotFound("")


def overlooks_denial(claim: str, group: Sequence[Text]) -> bool:
    """Whether the claim affirms an item of a list that denies its items."""
    lead = re.split(r"[.:] ", nearest(group, claim)[0].lead)[-1]
    if english.denies(claim) or not english.denies(lead) or english.lifts_a_ban(lead):
        return False
    # In "does not cover goods that are:", the items only describe. It is "cover" that is denied.
    denied = english.words_of(english.after_denial(lead))
    verb = next((word for word in denied if word not in english.SMALL_WORDS), "")
    return not {"that", "which", "who", "if"}.intersection(denied) or verb[:5] in claim.lower()


def assurance(odds: Odds, claim: str, group: Sequence[Text]) -> float:
    """The model lets a claim pass on a sentence that merely sounds alike, so the claim's own words count too."""
    return math.log(max(odds.entailment, 1e-9) / max(1 - odds.entailment, 1e-9)) + 10 * _echoed(claim, group)


def _echoed(claim: str, group: Sequence[Text]) -> float:
    """The share of the claim's plain words that the texts have too, in some form."""
    plain = [word for word in re.findall(r"[^\W\d_]+", claim) if word.islower() and word not in english.SMALL_WORDS]
    roots = {_root(word) for text in group for word in english.words_of(text.words)}
    return sum(_root(word) in roots for word in plain) / len(plain) if plain else 0.0


def _root(word: str) -> str:
    """So that "use" meets "used", and "copy" meets "copies"."""
    return re.sub(r"(?<=\w\w)(?:ing|ie[sd]|e[sd]|[esy])$", "", word)[:4]


def compares(question: str) -> bool:
    return bool(re.search(rf"\b({'|'.join(_COMPARISONS)}) ", question) and amounts_in(question))


def compare(question: str, texts: Sequence[Text]) -> Found | None:
    """ "Is the price under 900 euros?" is a number to read and a sum to do. None for any other question."""
    for words, holds in _COMPARISONS.items():
        match = re.fullmatch(rf"(Is|Was|Are|Were|Does|Did) (?!there)(.+?) (?:{words}) (.+?)\??", question, re.I)
        limits = amounts_in(match[3]) if match else []
        if (
            not match
            or len(limits) != 1
            or limits[0].start
            or limits[0].doubt
            or re.search(r"\b(not|and|or)\b", question)
        ):
            continue
        limit, thing = limits[0], match[2]
        if match[1].lower() in english.DO and not re.search(r"\bexceeds?\b", question):
            counted = match[3][limit.end :].strip(" ?")
            asked = f"How {f'many {counted}' if counted and not limit.unit else 'much'} {match[1].lower()} {thing}?"
        else:
            asked = f"What {'was' if match[1].lower() in ('was', 'were', 'did') else 'is'} {thing}?"
        hint = " ".join(f"{word} {unit}" for word, unit in (("in", limit.unit), ("per", limit.per)) if unit)
        found = extract(Question.of(asked, Sort.NUMBER, hint), texts)
        return found._replace(value=holds(found.value, float(limit.number)))
    return None


def choose(question: str, choices: Sequence[Any], texts: Sequence[Text]) -> Found:
    """The one choice that the texts entail, or else the choice that stands for none, if there is one."""
    named = [choice for choice in choices if stance_of(choice) != [None]]
    claims = [_as_claim(question, name_in_words(c) if "_" in str(c) else str(c)) for c in named]
    groups = list(_groups(texts, " ".join(claims)))
    ranked = sorted(
        (
            (*max((weigh(group, claim).entailment, at) for at, group in enumerate(groups)), number)
            for number, claim in enumerate(claims)
        ),
        reverse=True,
    )
    scores = [f"{claims[number]} Entailment {odds:.2f}" for odds, _, number in ranked]
    if not ranked or ranked[0][0] < CHOSEN:
        raise NotFound("")
    odds, group, number = ranked[0]
    # Near certainty, it is the odds against that tell two choices apart.
    if ranked[1:] and 1 - ranked[1][0] < 4 * (1 - odds):
        raise CannotTell(f"Both “{named[number]}” and “{named[ranked[1][2]]}” fit.")
    return _found(named[number], odds, deciding(groups[group], claims[number], "entailment"), scores)


def deciding(group: Sequence[Text], claim: str, side: str) -> list[Text]:
    """One sentence that settles the claim alone, or else all of them."""
    if len(group) > 1:
        for text in nearest(group, claim)[:3]:
            if getattr(weigh([text], claim), side) > 0.5:
                return [text]
    return list(group)


def _as_claim(question: str, choice: str) -> str:
    return english.statement(question, choice) or f"This text is about: {choice}."


def _found(value: Any, odds: float, grounds: list[Text], scores: list[str]) -> Found:
    return Found(value, round(odds, 3), [text.passage for text in grounds if text.passage], grounds, scores)


def weigh(group: Sequence[Text], claim: str) -> Odds:
    return networks.weigh(joined(group), claim)


def nearest(texts: Sequence[Text], claim: str) -> list[Text]:
    stems = {word[:5] for word in english.words_of(claim) if len(word) > 3}
    return sorted(texts, key=lambda text: -len(stems.intersection(w[:5] for w in english.words_of(text.words))))


def _groups(texts: Sequence[Text], claim: str) -> Iterator[list[Text]]:
    kept = nearest(texts, claim)[:_NEAREST]
    group: list[Text] = []
    for text in (text for text in texts if text in kept):
        if group and sum(len(one.words) for one in [*group, text]) > _PREMISE:
            yield group
            group = []
        group.append(text)
    yield group
