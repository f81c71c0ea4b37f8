"""The AXON language: parsing, checking and the composition rules. Nothing here reads or writes a file."""

from axon_nb.language.analysis import Analysis, analyse, check_run
from axon_nb.language.diagnostics import Diagnostic, Severity, point
from axon_nb.language.findings import Signature
from axon_nb.language.parser import parse
from axon_nb.language.printer import unparse
from axon_nb.language.tree import bound, reachable, walk, written

__all__ = [
    "Analysis",
    "Diagnostic",
    "Severity",
    "Signature",
    "analyse",
    "bound",
    "check_run",
    "parse",
    "point",
    "reachable",
    "unparse",
    "walk",
    "written",
]
