"""What `%%axon report`, `%axon report` and `axon-nb report` share. Nothing heavy is imported, as for a grid."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from axon_nb.errors import AxonError

if TYPE_CHECKING:
    from axon_nb.reports.report import Report
    from axon_nb.session import Session

DESCRIPTION = "Check each sentence of a text against its sources, and keep it so. With a name alone, show it."
EXAMPLE = "memo --path memo.docx --over supplier/ --export checked.docx"
_WORDS = {"action": "append", "default": [], "metavar": "WORDS"}


def add_arguments(add: Callable[..., object]) -> None:
    add("name")
    add("--path", metavar="FILE", help="your Markdown or Word file; in a cell, `%%%%axon report` takes the text itself")
    add("--ask", nargs="+", action="extend", metavar="HEADING=QUESTION", help="the sections for a model to draft")
    add("--over", nargs="+", metavar="PATH", help="folders, globs, files, sources or grids; by default all sources")
    add("--given", nargs="+", action="extend", metavar="NAME=VALUE", help="the grid or judgment that ${NAME} shows")
    add("--model", help="by default the report's own, or for a new text the session's")
    add("--encoding", help="of sources' text files that are not UTF-8")
    add("--replace", action="store_true", help="let a different file become the next version of a name that is taken")
    add("--update", action="store_true", help="follow its file, its sources and its values")
    add("--accept", help="take the proposal for the sentence that has these words", **_WORDS)
    add("--edit", nargs=2, help="put other words in its place", **{**_WORDS, "metavar": ("WORDS", "NEW")})
    add("--strike", help="strike it", **_WORDS)
    add("--confirm", help="make it your own opinion", **_WORDS)
    add("--retract", help="take back its latest edit", **_WORDS)
    add("--max-calls", type=int, metavar="N", help="the budget in model calls")
    add("--max-cost", type=float, metavar="DOLLARS", help="the budget in money")
    add("--export", metavar="PATH", help="write it as .docx, .md or .html")
    add("--changes", action="store_true", help="with Word's tracked changes since the last export")
    add("--overwrite", action="store_true", help="also if someone has edited that file")


def _pairs(words: Sequence[str], form: str) -> dict[str, str]:
    pairs = [[part.strip() for part in word.partition("=")] for word in words]
    if wrong := [word for word, pair in zip(words, pairs, strict=True) if not all(pair)]:
        raise AxonError(f'Write it in quotes, as "{form}", not {wrong[0]!r}.')
    return {key: value for key, _, value in pairs}


def _given(session: Session, options: Namespace, text: str | None, variables: Mapping[str, Any]) -> dict[str, Any]:
    """What `--given` names, and the variables and grids that the text names."""
    from pathlib import Path

    from axon_nb.reports.definition import read_file
    from axon_nb.reports.markup import references
    from axon_nb.reports.values import name_in

    known = {name: session.grid(name) for name in session.grids()} | dict(variables)
    if options.path:
        text = read_file(Path(options.path).expanduser())[0]
    found = {name: known[name] for name in map(name_in, references(text or "")) if name in known}
    for name, value in _pairs(options.given or (), "NAME=VALUE").items():
        found[name] = known[value] if value in known else session.judgment(value)
    return found


def carry_out(
    session: Session, options: Namespace, text: str | None, over: Any, model: Any, variables: Mapping[str, Any]
) -> tuple[Report, list[Any]]:
    """The report, and what was exported."""
    if options.changes and not options.export:
        raise AxonError("--changes goes with --export FILE.docx.")
    grids = session.grids()
    report = session.report(
        options.name,
        text,
        path=options.path,
        ask=options.ask and _pairs(options.ask, "HEADING=QUESTION"),
        over=over and [session.grid(one) if isinstance(one, str) and one in grids else one for one in over],
        given=_given(session, options, text, variables) or None,
        model=model,
        encoding=options.encoding,
        replace=options.replace,
        max_calls=options.max_calls,
        max_cost=options.max_cost,
    )
    if options.update and not report.last_update:
        report.update(max_calls=options.max_calls, max_cost=options.max_cost)
    for words in options.retract:
        report.retract(words)
    for words in options.accept:
        report.accept(words)
    for words, new in [*options.edit, *((words, None) for words in options.strike)]:
        report.edit(words, new)
    for words in options.confirm:
        report.confirm(words)
    if not options.export:
        return report, []
    return report, [report.export(options.export, changes=options.changes, overwrite=options.overwrite)]
