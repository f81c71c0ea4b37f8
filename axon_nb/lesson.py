"""Exercises that grade an answer by what it does. Its steps may have any names, types and layout."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, NamedTuple

from axon_nb.errors import AnchorViolation, AxonError, did_you_mean
from axon_nb.evidence import split
from axon_nb.language import Analysis, reachable
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import Edit, edited
from axon_nb.models.base import Reply, Request
from axon_nb.records import Evidence, digest
from axon_nb.runtime import functions
from axon_nb.runtime.loading import examine
from axon_nb.session import Session, engine_of
from axon_nb.storage.rows import NodeRow
from axon_nb.values import codec
from axon_nb.values.types import example

_MAGIC = re.compile(r"\A\s*%%axon\b.*")
# A digit would have to be found in a source, under `require: source_citation`.
_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class Question(NamedTuple):
    """One question that a flow put to the model."""

    text: str
    sees: frozenset[str]  # the names of the documents that it was shown, and the texts of the questions whose replies
    written_in: str  # "Flow.Step"
    flows: tuple[str, ...]  # from the flow that was run, down to the one that asked
    is_result: bool  # its reply is in the flow's value


class _Pupil:
    """A model whose every reply fits its type, can be recognised later, and cites the documents behind it."""

    name = "lesson"

    def __init__(self, documents: Sequence[Evidence], replies: Mapping[str, Any]) -> None:
        self._documents, self._replies = documents, replies
        self._behind: dict[str, set[Evidence]] = {}  # by question
        self.latest = ""

    @staticmethod
    def mark(question: str) -> str:
        return f"reply {digest(question)[:10].translate(_LETTERS)}"

    def question(self, prompt: str) -> str:
        return " ".join(prompt.rpartition("\n\n")[2].split())

    def sees(self, text: str) -> frozenset[str]:
        documents = [one.name for one in self._documents if any(passage.text in text for passage in one.passages)]
        return frozenset([*documents, *(question for question in self._behind if self.mark(question) in text)])

    def __call__(self, request: Request) -> Any:
        question = self.latest = self.question(request.prompt.partition("\n\nYour reply number")[0])
        sees = self.sees(request.prompt)
        behind = {one for one in self._documents if one.name in sees}
        self._behind[question] = behind.union(*(self._behind.get(earlier, ()) for earlier in sees))
        value = example(request.schema, self.mark(question))
        if question in self._replies:
            return value if self._replies[question] is None else self._replies[question]
        return Reply(value, cites=[one.passages[0].text for one in self._behind[question]], confidence=1.0)


class Answer:
    """A student's source. Each method runs one of its flows afresh, with no real model and no store."""

    def __init__(self, source: str) -> None:
        self.source = source

    def questions(
        self, flow: str, *arguments: Any, replies: Mapping[str, Any] | None = None, anchors: Sequence[str] = ()
    ) -> list[Question]:
        """What the flow asks, in order. `replies` sets the model's reply to a question, by its text."""
        return self._run(flow, arguments, _Pupil(_documents(arguments), replies or {}), anchors)

    def refuses(
        self, flow: str, *arguments: Any, question: str, reply: Any = None, anchors: Sequence[str] = ()
    ) -> bool:
        """Whether an anchor stops the run as soon as the model gives `reply` to `question`.

        The default is a reply that fits the step's type, and cites nothing.
        """
        model = _Pupil(_documents(arguments), {question: reply})
        try:
            self._run(flow, arguments, model, anchors)
        except AnchorViolation:
            return model.latest == question
        return False

    def _run(self, flow: str, arguments: Sequence[Any], model: _Pupil, anchors: Sequence[str]) -> list[Question]:
        with Session(":memory:", model) as session:
            session.define(self.source)
            engine = engine_of(session)
            found = engine.definitions.by_name.get(flow)
            if not isinstance(found, ast.Flow):
                raise AxonError(f"There is no flow named {flow!r}.{did_you_mean(flow, engine.definitions.by_name)}")
            if len(arguments) > len(found.parameters):
                raise AxonError(f"{flow} has lost a parameter: it is given {len(arguments)}.")
            values = [_added(session, argument) for argument in arguments]
            named = {parameter.name: value for parameter, value in zip(found.parameters, values, strict=False)}
            run = session.run(flow, named, anchors=anchors)
            nodes = {node.id: node for node in engine.ledger.nodes(run.id)}
            asked = [node for node in nodes.values() if node.kind == "ask" and node.reply]
            returned = model.sees(codec.as_text(run.value))
            questions = []
            for node in asked:
                prompt = engine.ledger.prompt(engine.ledger.reply(node.reply or ""))
                text, flows = model.question(prompt), _flows_above(node, nodes)
                questions.append(
                    Question(text, model.sees(prompt), f"{flows[-1]}.{node.name}", flows, text in returned)
                )
            return questions


def _documents(value: Any) -> list[Evidence]:
    if isinstance(value, list | tuple):
        return [one for item in value for one in _documents(item)]
    return [Evidence(value.name, 1, value.text, split(value.text))] if isinstance(value, Evidence) else []


def _added(session: Session, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_added(session, item) for item in value]
    return session.evidence.add(value.name, text=value.text) if isinstance(value, Evidence) else value


def _flows_above(node: NodeRow, nodes: Mapping[str, NodeRow]) -> tuple[str, ...]:
    flows = []
    while node.parent:
        node = nodes[node.parent]
        if node.kind == "flow":
            flows.append(node.detail.get("applies", node.name))
    return tuple(reversed(flows))


def exercise(*flows: str) -> Callable[[Callable[[Answer], None]], Callable[[str], bool]]:
    """Make a grader of a function that asserts things of an `Answer`. The message of a failed `assert` is the advice.

    The grader takes source, prints "Solved." or what is still wrong, and returns whether it is solved. First, `flows`
    and all that they call must check without a warning.
    """

    def decorate(judge: Callable[[Answer], None]) -> Callable[[str], bool]:
        @wraps(judge, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
        def grade(source: str) -> bool:
            problem = _problem(_MAGIC.sub("", source), flows, judge)
            print(f"Not yet. {problem}" if problem else "Solved.")
            return not problem

        return grade

    return decorate


def _problem(source: str, flows: Sequence[str], judge: Callable[[Answer], None]) -> str | None:
    analysis = _checked(source)
    if analysis.ok:
        source = _without_the_rest(source, analysis, flows)
        analysis = _checked(source)
    if analysis.diagnostics:
        worst = min(analysis.diagnostics, key=lambda found: found.severity != "error")
        return f"The checker says:\n{worst}"
    try:
        judge(Answer(source))
    except AssertionError as error:
        return str(error) or "It does not do what was asked."
    except AxonError as error:
        return f"Running it fails: {error}"
    return None


def _checked(source: str) -> Analysis:
    return examine(source, None, python=functions.signatures())


def _without_the_rest(source: str, analysis: Analysis, flows: Sequence[str]) -> str:
    """Blank out the `run` statements and the flows that are left over, which do nothing in the exercise."""
    used = reachable(flows, analysis.definitions)
    rest = [run.span for run in analysis.runs]
    if used.keys() >= set(flows):  # else one of the others may be the missing flow, misspelt
        rest += [item.span for item in analysis.program.items if isinstance(item, ast.Flow) and item.name not in used]
    return edited(source, [Edit(start, end, re.sub(r"\S", " ", source[start:end])) for _, _, start, end in rest])
