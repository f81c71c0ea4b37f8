"""The way in for code that only reads the store."""

from collections.abc import Callable
from typing import Any

from axon_nb.results.views import Judgment, Run
from axon_nb.storage.ledger import Ledger


class StoreReader:
    def __init__(self, ledger: Ledger, on_read: Callable[[str, Any], None]) -> None:
        self.ledger = ledger
        self.on_read = on_read  # told a judgment's id and value when the user's code reads it

    def judgment(self, id: str) -> Judgment:
        return Judgment(self, id)

    def run_of(self, id: str) -> Run:
        return Run(self, id)
