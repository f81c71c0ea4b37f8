"""A pydantic model or an Enum of the notebook, named as a type in AXON."""

from __future__ import annotations

import dataclasses
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

from pydantic import BaseModel

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.values.types import BUILT_IN, EVIDENCE, PythonTypes

# A name that nobody declared means text, so a recorded program must say which of its names meant more.
_HEADER = "// Python types: "


def undeclared(definitions: Mapping[str, ast.Definition]) -> list[str]:
    taken = {*definitions, *BUILT_IN, *EVIDENCE, "List", "Stream", "FlowEnvelope"}
    return sorted(set(_type_names(tuple(definitions.values()))) - taken)


def defined(names: Iterable[str]) -> PythonTypes:
    """Those of the names that the notebook, or the script, has a class for."""
    variables = vars(sys.modules["__main__"])
    classes = ((name, variables.get(name)) for name in names)
    return tuple((name, cls) for name, cls in classes if isinstance(cls, type) and issubclass(cls, BaseModel | Enum))


def header(types: PythonTypes) -> str:
    return f"{_HEADER}{', '.join(name for name, _ in types)}\n" if types else ""


def recorded(text: str) -> PythonTypes:
    """Today's classes for the names in a recorded program's header."""
    line = re.search(f"^{_HEADER}(.+)", text, re.MULTILINE)
    names = line[1].split(", ") if line else []
    found = defined(names)
    if missing := [name for name in names if name not in dict(found)]:
        raise AxonError(
            f"The Python definition of {missing[0]} is missing. Run the cell that defines it, then try again."
        )
    return found


def _type_names(node: Any) -> Iterator[str]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.TypeRef):
            yield node.name
        if isinstance(node, tuple):
            pending += node
        elif isinstance(node, ast.Node):
            pending += [getattr(node, field.name) for field in dataclasses.fields(node) if field.compare]
