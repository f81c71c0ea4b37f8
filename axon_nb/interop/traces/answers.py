"""Earlier answers that a text repeats. No trace shows what passes between traces, so equal wording adds a flag."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from axon_nb.interop.traces.recognition import TELLING, Recogniser, spell, words_of
from axon_nb.interop.traces.redaction import parsed
from axon_nb.records import Kind, Outcome
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import JudgmentRow, RunRow
from axon_nb.values import codec

TWINS = 50  # equal answers that one text is traced to
RECENT = 500  # equal answers that are looked at, so that many calls of one template stay quick
AROUND = 3  # words on each side of a short answer that show whether it stood there before the answer was given

_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")


class Answer(NamedTuple):
    judgment: str
    run: RunRow


class Repeated(NamedTuple):
    judgments: list[str]
    complete: bool  # false if there were too many equal answers to list


class Answers:
    """An index of what traces, and this session's own runs, have handed out."""

    def __init__(self, ledger: Ledger, recogniser: Recogniser) -> None:
        self._ledger, self._recogniser = ledger, recogniser
        self._clear()

    def _clear(self) -> None:
        self._runs, self._counted = self._ledger.runs, 0
        self._running: list[str] = []
        self._finished: list[RunRow] = []
        self._by_phrase: dict[str, list[Answer]] = {}
        self._by_opening: dict[tuple[str, ...], list[str]] = {}  # each phrase under its first three words
        self._first_reply: dict[str, str] = {}  # by run
        self._inputs: dict[str, str] = {}

    def _update(self) -> None:
        ledger = self._ledger
        if self._runs is not ledger.runs:  # the store was pruned or purged
            self._clear()
        new = list(islice(reversed(self._runs), len(self._runs) - self._counted))[::-1]
        rows = [self._runs[id] for id in (*self._running, *new)]
        rows = [row for row in rows if row.kind == "import" or row.writer == ledger.writer]
        finished = [row for row in rows if row.status != RUNNING]
        made: dict[str, list[str]] = {row.id: [] for row in finished}
        for node in ledger.nodes(*made):
            if node.judgment and node.kind == "ask":
                made[node.run].append(node.judgment)
                if node.reply:
                    self._first_reply.setdefault(node.run, node.reply)
        ledger.judgments([id for row in finished for id in (*made[row.id], row.result) if id])  # one visit to the file
        for row in finished:
            self._index(row, ledger.judgments(made[row.id]))
        self._finished += finished
        self._counted, self._running = len(self._runs), [row.id for row in rows if row.status == RUNNING]

    def _index(self, run: RunRow, replies: list[JudgmentRow]) -> None:
        if run.kind != "import":
            for reply in replies:
                self._add(Answer(reply.id, run), self._texts(reply))
        if not run.result:
            return
        result = self._ledger.judgment(run.result)
        texts = self._texts(result)
        if run.kind == "import" and not texts:  # the trace does not say which of its replies it handed out
            texts = [text for reply in replies for text in self._texts(reply)]
        elif run.kind == "import" and result.kind != Kind.INFERENCE:
            # A graph's final state repeats its input, and its short words are mostly the framework's own.
            given = set(_texts_in(parsed(self._ledger.unpiece(run.arguments))))
            said = {word for reply in replies for text in self._texts(reply) for word in words_of(text.casefold())}
            texts = [
                text
                for text in texts
                if text not in given
                and (len(text) >= TELLING or len(texts) == 1 or said.issuperset(words_of(text.casefold())))
            ]
        self._add(Answer(result.id, run), texts)

    def _texts(self, judgment: JudgmentRow) -> list[str]:
        if judgment.outcome != Outcome.COMPLETED:
            return []
        value = codec.decode(self._ledger.value(judgment), self._ledger.evidence)
        return list(_texts_in(parsed(value)))

    def _add(self, answer: Answer, texts: list[str]) -> None:
        sentences = [part for text in texts for part in _SENTENCE_END.split(text) if len(part) >= TELLING]
        for text in {*sentences, *(text for text in texts if len(text) < 10 * TELLING)}:
            words = words_of(text.casefold())
            if len("".join(words)) < 2:
                continue
            if (phrase := spell(words)) not in self._by_phrase:
                self._by_opening.setdefault(tuple(words[:3]), []).append(phrase)
            self._by_phrase.setdefault(phrase, []).append(answer)

    def any_run(self, counts: Callable[[Answer], bool]) -> bool:
        """Whether a run that counts has a result."""
        with self._ledger.lock:
            self._update()
            active = self._ledger.state.active
            return any(
                run.result and run.id in active and counts(Answer(run.result, run)) for run in reversed(self._finished)
            )

    def repeated_in(self, value: Any, counts: Callable[[Answer], bool]) -> Repeated:
        """The answers, among those that count, which a value repeats whatever the case and punctuation."""
        found: dict[str, None] = {}
        complete = True
        with self._ledger.lock:
            self._update()
            for text in _texts_in(value) if self._by_phrase else ():
                for answers in self._matches(text, counts):
                    found |= dict.fromkeys(answer.judgment for answer in answers[:TWINS])
                    complete = complete and len(answers) <= TWINS
        return Repeated(list(found), complete)

    def _matches(self, text: str, counts: Callable[[Answer], bool]) -> Iterator[list[Answer]]:
        """For each phrase in the text, the answers that held it, latest first."""
        words, active = words_of(text.casefold()), self._ledger.state.active
        openings = {tuple(words[at : at + length]) for at in range(len(words)) for length in (1, 2, 3)}
        spelled, own_words = spell(words), None
        for phrase in sorted(one for opening in openings for one in self._by_opening.get(opening, ())):
            if phrase not in spelled:
                continue
            answers = filter(counts, reversed(self._by_phrase[phrase]))
            own_words = own_words or self._recogniser.without_sources(text).casefold()
            if len(phrase.strip()) >= TELLING:
                latest = list(islice(answers, RECENT))
                # An outdated answer counts too, unless it only quoted a source that the text has of its own.
                outdated = latest[:1] if phrase in own_words else []
                yield [answer for answer in latest if answer.run.id in active] or outdated
                continue
            # A short answer also stands in sources, and in templates such as "Answer yes or no".
            if places := _surroundings(phrase, own_words):
                recent = islice(answers, RECENT)
                fresh = (one for one in recent if one.run.id in active and not self._was_given(one.run, places))
                yield list(islice(fresh, TWINS + 1))

    def _was_given(self, run: RunRow, places: list[str]) -> bool:
        if run.id not in self._inputs:
            given = " ".join(_texts_in(parsed(self._ledger.unpiece(run.arguments))))
            if reply := self._first_reply.get(run.id):
                given += " " + self._ledger.prompt(self._ledger.reply(reply))
            self._inputs[run.id] = self._recogniser.without_sources(given).casefold()
        return all(place in self._inputs[run.id] for place in places)


def _texts_in(value: Any) -> Iterator[str]:
    for leaf in codec.leaves(value):
        if isinstance(leaf, str):
            yield leaf
        elif type(leaf) in (int, float):
            yield str(leaf).removesuffix(".0")


def _surroundings(phrase: str, spelled: str) -> list[str]:
    """Each place where a phrase stands, with the words around it. Alone, it has no surroundings that could be old."""
    if spelled == phrase:
        return ["\0"]
    places, reach = [], 40 * AROUND
    for match in re.finditer(f"(?={re.escape(phrase)})", spelled):
        start, end = match.start(), match.start() + len(phrase)
        before, after = spelled[max(0, start - reach) : start].split(), spelled[end : end + reach].split()
        places.append(spell([*before[-AROUND:], phrase.strip(), *after[:AROUND]]))
    return places
