"""An update's one progress bar."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from typing import Any

from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook

from axon_nb import threads, workers
from axon_nb.errors import StoreError
from axon_nb.grids.supervisor import Supervisor
from axon_nb.records import Outcome
from axon_nb.runtime.record.call import Cancelled
from axon_nb.storage.ledger import Ledger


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


def _bar(name: str, total: int, unit: str, *, hidden: bool) -> Any:
    """It appears after a second."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    in_notebook = getattr(shell, "kernel", None) is not None
    return tqdm(
        desc=name,
        total=total,
        bar_format="{desc} |{bar:20}| {n:,} of {total:,} " + unit + "{postfix} [{elapsed}<{remaining}]",
        file=_CellOutput() if in_notebook else sys.stderr,
        delay=1,
        mininterval=0.5 if in_notebook or sys.stderr.isatty() else 30,  # a log keeps every frame
        miniters=0,
        smoothing=0,  # cells end in bursts, so only the mean says when it will be done
        disable=hidden or not total,
    )


@threads.seldom_collected()
def watch(
    ledger: Ledger, supervisor: Supervisor, name: str, work: Callable[[], object], total: int = 0, unit: str = ""
) -> None:
    """Progress is drawn from this thread, where a notebook expects output, and an interrupt arrives."""
    bar = _bar(name, total, unit, hidden=supervisor.signal is not None)
    ledger.listeners.append(supervisor.hear)
    token = workers.tasks.set(tasks := workers.Tasks(Cancelled))
    try:
        working, done = threads.spawn(work), False
        while not done:
            done = bool(futures.wait([working], timeout=2 * threads.POLL).done)
            if supervisor.signal and supervisor.signal.is_set():
                supervisor.stop("It was told to stop.")
                tasks.call_off()
            if tasks.fault:
                supervisor.give_up(tasks.fault)
                tasks.call_off()
            spent = spending(supervisor.tokens, supervisor.cost)
            bar.set_postfix_str(f"{supervisor.failed:,} failed{spent}", refresh=False)
            bar.update(supervisor.done - bar.n)
        working.result()
    except BaseException:
        supervisor.stop("It was interrupted.")
        for recorder in list(supervisor.running.values()):
            with suppress(StoreError):
                recorder.close(Outcome.CANCELLED.value, None)
        tasks.call_off()
        raise
    finally:
        workers.tasks.reset(token)
        ledger.listeners.remove(supervisor.hear)
        bar.close()
