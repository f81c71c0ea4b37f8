"""An update's one progress bar."""

from __future__ import annotations

import sys
from typing import Any

from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook


def spending(tokens: int, cost: float | None) -> str:
    return (f", {tokens:,} tokens" if tokens else "") + (f", ${cost:,.4f}" if cost else "")


class _CellOutput:
    """One output that is replaced. On stderr a notebook would show the bar as a warning, and save every frame."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        if not (line := text.strip()):
            return
        if self._handle:
            self._handle.update({"text/plain": line}, raw=True)
        else:
            self._handle = display({"text/plain": line}, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def flush(self) -> None:
        pass


def bar(name: str, total: int, unit: str, *, hidden: bool) -> Any:
    """It appears after a second."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return tqdm(
        desc=name,
        total=total,
        bar_format="{desc} |{bar:20}| {n:,} of {total:,} " + unit + "{postfix} [{elapsed}<{remaining}]",
        file=_CellOutput() if getattr(shell, "kernel", None) else sys.stderr,
        delay=1,
        mininterval=0.5,
        miniters=0,
        smoothing=0,  # cells end in bursts, so only the mean says when it will be done
        disable=hidden or not total,
    )
