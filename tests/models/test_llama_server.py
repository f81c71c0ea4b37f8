"""A real llama-server with the 135M model. `.ci/llama-server pytest ...` starts it."""

import os

import pytest

from axon_nb.errors import ModelError
from axon_nb.models import resolve
from tests.models.asking import OFFER, question

URL = os.environ.get("AXON_TEST_LLAMA_URL", "")
pytestmark = pytest.mark.skipif(not URL, reason="AXON_TEST_LLAMA_URL is not set; run under .ci/llama-server")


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
