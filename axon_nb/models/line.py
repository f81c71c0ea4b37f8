"""What the requests to one endpoint share: its connections, and its pace under a rate limit. It lives on one loop."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from axon_nb.models import clients
from axon_nb.models.endpoints import Endpoint

LINGER = 5.0  # seconds that an idle line stays open


class Pace:
    """One refusal holds back every request. Fewer then go at once, and more again as they are answered."""

    def __init__(self) -> None:
        self.refusals = 0  # pauses since the last answer
        self.answers = 0
        self._pauses = 0
        self._until = 0.0
        self._room = math.inf
        self._ceiling = math.inf
        self._in_flight = 0
        self._waiting = asyncio.Lock()  # so that they go on in the order they came
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[int]:
        """Yields a ticket for `pause`."""
        async with self._waiting:
            while (pause := self._until - time.monotonic()) > 0 or self._in_flight + 1 > self._room:
                self._freed.clear()
                await (asyncio.sleep(pause) if pause > 0 else self._freed.wait())
        self._in_flight += 1
        try:
            yield self._pauses
            self.refusals = 0
            self.answers += 1
            self._room = min(self._room + 1 / self._room, self._ceiling)
        finally:
            self._in_flight -= 1
            self._freed.set()

    def pause(self, seconds: float, ticket: int) -> None:
        self._until = max(self._until, time.monotonic() + seconds)
        if ticket == self._pauses:  # or else it had left before the latest pause, which answers for it too
            self._pauses += 1
            self.refusals += 1
            self._room = max(1, min(self._room, self._in_flight + 1) / 2)

    def crowded(self, answered: int) -> None:
        """A request ran out of time in the server's own queue, while `answered` others got through."""
        self._ceiling = max(1, min(self._ceiling, answered // 2))
        self._room = min(self._room, self._ceiling)


def _rewrite_each_schema_once(model: Model) -> None:
    """The library fits a reply's schema to its provider for every request, which is a quarter of that request's work.

    We send no tools, so the schema is all that this step changes.
    """
    customize, known = model.customize_request_parameters, dict[str, OutputObjectDefinition | None]()

    def remembered(parameters: ModelRequestParameters) -> ModelRequestParameters:
        if (key := repr(parameters.output_object)) not in known:
            known[key] = customize(parameters).output_object
        return replace(parameters, output_object=known[key])

    model.customize_request_parameters = remembered  # type: ignore[method-assign, assignment]


class Line:
    """Making a client costs more than a request does, and a new connection a handshake."""

    def __init__(self, endpoint: Endpoint, key: str | None, timeout: float) -> None:
        self.http = clients.http_client(endpoint, key, timeout)
        self.model = clients.connect(endpoint, key, self.http)
        _rewrite_each_schema_once(self.model)
        self.pace = Pace()
        self.formats: dict[str, ModelRequestParameters] = {}  # by schema: how this provider takes it
        self.closed = False
        self._users = 0
        self._closing: asyncio.Task[None] | None = None

    def __enter__(self) -> Line:
        self._users += 1
        if self._closing:
            self._closing.cancel()
            self._closing = None
        return self

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            self.pace.refusals = 0
            self._closing = asyncio.ensure_future(self._close())

    async def _close(self) -> None:
        await asyncio.sleep(LINGER)
        self.closed = True
        await self.http.aclose()
