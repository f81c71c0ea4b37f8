"""Reading many files: on every core, or on a cluster."""

import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from axon_nb.errors import AxonError
from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.passages import split
from axon_nb.evidence.reading import bytes_of, read_whole
from axon_nb.evidence.sentences import Span
from axon_nb.workers import Cluster, Lost, Workers

_WORTH_WORKERS = 1.5  # seconds of reading that are left; a worker takes a third of a second to start
_AHEAD = 4  # files for each worker, so that a slow one holds nobody up, and few results wait in memory

Job = tuple[Path, str | None]  # a file and its encoding


class Read(NamedTuple):
    content: Content
    spans: tuple[Span, ...]


def read_all(jobs: Sequence[Job], cluster: Cluster | None = None) -> Generator[Read | AxonError, None, None]:
    """Each file's text and passages, or why it has none, in order."""
    if cluster and jobs:
        cluster.measure()
    with closing(_on(cluster, jobs) if cluster else _on_this_machine(jobs)) as results:
        if len(jobs) < 2:
            yield from results
            return
        from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook

        yield from tqdm(results, "Reading", len(jobs), unit=" files", delay=3, mininterval=1, file=sys.stderr)


def cores() -> int:
    """How many this process may use, which in a container is fewer than the machine has."""
    from loky import cpu_count

    return int(cpu_count())


def _read(data: bytes, suffix: str, encoding: str | None) -> Read:
    content = read_whole(data, suffix, encoding)
    return Read(content, split(content.text))


def _loaded(job: Job) -> tuple[bytes, str, str | None]:
    file = job[0].expanduser()
    return bytes_of(file, job[1]), file.suffix, job[1]


def _refusal(job: Job, why: object) -> AxonError:
    return AxonError(f"Cannot read {job[0].expanduser()}: {why}")


def _on(workers: Workers, jobs: Sequence[Job]) -> Generator[Read | AxonError, None, None]:
    def loaded() -> Iterator[tuple[Any, ...] | Exception]:
        for job in jobs:
            try:
                yield _loaded(job)
            except (Unreadable, AxonError) as error:
                yield error

    with closing(workers.map(_read, loaded())) as results:
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Lost):
                yield _refusal(job, "its reader stopped, for lack of memory or because the file is damaged.")
            elif isinstance(result, Unreadable | AxonError):
                yield _refusal(job, result)
            elif isinstance(result, Exception):
                raise result
            else:
                yield result


def _on_this_machine(jobs: Sequence[Job]) -> Generator[Read | AxonError, None, None]:
    """Here at first, and in other processes once the pace shows that they will pay for themselves."""
    spent = 0.0
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        if done > 1 and left > 1 and spent / (done - 1) * left > _WORTH_WORKERS and cores() > 1:
            with _Processes(count := min(cores(), left)) as pool:
                yield from _on(Workers(pool, _AHEAD * count), jobs[done:])
            return
        started = time.thread_time()
        try:
            result: Read | AxonError = _read(*_loaded(job))
        except (Unreadable, AxonError) as error:
            result = _refusal(job, error)
        if done:  # the first file also pays for importing its reader
            spent += time.thread_time() - started
        yield result


class _Processes(Executor):
    """The default executor. Not threads, because PDFium allows one. A pool that a crash has broken is replaced."""

    def __init__(self, count: int) -> None:
        from loky import ProcessPoolExecutor  # its processes do not run the user's script again

        # loky takes a worker that has loaded the OCR model for a leak. It starts another, and no file is lost.
        warnings.filterwarnings("ignore", "A worker was restarted", UserWarning, "loky")
        self._new: Callable[[], Any] = lambda: ProcessPoolExecutor(count, initializer=_ignore_interrupts)
        self._pool: Any = self._new()

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            future: Future[Any] = self._pool.submit(work, *args, **kwargs)
        except BrokenExecutor:
            self._pool = self._new()
            future = self._pool.submit(work, *args, **kwargs)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the kernel takes an interrupt, and ends its workers
