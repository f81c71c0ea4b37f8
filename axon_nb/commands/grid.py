"""What `%axon grid` and `axon-nb grid` share. Nothing heavy is imported, since `%load_ext` reads the arguments."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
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
    add("--ask", nargs="+", action="extend", metavar="COLUMN[:TYPE]=QUESTION", help="all of its questions")
    add("--flow", help="in place of questions: a flow or agentic function of one document")
    add("--summary", metavar="FLOW", help="a flow or agentic function of the finished rows")
    add("--model", help="by default the grid's own, or for a new grid the session's")
    add("--k", type=int, metavar="N", help="show only the N best passages; by default all, but 5 on local")
    add("--part-size", type=int, metavar="N", help="the most characters shown at once; by default 100000")
    add("--update", action="store_true", help="follow the folder and withdrawals, and try failed cells again")
    add("--dry", action="store_true", help="show the plan, and run nothing")
    add("--max-calls", type=int, metavar="N", help="the budget in model calls")
    add("--max-cost", type=float, metavar="DOLLARS", help="the budget in money")
    add("--export", metavar="PATH", help="write it as .xlsx, .csv or .md")
    add("--overwrite", action="store_true", help="also if someone has edited that file")
    add("--score", metavar="PATH", help="compare it with the gold values in a CSV or Excel file")


def _questions(words: Sequence[str]) -> dict[str, tuple[str, str]]:
    questions = {}
    for word in words:
        head, equals, question = word.partition("=")
        column, _, type = (part.strip() for part in head.partition(":"))
        if not equals:
            raise AxonError(
                f'Write a question in quotes, as "COLUMN=QUESTION" or "COLUMN:TYPE=QUESTION", not {word!r}.'
            )
        if column in questions:
            raise AxonError(f"Two questions have the column {column!r}.")
        questions[column] = (question.strip(), type or "String")
    return questions


def carry_out(session: Session, options: Namespace, over: Any, model: Any) -> tuple[Grid, list[Any]]:
    """The grid, and whatever else there is to show: its plan, or what was exported and how it scores."""
    budget = {"max_calls": options.max_calls, "max_cost": options.max_cost}
    ask = options.ask and _questions(options.ask)
    work = {"flow": options.flow, "summary": options.summary, "k": options.k, "part_size": options.part_size}
    grid = session.grid(options.name, over, ask, model=model, dry=options.dry, **work, **budget)
    if options.dry:
        return grid, [grid.plan()]
    if options.update and not grid.last_update:
        grid.update(**budget)
    shown: list[Any] = [grid.export(options.export, overwrite=options.overwrite)] if options.export else []
    return grid, [*shown, grid.score(options.score)] if options.score else shown
