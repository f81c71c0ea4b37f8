"""The arguments and help of `%axon` and `%%axon`."""

import argparse
import keyword
import textwrap
from typing import Any, NoReturn

from axon_nb.commands import grid, report, words
from axon_nb.errors import AxonError, did_you_mean

_CELL = """--into greeting
flow Greet(name: String) -> String {
    step Line { ask: "Greet ${name}."  output: String }
}
run Greet("Ada")"""


class HelpShown(Exception):
    pass


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, example: str) -> None:
        """Help, completion and the reference are all made from a parser. `example` is what follows `prog`."""
        self.arguments: list[argparse.Action] = []
        self.example = f"{prog} {example}".strip()
        super().__init__(prog, description=description, allow_abbrev=False)
        self.color = False  # from Python 3.14; the usage also goes into error messages

    @property
    def options(self) -> list[str]:
        return [*(option for action in self.arguments for option in action.option_strings), "--help"]

    def format_help(self) -> str:
        return f"{super().format_help()}\nexample:\n{textwrap.indent(self.example, '  ')}\n"

    def error(self, message: str) -> NoReturn:
        raise AxonError(f"{message[0].upper()}{message[1:]}\n{self.format_usage().strip()}")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise HelpShown

    def takes(self, *names: str, **options: Any) -> "Parser":
        self.arguments.append(self.add_argument(*names, **options))
        return self

    def flag(self, name: str, help: str) -> "Parser":
        return self.takes(name, action="store_true", help=help)

    def reason(self) -> "Parser":
        return self.takes("--reason", default="", help="why, for the record")

    def read(self, line: str) -> argparse.Namespace:
        self.usage = self.format_usage().removeprefix("usage: ").strip().replace("%", "%%")  # argparse formats it again
        try:
            return self.parse_intermixed_args(words.split(line))
        except ValueError:
            self.error("a quotation mark is not closed")


def variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise argparse.ArgumentTypeError(f"{name!r} cannot name a Python variable")
    return name


def cell_parser() -> Parser:
    return (
        Parser("%%axon", "Define the cell's AXON declarations, and carry out its `run` statements.", _CELL)
        .takes("--into", type=variable, metavar="NAME", help="bind the run, or a list of them if there are several")
        .takes("--model", help="a model's name, or a variable that holds a callable")
        .flag("--fresh", "ask the model again, reusing no reply")
        .flag("--dry", "walk the flow with placeholders: no model, nothing recorded")
        .flag("--check", "only check and draw; nothing is defined or run")
        .flag("--explain", "add hints, and draw each step's verdict and the reach of personas and anchors")
        .flag("--strict", "treat warnings as errors")
        .takes("--grade", metavar="EXERCISE", help="hand the cell to an exercise; nothing is defined or run")
    )


