"""Many requests under one rate limit."""

import threading
import time
from functools import partial

import pytest

from axon_nb import threads
from axon_nb.errors import ModelError
from axon_nb.models import Request, resolve
from tests.models.stub import Fails, Says

REQUEST = Request("Step", "", "Say it.", {"type": "string"})


def test_requests_back_off_together_and_all_get_through(stub):
    room, refused = threading.Semaphore(2), []

    def two_at_once(body):
        if not room.acquire(blocking=False):
            refused.append(1)
            return Fails(429)
        time.sleep(0.03)
        room.release()
        return Says({"value": "yes"})

    stub.script = [two_at_once]
    answers = threads.concurrently([partial(resolve("openai:gpt-4o").ask, REQUEST)] * 32, 16)
    assert [answer.reply.value for answer in answers] == ["yes"] * 32
    assert 0 < len(refused) < 64


def test_a_limit_that_never_lifts_is_given_up_on_together(stub):
    stub.script, model = [Fails(429)], resolve("openai:gpt-4o")

    def fails():
        with pytest.raises(ModelError, match="429"):
            model.ask(REQUEST)

    threads.concurrently([fails] * 16, 16)
    assert len(stub.seen) < 16 * 5  # alone, each would try eight times


def test_a_server_that_takes_one_request_at_a_time_answers_them_all(stub, monkeypatch):
    monkeypatch.setenv("AXON_MODEL_TIMEOUT", "2")
    slot = threading.Lock()

    def in_turn(body):
        if not slot.acquire(timeout=2.1):  # by then the client has hung up
            return Fails(400)
        time.sleep(0.3)
        slot.release()
        return Says({"value": "yes"})

    stub.script, model = [Says({"value": "ready"})], resolve(f"openai:small@{stub.url}/v1")
    model.ask(REQUEST)
    stub.script = [in_turn]
    answers = threads.concurrently([partial(model.ask, REQUEST)] * 12, 12)
    assert [answer.reply.value for answer in answers] == ["yes"] * 12
    assert any("fewer requests at once" in retry for answer in answers for retry in answer.retries)
