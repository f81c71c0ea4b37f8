"""How fast a grid is: 300 calls beside DocETL, its growth, and its view. See docs/performance.md.

Run: python -m benchmarks.grid [calls] [growth] [view] [--docetl PYTHON], where PYTHON has DocETL.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from axon_nb import Session

SLEEP, AT_ONCE, DOCUMENTS, TRIALS = 0.2, 32, 50, 5
TOPICS = ("governing law", "effective date", "term", "notice period", "fee", "venue", "liability cap", "renewal")
QUESTIONS = {topic.replace(" ", "_"): f"What is the {topic}?" for topic in (*TOPICS, "currency", "signatory")}
SIX = dict(list(QUESTIONS.items())[:6])
LOOP = """
flow Ask(docs: List<Document>, questions: List<String>) {
    par { for doc in docs { for question in questions { step Answer { given: doc  ask: "${question}" } } } }
}
"""
_numbers = itertools.count()
Trial = Callable[[], float]


def contract() -> str:
    """No two have the same passages, so neither side can reuse a reply."""
    n = f"{os.getpid()}-{next(_numbers)}"
    return (
        f"Agreement {n} is governed by the law of Ohio, and its venue is Columbus.\n\n"
        f"Agreement {n} takes effect on 5 January 2020, for a term of two years, with 30 days' notice.\n\n"
        f"The fee under agreement {n} is 840 euros a month, and liability is capped at 5,000 euros.\n"
    )


def write(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{folder.name}-{number}.md").write_text(contract())
    return folder


# A server that speaks as OpenAI does


def _filled(schema: dict[str, Any]) -> object:
    schema = schema.get("anyOf", [schema])[0]
    if "properties" in schema:
        return {name: _filled(field) for name, field in schema["properties"].items()}
    return {"array": [], "boolean": True, "string": "Ohio"}[schema["type"]]


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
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
        content = json.dumps(_filled(format["json_schema"]["schema"])) if format else ""
        message: dict[str, object] = {"role": "assistant", "content": content}
        sent = sum(len(each["content"]) for each in request["messages"]) + len(json.dumps(format))
        if tools := request.get("tools"):  # DocETL asks for a tool call
            call = {"name": tools[0]["function"]["name"], "arguments": '{"answer": "Ohio"}'}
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


def _serve(listening: socket.socket) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(_answer, sock=listening)).serve_forever()

    asyncio.run(serve())


@contextmanager
def server() -> Iterator[str]:
    """In a process of its own, so that it takes no turn from the side that is measured."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(listening,), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/v1"
        finally:
            process.terminate()


# 300 calls


def ours(s: Session, folder: Path) -> dict[str, Trial]:
    """Each trial reads its files, and ends with its rows in the store's journal."""
    s.define(LOOP)

    def timed(work: Callable[[Path], int]) -> float:
        files = write(folder / f"t{next(_numbers)}", DOCUMENTS)
        started = time.perf_counter()
        assert work(files) == DOCUMENTS * len(SIX)
        return time.perf_counter() - started

    def grid(files: Path) -> int:
        made = s.grid(files.name, over=files, ask=SIX)
        assert made.last_update and not made.last_update.failed
        return made.last_update.model_calls

    def loop(files: Path) -> int:
        return s.run("Ask", {"docs": s.evidence.load(files), "questions": list(SIX.values())}).model_calls

    return {"A grid, with indexing and a Find a cell": lambda: timed(grid), "`par { for }`": lambda: timed(loop)}


@contextmanager
def docetl(python: str, url: str, folder: Path) -> Iterator[dict[str, Trial]]:
    """One `map` over all 300 cells, which keeps its threads fuller than a `map` for each question would."""
    command = [python, str(Path(__file__).with_name("grid_peer.py")), url, str(folder), str(AT_ONCE)]
    log = folder / "docetl.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True) as peer,
    ):

        def heard() -> str:
            assert peer.stdout
            return peer.stdout.readline().strip() or sys.exit(f"DocETL failed:\n{log.read_text()[-3000:]}")

        def trial() -> float:
            texts = [contract() for _ in range(DOCUMENTS)]
            items = [{"text": text, "question": question} for text in texts for question in SIX.values()]
            print(json.dumps(items), file=peer.stdin, flush=True)
            return float(heard())

        yield {f"DocETL {heard()}": trial}


def calls(folder: Path, python: str | None, trials: int) -> None:
    with ExitStack() as stack:
        url = stack.enter_context(server())
        s = stack.enter_context(Session(folder / "calls.duckdb", f"openai:gpt-4o-mini@{url}", concurrency=AT_ONCE))
        sides = ours(s, folder) | (stack.enter_context(docetl(python, url, folder)) if python else {})
        rounds = [{name: trial() for name, trial in sides.items()} for _ in range(trials + 1)][1:]  # after a warm-up
    times = {name: median(each[name] for each in rounds) for name in sides}
    peer = list(times.values())[-1] if python else None
    floor = -(-DOCUMENTS * len(SIX) // AT_ONCE) * SLEEP
    print(f"| 300 calls, which cannot take under {floor:.1f} s | Time | DocETL's time over it |\n| --- | --- | --- |")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.2f} s | {f'{peer / seconds:.1f}×' if peer else ''} |")


