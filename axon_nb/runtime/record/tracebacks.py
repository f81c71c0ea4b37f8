"""An exception's traceback, as its author would want to read it."""

import re
import sys
import traceback
from functools import partial
from types import TracebackType
from typing import Any


def users_part(error: BaseException) -> TracebackType | None:
    """The traceback without our own frames, and those of the threads and event loops that we run code on."""
    kept: list[TracebackType] = []
    trace, in_ours = error.__traceback__, True
    while trace:
        module = trace.tb_frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        in_ours = package in ("axon_nb", "IPython") or (in_ours and package in sys.stdlib_module_names)
        if module == "axon_nb.magics":
            kept.clear()  # above it is only the Python that IPython made of the cell
        if not in_ours:
            kept.append(trace)
        trace = trace.tb_next
    for each in reversed(kept):
        trace = TracebackType(trace, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return trace


def text(error: BaseException) -> str:
    """A notebook's cells are named as IPython names them, and not by the kernel's temporary files."""
    frames = users_part(error) or error.__traceback__  # with none of the user's, the fault is ours
    written = "".join(traceback.format_exception(type(error), error, frames))
    shell = _shell()
    if shell is None:
        return written
    return re.sub(r'File "(.*)"(?=, line)', lambda m: " ".join(shell.compile.format_code_name(m[1]) or [m[0]]), written)


def shorten(error: BaseException) -> None:
    """Have IPython show the user's own frames alone. The exception keeps all of them, for `%debug`."""
    if _shell() is None or hasattr(error, "_render_traceback_"):
        return
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    is_our_fault = innermost.f_globals.get("__name__", "").startswith("axon_nb.") or not users_part(error)
    if isinstance(error, KeyboardInterrupt) or not is_our_fault:
        vars(error)["_render_traceback_"] = partial(_lines, error)


def _lines(error: BaseException) -> list[str]:
    if isinstance(error, KeyboardInterrupt):
        return ["Stopped. Finished steps are kept."]
    return list(_shell().InteractiveTB.structured_traceback(type(error), error, users_part(error), tb_offset=0))


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
