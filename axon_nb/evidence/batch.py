"""Reading many files on every core."""

import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import NamedTuple

from axon_nb import threads
from axon_nb.errors import AxonError
from axon_nb.evidence.content import Content
from axon_nb.evidence.passages import split
from axon_nb.evidence.reading import read_file
from axon_nb.evidence.sentences import Span

_WORTH_WORKERS = 1.5  # seconds of reading that are left; a worker takes a third of a second to start
_AHEAD = 4  # files for each worker, so that a slow one holds nobody up, and few results wait in memory

Job = tuple[Path, str | None]  # a file and its encoding


class Read(NamedTuple):
    content: Content
    spans: tuple[Span, ...]


def read_all(jobs: Sequence[Job]) -> Generator[Read | AxonError, None, None]:
    """Each file's text and passages, or why it has none, in order."""
    if len(jobs) < 2:
        yield from map(_read, jobs)
        return
    from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook

    yield from tqdm(_results(jobs), "Reading", len(jobs), unit=" files", delay=3, mininterval=1, file=sys.stderr)


def cores() -> int:
    """How many this process may use, which in a container is fewer than the machine has."""
    from loky import cpu_count

    return int(cpu_count())


def _read(job: Job) -> Read | AxonError:
    try:
        content = read_file(job[0], encoding=job[1])
    except AxonError as error:
        return error
    return Read(content, split(content.text))


def _results(jobs: Sequence[Job]) -> Iterator[Read | AxonError]:
    """Here at first, and in other processes once the pace shows that they will pay for themselves."""
    spent = 0.0
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        if done > 1 and left > 1 and spent / (done - 1) * left > _WORTH_WORKERS and cores() > 1:
            yield from _in_workers(jobs[done:], min(cores(), left))
            return
        started = time.thread_time()
        result = _read(job)
        if done:  # the first file also pays for importing its reader
            spent += time.thread_time() - started
        yield result


def _in_workers(jobs: Sequence[Job], count: int) -> Iterator[Read | AxonError]:
    # Processes, because PDFium allows one thread. loky's do not run the user's script again, as multiprocessing's do.
    from loky import ProcessPoolExecutor

    # loky takes a worker that has loaded the OCR model for a leak. It starts another, and no file is lost.
    warnings.filterwarnings("ignore", "A worker was restarted", UserWarning, "loky")
    pool = ProcessPoolExecutor(count, initializer=_settle_in, initargs=(os.getcwd(),))
    started: deque[Future[Read | AxonError]] = deque()
    done = 0
    try:
        while done < len(jobs):
            started += [pool.submit(_read, job) for job in jobs[done + len(started) : done + _AHEAD * count]]
            yield threads.result(started.popleft())
            done += 1
    except BrokenExecutor:
        failed = "Cannot read {}: a reader stopped, for lack of memory or on a damaged file. Load it on its own."
        yield from (AxonError(failed.format(file)) for file, _ in jobs[done : done + _AHEAD * count])
    finally:
        pool.shutdown(kill_workers=True)
    if rest := jobs[done + _AHEAD * count :]:
        yield from _in_workers(rest, count)


def _settle_in(folder: str) -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the kernel takes an interrupt, and ends its workers
    os.chdir(folder)
