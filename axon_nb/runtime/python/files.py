"""A source whose file Python wrote from results. It rests on them, like a text that Python made.

We do not see which file other code writes, only when. So a file rests on the results that other code was given by the
statement that was running then.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.context import lock
from axon_nb.dataflow.exact import Grounds
from axon_nb.dataflow.feeds import FIRM, Feed, so_far, trust_of
from axon_nb.dataflow.memory import OUTSIDE
from axon_nb.dataflow.outside import Statement
from axon_nb.evidence.tracking import file_of
from axon_nb.lineage.explain import sources_under
from axon_nb.records import Evidence, Status, digest, text_of
from axon_nb.runtime.python.arguments import Arguments
from axon_nb.runtime.python.grounds import telling_texts
from axon_nb.runtime.python.origins import origin_of
from axon_nb.runtime.python.top_level import TopLevel
from axon_nb.runtime.record import made
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin, judgments_in
from axon_nb.values import codec

LAG = 0.01  # seconds by which a file system's clock may be behind
MOST_PAIRS = 1_000_000  # of a file and a result that it may rest on. Each pair is stored.


class Given(NamedTuple):
    """What a file may have been written from."""

    sure: list[str]  # judgments
    doubtful: list[str]  # these count only if their words are in it
    sources: list[tuple[str, int]]
    is_partial: bool = False  # then what uses it is untracked


def note_origins(top: TopLevel, sources: Sequence[Evidence]) -> None:
    ledger = top.ledger
    if not (sources and top.may_hold_results):
        return
    arguments, tracer = Arguments(top, "load"), _Tracer(ledger)
    gifts = _gifts(top, arguments.caller)
    if not (gifts or ledger.state.made):
        return
    for source in sources:
        subject, file = made.subject_of(source.name, source.version), file_of(ledger, source.name)
        if not (file and file.exists()):
            continue
        written = file.stat().st_mtime
        writers = [statement for statement in gifts if statement.began - LAG <= written <= statement.ended]
        # A person may have edited what Python wrote.
        last = ledger.state.made.get(subject) or ledger.state.made.get(made.subject_of(source.name, source.version - 1))
        if writers:
            writer = max(writers, key=lambda statement: statement.began)
            given = tracer.given(tuple(gifts[statement] for statement in writers))
            if len(sources) * (len(given.sure) + len(given.sources)) > MOST_PAIRS:
                given = Given([], given.doubtful, [], is_partial=True)
            site, key = writer.label if writer.cell else "", digest(writer.text)
        elif last:
            site, key = last.data["site"], last.data.get("statement", "")
            has_run_again = any(digest(statement.text) == key for statement in gifts)
            given = _as_before(ledger, last.subject, is_doubtful=has_run_again or written * 1e6 > last.time)
        else:
            continue
        if (origin := tracer.origin(given, source)) != made.origin_of(ledger, [subject]):
            arguments.record(subject, f"the source {source.name!r}", {"file": origin}, site, key)


def _gifts(top: TopLevel, caller: Caller) -> dict[Statement, Feed]:
    """What each statement gave to other code on its last run."""
    with lock:
        gifts = {statement: feed for feed, statement in top.world.outside.last.values() if statement.cell and feed}
        if caller.step.node and not caller.is_too_long and (feed := so_far(caller.memory.stored(OUTSIDE))):
            gifts[caller.statement] = feed
    return gifts


def _as_before(ledger: Ledger, subject: str, *, is_doubtful: bool) -> Given:
    """What has fallen is doubtful once the file is saved anew, or its statement has run again and left it alone.

    That statement may have only downloaded it, and then nothing else would ever let it be used.
    """
    origin = made.origin_of(ledger, [subject])
    ids, sources = [id for id in judgments_in(origin) if id in ledger.graph], origin.get("sources", [])
    sure = [id for id in ids if not is_doubtful or ledger.standing.status(id) == Status.CURRENT]
    sources = [source for source in sources if not is_doubtful or ledger.state.stands(*source)]
    return Given(sure, ids, sources, origin.get("unknown", False))


class _Tracer:
    """One loop may have written many files, so it works each thing out once."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.given, self._sources, self._words = cache(self._given), cache(self._sources_of), cache(self._words_of)

    def origin(self, given: Given, source: Evidence) -> Origin:
        """A source does not rest on what was made from the version that it replaces."""
        sure, text, origin = set(given.sure), text_of(source), Origin()
        ids = [id for id in given.doubtful if id in sure or any(words in text for words in self._words(id))]
        if judgments := [(id, ()) for id in ids if source.name not in self._sources(id)]:
            origin["judgments"] = [*judgments]
        if sources := [one for one in given.sources if one[0] != source.name]:
            origin["sources"] = sources
        if given.is_partial:
            origin["unknown"] = True
        return origin

    def _given(self, feeds: tuple[Feed, ...]) -> Given:
        """What other code had before, as after a plot, is doubtful."""
        strands = frozenset().union(*feeds)
        sure = origin_of(self._ledger, Grounds({}, frozenset(one for one in strands if trust_of(one) == FIRM)))
        seen = {getattr(event.ground, "judgment", None) or "" for one in strands for event in one.what.log.events}
        doubtful = sorted(id for id in seen.union(judgments_in(sure)) if id in self._ledger.graph)
        return Given(judgments_in(sure), doubtful, sure.get("sources", []))

    def _sources_of(self, judgment: str) -> list[str]:
        return sources_under(self._ledger.standing, [judgment])

    def _words_of(self, judgment: str) -> list[str]:
        """Its own. A mere quotation may stand in many documents."""
        ledger = self._ledger
        texts = telling_texts(codec.decode(ledger.value(ledger.judgment(judgment)), ledger.evidence))
        quotable = [text_of(ledger.evidence(name)) for name in self._sources(judgment)] if texts else []
        return [text for text in texts if not any(text in whole for whole in quotable)]
