"""Each step's verdict, inline or lift, and how far each persona and anchor reaches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.language.checking import patterns
from axon_nb.language.checking.composition import LONG, UNDER_LIFTED, Composition, listed
from axon_nb.language.checking.findings import Findings, kind_of
from axon_nb.language.explaining.drawing import draw
from axon_nb.language.parsing.mistakes import suggest
from axon_nb.language.queries import callee, reachable, steps, walk
from axon_nb.language.syntax import Definition


class Verdict(NamedTuple):
    flow: str
    step: str
    verdict: str  # inline or lift
    rule: str
    reason: str


class Binding(NamedTuple):
    """The reach of a persona or an anchor, as `Flow.Step` names."""

    name: str
    kind: str
    binds: tuple[str, ...]
    spares: tuple[str, ...]  # the other steps that the run comes to


@dataclass(frozen=True, repr=False)
class Explanation:
    flow: str
    verdicts: tuple[Verdict, ...]
    reach: tuple[Binding, ...]
    dot: str = field(compare=False)

    def _tables(self) -> Iterator[list[Sequence[str]]]:
        rows = [(f"{each.flow}.{each.step}", each.verdict, each.rule, each.reason) for each in self.verdicts]
        yield [("Step", "Verdict", "Rule", "Why"), *rows]
        if self.reach:
            reach = [
                (f"{each.kind} {each.name}", listed(each.binds) or "-", listed(each.spares) or "-")
                for each in self.reach
            ]
            yield [("Reach of", "Binds", "Does not bind"), *reach]

    def __str__(self) -> str:
        texts = []
        for table in self._tables():
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            texts.append("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))
        return "\n\n".join(texts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            return (
                "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"
            )

        tables = [(row(head, "th"), "".join(row(cells, "td") for cells in rows)) for head, *rows in self._tables()]
        return "".join(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>" for head, body in tables)


def flow_named(name: str, definitions: Mapping[str, Definition]) -> ast.Flow:
    found = definitions.get(name)
    if isinstance(found, ast.Flow):
        return found
    if found:
        raise AxonError(f"{name} is {kind_of(found)}, not a flow.")
    flows = [each.name for each in definitions.values() if isinstance(each, ast.Flow)]
    raise AxonError(f"There is no flow named {name!r}.{suggest(name, flows)}")


def explain(
    target: str | ast.Run, definitions: Mapping[str, Definition], *, runs: Iterable[ast.Run] = ()
) -> Explanation:
    """Explain a flow and those it calls. Given a run, also say what its persona and anchors bind.

    `runs` are the other runs seen so far: a flow that is run has a reason to stay a flow.
    """
    run = target if isinstance(target, ast.Run) else ast.Run(ast.Name(target))
    root = flow_named(run.flow.name, definitions)
    flows = [each for each in reachable([root.name], definitions).values() if isinstance(each, ast.Flow)]
    is_run = isinstance(target, ast.Run)
    others = [other for other in runs if not (is_run and other.flow == run.flow)]
    rules = Composition(Findings(definitions), (), [*others, run] if is_run else others)
    verdicts, notes = [], {}
    for flow in flows:
        groups = {id(step): group for group in patterns.clean_groups(flow, definitions) for step in group.steps}
        length = len(patterns.inline_steps(flow))
        for step in steps(flow):
            applied = patterns.sub_flow(step, definitions)
            verdict, rule, reason = (
                _of_lifted(applied, rules) if applied else _of_inline(flow, step, rules, groups.get(id(step)), length)
            )
            verdicts.append(Verdict(flow.name, step.name, verdict, rule, reason))
            notes[id(step)] = (f"[{verdict}: {rule}]", (verdict == "lift") != bool(applied))
    reach, captions = _reach([run, *patterns.inner_runs(flows)], definitions)
    return Explanation(root.name, tuple(verdicts), reach, draw([root.name], definitions, notes, captions))


def _of_lifted(applied: ast.Flow, rules: Composition) -> tuple[str, str, str]:
    name, uses = applied.name, len(rules.appliers.get(applied.name, []))
    if rules.is_over_lifted(applied):
        return "inline", "over-lifted", f"{name} is one plain step, applied once."
    if name in rules.entry_points:
        return "lift", "entry-point", f"{name} is also run or exposed, which only a flow can be."
    if uses > 1:
        return "lift", "reused", f"{name} is applied by {uses} steps."
    if onward := patterns.hands_on(applied):
        return "inline", "pass-through-chain", f"{name} only hands its input on to {onward.name}."
    if patterns.only_step(applied):
        return "lift", "own-terms", f"The step of {name} has a mode, settings or operations of its own."
    return "lift", "several-steps", f"{name} names an operation of several steps, or with control flow."


def _of_inline(
    flow: ast.Flow, step: ast.Step, rules: Composition, group: patterns.StepGroup | None, length: int
) -> tuple[str, str, str]:
    if step.apply:
        return "inline", "one-call", f"It is one call of {step.apply.name}."
    if id(step) in rules.twins:
        other, twin = rules.twins[id(step)]
        return "lift", "repeated-step", f"The same ask and types stand in {other.name}.{twin.name}."
    if terms := rules.own_terms(flow, step):
        return "lift", "needs-own-run", f"It asks for {terms}, unlike its flow."
    if length >= UNDER_LIFTED:
        return "lift", "under-lifted", f"It is one of {length} inline steps: lift it with its neighbours."
    if sum(not isinstance(each, ast.Par | ast.Hole) for each in walk(step.body)) > 1:
        return "lift", "several-steps", "It holds several operations, not one prompt."
    if group:
        names = listed([member.name for member in group.steps])
        if length >= LONG:
            return "lift", "clean-interface", f"{names} have one typed input and output, in a long flow."
        return "inline", "clean-interface", f"Lift {names} only if they need a test of their own."
    return "inline", "one-prompt", "It appears once, is one prompt, and shares its flow's persona and anchors."


def _reach(runs: list[ast.Run], definitions: Mapping[str, Definition]) -> tuple[tuple[Binding, ...], dict[str, str]]:
    """The bindings, and for each flow a caption that names what binds it."""
    bound: dict[tuple[str, str], dict[str, None]] = {}
    captions: dict[str, dict[str, None]] = {}
    every_step: dict[str, None] = {}
    for run in dict.fromkeys(runs):
        for flow, _, entered, persona in patterns.visits(run, definitions, set()):
            anchors = ", ".join(anchor.name for anchor in run.anchors)
            terms = [f"as {persona.name}"] if persona else []
            if anchors:
                terms.append(f"constrained by {anchors}" if entered else f"not bound by {anchors}")
            elif not persona and run is not runs[0]:
                terms.append("with no persona or anchors")
            captions.setdefault(flow.name, {}).update(dict.fromkeys(terms))
            for step in steps(flow):
                place, speaker = f"{flow.name}.{step.name}", step.persona or persona
                every_step[place] = None
                for name in (run.persona, speaker):
                    if name:
                        bound.setdefault((name.name, "persona"), {})
                if speaker:
                    bound[speaker.name, "persona"][place] = None
                for anchor in run.anchors:
                    places = bound.setdefault((anchor.name, "anchor"), {})
                    if entered:
                        places[place] = None
    bindings = tuple(
        Binding(name, kind, tuple(places), tuple(place for place in every_step if place not in places))
        for (name, kind), places in bound.items()
    )
    return bindings, {name: "; ".join(terms) for name, terms in captions.items()}


def outermost(flows: Sequence[ast.Flow], definitions: Mapping[str, Definition], drawn: Iterable[str] = ()) -> list[str]:
    """The fewest of `flows` from which all are reached, beyond what the flows in `drawn` reach already."""
    called = {name.name for flow in flows for statement in walk(flow.body) if (name := callee(statement))}
    roots: list[str] = []
    reached = set(reachable(drawn, definitions))
    # No flow of a cycle is free of callers, so those come second.
    for flow in sorted(flows, key=lambda flow: flow.name in called):
        if flow.name not in reached:
            found = reachable([flow.name], definitions)
            roots = [*(name for name in roots if name not in found), flow.name]
            reached.update(found)
    return roots
