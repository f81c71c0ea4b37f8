"""From what a model says it relied on, to spans of the evidence that it was shown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from axon_nb.display import plural
from axon_nb.records import Evidence, Passage, shorten, text_of
from axon_nb.storage.rows import Cite
from axon_nb.values import numbers, quotations
from axon_nb.values.codec import leaves
from axon_nb.values.traced import cite

# [source or None, quotation or None], and perhaps how often those words occur earlier in what was shown.
# It holds no offsets, so a reused reply still finds its place in a new version.
Claim = Sequence[Any]

_STRETCH = 500  # characters; no single passage is longer

_THING = r"(?:it|this|that|the [\w' -]{1,40}?)"
_TOLD = "stated|mentioned|specified"  # "No defects were found" and "No warranty is given" are claims
_NOTHING = re.compile(
    rf"(?:(?:{_THING} (?:is|was) )?not (?:{_TOLD})|no [\w' -]{{1,40}}? (?:is|was|are|were) (?:{_TOLD})"
    rf"|{_THING} (?:does|do) not (?:say|state|mention|specify)(?: it| this| one)?"
    r"|not (?:found|given|provided|available|known|addressed)"
    r"|unknown|unspecified|unstated|silent|n/a|not enough information|i (?:do not|don't) know)"
    r"(?: (?:in|by) (?:the|this|these) (?:\w+ )?(?:text|passage|document|source|input|agreement|contract)s?)?\.?",
    re.IGNORECASE,
)


def is_whole(passage: Passage) -> bool:
    return passage.start == 0 and passage.end == len(text_of(passage.evidence))


def split_up(shown: Iterable[Passage]) -> list[Passage]:
    """A source, or a long stretch of one, as its passages."""
    found = []
    for one in shown:
        long = is_whole(one) or one.end - one.start > _STRETCH
        spans = [(a, b) for a, b in one.evidence.spans if a < one.end and one.start < b] if long else []
        found += [Passage(one.evidence, max(a, one.start), min(b, one.end)) for a, b in spans] or [one]
    return found


def widen(cited: Iterable[Passage]) -> list[Passage]:
    """The whole passages that these words stand in. A few words alone may lack their subject, or their "not"."""
    found: dict[Passage, None] = {}
    for one in cited:
        evidence, first, last = one.evidence, one.start, one.end
        around = [Passage(evidence, start, end) for start, end in evidence.spans if start < last and first < end]
        found.update(dict.fromkeys(around or [one]))
    return list(found)


def says_nothing(value: Any) -> bool:
    """Whether all that a value says is that the text does not say."""
    return all(
        leaf is None or (isinstance(leaf, str) and bool(_NOTHING.fullmatch(leaf.strip().replace("_", " "))))
        for leaf in leaves(value)
    )


def searched(shown: Sequence[Passage]) -> str:
    """What a model was given to read, as in "3 passages of audit, quote"."""
    names = shorten(", ".join(dict.fromkeys(passage.evidence.name for passage in shown)), 120)
    return f"all of {names}" if all(map(is_whole, shown)) else f"{plural(len(shown), 'passage')} of {names}"


def claims(cites: Any, shown: Sequence[Passage]) -> list[Claim]:
    found: list[Claim] = []
    for one in [cites] if isinstance(cites, str | Evidence | Passage) else cites:
        name = one.name if isinstance(one, Evidence) else one
        if isinstance(one, Passage):
            # "Delaware" may name both a party's seat and the governing law.
            here = (one.evidence, one.start)
            places = enumerate(_occurrences(text_of(one), shown))
            earlier = next((number for number, place in places if (place.evidence, place.start) == here), 0)
            found.append([one.evidence.name, text_of(one), earlier] if earlier else [one.evidence.name, text_of(one)])
        elif named := [passage for passage in shown if passage.evidence.name == name]:
            found += [[passage.evidence.name, None if is_whole(passage) else text_of(passage)] for passage in named]
        else:
            found.append([one.name, None] if isinstance(one, Evidence) else [None, str(one)])
    return found


def locate(claimed: Iterable[Claim], shown: Sequence[Passage]) -> tuple[list[Cite], list[str]]:
    """The citations that hold, and a description of each that does not."""
    found: dict[Cite, None] = {}
    false = []
    for name, quotation, *earlier in claimed:
        if quotation is None:
            places = [passage for passage in shown if passage.evidence.name == name]
        elif earlier and (exact := list(_occurrences(quotation, shown))[earlier[0] :]):
            places = exact[:1]
        else:
            ordered = sorted(shown, key=lambda passage: passage.evidence.name != name)
            # With a source's name it was a span of that source, which may end anywhere.
            place = (next(_occurrences(quotation, ordered), None) if name else None) or quotations.find(
                quotation, ordered
            )
            places = [place] if place else []
        found.update({cite(place, "cited"): None for place in places})
        if not places:
            false.append(repr(shorten(quotation or name or "")))
    return list(found), false


def _occurrences(words: str, shown: Sequence[Passage]) -> Iterator[Passage]:
    for passage in shown if words else ():
        text, start = text_of(passage.evidence), passage.start - 1
        while (start := text.find(words, start + 1, passage.end)) >= 0:
            yield Passage(passage.evidence, start, start + len(words))


def attach(value: Any, shown: Sequence[Passage]) -> tuple[list[Cite], bool]:
    """For a model that cannot cite: the passages shown, or only those that hold its answer, if some do."""
    passages = split_up(shown)
    claimed = {number for _, readings in numbers.claimed(value) for number in readings}
    texts = [leaf.casefold().strip(" .") for leaf in leaves(value) if isinstance(leaf, str) and len(leaf) > 3]
    holding = [p for p in passages if any(text in text_of(p).casefold() for text in texts)]
    if numbers.unsupported(value, [text_of(passage) for passage in holding]):
        holding = [p for p in passages if p in holding or not claimed.isdisjoint(numbers.numbers_in(text_of(p)))]
    return [cite(passage, "attached") for passage in holding or shown], bool(holding)
