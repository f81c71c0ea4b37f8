"""A model behind an HTTP endpoint: OpenAI, Anthropic, Google, Ollama, or a server that speaks as they do."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from axon_nb.models.base import Answer, Request
from axon_nb.models.endpoints import Endpoint
from axon_nb.models.envelope import WORDING
from axon_nb.threads import wait

if TYPE_CHECKING:
    from axon_nb.models.exchange import Lines


class RemoteModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.name = endpoint.name
        self.identity = f"{endpoint.provider}:{endpoint.model}@{endpoint.address}#{WORDING}"
        self._lines: Lines = {}

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        key = self._endpoint.key()

        async def exchange(emit: Callable[[str], None]) -> Answer:
            # Imported on the background thread, where an interrupt cannot leave a library half loaded.
            from axon_nb.models.exchange import Exchange

            return await Exchange(self._endpoint, key, request, emit).run(self._lines)

        return wait(exchange, on_text)
