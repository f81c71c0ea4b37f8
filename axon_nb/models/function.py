"""A Python callable as a model."""

from __future__ import annotations

import os
from collections.abc import Callable
from types import BuiltinMethodType, MethodType
from typing import Any

from axon_nb.models.base import Answer, Reply, Request
from axon_nb.threads import wait

# Holding on to each callable keeps Python from giving its id to another.
_unnamed: dict[tuple[int, object], tuple[object, str]] = {}


class CallableModel:
    def __init__(self, function: Callable[[Request], Any]) -> None:
        self.function = function
        name = getattr(function, "name", None)
        if isinstance(name, str) and name:
            self.name = self.identity = f"callable:{name}"
        else:
            self.name = f"callable:{getattr(function, '__name__', type(function).__name__)}"
            self.identity = f"{self.name}#{_token(function)}"

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        result = self.function(request)
        if hasattr(result, "__await__"):
            pending = result
            result = wait(lambda _: pending)
        reply = result if isinstance(result, Reply) else Reply(result)
        if on_text and request.stream and isinstance(reply.value, str):
            on_text(reply.value)
        return Answer(reply)


def _token(function: object) -> str:
    """The same for the same object in this process, and never the same as in another."""
    # `obj.method` is a new object every time, but equals the others of that very `obj`.
    key = function if isinstance(function, MethodType | BuiltinMethodType) else id(function)
    return _unnamed.setdefault((os.getpid(), key), (function, os.urandom(8).hex()))[1]
