"""Checks for the exercises of 02-composition-rules.ipynb. Each says what is still wrong, or that it is solved."""

from axon_nb import AxonError, Reply, check
from axon_nb.testing import document, try_flow

LETTER = document("letter", "We offer 840 euros per tonne.")


def _verdict(problem):
    print(f"Not yet. {problem}" if problem else "Solved.")
    return not problem


def _grade(source, judge):
    """The answer must be free of errors and warnings, and then do what `judge` asks."""
    if found := check(source):
        return _verdict(f"The checker says:\n{found[0]}")
    try:
        return _verdict(judge())
    except AxonError as error:
        return _verdict(f"Running it fails: {error}")


class _Echo(dict):
    """A reply for every step, whatever the learner calls it."""

    def __contains__(self, step):
        return True

    def __missing__(self, step):
        return lambda request: f"({request.prompt.splitlines()[-1]})"


def _questions(source, flow):
    trial = try_flow(flow, {"doc": LETTER}, _Echo(), source=source)
    return [prompt.splitlines()[-1] for _, prompt in trial.run.prompts]


def lift_the_repeat(source):
    def judge():
        if source.count("List the parties.") != 1:
            return 'The question "List the parties." should be written exactly once.'
        for flow, last in (("Brief", "Write a brief."), ("Risks", "Name the risks.")):
            if _questions(source, flow) != ["List the parties.", last]:
                return f'{flow} should ask "List the parties." and then "{last}"'
        return None

    return _grade(source, judge)


def collapse_the_chain(source):
    def judge():
        if _questions(source, "Review") != ["Summarise it.", "Rate the summary."]:
            return 'Review should ask "Summarise it." and then "Rate the summary."'
        return None

    return _grade(source, judge)


def bind_the_inner_step(source):
    def judge():
        cited = Reply("840 euros", cites=["840 euros"])
        try_flow("Quote", {"doc": LETTER}, {"Draft": cited, "Price": cited}, source=source, anchors=["Sourced"])
        try:
            try_flow("Quote", {"doc": LETTER}, {"Draft": "999", "Price": cited}, source=source, anchors=["Sourced"])
        except AxonError as error:
            return None if "Step Draft broke anchor Sourced" in str(error) else str(error)
        return "Draft gave an answer with no source, and nothing stopped it."

    return _grade(source, judge)
