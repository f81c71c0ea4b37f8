"""What `%load_ext axon_nb` adds to IPython besides the magics. It works in any front end."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from IPython.core import completer

from axon_nb.editor import layout

if TYPE_CHECKING:
    from axon_nb.commands.cells import Cells


def install(shell: Any, cells: Callable[[], Cells]) -> None:
    def matcher(context: completer.CompletionContext) -> completer.SimpleMatcherResult:
        return _matches(context, cells)

    if hasattr(completer, "context_matcher"):  # from IPython 8.6; Colab has 7.34
        shell.Completer.custom_matchers.append(completer.context_matcher(identifier="axon_nb", priority=100)(matcher))
    shell.input_transformers_cleanup.insert(0, _magic_first)
    shell.events.register("post_run_cell", _explain_syntax_error)


def _magic_first(lines: list[str]) -> list[str]:
    """IPython drops blank lines above a magic, which shifts line numbers, and refuses `%%axon --help` with no body."""
    at = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if not lines or not layout.magic_of(lines[at]):
        return lines
    return [lines[at], *([*lines[:at], *lines[at + 1 :]] or ["\n"])]


def _explain_syntax_error(result: Any) -> None:
    is_syntax_error = result and isinstance(result.error_before_exec, SyntaxError)
    if is_syntax_error and (mistake := layout.misplaced(result.info.raw_cell)):
        print(mistake.message, mistake.advice, file=sys.stderr)


def _matches(context: completer.CompletionContext, cells: Callable[[], Cells]) -> completer.SimpleMatcherResult:
    text = context.full_text
    if "%axon" not in text:
        return {"completions": []}
    from axon_nb.editor.completion import complete

    offset = sum(len(line) + 1 for line in text.split("\n")[: context.cursor_line]) + context.cursor_position
    found = complete(cells(), text, offset)
    if found is None:
        return {"completions": []}
    fragment, completions = found
    # IPython offers Python's names unless something is offered, so with nothing to add, offer what is there.
    offered = [completer.SimpleCompletion(text, type=kind) for text, kind in completions]
    offered = offered or [completer.SimpleCompletion(fragment)]
    return {"completions": offered, "matched_fragment": fragment, "suppress": True, "ordered": True}
