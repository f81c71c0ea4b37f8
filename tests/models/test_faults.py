"""Faults and keys, against the stub."""

import socket
import traceback
from base64 import b64encode

import pytest

from axon_nb.errors import ModelError
from axon_nb.models import resolve
from tests.models.asking import question
from tests.models.stub import Fails, Hangs, Says

FINE = Says({"value": 840})


def failure(model, request=None):
    with pytest.raises(ModelError) as caught:
        model.ask(request or question())
    assert caught.value.__cause__ is None
    assert caught.value.__context__ is None
    assert len(str(caught.value).splitlines()) <= 3
    return "".join(traceback.format_exception_only(caught.value))


def test_waits_out_429_and_5xx_and_honours_retry_after(model, stub):
    stub.script = [Fails(429, "slow down", {"retry-after": "1"}), Fails(503), Fails(500), FINE]
    answer = model.ask(question())
    assert answer.reply.value == 840
    assert [retry[:8] for retry in answer.retries] == ["HTTP 429", "HTTP 503", "HTTP 500"]
    assert stub.seen[1].time - stub.seen[0].time >= 1


def test_retries_are_bounded(model, stub):
    stub.script = [Fails(503, "overloaded")]
    assert "in 5 attempts.\nHTTP 503: overloaded" in failure(model)
    assert len(stub.seen) == 5


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Fails(429, headers={"retry-after": "3600"}), "wait of 3,600 seconds"),
        (Fails(429, "You exceeded your current quota", code="insufficient_quota"), "quota"),
        (Fails(429, "Request too large for gpt-4o on tokens per min (TPM)", code="rate_limit_exceeded"), "Find"),
        (Fails(404, "no such model"), "Check the model's name"),
        (Fails(400, "the request exceeds the available context size"), "Find"),
        (Fails(400, "bad request"), "HTTP 400: bad request"),
    ],
)
def test_what_waiting_cannot_mend_is_not_retried(stub, fault, advice):
    stub.script = [fault]
    assert advice in failure(resolve("openai:gpt-4o"))
    assert len(stub.seen) == 1


def test_does_without_a_schema_or_temperature_that_is_rejected(stub):
    stub.script = [Fails(400, "response_format is unavailable"), Fails(400, "temperature must be 1"), FINE]
    answer = resolve(f"openai:small@{stub.url}").ask(question(max_tokens=50))
    assert (answer.reply.value, len(answer.retries)) == (840, 2)
    assert [("response_format" in s.body, "temperature" in s.body) for s in stub.seen] == [(1, 1), (0, 1), (0, 0)]
    assert "JSON Schema" in stub.seen[-1].body["messages"][0]["content"]
    assert stub.seen[-1].body["max_tokens"] == 50


def test_a_silent_server_times_out(model, stub, monkeypatch):
    model.ask(question())  # so that importing the SDK is not on the clock
    stub.script = [Hangs()]
    monkeypatch.setenv("AXON_MODEL_TIMEOUT", "0.3")
    assert "AXON_MODEL_TIMEOUT sets the limit" in failure(model)
    assert len(stub.seen) <= 2


def test_a_time_limit_must_be_a_number(stub, monkeypatch):
    monkeypatch.setenv("AXON_MODEL_TIMEOUT", "soon")
    assert "number of seconds" in failure(resolve("openai:gpt-4o"))


def test_a_server_that_is_down(stub):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        assert "server is running" in failure(resolve(f"ollama:small@http://127.0.0.1:{ours.getsockname()[1]}"))


def test_a_server_that_speaks_something_else(stub):
    stub.script = [{"hello": "world"}]
    assert "gave no reply" in failure(resolve(f"openai:small@{stub.url}"))


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_input_that_ollama_cut_is_refused(stub, provider):
    stub.running = [{"name": "other:latest", "context_length": 99999}, {"name": "small:latest", "context_length": 4096}]
    stub.script = [Says({"value": 1}, input_tokens=4096), Says({"value": 840}, input_tokens=3840)]
    model, request = resolve(f"{provider}:small@{stub.url}"), question(content="word " * 3500)
    message = failure(model, request)
    assert "dropped part of the input" in message
    assert "Find" in message
    assert "OLLAMA_CONTEXT_LENGTH" in message
    assert model.ask(request).reply.value == 840
    assert "requires a context of 8,000" in failure(model, question(needs_context=8000))


