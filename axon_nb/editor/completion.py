"""Tab completion in `%%axon` cells and `%axon` lines. Commands and options come from their parsers."""

from __future__ import annotations

import re
from argparse import Action
from collections.abc import Iterable
from typing import Any

from axon_nb.commands import arguments
from axon_nb.commands.cells import Cells
from axon_nb.editor import layout
from axon_nb.language import syntax as ast
from axon_nb.language.completion import Completer, Completion
from axon_nb.language.queries import steps
from axon_nb.publish.policies import Policy
from axon_nb.publish.prepare import PendingChange
from axon_nb.records import Evidence, Status
from axon_nb.results.views import Judgment, Run

_COMMAND = re.compile(r"[ \t]*(?:\w+ *= *)?%axon[ \t]+(.*)")
_PATHS = ("path", "paths", "to", "over")


def complete(cells: Cells, text: str, offset: int) -> tuple[str, list[Completion]] | None:
    """The fragment before `offset`, and what it may become. None leaves the place to IPython, as for a file's name."""
    head, magic = text[:offset], layout.magic_of(text)
    if magic and not magic.is_axon:
        return None
    if magic and offset >= magic.body and "\n" in head[magic.start :]:
        fragment = _ending(r"\w*", head)
        definitions = cells.draft(text[magic.body :], arguments.cell_parser().read("")).definitions
        completer = Completer(definitions, cells.tools(), _arguments(cells))
        found: list[Completion] | None = completer.after(head[magic.body : offset - len(fragment)])
    else:
        fragment = _ending(r"\S*", head)
        if magic and offset > magic.start + len("%%axon"):
            found = _after(cells, arguments.cell_parser(), head[magic.start :].split()[1:], fragment)
        elif command := _COMMAND.fullmatch(head.rpartition("\n")[2]):
            found = _of_command(cells, command[1].split(), fragment)
        else:
            return None
    if found is None:
        return None
    return fragment, [each for each in dict.fromkeys(found) if each.text.casefold().startswith(fragment.casefold())]


def _ending(pattern: str, text: str) -> str:
    found = re.match(pattern, text[:-201:-1])
    return found[0][::-1] if found else ""


def _as(kind: str, texts: Iterable[str]) -> list[Completion]:
    return [Completion(text, kind) for text in texts]


def _arguments(cells: Cells) -> list[str]:
    """What a `run` may be given: data, and not the modules and functions that a notebook also holds."""
    hidden = cells.shell.user_ns_hidden
    variables = [
        name
        for name, value in list(cells.shell.user_ns.items())
        if not (name.startswith("_") or name in hidden or callable(value) or isinstance(value, type(re)))
    ]
    return [*variables, *filter(str.isidentifier, cells.sources())]


def _of_command(cells: Cells, words: list[str], fragment: str) -> list[Completion] | None:
    parsers = arguments.line_parsers()
    if len(words) <= (1 if fragment else 0) or words[0] == "help":
        return _as("magic", [*parsers, "help"])
    return _after(cells, parsers[words[0]], words[1:], fragment) if words[0] in parsers else []


def _after(cells: Cells, parser: arguments.Parser, words: list[str], fragment: str) -> list[Completion] | None:
    done = words[:-1] if fragment else words
    options = _as("param", [option for option in parser.options if option not in done])
    if fragment.startswith("-"):
        return options
    action, positional = _taking(parser, done)
    if action is None:
        return options
    if action.metavar == "PATH" or action.dest in _PATHS:
        return None
    return [*_values(cells, action, positional), *([] if action.option_strings else options)]


def _taking(parser: arguments.Parser, words: list[str]) -> tuple[Action | None, list[str]]:
    """The argument that the next word would go to, and the positional words so far."""
    by_option = {option: action for action in parser.arguments for option in action.option_strings}
    waiting, positional = None, []
    for word in words:
        if word.startswith("--"):
            waiting = by_option.get(word)
            waiting = None if waiting is None or waiting.nargs == 0 else waiting
        elif waiting is None:
            positional.append(word)
        elif waiting.nargs not in ("+", "*"):
            waiting = None
    if waiting:
        return waiting, positional
    left = len(positional)
    for action in parser.arguments:
        if action.option_strings:
            continue
        takes = action.nargs if isinstance(action.nargs, int) else 1
        if action.nargs in ("+", "*") or left < takes:
            return action, positional
        left -= takes
    return None, positional


def _values(cells: Cells, action: Action, positional: list[str]) -> list[Completion]:
    """By what the help calls the argument."""
    if action.choices:
        return _as("keyword", map(str, action.choices))
    definitions = cells.definitions()
    flows = {name: found for name, found in definitions.items() if isinstance(found, ast.Flow)}

    def holding(*kinds: type) -> list[Completion]:
        held = list(cells.shell.user_ns.items())
        return _as("instance", [name for name, value in held if isinstance(value, kinds) and name[0] != "_"])

    named = [flows[word] for word in positional[:1] if word in flows] or flows.values()
    step_names = _as("property", [step.name for flow in named for step in steps(flow)])
    by_name: dict[Any, list[Completion]] = {
        "source": [*_as("instance", map(_quoted, cells.sources())), *holding(Evidence)],
        "run": [*holding(Run), *_as("function", flows)],
        "flow": _as("function", flows),
        "step": step_names,
        "judgment": [*holding(Judgment, Run), *step_names],
        "tool": _as("function", cells.tools()),
        "status": _as("keyword", Status),
        "policy": holding(Policy),
        "change": holding(PendingChange),
        "name": [] if action.option_strings else _as("instance", definitions),
    }
    return by_name.get(str(action.metavar or action.dest).lower(), [])


def _quoted(name: str) -> str:
    return f'"{name}"' if " " in name else name
