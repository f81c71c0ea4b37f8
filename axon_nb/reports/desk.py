"""A session's reports, as the rest of the package meets them. The work needs NumPy, and is imported late."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from axon_nb.errors import AxonError
from axon_nb.grids.supervisor import Supervisor
from axon_nb.models.base import Model
from axon_nb.records import Evidence
from axon_nb.results.views import Judgment, Run
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.job import Redo

if TYPE_CHECKING:
    from axon_nb.reports.report import Report, Sentence, Sentences


class Desk:
    def __init__(self, engine: Engine, explore: Callable[[Report], Any]) -> None:
        self._engine, self._explore = engine, explore

    def names(self) -> list[str]:
        self._engine.ledger.sync()
        return list(self._engine.ledger.state.reports.definitions)

    def open(
        self,
        name: str,
        max_calls: int | None = None,
        max_cost: float | None = None,
        replace: bool = False,
        **chosen: Any,
    ) -> Report:
        from axon_nb.reports import building, definition, update
        from axon_nb.reports.report import Report

        engine = self._engine
        report = Report(engine, building.check_name(name), self._explore)
        if not replace and all(value is None for value in chosen.values()):
            definition.stored(engine.ledger, name)
        else:
            supervisor = Supervisor.of(engine, max_calls, max_cost)
            report.last_update = update.update(engine, *building.build(engine, name, **chosen), supervisor, replace)
        return report

    # For repairs, previews and evidence

    def again(self, redo: Redo, model: Model | None, replace: Mapping[str, Evidence]) -> Run:
        from axon_nb.reports.update import again

        return again(self._engine, redo, model, replace)

    def hear(self, sources: Iterable[str]) -> None:
        if self._engine.ledger.state.reports.definitions:
            from axon_nb.reports.following import hear

            hear(self._engine, sources)

    def sentences(self, judgments: Collection[str]) -> Sentences:
        from axon_nb.reports.report import Sentences

        every = (sentence for name in self.names() for sentence in self.open(name).sentences)
        return Sentences(one for one in every if one.judgment and one.judgment.id in judgments)

    # For verdicts. Each returns None where the verdict is one that any judgment can be given.

    def _sentence(self, id: str) -> tuple[Report, Judgment] | None:
        if not self._engine.ledger.state.reports.definitions:
            return None
        from axon_nb.reports.report import place_of

        place = place_of(self._engine, id)
        return (self.open(place[0]), self._engine.reader.judgment(id)) if place else None

    def _present(self, id: str) -> tuple[Report, Sentence] | None:
        if not (found := self._sentence(id)):
            return None
        report, judgment = found
        if (sentence := report[judgment]).judgment != judgment:
            raise AxonError("That sentence has changed since. Take it from the report's `.sentences` again.")
        return report, sentence

    def confirm(self, id: str, reason: str) -> Judgment | None:
        """A supported sentence is confirmed as read rightly, and any other as the person's own opinion."""
        if not (found := self._present(id)):
            return None
        report, sentence = found
        if sentence.support in ("supported", "no claim") and id not in self._engine.ledger.standing.stale.flagged:
            return None
        return report.confirm(sentence, reason).judgment

    def correct(self, id: str, words: Any, reason: str, quote: str | None) -> Judgment | None:
        if not (found := self._present(id)):
            return None
        if quote is not None:
            raise AxonError("A sentence is given no quotation: its new words are looked up in the sources.")
        report, sentence = found
        return (report.edit(sentence, words, reason) or sentence).judgment

    def retract(self, id: str, reason: str) -> bool:
        if self._engine.ledger.state.verdicts.on(id).verdict or not (found := self._sentence(id)):
            return False
        found[0].retract(found[1], reason)
        return True

    def verdicts(self) -> list[tuple[Any, ...]]:
        if not self._engine.ledger.state.reports.edits:
            return []
        from axon_nb.reports.edits import listed

        return list(listed(self._engine.reader))
