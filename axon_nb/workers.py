"""Pure functions on an executor, which may be other machines. See docs/cluster.md.

The executor does the scheduling. Here the work in flight is bounded, and a worker that would answer otherwise than
this process is refused.
"""

from __future__ import annotations

import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from axon_nb import downloads, threads
from axon_nb.errors import AxonError
from axon_nb.records import CONCURRENCY, digest, shorten

T = TypeVar("T")

_IN_FLIGHT = 256 * 2**20  # bytes of one `map`


class WorkerError(AxonError):
    """The executor or one of its workers cannot be used, whatever the task."""


class Lost(AxonError):
    """The process that had a task died."""


class Tasks:
    """Those of one piece of work, such as an update. Once called off, they raise `stopping`."""

    def __init__(self, stopping: type[BaseException]) -> None:
        self.stopping, self.called_off = stopping, False
        self.fault: str | None = None  # the first `WorkerError`
        self._open: set[Future[Any]] = set()

    def add(self, future: Future[Any]) -> None:
        self._open.add(future)
        future.add_done_callback(self._open.discard)
        if self.called_off:
            future.cancel()

    def call_off(self) -> None:
        self.called_off = True
        for future in list(self._open):
            future.cancel()


tasks: ContextVar[Tasks | None] = ContextVar("tasks", default=None)


class _Task(NamedTuple):
    call: tuple[Any, ...]  # a function and its arguments
    future: Future[Any]
    size: int = 0


class Workers:
    """`width` is how many tasks are in flight. `apart` is false for threads of our own, which need nothing packed."""

    def __init__(self, executor: Executor, width: int, *, apart: bool = True) -> None:
        self._executor, self.width, self._apart = executor, width, apart
        self._revisions: dict[str, str] = {}  # of the models, as every worker must have them

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        task = self._start((work, *arguments))
        try:
            result: T = self._finish(task)
        finally:
            task.future.cancel()
        return result

    def map(
        self, work: Callable[..., T], jobs: Iterable[tuple[Any, ...] | Exception]
    ) -> Generator[T | Exception, None, None]:
        """Each job's result, or what it raised, in order. A job that is an error already stands for itself."""
        started: deque[_Task] = deque()
        try:
            for job in jobs:
                started.append(_failed(job) if isinstance(job, Exception) else self._start((work, *job)))
                while len(started) >= self.width or sum(task.size for task in started) > _IN_FLIGHT:
                    yield self._next(started)
            while started:
                yield self._next(started)
        finally:
            for task in started:
                task.future.cancel()

    def _next(self, started: deque[_Task]) -> Any:
        result = self._outcome(started[0])
        if isinstance(result, Lost):  # another task may have brought its worker down, so it is tried alone
            for task in started:
                threads.finish(task.future)
            started[0] = self._start(started[0].call)
            result = self._outcome(started[0])
        started.popleft()
        return result

    def _outcome(self, task: _Task) -> Any:
        try:
            return self._finish(task) if task.call else task.future.result()
        except WorkerError:
            raise
        except Exception as error:
            return error

    def _start(self, call: tuple[Any, ...]) -> _Task:
        group = tasks.get()
        if group and group.called_off:
            raise group.stopping
        packed = pickle.dumps(_Parcel(call)) if self._apart else b""
        try:
            future = self._executor.submit(pickle.loads, packed) if packed else self._executor.submit(*call)
        except Exception as error:  # each executor has its own
            raise _unusable(f"The executor takes no work: {_cause(error)}") from None
        if group:
            group.add(future)
        return _Task(call, future, len(packed))

    def _finish(self, task: _Task) -> Any:
        threads.finish(task.future)
        if task.future.cancelled():
            if (group := tasks.get()) and group.called_off:
                raise group.stopping
            raise _unusable("The executor cancelled the work. Its cluster may have been closed, or be out of reach.")
        if not self._apart:
            return task.future.result()
        # What the function itself raised comes back as a value, so this is the executor's.
        if error := task.future.exception():
            if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":  # the latter is Dask's
                raise Lost("its worker stopped, perhaps for lack of memory")
            raise _unusable(f"A worker could not run the task: {_cause(error)}\nEach needs axon-nb {version()}.")
        worker, its_version, models, packed = task.future.result()
        self._check(worker, its_version, models)
        result, raised = pickle.loads(packed)
        if raised:
            raise result
        return result

    def _check(self, worker: str, its_version: str, models: downloads.Fetched) -> None:
        if its_version != version():
            raise _unusable(
                f"The worker {worker} was refused: it has axon-nb {its_version}, and this kernel has {version()}.\n"
                "Install the same on both, and restart them."
            )
        for repo, (revision, files) in models.items():
            if repo not in self._revisions:  # a kernel that lacks the model goes by the first worker
                self._revisions.setdefault(repo, downloads.revision(repo, files) or revision)
            if revision != self._revisions[repo]:
                raise _unusable(
                    f"The worker {worker} was refused: it has {repo}@{revision[:7]}, and this session uses "
                    f"{repo}@{self._revisions[repo][:7]}.\nGive them the same copy, as with a shared HF_HOME."
                )