def test_input_that_any_server_cut_by_much_is_refused(stub):
    stub.script = [Says({"value": 1}, input_tokens=2000)]
    assert "dropped part" in failure(resolve(f"openai:small@{stub.url}"), question(content="word " * 9000))


def test_an_echoed_key_is_hidden(model, stub):
    provider = model.name.partition(":")[0]
    key = f"{provider}-secret-key"
    stub.script = [Fails(500, "." * 288 + key), Says({"value": f"it is {key}"}), Fails(401, f"Incorrect key: {key}")]
    answer = model.ask(question(schema={"type": "string"}))
    message = failure(model)
    assert f"Check the key in {provider.upper()}_API_KEY" in message
    assert f"{provider}-" not in f"{answer} {message} {model.name} {model.identity} {vars(model)}"


def test_a_key_that_the_server_misses_is_named(stub, monkeypatch):
    stub.script = [Fails(401)]
    assert "Set AXON_API_KEY." in failure(resolve(f"openai:small@{stub.url}"))
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "Set OPENAI_API_KEY." in failure(resolve("openai:small"))


def test_a_short_key_is_hidden_in_errors_and_leaves_replies_alone(stub, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "flake")
    stub.script = [Says({"value": "PET flake"}), Fails(401, "flake is not a key")]
    assert resolve("ollama:small").ask(question(schema={"type": "string"})).reply.value == "PET flake"
    assert "[key] is not a key" in failure(resolve("ollama:small"))


def test_a_malformed_key_is_not_repeated(stub, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "first-half\nsecond-half")
    message = failure(resolve("openai:small"))
    assert "OPENAI_API_KEY holds" in message
    assert "half" not in message


def test_a_providers_key_never_goes_to_a_url_in_the_name(model, stub, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-organisation")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "secret-token")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: secret-header\nAuthorization: Bearer secret-bearer")
    elsewhere = resolve(f"{model.name}@{stub.url}")
    elsewhere.ask(question())
    monkeypatch.setenv("AXON_API_KEY", "meant-for-this-url")
    elsewhere.ask(question())
    assert "secret" not in repr(stub.seen)
    assert ["meant-for-this-url" in repr(seen.headers) for seen in stub.seen] == [False, True]


def test_credentials_in_a_url_are_sent_and_never_shown(stub):
    host = stub.url.removeprefix("http://")
    model = resolve(f"openai:small@http://me:secret%2Fword@{host}/v1?api-version=7&key=secret-query")
    login = b64encode(b"me:secret/word").decode()
    stub.script = [Fails(403, f"no: secret/word secret%2Fword secret-query {login}")]
    message = failure(model)
    assert stub.seen[0].path == "/v1/chat/completions?api-version=7&key=secret-query"
    assert stub.seen[0].headers["authorization"] == f"Basic {login}"
    assert model.name == f"openai:small@{stub.url}/v1?api-version=7"
    assert "secret" not in f"{message} {model.identity} {vars(model)}"
    assert login not in message


def test_a_redirect_is_not_followed(model, stub):
    stub.script = [Fails(307, headers={"location": f"{stub.url}/moved/v1/chat/completions"}), FINE]
    failure(model)
    assert len(stub.seen) == 1


def test_a_prompt_for_this_machine_skips_the_proxy(stub, monkeypatch):
    monkeypatch.setenv("http_proxy", stub.url)
    monkeypatch.setenv("no_proxy", "")
    resolve("ollama:small").ask(question())
    assert stub.seen[0].path == "/v1/chat/completions"  # a proxy is sent the whole URL
