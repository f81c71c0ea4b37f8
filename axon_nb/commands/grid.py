"""What `%axon grid` and `axon-nb grid` share. Nothing heavy is imported, since `%load_ext` reads the arguments."""

from __future__ import annotations

import inspect
import os
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from axon_nb.errors import AxonError

if TYPE_CHECKING:
    from axon_nb.grids.grid import Grid
    from axon_nb.session import Session

DESCRIPTION = "Ask each document the same questions, and keep the table. With a name alone, show it."
EXAMPLE = 'ndas --over contracts/ --ask "law=Which law governs?" "start:Date=When does it begin?"'


def add_arguments(add: Callable[..., object]) -> None:
    add("name")
    add("--over", nargs="+", metavar="PATH", help="folders, globs, files or sources")
    add("--rows", choices=["file", "folder"], help="a row for each file, or for each subfolder")
    add("--given", nargs="+", action="extend", metavar="NAME=SOURCE", help="sources or files that questions may name")
    add("--ask", nargs="+", action="extend", metavar="COLUMN[:TYPE]=QUESTION", help="all of its questions")
    add("--flow", help="in place of questions: a flow or agentic function of one document")
    add("--summary", metavar="NAME", help="a flow or function of the finished rows")
    add("--model", help="by default the grid's own, or for a new grid the session's")
    add("--k", type=int, metavar="N", help="show only the N best passages; by default all, but 8 on local")
    add("--part-size", type=int, metavar="N", help="the most characters shown at once; by default 100000")
    add("--encoding", help="of its text files and its gold, where they are not UTF-8")
    add("--replace", action="store_true", help="read a file again that was purged")
    add("--import", dest="edits", metavar="PATH", help="make corrections of the cells changed in an exported workbook")
    add("--by", metavar="NAME", help="who changed them")
    add("--update", action="store_true", help="follow the folder and withdrawals, and try failed cells again")
    add("--dry", action="store_true", help="show the plan, and run nothing")
    add("--max-calls", type=int, metavar="N", help="the budget in model calls")
    add("--max-cost", type=float, metavar="DOLLARS", help="the budget in money")
    add("--export", metavar="PATH", help="write it as .xlsx, .csv or .md")
    add("--overwrite", action="store_true", help="also if someone has edited that file")
    add("--score", metavar="PATH", help="compare it with the gold values in a CSV or Excel file")


def _questions(words: Sequence[str], variables: Mapping[str, Any]) -> dict[str, Any]:
    """In the place of a question, a column may have a function's name."""
    questions: dict[str, Any] = {}
    for word in words:
        head, equals, question = word.partition("=")
        column, _, type = (part.strip() for part in head.partition(":"))
        if not equals:
            raise AxonError(
                f'Write a question in quotes, as "COLUMN=QUESTION" or "COLUMN:TYPE=QUESTION", not {word!r}.'
            )
        if column in questions:
            raise AxonError(f"Two questions have the column {column!r}.")
        function = variables.get(question.strip())
        questions[column] = function if inspect.isfunction(function) else (question.strip(), type or "String")
    return questions


def _given(session: Session, options: Namespace, variables: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for word in options.given:
        name, equals, what = (part.strip() for part in word.partition("="))
        what = what if equals else name
        if what in session.evidence or not (what in variables or os.path.exists(what)):
            found[name] = what
        elif what in variables:
            found[name] = variables[what]
        elif options.dry:
            raise AxonError(f"A dry run records nothing, so it cannot add {what}. Add that source first.")
        else:
            loaded = session.evidence.load(what, encoding=options.encoding, replace=options.replace)
            found[name] = loaded[0] if os.path.isfile(what) else loaded
    return found


def carry_out(
    session: Session, options: Namespace, over: Any, model: Any, variables: Mapping[str, Any]
) -> tuple[Grid, list[Any]]:
    """The grid, and whatever else there is to show: its plan, or what was imported and exported and how it scores."""
    budget = {"max_calls": options.max_calls, "max_cost": options.max_cost}
    ask = options.ask and _questions(options.ask, variables)
    summary = variables[options.summary] if inspect.isfunction(variables.get(options.summary)) else options.summary
    work = {"flow": options.flow, "summary": summary, "k": options.k, "part_size": options.part_size}
    work |= {"rows": options.rows, "given": options.given and _given(session, options, variables)}
    if not options.score or over or options.update:  # with --score alone, the encoding is the gold's
        work |= {"encoding": options.encoding, "replace": options.replace}
    grid = session.grid(options.name, over, ask, model=model, dry=options.dry, **work, **budget)
    if options.dry:
        return grid, [grid.plan()]
    shown: list[Any] = [grid.import_edits(options.edits, by=options.by)] if options.edits else []
    if options.update and (options.edits or not grid.last_update):
        grid.update(**budget)
    if options.export:
        shown.append(grid.export(options.export, overwrite=options.overwrite))
    return grid, [*shown, grid.score(options.score, encoding=options.encoding)] if options.score else shown
