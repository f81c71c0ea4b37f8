"""An exception's traceback, as its author would want to read it."""

import re
import sys
import traceback
from types import TracebackType


def users_part(error: BaseException) -> TracebackType | None:
    """The traceback from where the user's own code begins. If it never does, the fault is ours, and all is kept."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__", "").startswith("axon_nb."):
        trace = trace.tb_next
    return trace or error.__traceback__


def text(error: BaseException) -> str:
    """A notebook's cells are named as IPython names them, and not by the kernel's temporary files."""
    written = "".join(traceback.format_exception(type(error), error, users_part(error)))
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return written
    return re.sub(r'File "(.*)"(?=, line)', lambda m: " ".join(shell.compile.format_code_name(m[1]) or [m[0]]), written)
