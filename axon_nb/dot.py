"""Graphviz, through the library in pygraphviz's wheel: no `dot` binary is needed."""

import os
import tempfile
import threading
from functools import cache

import pygraphviz

_lock = threading.Lock()  # Graphviz keeps global state


@cache
def _load_fonts() -> None:
    """The wheel's old Fontconfig warns of newer system files as it starts. All else written meanwhile is passed on."""
    with tempfile.TemporaryFile() as captured, open(os.dup(2), "wb") as stderr:
        os.dup2(captured.fileno(), 2)
        try:
            pygraphviz.AGraph(string="digraph { text }").draw(format="svg", prog="dot")
        finally:
            os.dup2(stderr.fileno(), 2)
            captured.seek(0)
            stderr.writelines(line for line in captured if not line.startswith(b"Fontconfig"))


def render(source: str, format: str) -> str:
    with _lock:
        _load_fonts()
        rendered: bytes = pygraphviz.AGraph(string=source).draw(format=format, prog="dot")
    return rendered.decode()
