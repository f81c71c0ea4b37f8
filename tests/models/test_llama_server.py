"""A real llama-server with the 135M model. `.ci/llama-server pytest ...` starts it."""

import os
import threading
import time

import httpx2
import pytest

from axon_nb import Session
from axon_nb.errors import ModelError
from axon_nb.models import resolve
from tests.models.asking import OFFER, question

URL = os.environ.get("AXON_TEST_LLAMA_URL", "")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not URL, reason="AXON_TEST_LLAMA_URL is not set; run under .ci/llama-server"),
]


@pytest.fixture
def llama():
    return resolve(f"openai:smol@{URL}")


def test_a_structured_reply(llama):
    answer = llama.ask(question(schema=OFFER, passages=(), needs_confidence=True, max_tokens=100))
    assert (answer.reply.value, answer.problem, answer.retries) == ({"euros_per_tonne": 840}, None, [])
    assert answer.input_tokens > 100 > answer.output_tokens > 0


def test_the_server_enforces_the_envelope_and_a_cut_is_noticed(llama):
    answer = llama.ask(question(max_tokens=14))
    assert '{"quotes":[' in "".join(answer.raw.split())
    assert answer.problem == "the reply was cut off after 14 tokens"


def test_streaming(llama):
    pieces = []
    schema = {"type": "string", "pattern": "^It ships from [A-Z][a-z]{5}$"}
    request = question("Where does it ship from?", schema=schema, passages=(), stream=True, max_tokens=60)
    answer = llama.ask(request, pieces.append)
    assert len(pieces) > 1
    assert "".join(pieces) == answer.reply.value == "It ships from Gdansk"
    assert answer.output_tokens >= len(pieces)


def test_long_input_is_refused(llama):
    with pytest.raises(ModelError, match=r"context size.*\n.*Find"):
        llama.ask(question(content="The sky is blue. " * 600))


CITY = 'step City { ask: "Name one city in Poland." output: Town }'
TOWN = 'type Town = "Gdansk" | "Warsaw"'


def busy():
    try:
        slots = httpx2.get(URL.removesuffix("/v1") + "/slots", trust_env=False, timeout=1).json()
    except httpx2.ReadTimeout:  # it answers nothing while it reads a prompt
        return True
    return any(slot["is_processing"] for slot in slots)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_stop_in_mid_request_frees_the_server_and_resume_asks_only_the_rest(tmp_path, llama, interrupt_when):
    reached = threading.Event()

    class Watched:
        name, identity = llama.name, llama.identity

        def ask(self, request, on_text=None):
            if request.step == "Long" and not reached.is_set():
                threading.Thread(target=lambda: (wait_until(busy), reached.set()), daemon=True).start()
            return llama.ask(request, on_text)

    long = f'step Long {{ ask: "{"The sky is blue. " * 250} Name a city." output: Town }}'
    with Session(tmp_path / "axon.duckdb", Watched()) as s:
        s.define(f"{TOWN} flow F() {{ {CITY} {long} }}")
        interrupt_when(reached)
        with pytest.raises(KeyboardInterrupt):
            s.run("F")
        assert s.runs()[-1].status == "cancelled"
        wait_until(lambda: not busy())
        resumed = s.resume()
        assert (resumed.status, resumed.model_calls, resumed.reused) == ("completed", 1, 1)


def test_a_grid_reads_in_parts_what_the_window_does_not_hold(llama):
    text = "\n\n".join(f"Day {n}: the sky over the harbour is blue, and the boats go out." for n in range(160))
    with Session(":memory:", llama) as s:
        ask = {"sky": ("Is the sky blue?", bool), "boats": ("Do the boats go out?", bool)}
        grid = s.grid("log", over=[s.evidence.add("log", text)], ask=ask)
        prompts = [grid["log", column].prompt for column in ask]
    assert not grid.last_update.failed
    assert all("[…]" in prompt for prompt in prompts)


def test_a_refused_step_keeps_the_finished_ones(tmp_path, llama):
    with Session(tmp_path / "axon.duckdb", llama) as s:
        s.define(f'{TOWN} flow F() {{ {CITY} step Long {{ ask: "{"The sky is blue. " * 600}" output: Town }} }}')
        for attempt in (lambda: s.run("F"), s.resume):
            with pytest.raises(ModelError, match="context size"):
                attempt()
        assert (s.runs()[-1].model_calls, s.runs()[-1].reused) == (1, 1)
        s.define(f'flow F() {{ {CITY} step Long {{ ask: "And another?" output: Town }} }}')
        assert s.run("F").model_calls == 1
