"""Write docs/reference.md from the code: `python -m docs.reference`."""

import argparse
import inspect
import re
from pathlib import Path

import axon_nb
from axon_nb import cli
from axon_nb.commands.arguments import cell_parser, line_parsers
from axon_nb.magics import AxonMagics

PAGE = Path(__file__).with_suffix(".md")
TEMPLATE = """\
# Reference

<!-- Written by `python -m docs.reference`. Change the code's help texts and docstrings, not this page. -->

`%load_ext axon_nb` adds the magics. `--help` after any command explains its options, with an example.

## `%%axon`

{cell.description} Under `%%axon sql`, the cell is one query instead.

{options}

## `%axon`

Each command returns its result: write `x = %axon ...`, or add `--into x`. Quote an argument that has spaces. Name a
judgment by a variable, by its step as it is displayed, or by its id.

{commands}

## `axon-nb`

{programs}

## Settings

Write `%config AxonMagics.model = "ollama:llama3.2"`, or pass one to `Session`, where `widgets` is an attribute.

{settings}

## `Session`

The magics call these methods. `session = %axon session` is the notebook's own, and `help` gives the details.

{methods}

## Public names

In `axon_nb`: {names}.

Also all in `axon_nb.checks` and `axon_nb.testing`, and `axon_nb.widgets.Explorer`.
"""


def usage(action):
    """As argparse would write it, whose wording differs between versions of Python."""
    word = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    if action.nargs in ("+", "*"):
        word += "..."
    elif isinstance(action.nargs, int):
        word = " ".join(word if isinstance(word, tuple) else [word] * action.nargs)
    if action.option_strings:
        word = f"{action.option_strings[0]} {word}".strip()
    is_needed = action.required if action.option_strings else action.nargs not in ("?", "*")
    return word if is_needed else f"[{word}]"


def command(name, parser):
    actions = [action for action in parser._actions if action.dest not in ("help", "into")]
    words = map(usage, sorted(actions, key=lambda action: bool(action.option_strings)))
    return f"- `{' '.join([name, *words])}`: {parser.description}"


def setting(name, trait):
    default = f" By default {trait.default_value:,}." if type(trait.default_value) is int else ""
    return f"- `{name}`: {trait.help}{default}"


def method(name, function):
    _, *parameters = inspect.signature(function).parameters.values()
    needed = [each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_POSITIONAL]
    if len(needed) < len(parameters):
        needed.append("...")
    sentence = re.split(r"(?<=\.)\s", " ".join(inspect.getdoc(function).split()))[0]
    return f"- `{name}({', '.join(needed)})`: {sentence}"


def text():
    cell = cell_parser()
    (programs,) = [action for action in cli.parser()._actions if isinstance(action, argparse._SubParsersAction)]
    methods = {name: found for name, found in vars(axon_nb.Session).items() if inspect.isfunction(found)}
    return TEMPLATE.format(
        cell=cell,
        options="\n".join(f"- `{usage(action).strip('[]')}`: {action.help}" for action in cell.arguments),
        commands="\n".join(command(name, parser) for name, parser in line_parsers().items()),
        programs="\n".join(command(name, parser) for name, parser in programs.choices.items()),
        settings="\n".join(setting(name, trait) for name, trait in AxonMagics.class_own_traits(config=True).items()),
        methods="\n".join(method(name, found) for name, found in methods.items() if found.__doc__ and name[0] != "_"),
        names=", ".join(f"`{name}`" for name in axon_nb.__all__),
    )


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
