"""A review against a loopback server that takes 200 ms, beside DocETL. See docs/performance.md.

Run: python -m benchmarks.review [--docetl PYTHON] [--sizes 100 1000], where PYTHON has DocETL.
"""

import argparse
import asyncio
import itertools
import json
import math
import multiprocessing
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from axon_nb import Session
from benchmarks.grid import QUESTIONS, contract, write

SLEEP, AT_ONCE = 0.2, 32
SIX = dict(list(QUESTIONS.items())[:6])
_numbers = itertools.count()
Trial = Callable[[int], tuple[float, float]]  # from the number of documents to wall-clock and processor seconds


# A server that speaks as OpenAI does


def _filled(schema: dict[str, Any], quotation: str) -> object:
    schema = schema.get("anyOf", [schema])[0]
    if "properties" in schema:
        return {name: _filled(field, quotation) for name, field in schema["properties"].items()}
    return {"array": [quotation], "boolean": True, "string": "Ohio"}[schema["type"]]


async def _answer(quotation: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while True:
        try:
            head = await reader.readuntil(b"\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError):
            return writer.close()
        if head.startswith(b"GET"):  # some counts of tokens make a client ask whether this is Ollama
            writer.write(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
            continue
        [length] = re.findall(rb"(?i)content-length: (\d+)", head)
        request = json.loads(await reader.readexactly(int(length)))
        format = request.get("response_format", {})
        content = json.dumps(_filled(format["json_schema"]["schema"], quotation)) if format else ""
        message: dict[str, object] = {"role": "assistant", "content": content}
        sent = sum(len(each["content"]) for each in request["messages"]) + len(json.dumps(format))
        if tools := request.get("tools"):  # DocETL asks for a tool call
            function = tools[0]["function"]
            call = {"name": function["name"], "arguments": json.dumps(_filled(function["parameters"], quotation))}
            message |= {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": call}]}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": sent, "completion_tokens": 0, "total_tokens": sent},
        }
        body = json.dumps(reply).encode()
        await asyncio.sleep(SLEEP)
        writer.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
        )


def _serve(listening: socket.socket, quotation: str) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(partial(_answer, quotation), sock=listening)).serve_forever()

    asyncio.run(serve())


@contextmanager
def server(quotation: str = "governed by the law of Ohio") -> Iterator[str]:
    """In a process of its own, so that it takes no turn from the side that is measured.

    Every answer gives that quotation. A document that lacks it is asked again.
    """
    with socket.create_server(("127.0.0.1", 0)) as listening:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(listening, quotation), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/v1"
        finally:
            process.terminate()


# The two sides. Each sends one request a document


def ours(url: str, folder: Path, documents: int) -> tuple[float, float]:
    """In a new store. It reads the files, checks each cell's quotation, and ends with its rows on disk."""
    files = write(folder / f"t{next(_numbers)}", documents)
    with Session(files.with_suffix(".duckdb"), f"openai:gpt-4o-mini@{url}", concurrency=AT_ONCE) as s:
        wall, processor = time.perf_counter(), time.process_time()
        grid = s.grid("review", over=files, ask=SIX)
        taken = time.perf_counter() - wall, time.process_time() - processor
        assert grid.last_update and grid.last_update.model_calls == documents
        assert (grid.df() == "Ohio").sum().sum() == documents * len(SIX)
    return taken


@contextmanager
def docetl(python: str, url: str, folder: Path) -> Iterator[dict[str, Trial]]:
    """One `map` with a field for each question, over texts that it is handed in memory."""
    command = [python, str(Path(__file__).with_name("grid_peer.py")), url, str(folder), str(AT_ONCE)]
    log = folder / "docetl.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True) as peer,
    ):

        def heard() -> str:
            assert peer.stdout
            return peer.stdout.readline().strip() or sys.exit(f"DocETL failed:\n{log.read_text()[-3000:]}")

        def trial(cached: bool, documents: int) -> tuple[float, float]:
            job = {"texts": [contract() for _ in range(documents)], "questions": SIX, "cached": cached}
            print(json.dumps(job), file=peer.stdin, flush=True)
            wall, processor = json.loads(heard())
            return wall, processor

        name = f"DocETL {heard()}"
        yield {name: partial(trial, True), f"{name}, with `bypass_cache`": partial(trial, False)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docetl", metavar="PYTHON")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000])
    given = parser.parse_args()
    with ExitStack() as stack:
        folder, url = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(server())
        sides: dict[str, Trial] = {"axon-nb": partial(ours, url, folder)}
        if given.docetl:
            sides |= stack.enter_context(docetl(given.docetl, url, folder))
        for trial in sides.values():
            trial(AT_ONCE)  # a warm-up
        print("| Documents, by 6 questions | Side | Time | Over the limit | Processor time a document |")
        print("| --- " * 5 + "|")
        for size in given.sizes:
            rounds = [{name: trial(size) for name, trial in sides.items()} for _ in range(given.trials)]
            limit = math.ceil(size / AT_ONCE) * SLEEP
            for name in sides:
                wall, processor = (median(each[name][at] for each in rounds) for at in (0, 1))
                figures = f"{wall:.2f} s | {wall / limit:.2f}× | {1000 * processor / size:.1f} ms"
                print(f"| {size:,}, which allow {limit:.1f} s | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
