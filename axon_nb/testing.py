"""Test one flow alone, from pytest or from a cell: give replies by step name, then assert on what happened."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

from axon_nb import ambient
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language.queries import bound, walk
from axon_nb.lesson import Answer, exercise
from axon_nb.models.base import Request
from axon_nb.records import Evidence, text_of
from axon_nb.results.views import Run
from axon_nb.runtime.engine import active_engine
from axon_nb.session import Session, engine_of

__all__ = ["Answer", "InTurn", "Trial", "document", "exercise", "try_flow"]


class InTurn(tuple[Any, ...]):
    """Replies for a step that is asked several times, in order: `InTurn("first", "second")`."""

    __slots__ = ()

    def __new__(cls, *replies: Any) -> InTurn:
        return super().__new__(cls, replies)


def document(name: str, text: str) -> Evidence:
    """A source to pass to `try_flow`."""
    return Evidence(name, 1, text)


class Trial:
    """What one flow did with the given replies."""

    def __init__(self, run: Run, requests: Sequence[Request]) -> None:
        self.run, self.value, self.status = run, run.value, run.status
        self.asked = [request.step for request in requests]
        self.prompts: dict[str, list[str]] = {}
        for request in requests:
            self.prompts.setdefault(request.step, []).append(request.prompt)

    def __repr__(self) -> str:
        return (
            f"<Trial of {self.run.flow}: {self.status}, asked {', '.join(self.asked) or 'nothing'}>\n{self.run.tree()}"
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def try_flow(
    flow: str,
    arguments: Mapping[str, Any] | None = None,
    replies: Mapping[str, Any] | None = None,
    *,
    source: str | None = None,
    path: str | os.PathLike[str] | None = None,
    persona: str | None = None,
    context: str | None = None,
    anchors: Sequence[str] = (),
) -> Trial:
    """Run `flow` with no model and no store.

    It is defined by `source` (`path` resolves imports), or else by the cells run so far. A reply is a value,
    a `Reply`, `InTurn(...)` or a function of the request. A step that has no reply is an error, and so is a reply
    for a step that does not exist.
    """
    replies, requests = {} if replies is None else replies, list[Request]()

    def model(request: Request) -> Any:
        if request.step not in replies:
            raise AxonError(f"No reply was given for step {request.step}.{did_you_mean(request.step, replies)}")
        reply, turn = replies[request.step], sum(earlier.step == request.step for earlier in requests)
        requests.append(request)
        if isinstance(reply, InTurn):
            if turn >= len(reply):
                raise AxonError(f"Step {request.step} was asked more often than it has replies ({len(reply)}).")
            reply = reply[turn]
        return reply(request) if callable(reply) else reply

    outer = _definitions() if source is None else None
    with Session(":memory:", model) as session:
        if outer is not None:
            engine_of(session).definitions.by_name = outer
        else:
            session.define(source or "", path=path)
        given = _map_evidence(dict(arguments or {}), lambda one: session.evidence.add(one.name, text_of(one)))
        run = session.run(flow, given, persona=persona, context=context, anchors=anchors)
        steps = engine_of(session).definitions.by_name
    known = {bound(s) for found in steps.values() for s in walk(getattr(found, "body", ()))} | steps.keys()
    known |= {request.step for request in requests}
    if unknown := [name for name in replies if name not in known]:
        raise AxonError(f"No step is called {unknown[0]!r}.{did_you_mean(unknown[0], filter(None, known))}")
    return Trial(run, requests)


def _definitions() -> Any:
    if ambient.current() is None:
        raise AxonError("Give try_flow the flow's `source`, or define it in a session first.")
    return active_engine().definitions.by_name


def _map_evidence(value: Any, change: Callable[[Evidence], Evidence]) -> Any:
    if isinstance(value, Evidence):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_evidence(item, change) for key, item in value.items()}
    return [_map_evidence(item, change) for item in value] if isinstance(value, list | tuple) else value
