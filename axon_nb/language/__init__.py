"""The AXON language: parsing, checking and the composition rules. Nothing here reads or writes a file."""

from axon_nb.language.checking.analysis import Analysis, analyse, check_run
from axon_nb.language.checking.findings import Signature
from axon_nb.language.diagnostics import Diagnostic, Severity, point
from axon_nb.language.explaining.drawing import structure
from axon_nb.language.explaining.explanation import Explanation, explain, outermost
from axon_nb.language.parsing.parser import parse
from axon_nb.language.printer import unparse
from axon_nb.language.queries import bound, reachable, walk, written
from axon_nb.language.refactoring.advice import advise
from axon_nb.language.refactoring.drafts import Draft
from axon_nb.language.refactoring.inlining import inline
from axon_nb.language.refactoring.lifting import lift
from axon_nb.language.refactoring.rewrite import Rewrite

__all__ = [
    "Analysis",
    "Diagnostic",
    "Draft",
    "Explanation",
    "Rewrite",
    "Severity",
    "Signature",
    "advise",
    "analyse",
    "bound",
    "check_run",
    "explain",
    "highlight_html",
    "inline",
    "lift",
    "outermost",
    "parse",
    "point",
    "reachable",
    "structure",
    "unparse",
    "walk",
    "written",
]


def highlight_html(source: str) -> str:
    """`source` as a coloured `<pre>`, legible on light and dark pages."""
    from axon_nb.language import lexer  # Pygments is loaded only when something is shown

    return lexer.highlight_html(source)