def line_parsers() -> dict[str, Parser]:
    parsers: dict[str, Parser] = {}

    def command(name: str, description: str, example: str) -> Parser:
        parsers[name] = Parser(f"%axon {name}", description, example)
        return parsers[name].takes("--into", type=variable, metavar="NAME", help="bind the result to a variable")

    judgment = "a variable that holds a judgment or a run, a step's name, or an id"
    run = "a variable that holds a run, a flow's name, or an id"
    effects = {"nargs": "+", "default": [], "metavar": "TOOL", "help": "tools with effects that may be called again"}
    (
        command(
            "evidence",
            "Add files, folders or globs as sources. Without any, list the sources.",
            "supplier/*.md --into docs",
        )
        .takes("paths", nargs="*", metavar="PATH")
        .takes("--name", help="the name for a single file, in place of its stem")
        .takes("--encoding", help="of text files that are not UTF-8")
        .flag("--replace", "let a different file become the next version of a name that is taken")
        .flag("--reread", "also read a file that has not changed")
    )
    command(
        "refresh", "Follow the loaded files and folders: read what is new or has changed, and name what is gone.", ""
    ).flag("--reread", "also read the files that have not changed").takes(
        "--encoding", help="of text files that are not UTF-8"
    ).flag("--replace", "read a file again that was purged")
    grid.add_arguments(command("grid", grid.DESCRIPTION, grid.EXAMPLE).takes)
    report.add_arguments(command("report", report.DESCRIPTION, report.EXAMPLE).takes)
    parsers["report"].set_defaults(text=None)  # the body of `%%axon report`
    command("explore", "Open the explorer on the whole store, or on one run.", "vetting").takes(
        "run", nargs="?", help=run
    )
    (
        command("whatif", "Preview which judgments would need review. No status changes.", "quote")
        .takes("off", nargs="+", metavar="SOURCE", help="sources, or judgments")
        .takes("--try", dest="rehearse", action="store_true", help="also ask the model, to see which values change")
    )
    command("sensitivity", "Show what a judgment would be without each source under it.", "Price").takes(
        "judgment", help=judgment
    )
    command("why", "Show a judgment's grounds, down to quoted passages.", "Price").takes("judgment", help=judgment)
    command("reliance", "Rank the sources by how much rests on each.", "")
    command(
        "withdraw",
        "Withdraw a source from every notebook on this store.",
        'quote --reason "meant for another customer"',
    ).takes("source").reason()
    command("retire", "Make a run stop counting, with nothing in its place.", "vetting").takes("run", help=run).reason()
    command("restore", "Undo a withdrawal.", "quote").takes("source").reason()
    (
        command("repair", "Redo what needs review, and show old beside new.", "--replace quote=new_quote --apply")
        .takes("runs", nargs="*", metavar="RUN", help="only these runs")
        .flag("--apply", "make the repair just shown, or a new one, the current state")
        .flag("--discard", "drop the repair just shown")
        .takes("--replace", nargs="+", default=[], metavar="OLD=NEW", help="put one source in another's place")
        .takes("--insufficient", nargs="+", default=[], metavar="STEP", help="its new grounds do not support it")
        .takes("--model", help="for the new questions, in place of each run's own")
        .takes("--effects", **effects)
    )
    command("confirm", "Vouch for a judgment.", 'Price --reason "checked by phone"').takes(
        "judgment", help=judgment
    ).reason()
    command("reject", "Rule a judgment's answer out.", 'Price --reason "that is last year\'s"').takes(
        "judgment", help=judgment
    ).reason()
    (
        command("correct", "Put a value in a judgment's place.", "Price 965")
        .takes("judgment", help=judgment)
        .takes("value", help="JSON, a variable, or text")
        .takes("--quote", help="the words of a source that say so")
        .reason()
    )
    command("retract", "Take back the latest verdict on a judgment.", "Price").takes("judgment", help=judgment).reason()
    command("verdicts", "List what people have confirmed, rejected and corrected.", "")
    (
        command("judgments", "List the judgments in the store.", "needs_review")
        .takes("status", nargs="?", help="current, needs_review or superseded")
        .takes("--as-of", metavar="MOMENT", help='such as "2026-03-01 14:30"')
    )
    command("runs", "List the runs in the store.", "--all").flag("--all", "superseded ones too")
    command("trace", "Print a run's call tree, by default the latest's.", "vetting").takes("run", nargs="?", help=run)
    (
        command(
            "fork",
            "Run again with one step changed. Only its dependents are redone.",
            'vetting Price --ask "What does one tonne cost?" --into reworded',
        )
        .takes("run", help=run)
        .takes("step")
        .takes("--value", help="JSON, a variable, or text")
        .takes("--ask")
        .takes("--model")
        .takes("--effects", **effects)
    )
    command("compare", "Show two runs side by side.", "vetting reworded").takes(
        "runs", nargs=2, metavar="RUN", help=run
    )
    (
        command("resume", "Go on with a run that failed or was interrupted.", "vetting")
        .takes("run", nargs="?", help=run)
        .takes("--model", help="for the questions that are left")
        .takes("--effects", **effects)
    )
    (
        command("screen", "Review sources under a policy, by default all of them.", "--policy sources --into screening")
        .takes("sources", nargs="*", metavar="SOURCE")
        .takes("--policy", required=True, help="a variable that holds a Policy")
    )
    (
        command("accept", "Put a judgment to a policy's checks.", "Price --policy review")
        .takes("judgment", help=judgment)
        .takes("--policy", required=True, help="a variable that holds a Policy")
    )
    (
        command(
            "prepare",
            "Render accepted judgments as a Markdown report, and show the diff. Nothing is written.",
            "Price Defects --to report.md --into change",
        )
        .takes("judgments", nargs="+", metavar="JUDGMENT", help=judgment)
        .takes("--to", nargs="+", required=True, metavar="PATH")
        .takes("--title")
    )
    (
        command("commit", "Write a prepared change, by default the latest.", "change")
        .takes("change", nargs="?", help="a variable that holds one")
        .flag("--overwrite", "give up the edit, or the file of your own, that the diff showed")
    )
    (
        command(
            "lift",
            "Move steps into a flow of their own, and offer the new source as the next cell.",
            "Review Risks Advice --as Assess",
        )
        .takes("flow")
        .takes("steps", nargs="+", metavar="STEP")
        .takes("--as", dest="name", required=True, help="the new flow's name")
        .flag("--everywhere", "also out of the other flows that have the same steps")
    )
    command("inline", "Put an applied flow's steps in the place of its call.", "Review Advice").takes("flow").takes(
        "step"
    )
    command("forget", "Drop a definition.", "Assess").takes("name")
    command(
        "sql",
        "Run one SELECT over the store's views. For several lines, write `%%axon sql`.",
        "select step, value from judgments",
    ).takes("query", nargs="+", help="the rest of the line")
    (
        command("export", "Write the explorer (.html), or the lineage (.json, .dot, .svg).", "review.html")
        .takes("path")
        .flag("--no-text", "leave out source text, prompts and values")
        .flag("--overwrite", "also if the file is your own, or someone has edited it")
    )
    command("session", "Return the notebook's Session.", "--into session")
    return parsers


def overview(parsers: dict[str, Parser]) -> str:
    lines = [f"  {name:<12} {parser.description}" for name, parser in parsers.items()]
    return "\n".join(["%axon COMMAND [ARGUMENTS]", "", *lines, "", "More: %axon COMMAND --help, and %%axon --help."])


def summary() -> str:
    """What `%%axon?` and `%axon?` show."""
    return f"{cell_parser().format_help()}\n{overview(line_parsers())}"


def read_line(line: str) -> tuple[str, argparse.Namespace]:
    """Raises HelpShown once it has printed help."""
    parsers = line_parsers()
    name, rest = [*line.split(maxsplit=1), "", ""][:2]
    if name == "help" and rest:
        name, rest = rest.strip(), "--help"
    if name in ("", "help", "-h", "--help"):
        print(overview(parsers))
        raise HelpShown
    if name not in parsers:
        raise AxonError(f"%axon has no command {name!r}.{did_you_mean(name, parsers)} `%axon help` lists them.")
    if name != "sql" or rest.strip() in ("", "-h", "--help"):
        return name, parsers[name].read(rest)
    # SQL has quotes and comments of its own, so it is not split into words.
    first, last = rest.split(maxsplit=2), rest.rsplit(maxsplit=2)
    if len(first) == 3 and first[0] == "--into":
        return name, parsers[name].parse_args(["--into", first[1], "--", first[2]])
    if len(last) == 3 and last[1] == "--into":
        return name, parsers[name].parse_args(["--into", last[2], "--", last[0]])
    return name, parsers[name].parse_args(["--", rest])