class Cluster(Workers):
    """The executor that a user has named, or the Dask scheduler at an address."""

    def __init__(self, executor: Executor | str, concurrency: int) -> None:
        self._connected = None
        if isinstance(executor, str):
            self._connected = _connect(executor)
            executor = self._connected.get_executor()
        if not isinstance(executor, Executor):
            raise AxonError(
                "executor is a concurrent.futures.Executor, such as a Dask client's get_executor(), or the address "
                f"of a Dask scheduler, not {type(executor).__name__}."
            )
        super().__init__(executor, concurrency)
        self._concurrency = concurrency
        self.permits = threads.Permits(concurrency)  # one for each question in flight

    def measure(self) -> None:
        """Fit the width to the cluster as it is now, unless the user chose one. Only Dask tells its size."""
        if not (client := getattr(self._executor, "_client", None)):
            return
        try:
            count = sum(client.nthreads().values())
        except Exception as error:
            raise _unusable(f"The executor takes no work: {_cause(error)}") from None
        if not count:
            print("The cluster has no worker yet. Waiting for one.", file=sys.stderr)
        width = max(CONCURRENCY, 2 * count)  # a task for each thread, and one on its way
        if self._concurrency == CONCURRENCY and width != self.width:
            self.width, self.permits = width, threads.Permits(width)

    def close(self) -> None:
        """An executor that the user made stays theirs."""
        if self._connected:
            self._connected.close()


def _connect(address: str) -> Any:
    if not address.strip():  # Dask would take one from its own settings
        raise AxonError('A scheduler\'s address is such as "tcp://HOST:8786", and this one is empty.')
    try:
        from distributed import Client
    except ImportError:
        raise AxonError('A scheduler\'s address needs Dask: pip install "axon-nb[dask]"') from None
    try:
        return Client(address.strip(), timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise WorkerError(f"Cannot reach the Dask scheduler at {address}: {_cause(error)}") from None


def _unusable(message: str) -> WorkerError:
    if group := tasks.get():
        group.fault = group.fault or message
    return WorkerError(message)


def _cause(error: BaseException) -> str:
    return shorten(f"{type(error).__name__}: {error}", 200)


def _failed(error: Exception) -> _Task:
    future: Future[Any] = Future()
    future.set_exception(error)
    return _Task((), future)


@cache
def version() -> str:
    """With a digest of the code, since two checkouts have the same number."""
    from importlib import metadata

    files = sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix)
    return f"{metadata.version('axon-nb')}+{digest(''.join(file.read_text('utf-8') for file in files))[:7]}"


class _Parcel(NamedTuple):
    """Unpickling it does the work. So a scheduler sees only bytes, and needs no axon-nb, and a worker without it
    fails the task, where it would otherwise drop its connection."""

    call: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        # The ticket keeps Dask from taking two equal tasks for one, which either caller could then cancel.
        return _serve, (version(), uuid4().hex, pickle.dumps(self.call))


def _serve(wanted: str, ticket: str, call: bytes) -> tuple[str, str, downloads.Fetched, bytes]:
    """On a worker. Its name, its arguments and its result must stay as they are, for other versions to be refused."""
    outcome: tuple[Any, bool] | None = None
    if wanted == version():
        work, *arguments = pickle.loads(call)
        try:
            outcome = work(*arguments), False
        except Exception as error:
            outcome = error, True
    return f"{socket.gethostname()} (process {os.getpid()})", version(), dict(downloads.fetched), pickle.dumps(outcome)
