"""An exception's traceback, as its author would want to read it."""

import re
import sys
import traceback
from types import TracebackType


def users_part(error: BaseException) -> TracebackType | None:
    """The traceback without our own frames, and those of the threads and event loops that we run code on."""
    kept: list[TracebackType] = []
    trace, in_ours = error.__traceback__, True
    while trace:
        package = trace.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        in_ours = package == "axon_nb" or (in_ours and package in sys.stdlib_module_names)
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
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return written
    return re.sub(r'File "(.*)"(?=, line)', lambda m: " ".join(shell.compile.format_code_name(m[1]) or [m[0]]), written)