# Growth


def _instant(request: object) -> str:
    return "Ohio"


_instant.name = "instant"  # type: ignore[attr-defined]


def _both(work: Callable[[], object]) -> str:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return f"{time.perf_counter() - wall:.2f} s ({time.process_time() - processor:.2f})"


def _peak() -> int:
    """In megabytes. On Linux, getrusage would start from the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def _amend(s: Session, files: Path) -> str:
    next(files.iterdir()).write_text(contract())

    def update() -> None:
        assert s.grid("g").update().model_calls == len(QUESTIONS)

    return _both(update)


def _built(files: Path) -> list[str]:
    with Session(files.with_suffix(".duckdb"), _instant) as s:
        s.evidence.find("warm up", [s.evidence.add("other", "Some other text.")])
        s.judgments().df()  # pandas is imported
        before = _peak()
        first = _both(lambda: s.grid("g", over=files, ask=QUESTIONS))
        return [first, f"{_peak() - before} MB", _amend(s, files), _both(s.grid("g").df)]


def _reopened(files: Path) -> list[str]:
    with Session(files.with_suffix(".duckdb"), _instant) as s:
        s.evidence.find("warm up", ["other"])
        return [_amend(s, files)]


def growth(folder: Path, sizes: list[int]) -> None:
    print("| Rows of 10 cells | First update | Memory added | One file changed | `df()` | One file, after a restart |")
    print("| --- " * 6 + "|")
    for size in sizes:
        files, cells = write(folder / f"g{size}", size), [f"{size:,}"]
        for stage in (_built, _reopened):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                cells += fresh.submit(stage, files).result()
        print(f"| {' | '.join(cells)} |", flush=True)
    print("Processor time is in brackets.")


# The view

OPEN = """
from axon_nb import Session
s = Session("large.duckdb", lambda request: f"{request.step} of {request.content[:12]}")
s.define("flow Read(doc: Document) {" + "".join(f'step Q{n} {{ given: doc  ask: "{n}?" }}' for n in range(20)) + "}")
grid = s.grid("large", over=[s.evidence.add(f"d{n}", f"Text {n}.") for n in range(%d)], flow="Read")
"""
FRAMES = 200
SCROLL = """async (table, frames) => {
    for (let frame = 0; frame < frames; frame++) {
        table.scrollTop += 90;
        await new Promise(requestAnimationFrame);
    }
}"""


def view(folder: Path, rows: int) -> None:
    from playwright.sync_api import expect

    from tests.widgets import browsing

    with browsing.open_browser() as browser, browsing.open_lab(browser, folder / "lab") as lab:
        lab.create("large.ipynb", OPEN % rows, "grid")
        lab.run(0)
        cells = lab.cell(1).get_by_role("gridcell")

        def timed(act: Callable[[], object], attribute: str, value: str) -> str:
            started = time.perf_counter()
            act()
            expect(cells.first).to_have_attribute(attribute, value, timeout=600_000)
            return f"{time.perf_counter() - started:.2f} s"

        shown = timed(lambda: lab.run(1), "data-status", "current")
        switch = lab.cell(1).get_by_role("switch").first
        switched = timed(switch.click, "data-status", "needs_review")
        timed(switch.click, "data-status", "current")
        cells.first.click()
        confirmed = timed(lambda: lab.page.keyboard.press("c"), "data-word", "confirmed")
        tools = lab.page.context.new_cdp_session(lab.page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(float(metric["value"]) for metric in metrics if metric["name"] == "TaskDuration")

        before = busy()
        lab.cell(1).get_by_role("grid").evaluate(SCROLL, FRAMES)
        frame = 1000 * (busy() - before) / FRAMES
    print("| Rows of 20 cells | On screen | Main thread, a frame of three new rows | A switch | A confirmation |")
    print("| --- " * 5 + "|")
    print(f"| {rows:,} | {shown} | {frame:.1f} ms | {switched} | {confirmed} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="calls, growth or view; by default all")
    parser.add_argument("--rows", type=int, default=5000, help="of the view")
    parser.add_argument("--docetl", metavar="PYTHON")
    parser.add_argument("--trials", type=int, default=TRIALS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "calls" in given.parts or not given.parts:
            calls(Path(folder), given.docetl, given.trials)
        if "growth" in given.parts or not given.parts:
            growth(Path(folder), given.sizes)
        if "view" in given.parts or not given.parts:
            view(Path(folder), given.rows)


if __name__ == "__main__":
    main()
