"""A dry run: it reuses the replies that a real run would, and has a placeholder for every other answer."""

from __future__ import annotations

from collections.abc import Callable

from axon_nb.errors import StoreError
from axon_nb.language import syntax as ast
from axon_nb.language import unparse
from axon_nb.language.queries import parts
from axon_nb.models.base import Answer, Model, Reply, Request
from axon_nb.runtime.flow.program import Facts
from axon_nb.runtime.flow.scope import Scope
from axon_nb.storage.ledger import Ledger, Scratch
from axon_nb.storage.rows import ReplyRow
from axon_nb.values.placeholders import Placeholder, is_unknown
from axon_nb.values.traced import Traced
from axon_nb.values.types import example


class Placeholders:
    """It has the real model's identity, so that its questions have the keys of the real one's replies."""

    name = "placeholders"

    def __init__(self, real: Model) -> None:
        self.identity = real.identity

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        return Answer(Reply(example(request.schema, request.step)))


class Recalling(Scratch):
    """It keeps nothing, and reads the replies of the real ledger."""

    def __init__(self, real: Ledger, flow: str) -> None:
        super().__init__(real)
        self._replied = real
        # A person's verdict would take the place of these replies.
        self._ruled_on = {row.question for row in real.judgments([id for id, word in real.state.verdicts if word.own])}
        # Before the first run no reply follows from a search, which might have to download its model.
        self.searches = any(run.flow == flow for run in list(real.runs.values()))

    def reusable(self, key: str) -> ReplyRow | None:
        return None if key in self._ruled_on else self._replied.reusable(key)

    def reply(self, id: str) -> ReplyRow:
        try:
            return super().reply(id)
        except StoreError:
            return self._replied.reply(id)

    def text(self, id: str) -> str:
        try:
            return super().text(id)
        except StoreError:
            return self._replied.text(id)


def can_search(scope: Scope, *inputs: Traced) -> bool:
    ledger = scope.job.ledger
    return isinstance(ledger, Recalling) and ledger.searches and not any(is_unknown(one.value) for one in inputs)


def unknown(scope: Scope, expression: ast.Expression) -> Traced | None:
    """A placeholder for an expression that works on one. Names, lists and text hand theirs on as they are."""
    match expression:
        case ast.Name() | ast.ListOf() | ast.Literal() | ast.Field(of=ast.Name(), name="output"):
            return None
    names = [part.name for part in parts([expression]) if isinstance(part, ast.Name)]
    if any(is_unknown(scope.names[name].value) for name in names if name in scope.names):
        return Traced(Placeholder.of(unparse(expression)))
    return None


def blur(scope: Scope, facts: Facts) -> None:
    """After a block that may run any number of times, or never, nothing that it wrote is known."""

    def blurred(name: str, traced: Traced | None) -> Traced:
        value = traced.value if traced else None
        return Traced(value if isinstance(value, Placeholder) else Placeholder.of(name, value))

    for name in (*facts.names, *facts.steps):
        scope.names[name] = blurred(name, scope.names.get(name))
    for name in facts.memories:
        scope.memory[name] = blurred(name, scope.memory.get(name))
    if facts.produces:
        scope.last = blurred("the previous output", scope.last)
        scope.previous = (scope.last,)
    if ast.Return in facts.exits:
        scope.returned = blurred("what is returned", scope.returned)
