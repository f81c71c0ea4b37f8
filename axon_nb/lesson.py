"""Exercises that grade an answer by what it does. Its steps may have any names, types and layout."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping, Sequence
from functools import wraps
from typing import Any, NamedTuple

from axon_nb.errors import AnchorViolation, AxonError, did_you_mean
from axon_nb.evidence import split
from axon_nb.language import Analysis, reachable, walk
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import Edit, edited
from axon_nb.models.base import Reply, Request
from axon_nb.records import SOURCE, Evidence, Role, digest
from axon_nb.runtime import functions
from axon_nb.runtime.loading import examine
from axon_nb.session import Session, engine_of
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import NodeRow
from axon_nb.values import codec
from axon_nb.values.numbers import numbers_in
from axon_nb.values.types import SchemaShape, example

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
    """A model whose every reply fits its type and cites the documents behind it. A text in one can be recognised."""

    name = "lesson"

    def __init__(self, documents: Sequence[Evidence], replies: Mapping[str, Any]) -> None:
        self._documents, self._replies = documents, replies
        self._behind: dict[str, set[Evidence]] = {}  # by question
        self.unmarked: dict[str, list[str]] = {}  # by question: the numbers, choices and the like in its reply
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
        maybe = [earlier for earlier, parts in self.unmarked.items() if any(part in request.prompt for part in parts)]
        self._behind[question] = behind.union(*(self._behind.get(earlier, ()) for earlier in (*sees, *maybe)))
        cites = sorted(one.passages[0].text for one in self._behind[question])
        value = _with_a_cited_number(example(request.schema, self.mark(question)), request.schema, cites)
        if self._replies.get(question) is not None:
            value = self._replies[question]
        parts = map(codec.as_text, codec.leaves(value.value if isinstance(value, Reply) else value))
        self.unmarked[question] = [part for part in parts if self.mark(question) not in part]
        return value if question in self._replies else Reply(value, cites=cites, confidence=1.0)


def _with_a_cited_number(value: Any, schema: dict[str, Any], cites: Sequence[str]) -> Any:
    """`require: source_citation` lets no other number through."""

    def put(part: Any, number: float) -> Any:
        if isinstance(part, dict):
            return {name: put(field, number) for name, field in part.items()}
        if isinstance(part, list):
            return [put(item, number) for item in part]
        return (int(number) if number == int(number) else number) if type(part) in (int, float) else part

    options = (put(value, number) for number in sorted(numbers_in(" ".join(cites))))
    return next((option for option in options if option == value or SchemaShape(schema).fits(option)), value)


class Answer:
    """A student's source. Each method runs one of its flows afresh, with no real model and no store."""

    def __init__(self, source: str, as_typed: str | None = None) -> None:
        self.source, self._as_typed = source, as_typed or source

    def written(self, question: str) -> list[str]:
        """Each "Flow.Step" or intent in which the question is written, whether or not it is ever asked."""
        found = []
        for item in _checked(self._as_typed).program.items:
            for node in walk(item.body) if isinstance(item, ast.Flow) else [item]:
                if " ".join((getattr(node, "ask", None) or "").split()) == question:
                    name = getattr(node, "name", "reason")
                    found.append(f"{item.name}.{name}" if isinstance(item, ast.Flow) else name)
        return found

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
            ledger = engine.ledger
            prompts = [ledger.prompt(ledger.reply(node.reply or "")) for node in asked]
            texts = {node.judgment or "": model.question(prompt) for node, prompt in zip(asked, prompts, strict=True)}

            def seen(text: str, grounds: list[str]) -> frozenset[str]:
                """A number or a choice cannot be told from another by its text, so the lineage says whose it is."""
                behind = (texts[id] for id in _nearest_answers(ledger, grounds, texts))
                return model.sees(text).union(question for question in behind if model.unmarked.get(question))

            returned = seen(codec.as_text(run.value), [run.result.id] if run.result else [])
            questions = []
            for node, prompt in zip(asked, prompts, strict=True):
                text, flows = model.question(prompt), _flows_above(node, nodes)
                sees = seen(prompt, _shown_to(ledger, node.judgment) if node.judgment else [])
                questions.append(Question(text, sees, f"{flows[-1]}.{node.name}", flows, text in returned))
            return questions


def _shown_to(ledger: Ledger, id: str) -> list[str]:
    edges = ledger.standing.edges(id)
    return [edge.on for edge in edges if edge.role in (Role.SHOWN, Role.CITED) and not edge.on.startswith(SOURCE)]


def _nearest_answers(ledger: Ledger, ids: list[str], answers: Container[str]) -> set[str]:
    """Those among `ids`, and those that the others were computed from."""
    found = set()
    pending = list(ids)
    for id in pending:  # grows as it goes
        if id in answers:
            found.add(id)
        else:
            pending += [ground for ground in _shown_to(ledger, id) if ground not in pending]
    return found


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
    analysis, as_typed = _checked(source), source
    if analysis.ok:
        source = _without_the_rest(source, analysis, flows)
        analysis = _checked(source)
    if analysis.diagnostics:
        worst = min(analysis.diagnostics, key=lambda found: found.severity != "error")
        return f"The checker says:\n{worst}"
    try:
        judge(Answer(source, as_typed))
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
