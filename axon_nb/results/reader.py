"""The way in for code that only reads the store."""

from collections.abc import Callable
from typing import Any

from axon_nb.results.views import Judgment, Run
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import NodeRow


class StoreReader:
    def __init__(self, ledger: Ledger, on_read: Callable[[str, Any], Any], *, text: bool = True) -> None:
        self.ledger = ledger
        self.on_read = on_read  # told a judgment's id and value when the user's code reads it; returns the value
        self.text = text  # whether a label may name a loop's element by its value
        self.author = ""  # whose verdicts are given through it
        self._made: tuple[object, dict[str, dict[str, NodeRow]]] = (None, {})

    def without_text(self) -> "StoreReader":
        return StoreReader(self.ledger, self.on_read, text=False)

    def made_in(self, run: str) -> dict[str, NodeRow]:
        """The call that made each of a run's judgments. It is kept until anything more is recorded."""
        if self._made[0] != self.ledger.stamp:
            self._made = (self.ledger.stamp, {})
        made = self._made[1]
        if run not in made:
            made[run] = {node.judgment: node for node in reversed(self.ledger.nodes(run)) if node.judgment}
        return made[run]

    def judgment(self, id: str) -> Judgment:
        return Judgment(self, id)

    def run_of(self, id: str) -> Run:
        return Run(self, id)
