"""The rules on when to keep a step inline and when to lift it into a flow. docs/composition.md lists them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from axon_nb.language import syntax as ast
from axon_nb.language import turns
from axon_nb.language.checking import patterns
from axon_nb.language.checking.findings import Findings, kind_of
from axon_nb.language.checking.fitting import type_of
from axon_nb.language.checking.scopes import places, value_type
from axon_nb.language.diagnostics import Edit, Proposal, Remedy, Severity
from axon_nb.language.printer import unparse
from axon_nb.language.queries import steps, walk

LONG = 6  # inline steps from which a flow is long
UNDER_LIFTED = 10

_Use = tuple[ast.Flow, ast.Step]


def listed(names: Sequence[str], separator: str = ", ") -> str:
    return separator.join(names if len(names) <= 12 else [*names[:10], "…", names[-1]])


class Composition:
    """Looks at every definition, since a rule can span cells, and reports only on the `own` ones."""

    def __init__(self, findings: Findings, own: Iterable[ast.Definition | ast.Run], runs: Iterable[ast.Run]) -> None:
        self._findings = findings
        self._definitions = findings.definitions
        self._own = {id(item): item for item in own}
        # Earlier cells first, so that a repeat is reported where it is new.
        flows = [item for item in self._definitions.values() if isinstance(item, ast.Flow)]
        self._own_flows = sorted((flow for flow in flows if id(flow) in self._own), key=lambda flow: flow.span)
        self._flows = [flow for flow in flows if id(flow) not in self._own] + self._own_flows
        self._steps = {flow.name: steps(flow) for flow in self._flows}
        self._runs = [*runs, *patterns.inner_runs(self._flows)]

    def check(self, *, hints: bool) -> None:
        for item in self._own.values():
            if isinstance(item, ast.Infrastructure) and item.flow:
                self._endpoint(item, item.flow)
        self._cycles()
        self._chains()
        for flow in self._own_flows:
            self._repeated(flow)
            self._length(flow, hints)
            self._over_lifted(flow)
            if hints:
                self._hints(flow)
                self._loops(flow)
        if hints:
            self._anchors()

    # What the rules see

    @cached_property
    def appliers(self) -> dict[str, list[_Use]]:
        """The steps that apply each name."""
        found = defaultdict(list)
        for flow in self._flows:
            for step in self._steps[flow.name]:
                if step.apply:
                    found[step.apply.name].append((flow, step))
        return dict(found)

    @cached_property
    def entry_points(self) -> set[str]:
        """The flows that are run or exposed."""
        endpoints = [item.flow for item in self._definitions.values() if isinstance(item, ast.Infrastructure)]
        return {name.name for name in [*endpoints, *(run.flow for run in self._runs)] if name}

    @cached_property
    def twins(self) -> dict[int, _Use]:
        """For the id of a step, a step of another flow with the same ask and types: the first there is."""
        askers = defaultdict(set)
        for flow in self._flows:
            for step in self._steps[flow.name]:
                askers[_ask(step)].add(flow.name)
        shared = {ask for ask, names in askers.items() if ask and len(names) > 1}
        alike = defaultdict(list)
        for flow in self._flows:
            if any(_ask(step) in shared for step in self._steps[flow.name]):
                for step, types in self._typed_steps(flow):
                    if _ask(step) in shared:
                        alike[_ask(step), types].append((flow, step))
        found: dict[int, _Use] = {}
        for uses in alike.values():
            if other := next((use for use in uses if use[0] is not uses[0][0]), None):
                found |= {id(step): other if flow is uses[0][0] else uses[0] for flow, step in uses}
        return found

    @cached_property
    def visits(self) -> dict[str, list[patterns.Visit]]:
        """How each flow is reached by the runs."""
        found = defaultdict(list)
        seen: set[tuple[str, ast.Name | None]] = set()  # only the persona reaches a sub-flow
        for run in dict.fromkeys(replace(run, arguments=()) for run in self._runs):
            for visit in patterns.visits(run, self._definitions, seen):
                found[visit.flow.name].append(visit)
        return dict(found)

    def own_terms(self, flow: ast.Flow, step: ast.Step) -> str | None:
        """What a step asks for that the runs of its flow do not give it."""
        visits = self.visits.get(flow.name, [])
        if step.persona and {visit.persona for visit in visits} != {step.persona}:
            return f"the persona {step.persona.name}"
        floor = min(map(self._floor, visits), default=0)
        if step.confidence_floor is not None and step.confidence_floor > floor:
            return f"a confidence floor of {step.confidence_floor:g}"
        return None

    def _floor(self, visit: patterns.Visit) -> float:
        floors = [0.0]
        for name in (visit.persona, *(visit.run.anchors if visit.entered else ())):
            match self._definitions.get(name.name if name else ""):
                case ast.Anchor(confidence_floor=float(floor)) | ast.Persona(confidence_threshold=float(floor)):
                    floors.append(floor)
        return max(floors)

    def _typed_steps(self, flow: ast.Flow) -> Iterator[tuple[ast.Step, tuple[ast.TypeRef | None, ...]]]:
        """Each step with the types of its inputs and, last, of its output."""
        implicit: list[ast.TypeRef | None] = [parameter.type for parameter in flow.parameters]
        for step, scope, _, in_step in places(flow, self._definitions):
            if isinstance(step, ast.Step) and not in_step:
                given = [type_of(value, scope, self._definitions) for value in step.given or ()]
                yield step, (*(implicit if step.given is None else given), step.output)
                implicit = [value_type(step, scope, self._definitions)]

    # The rules

    def _endpoint(self, endpoint: ast.Infrastructure, name: ast.Name) -> None:
        findings, target = self._findings, self._definitions.get(name.name)
        if isinstance(target, ast.Flow) or name.name in findings.unreadable:
            return
        owner = self._step_owners.get(name.name.rpartition(".")[2])
        if owner:
            what, fix = f"a step of {owner}", f"Expose {owner}, or lift the step into a flow and expose that."
        elif target:
            what, fix = kind_of(target), "Name a flow."
        else:
            message = f"There is no flow named {name.name!r}."
            fix, cure = "Define it, here or in a later cell.", findings.slip(name.name, findings.names(ast.Flow))
            findings.add(Severity.WARNING, "unknown-name", message, name, endpoint, fix, cure)
            return
        message = f"{name.name} is {what}. Only a top-level flow can be exposed."
        findings.add(Severity.ERROR, "endpoint-not-flow", message, name, endpoint, fix)

    @cached_property
    def _step_owners(self) -> dict[str, str]:
        return {step.name: flow for flow, found in self._steps.items() for step in found}

    def _cycles(self) -> None:
        calls = {
            flow.name: {
                called.name: statement
                for statement in walk(flow.body)
                if (called := patterns.sub_flow(statement, self._definitions))
            }
            for flow in self._flows
        }
        graph = {name: list(called) for name, called in calls.items()}
        own = {flow.name: flow for flow in self._own_flows}
        for component in patterns.cycles(graph):
            flow = min((own[name] for name in component if name in own), key=lambda flow: flow.span, default=None)
            if flow is None:
                continue
            path = patterns.shortest_cycle(flow.name, graph, component)
            message = f"Flow {flow.name} leads back to itself: {listed(path, ' -> ')}."
            fix = "Iterate with `for`, and stop with `break` or `return` when a condition holds."
            self._findings.add(Severity.WARNING, "apply-cycle", message, calls[flow.name][path[1]], flow, fix)

    def _chains(self) -> None:
        links = {flow.name: target.name for flow in self._flows if (target := patterns.hands_on(flow))}
        own = {flow.name: flow for flow in self._own_flows}
        inner = set(links.values())
        followed: set[str] = set()
        for head in (name for name in links if name not in inner):
            chain = [head]
            while (last := links[chain[-1]]) in links and chain[-1] not in followed:
                followed.add(chain[-1])
                chain.append(last)
            flow = next((own[name] for name in chain if name in own), None)
            if flow and len(chain) > 1:
                message = f"These flows only hand their input on: {listed([*chain, last], ' -> ')}."
                fix = f"Collapse them: apply {last} directly."
                cure = Proposal("inline", head, (self._steps[head][0].name,))
                self._findings.add(Severity.WARNING, "pass-through-chain", message, flow, flow, fix, cure)

    def _repeated(self, flow: ast.Flow) -> None:
        for step in self._steps[flow.name]:
            if id(step) not in self.twins:
                continue
            other, twin = self.twins[id(step)]
            if id(other) not in self._own or other.span < flow.span:
                message = f"Step {step.name} has the same ask and types as step {twin.name} of {other.name}."
                fix = "Lift it, and apply the new flow in both: one definition, and one audit row a call."
                cure = Proposal("lift", flow.name, (step.name,), everywhere=True)
                self._findings.add(Severity.WARNING, "repeated-step", message, step, flow, fix, cure)

    def _length(self, flow: ast.Flow, hints: bool) -> None:
        count = sum(step.apply is None for step in self._steps[flow.name])
        message, cure = f"Flow {flow.name} has {count} inline steps.", Proposal("lift", flow.name)
        if count >= UNDER_LIFTED:
            fix = "Lift related steps into named flows, so that the outer flow reads as an index."
            self._findings.add(Severity.WARNING, "under-lifted", message, flow, flow, fix, cure)
        elif count >= LONG and hints:
            fix = "Consider lifting a related group."
            self._findings.add(Severity.HINT, "long-operation", message, flow, flow, fix, cure)

    def is_over_lifted(self, flow: ast.Flow) -> bool:
        step = patterns.only_step(flow)
        if step is None or step.apply or step.body or step.persona or step.confidence_floor is not None:
            return False
        appliers = self.appliers.get(flow.name, [])
        # Inlining would change the mode that the step is asked in.
        has_own_mode = bool(appliers) and flow.mode not in (None, appliers[0][0].mode)
        return len(appliers) == 1 and flow.name not in self.entry_points and not has_own_mode

    def _over_lifted(self, flow: ast.Flow) -> None:
        # A declaration that could not be read may be another caller.
        if self.is_over_lifted(flow) and not self._findings.unreadable:
            caller, step = self.appliers[flow.name][0]
            message = f"Flow {flow.name} is one plain step, applied only by {caller.name}, and never run or exposed."
            fix = f"Put its step in the place of step {step.name} of {caller.name}."
            cure = Proposal("inline", caller.name, (step.name,))
            self._findings.add(Severity.WARNING, "over-lifted", message, flow, flow, fix, cure)

    def _hints(self, flow: ast.Flow) -> None:
        for step in self._steps[flow.name]:
            if terms := self.own_terms(flow, step):
                message = f"Step {step.name} asks for {terms}, unlike the rest of {flow.name}."
                fix = "Persona and anchors bind at `run`, for a whole flow. Lift the step, and run it with its own."
                self._findings.add(Severity.HINT, "needs-own-run", message, step, flow, fix)
        if flow.name in self.appliers and len(self._steps[flow.name]) < LONG:
            return  # it is a lifted group already, and the hint would peel it down step by step
        for group in patterns.clean_groups(flow, self._definitions):
            names = [step.name for step in group.steps]
            message = (
                f"Steps {listed(names)} together take one {unparse(group.takes)} and give one {unparse(group.gives)}."
            )
            fix = "Lifted, they can be checked and tested alone."
            cure = Proposal("lift", flow.name, tuple(names))
            self._findings.add(Severity.HINT, "clean-interface", message, group.steps[0], flow, fix, cure)

    def _loops(self, flow: ast.Flow) -> None:
        hinted: set[int] = set()  # one `par` will do for the loops inside a loop too
        for loop, in_par in turns.loops(flow.body):
            inside = list(walk(loop.body))
            steps_inside = [step for step in inside if isinstance(step, ast.Step)]
            asks = any(not step.apply or patterns.sub_flow(step, self._definitions) for step in steps_inside)
            if id(loop) in hinted or not asks:
                continue
            state = turns.carried(loop, flow, self._definitions)
            if in_par and state:
                message = f"The turns over `{loop.variable}` run one at a time, even in a `par`, because {state}."
                fix = "Collect each turn's result with a step, and combine the list after the loop."
                self._findings.add(Severity.HINT, "loop-in-turn", message, loop, flow, fix)
            elif not (in_par or state):
                message = f"The turns over `{loop.variable}` carry nothing from one to the next, yet run one at a time."
                start, end = loop.span.start, loop.span.end
                cure = Remedy("Put it in a par", (Edit(start, start, "par { "), Edit(end, end, " }")))
                self._findings.add(Severity.HINT, "loop-at-once", message, loop, flow, "Write par { for … }.", cure)
                hinted.update(map(id, inside))

    def _anchors(self) -> None:
        for run in self._runs:
            flow = patterns.sub_flow(run, self._definitions)
            if flow is None or not run.anchors or not (id(flow) in self._own or id(run) in self._own):
                continue
            anchors = listed([anchor.name for anchor in run.anchors])
            for step in self._steps[flow.name]:
                if applied := patterns.sub_flow(step, self._definitions):
                    message = (
                        f"The steps inside {applied.name} are not bound by {anchors}. Only the value it hands back is."
                    )
                    given = ", ".join(map(unparse, step.given)) if step.given is not None else "…"
                    fix = (
                        f"To bind them, write `run {applied.name}({given}) constrained_by [{anchors}]` for this step "
                        f"and read {applied.name}_result, or inline it."
                    )
                    cure = Proposal("inline", flow.name, (step.name,))
                    node, within = (step, flow) if id(flow) in self._own else (run, run)
                    self._findings.add(Severity.HINT, "anchors-not-inherited", message, node, within, fix, cure)


def _ask(step: ast.Step) -> str:
    """The question of an inline step, however it is wrapped. A sketch's `…` is none yet."""
    text = "" if step.apply else " ".join((step.ask or "").split())
    return "" if text in (ast.HOLE, "...") else text
