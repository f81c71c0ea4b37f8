"""The explorer's JavaScript and CSS. `npm run build` makes the bundle, which is committed: installing needs no Node."""

from functools import cache
from importlib.resources import files


def _read(folder: str, name: str) -> str:
    return (files("axon_nb.widgets") / folder / name).read_text(encoding="utf-8")


@cache
def script(entry: str) -> str:
    """One self-contained module: "widget.js" or "page.js"."""
    return _read("bundle", entry)


@cache
def styles() -> str:
    return "\n".join(_read("css", f"{name}.css") for name in ("frame", "graph", "lists", "grid", "detail", "report"))
