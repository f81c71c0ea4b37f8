"""The TypeScript types of the widget's messages, made from the Python ones: python -m tests.widgets.typescript"""

import inspect
import json
from enum import EnumType
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from axon_nb.widgets import explorer, protocol

FILE = Path(protocol.__file__).parent / "js/protocol.d.ts"
PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null", Any: "unknown"}


def spelled(hint):
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " | ".join(map(json.dumps, parts))
    if origin in (Union, UnionType):
        return " | ".join(map(spelled, parts))
    if origin is list:
        return f"Array<{spelled(parts[0])}>"
    if origin is tuple:
        return f"[{', '.join(map(spelled, parts))}]"
    if origin is dict:
        return f"Record<{spelled(parts[0])}, {spelled(parts[1])}>"
    if is_typeddict(hint):
        return hint.__name__
    if isinstance(hint, EnumType):
        return " | ".join(json.dumps(member.value) for member in hint)
    return PLAIN[hint]


def fields(hints, optional):
    return [f"{name}{'?' if name in optional else ''}: {spelled(hint)};" for name, hint in hints.items()]


def interface(name, lines):
    return f"interface {name} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def request(name, method):
    hints, parameters = get_type_hints(method), inspect.signature(method).parameters
    answer = spelled(hints.pop("return"))
    optional = [key for key, parameter in parameters.items() if parameter.default is not parameter.empty]
    return f"{name}: {{ given: {{ {' '.join(fields(hints, optional))} }}; answer: {answer} }};"


def declarations():
    shapes = [shape for shape in vars(protocol).values() if is_typeddict(shape)]
    return "\n".join(
        [
            "// Made by `npm run build` from protocol.py and the requests of explorer.py. Do not edit.\n",
            *(interface(shape.__name__, fields(get_type_hints(shape), shape.__optional_keys__)) for shape in shapes),
            interface("Requests", [request(name, method) for name, method in explorer.REQUESTS.items()]),
        ]
    )


if __name__ == "__main__":
    FILE.write_text(declarations(), "utf-8")
