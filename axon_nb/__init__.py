"""Change one source, see which conclusions need another look, and redo only those."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from axon_nb.errors import AxonError, Insufficient
    from axon_nb.grids.grid import Grid
    from axon_nb.language import Diagnostic
    from axon_nb.models.base import Reply, Request
    from axon_nb.publish.policies import Policy
    from axon_nb.records import Citation, Evidence, Kind, Outcome, Passage, Rank, Status
    from axon_nb.reports.report import Report, Sentence
    from axon_nb.results.views import Judgment, Run
    from axon_nb.review.repair import Revision
    from axon_nb.review.what_if import Impact
    from axon_nb.runtime.decorators import agentic_function, tool
    from axon_nb.runtime.python.exec import Runtime
    from axon_nb.session import Session, check

# Each name is imported when it is first used, so that `%load_ext axon_nb` is quick.
_MODULES = {
    "errors": "AxonError Insufficient",
    "grids.grid": "Grid",
    "language": "Diagnostic",
    "models.base": "Reply Request",
    "records": "Citation Evidence Kind Outcome Passage Rank Status",
    "publish.policies": "Policy",
    "reports.report": "Report Sentence",
    "review.what_if": "Impact",
    "review.repair": "Revision",
    "runtime.decorators": "agentic_function tool",
    "runtime.python.exec": "Runtime",
    "results.views": "Judgment Run",
    "session": "Session check",
}

__all__ = [
    "AxonError",
    "Citation",
    "Diagnostic",
    "Evidence",
    "Grid",
    "Impact",
    "Insufficient",
    "Judgment",
    "Kind",
    "Outcome",
    "Passage",
    "Policy",
    "Rank",
    "Reply",
    "Report",
    "Request",
    "Revision",
    "Run",
    "Runtime",
    "Sentence",
    "Session",
    "Status",
    "agentic_function",
    "check",
    "tool",
]


def __getattr__(name: str) -> Any:
    if name in ("checks", "testing"):
        return import_module(f"axon_nb.{name}")
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(import_module(f"axon_nb.{module}"), name)
    raise AttributeError(f"module 'axon_nb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    import_module("axon_nb.magics").load(shell)
