"""What each step of a recorded program asks, and which step it has become in a later program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from axon_nb.language import parse, reachable, unparse, walk
from axon_nb.language import syntax as ast
from axon_nb.values.types import spell

Step = tuple[str, str]  # a flow and a step


class Wording(NamedTuple):
    ask: str  # or what it applies. Variables are left out, since lifting a step renames them.
    terms: str  # its type and persona, spelled out


Wordings = Mapping[Step, Wording]


@lru_cache(maxsize=64)
def wordings(program: str) -> Wordings:
    items = {item.name: item for item in parse(program).items if not isinstance(item, ast.Import | ast.Run)}
    declared = {name: item for name, item in items.items() if isinstance(item, ast.TypeDef | ast.Persona)}
    found: dict[Step, Wording] = {}
    for flow in items.values():
        if isinstance(flow, ast.Flow):
            for step in walk(flow.body):
                if isinstance(step, ast.Step):
                    found.setdefault((flow.name, step.name), Wording(_ask(step), _terms(step, declared)))
    return found


def _ask(step: ast.Step) -> str:
    return ast.INTERPOLATION.sub("$", step.ask or "") + (f"\0{step.apply.name}" if step.apply else "")


def _terms(step: ast.Step, declared: Mapping[str, ast.Definition]) -> str:
    names, type = [step.persona.name] if step.persona else [], step.output
    while type:
        names.append(type.name)
        type = type.argument
    found = reachable([name for name in names if name in declared], declared)
    text = "\n".join([spell(step.output) if step.output else "", *map(unparse, found.values())])
    # A choice is named after its column, and is the same choice under any name.
    for number, name in enumerate(found):
        text = text.replace(name, f"#{number}")
    return text


def follow(step: Step, old: Wordings, later: Iterable[Wordings]) -> Step | None:
    """What a step is called in the last of these programs. It may be missing from some of them, and come back."""
    found: Step | None = step
    for new in later if step in old else ():
        if found := _in_next(step, old, new):
            step, old = found, new
    return found


def _in_next(step: Step, old: Wordings, new: Wordings) -> Step | None:
    """A step goes with its question. If that has been reworded, it goes with its name."""

    def asks(steps: Wordings, key: Step, ask: str) -> bool:
        return key in steps and steps[key].ask == ask

    def moved(ask: str) -> dict[Step, Step]:
        left = [key for key in old if asks(old, key, ask) and not asks(new, key, ask)]
        came = [key for key in new if asks(new, key, ask) and not asks(old, key, ask)]
        return dict(zip(left, came, strict=False)) if ask and len(left) <= len(came) else {}

    if asks(new, step, old[step].ask):
        return step
    if renamed := moved(old[step].ask).get(step):
        return renamed
    return step if step in new and step not in moved(new[step].ask).values() else None
