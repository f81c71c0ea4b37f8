"""The session that a Python function is recorded in when it is called directly."""

from collections.abc import Callable
from typing import Any

# Engines. The last of the first list that has any is used.
entered: list[Any] = []  # by `with Session(...)`
of_notebook: list[Callable[[], Any]] = []  # it opens on first use
opened: list[Any] = []
