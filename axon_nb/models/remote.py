"""A model behind an HTTP endpoint: OpenAI, Anthropic, Google, Ollama, or a server that speaks as they do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from axon_nb.models import joint
from axon_nb.models.base import Answer, Request
from axon_nb.models.endpoints import Endpoint
from axon_nb.models.envelope import WORDING, Envelope
from axon_nb.models.joint import Field, Joint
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
        return self._exchange(request, Envelope.of(request), on_text)

    def room(self, fields: Sequence[Field]) -> int:
        return joint.room(self._endpoint.provider, fields)

    def ask_together(self, request: Request, joint: Joint) -> Answer:
        return self._exchange(request, joint, None)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """Of one request, in US dollars, if the provider has published it. The list comes with the library."""
        from genai_prices import Usage, calc_price

        if self._endpoint.listed:
            usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
            with suppress(LookupError):
                return float(calc_price(usage, self._endpoint.model, provider_id=self._endpoint.provider).total_price)
        return None

    def _exchange(self, request: Request, envelope: Envelope | Joint, on_text: Callable[[str], None] | None) -> Answer:
        key = self._endpoint.key()

        async def exchange(emit: Callable[[str], None]) -> Answer:
            # Imported on the background thread, where an interrupt cannot leave a library half loaded.
            from axon_nb.models.exchange import Exchange

            return await Exchange(self._endpoint, key, request, envelope, emit).run(self._lines)

        return wait(exchange, on_text)
