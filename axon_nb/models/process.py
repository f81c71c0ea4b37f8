"""The child process that runs an embedded model.

The engine logs to the terminal, holds the interpreter lock while it loads, and cannot be stopped while it
reads a prompt. In a process of its own it is quiet, an interrupt ends it at once, and a crash spares the kernel.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from axon_nb.errors import ModelError
from axon_nb.records import shorten
from axon_nb.threads import POLL


@dataclass(frozen=True)
class Generated:
    text: str
    cut_off: bool
    input_tokens: int
    output_tokens: int


class ModelProcess:
    """Answers one request at a time, so that a reply never depends on what it was batched with."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._folder = folder
        self._turn = threading.Lock()
        self._child: _Child | None = None
        atexit.register(self.stop)

    def generate(self, job: dict[str, Any], on_text: Callable[[str], None] | None = None) -> Generated:
        """`job` holds the arguments of a mistralrs `ChatCompletionRequest`."""
        while not self._turn.acquire(timeout=POLL):
            pass
        try:
            return self._generate(job, on_text)
        except BaseException:
            self.stop()  # it may be in mid-reply; the next request starts a new one
            raise
        finally:
            self._turn.release()

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()

    def _generate(self, job: dict[str, Any], on_text: Callable[[str], None] | None) -> Generated:
        child = self._child
        if child is None or child.process.poll() is not None:
            self.stop()
            child = self._child = _Child(self._folder)
            if error := child.receive().get("error"):
                raise ModelError(f"Could not load {self._name}: {shorten(error, 300)}")
        child.send(job)
        pieces = []
        while "text" in (event := child.receive()):
            pieces.append(event["text"])
            if on_text:
                on_text(event["text"])
        if "error" in event or event["finish"] not in ("stop", "length"):
            raise ModelError(f"{self._name} could not answer: {shorten(event.get('error') or event['finish'], 300)}")
        return Generated("".join(pieces), event["finish"] == "length", event["input"], event["output"])


class _Child:
    def __init__(self, folder: Path) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  closed by kill
        self._events: SimpleQueue[bytes] = SimpleQueue()
        self.process = subprocess.Popen(
            # -P keeps this package's modules from shadowing the worker's imports.
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "RUST_LOG": "error", "NO_COLOR": "1", "HF_HUB_OFFLINE": "1"},
            start_new_session=True,  # an interrupt of some other cell must not unload the model
        )
        threading.Thread(target=self._listen, args=(self.process.stdout,), name="axon-embedded", daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._events.put(line)
        self._events.put(b"")

    def send(self, job: dict[str, Any]) -> None:
        assert self.process.stdin
        with suppress(OSError):  # if it has died, `receive` says how
            self.process.stdin.write(json.dumps(job).encode() + b"\n")
            self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        while True:
            with suppress(Empty):
                line = self._events.get(timeout=POLL)
                return json.loads(line) if line.endswith(b"\n") else {"error": self._last_words()}

    def _last_words(self) -> str:
        code = self.process.wait()
        if code == -9:
            return "its process was killed, perhaps for lack of memory"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return " ".join([f"its process ended with code {code}.", *lines[-2:]])

    def kill(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()
        self._log.close()
