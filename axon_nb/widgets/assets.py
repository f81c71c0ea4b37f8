"""The explorer's JavaScript and CSS. The modules are joined here, so that installing needs no Node."""

import re
from functools import cache
from importlib.resources import files

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?!default)", re.MULTILINE)


def _read(folder: str, name: str) -> str:
    return (files("axon_nb.widgets") / folder / name).read_text(encoding="utf-8")


@cache
def script(entry: str) -> str:
    """One self-contained module. The files share one scope in it, so their top-level names must differ."""
    joined: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in joined:
            source = _read("js", name)
            for imported in _IMPORT.findall(source):
                add(imported)
            joined[name] = _EXPORT.sub("", _IMPORT.sub("", source))

    add(entry)
    return "\n".join(joined.values())


@cache
def styles() -> str:
    return "\n".join(_read("css", f"{name}.css") for name in ("frame", "graph", "lists", "detail"))
