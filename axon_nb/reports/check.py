"""From a claim to a finding: which passages are put to the model, in which order, and what its answers add up to.

The order is what keeps the preview right. Each source is tried alone, best first, and two together only once both have
been. So without a source that a supported sentence does not cite, the same question still gets to support it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from axon_nb.evidence.context import with_context
from axon_nb.models.reader import numerals
from axon_nb.models.reader.texts import of_passages
from axon_nb.records import Passage, text_of
from axon_nb.reports.claims import Claim, as_sentence
from axon_nb.reports.search import Candidate, Sources, terms
from axon_nb.values import numbers
from axon_nb.values.dates import dates_in

TRIED = 3  # sources, in search of support
TOGETHER = 2  # passages of each, where several sources are tried at once


class Support(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    NOT_FOUND = "not found"
    CANNOT_TELL = "cannot tell"
    NO_CLAIM = "no claim"

    def __repr__(self) -> str:
        return repr(self.value)


class Finding(NamedTuple):
    support: Support
    passages: tuple[Passage, ...] = ()  # what it rests on
    note: str = ""
    question: str = ""  # a digest of the prompt that showed just those passages
    agreeing: tuple[Passage, ...] = ()  # of a contradicted sentence: what another source says for it
    nearest: tuple[Passage, ...] = ()  # of an unsupported one: what the sources do say of the matter

    @property
    def is_sound(self) -> bool:
        return self.support in (Support.SUPPORTED, Support.NO_CLAIM)


Ask = Callable[[Claim, Sequence[Passage]], Finding]  # one question to the model, whose finding has what it cited


class Checker:
    def __init__(self, sources: Sources, ask: Ask, *, reasons: bool) -> None:
        """A model that `reasons` can judge a sentence by its values, and tell an opinion from a claim."""
        self._sources, self._ask, self._reasons = sources, ask, reasons

    def check(self, claim: Claim, behind: Sequence[Passage] = ()) -> Finding:
        """`behind` is what the claim's values cite."""
        if claim.exempt:
            return Finding(Support.NO_CLAIM)
        if not claim.values:
            return self._look_up(claim, ())
        if self._reasons:
            alone = self._checked(claim, self._ask(claim, ()), behind)
            if alone.is_sound:
                return alone._replace(support=Support.SUPPORTED)
            return alone if alone.support == Support.CONTRADICTED else self._look_up(claim, behind)
        if lacking := _lacking(claim, behind, claim.rest):
            found = self._look_up(claim._replace(values=(), rest=""), ())
            note = f"“{lacking[0]}” is neither in its values nor in what they cite."
            return found if found.is_sound else Finding(Support.CANNOT_TELL, note=note)
        if claim.rest:
            return self._look_up(claim._replace(text=as_sentence(claim.rest), values=(), rest=""), ())
        return Finding(Support.SUPPORTED, note="The default model does not check the words around a value.")

    def _look_up(self, claim: Claim, behind: Sequence[Passage]) -> Finding:
        candidates = self._sources.search(claim)
        best, said = candidates[:TRIED], list[Finding]()
        groups = [best[:1], best[1:2], best[:2], best[2:3], best[:3]][: (0, 1, 3, 5)[len(best)]]
        doubted = set[str]()  # more text from elsewhere would only hide the doubt
        for group in groups:
            if any(one.name in doubted for one in group):
                continue
            if (found := self._try(claim, group, behind)) is None:
                continue
            if found.support == Support.NO_CLAIM:
                return Finding(Support.NO_CLAIM)
            if found.support == Support.SUPPORTED:
                return self._unless_contradicted(claim, found, candidates)
            if len(group) == 1:
                said.append(found)
                if found.support == Support.CANNOT_TELL:
                    doubted.add(group[0].name)
        if not said and self._reasons and not claim.values and self._ask(claim, ()).support == Support.NO_CLAIM:
            return Finding(Support.NO_CLAIM)
        nearest = tuple(passage for one in best for passage in one.passages)
        if found := next((one for one in said if one.support != Support.NOT_FOUND), None):  # the best source's
            return self._narrowed(claim, found, behind)._replace(nearest=nearest)
        return Finding(Support.NOT_FOUND, note=said[0].note if said else "", nearest=nearest)

    def _try(self, claim: Claim, group: Sequence[Candidate], behind: Sequence[Passage]) -> Finding | None:
        """None where it is plain without a model that these passages settle nothing."""
        alone = len(group) == 1
        passages = [passage for one in group for passage in (one.passages if alone else one.passages[:TOGETHER])]
        if not (alone and group[0].is_near) and _lacking(claim, [*passages, *behind]):
            return None
        if not (alone or _each_adds(claim, group)):
            return None
        found = self._checked(claim, self._ask(claim, passages), behind)
        if found.support != Support.SUPPORTED:
            return found
        cited = [one for one in group if any(passage.evidence.name == one.name for passage in found.passages)]
        if len(cited) < len(group):  # they must do without the others, as they would if those were withdrawn
            return self._try(claim, cited, behind) if cited[1:] else None
        return self._narrowed(claim, found, behind)

    def _narrowed(self, claim: Claim, found: Finding, behind: Sequence[Passage]) -> Finding:
        """Asked again with only what it cited, so that it rests on nothing else. The same prompt is not sent twice."""
        again = self._checked(claim, self._ask(claim, found.passages)._replace(passages=found.passages), behind)
        if again.support == found.support:
            return again
        return again._replace(support=Support.CANNOT_TELL, note="The quoted words do not settle it alone.")

    def _checked(self, claim: Claim, found: Finding, behind: Sequence[Passage]) -> Finding:
        """Whatever a model says, a number or a date must be in what is cited."""
        if found.support == Support.NO_CLAIM and not claim.values and numbers.claimed(claim.text):
            return found._replace(support=Support.NOT_FOUND)
        if found.is_sound and (lacking := _lacking(claim, [*found.passages, *behind])):
            return found._replace(support=Support.NOT_FOUND, note=f"“{lacking[0]}” is not in the nearest text.")
        return found

    def _unless_contradicted(self, claim: Claim, found: Finding, candidates: Sequence[Candidate]) -> Finding:
        """Every other source that speaks of the same matter is asked. A limit would let a withdrawal bring one in."""
        cited = {passage.evidence.name for passage in found.passages}
        supporters = [one for one in candidates if one.name in cited]
        for rival in candidates:
            if rival.name not in cited and any(map(rival.may_contradict, supporters)):
                said = self._ask(claim, rival.passages)
                if said.support == Support.CONTRADICTED:
                    against = self._narrowed(claim, said, ())
                    if against.support == Support.CONTRADICTED:
                        return against._replace(agreeing=found.passages, note="The sources disagree.")
        return found


def _lacking(claim: Claim, passages: Sequence[Passage], *elsewhere: str) -> list[str]:
    """The claim's own numbers and dates that the passages do not have."""
    text = claim.text
    for known in sorted(filter(None, (*claim.values, *elsewhere)), key=len, reverse=True):
        for piece in known.split("; "):
            text = text.replace(piece, "…", 1)
    missing = [words for words, found in numerals.of_claim(text, of_passages(passages)) if found == []]
    # The reader also minds units and signs, in English. A number counts here if it stands there at all.
    held = numbers.numbers_in(" ".join(map(text_of, with_context(passages)))) if missing else set()
    return [words for words in missing if dates_in(words) or held.isdisjoint(numbers.numbers_in(words))]


def _each_adds(claim: Claim, group: Sequence[Candidate]) -> bool:
    """Whether two of these sources each have something of the claim that the other lacks."""
    wanted = terms(claim.text)
    held = [wanted & terms(" ".join(map(text_of, with_context(one.passages[:TOGETHER])))) for one in group]
    return any(one - other and other - one for one in held for other in held)
