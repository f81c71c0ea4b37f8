"""How the default model checks a sentence. It weighs only plain statements, so the sentence is made into such."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches

from axon_nb.evidence.context import context_of, with_context
from axon_nb.models.base import Answer, Model, Reply, Request
from axon_nb.models.reader import english
from axon_nb.models.support import Support, of_sentence
from axon_nb.records import Passage, text_of
from axon_nb.reports.claims import PRONOUN, Claim, as_sentence, clauses
from axon_nb.reports.search import names_in, names_of, stem

_ATTRIBUTION = re.compile(r"(?:According to|In|Under|For|At|With) [^,]{1,60}, ")
_SUBJECT = re.compile(r"(?!There)[A-Z][a-z]+[a-rt-z](?=['’]s | (?:is|was|has|had|will|must|shall|may|\w+ed) )")
_POSSESSIVES = ("its", "their", "his", "her")
_IRREGULAR = "became|began|bought|built|fell|found|gave|grew|held|made|met|paid|ran|rose|sold|took|won"
_AFTER_SUBJECT = english.AUXILIARIES | set(_IRREGULAR.split("|")) | english.PREPOSITIONS - {"of"}


class SentenceReader:
    """Stands in for the default model, on one claim."""

    def __init__(self, local: Model, claim: Claim, passages: Sequence[Passage]) -> None:
        self.name, self.identity = local.name, local.identity
        self._claim, self._passages = claim, passages
        self._shown = " ".join(map(text_of, with_context(passages)))
        sources = {passage.evidence for passage in passages}
        self._whose = {name for evidence in sources for name in names_of(evidence, claim)}

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        from axon_nb.models.reader import networks  # ONNX Runtime is slow to import

        with networks.metered() as used:
            found = self._read()
        settled = found.verdict or found.contradicted  # by all of them, so the nearest alone may not do
        cited = found.passages if settled else [found.passage] if found.passage else []
        reason = found.reason.replace("what it cites", "the nearest text")  # an author's sentence cites nothing
        note = "" if found.verdict else f"{reason[:1].upper()}{reason[1:]}."
        return Answer(
            Reply(found.finding, cited),
            raw=f"{found.finding}: {found.reason}",
            note=note,
            by=f"local ({', '.join(used)})" if used else "local",
            input_tokens=sum(used.values()),
            output_tokens=0,
            cost=0.0,
        )

    def _read(self) -> Support:
        said = []
        for text in self._resolved():
            said.append(self._statement(text))
            if said[-1].verdict:
                return said[-1]
        unclear = Support(None, "it is not clear what its first word refers to", self._passages[0])
        return min(said, key=lambda found: found.contradicted, default=unclear)  # only if it is in every reading

    def _resolved(self) -> Iterator[str]:
        """The ways to read it with the sentences before it."""
        text, before = self._claim.text, self._claim.before
        if before.endswith(":") and not (text[:1].isupper() and text.endswith(".")):
            yield f"{before} {text.rstrip('.;,')}."
        elif not (pronoun := PRONOUN.match(text)):
            yield text
        elif pronoun[0].lower() in _POSSESSIVES:  # the next word says what it is about
            yield f"The{text[pronoun.end() :]}"
        else:
            for phrase in dict.fromkeys(_noun_phrases(before)):
                yield f"{phrase[0].upper()}{phrase[1:]}{text[pronoun.end() :]}"

    def _statement(self, text: str) -> Support:
        found = self._whole(text)
        parts = clauses(text)
        if found.verdict or len(parts) == 1:
            return found
        each = []
        for part in parts:
            each.append(self._whole(as_sentence(part)))
            if not each[-1].verdict:
                return found
        return each[0]._replace(passages=tuple(dict.fromkeys(p for one in each for p in one.passages)))

    def _whole(self, text: str) -> Support:
        """By the best passage alone, if that will do, so that a footnote quotes no more than it needs."""
        plain = self._without_owner(text)
        found = of_sentence(plain, self._passages[:1])
        if not found.verdict and self._passages[1:]:
            found = of_sentence(plain, self._passages)
        if not found.verdict and (titles := self._titles(plain)):
            titled = of_sentence(plain, [*titles, self._passages[0]])
            found = titled._replace(passage=self._passages[0]) if titled.verdict else found
        if found.verdict and (stranger := self._stranger(text)):
            return Support(False, f"“{stranger}” is not in what it cites", found.passage)
        own = [one for one in found.passages if one == found.passage or any(_overlap(one, p) for p in self._passages)]
        return found._replace(passages=tuple(own))

    def _titles(self, text: str) -> list[Passage]:
        """The headings that name what the sentence is about, where the best passage says only "the building"."""
        best = self._passages[0]
        names = [name for name in self._whose if name in text and name not in text_of(best)]
        return [one for one in context_of(best) if one.end <= best.start and any(n in text_of(one) for n in names)]

    def _stranger(self, text: str) -> str | None:
        """A name in the sentence that the passages lack. The network lets one name pass for another."""
        known = set(english.words_of(" ".join([self._shown, *self._whose])))
        names = names_in(text)
        if subject := _SUBJECT.match(text):
            names.add(subject[0].lower())
        for name in sorted(names - known - english.SMALL_WORDS):
            if not (stem(name) in map(stem, known) or get_close_matches(name, known, 1, 0.85) or PRONOUN.match(name)):
                return next(word[0] for word in re.finditer(r"[^\W_]+", text) if word[0].lower() == name)
        return None

    def _without_owner(self, text: str) -> str:
        """A source does not say in each passage whose it is. So its own name is left out where it opens a sentence."""
        if not (own := self._whose - set(re.findall(r"[^\W_]+", self._shown))):
            return text
        name = rf"(?:{'|'.join(map(re.escape, sorted(self._whose)))})"
        name = rf"{name}(?:[ -]{name})*"
        attribution = _ATTRIBUTION.match(text)
        if attribution and any(word in attribution[0] for word in own) and not re.search(r"\d", attribution[0]):
            return as_sentence(text[attribution.end() :])
        for pattern, instead in ((rf"^{name}['’]s? ", "The "), (rf"^The {name}(?:['’]s)? ", "The ")):
            if re.match(pattern, text):
                return re.sub(pattern, instead, text)
        return text


def _overlap(one: Passage, other: Passage) -> bool:
    return one.evidence == other.evidence and one.start < other.end and other.start < one.end


def _noun_phrases(before: str) -> Iterator[str]:
    """What a pronoun may stand for: the subject of the first of these sentences, or else the end of the last."""
    words = _ATTRIBUTION.sub("", before, count=1).split() if _ATTRIBUTION.match(before) else before.split()
    for at, word in enumerate(words[1:8], 1):
        follows_noun = words[at - 1].lower() not in english.SMALL_WORDS
        if word in _AFTER_SUBJECT or (follows_noun and word.islower() and word.endswith(("ed", "s"))):
            yield " ".join(words[:at])
            break
    if last := re.search(r"\b(?:the|an?|one) (?:[a-z-]+ ){0,2}([a-z-]+)\.$", before):
        yield f"the {last[1]}"
