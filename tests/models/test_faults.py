"""Faults and keys, against the stub."""

import socket
import traceback
from base64 import b64encode

import pytest
from pydantic_ai.exceptions import ModelHTTPError

from axon_nb import Session
from axon_nb.errors import Declined, ModelError
from axon_nb.models import faults, resolve
from tests.models.asking import TEXT, question
from tests.models.stub import Fails, Hangs, Says, anthropic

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


def completion(**choice):
    choices = [{"index": 0, "message": {"role": "assistant", "content": None}, **choice}] if choice else []
    return {"id": "1", "object": "chat.completion", "created": 1760000000, "model": "small", "choices": choices}


DOWN = {"code": 502, "message": "Provider returned error", "metadata": {"raw": "no healthy upstream"}}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"error": DOWN}, "HTTP 502: Provider returned error: no healthy upstream"),
        ({"error": {"code": 429, "message": "slow down"}}, "HTTP 429: slow down"),
        ({"error": {"code": "server_error", "message": "oops"}}, "HTTP 502: oops"),
        ({"error": "the runner crashed"}, "HTTP 502: the runner crashed"),
        (completion() | {"error": DOWN}, "no healthy upstream"),
        (completion(finish_reason="error", error=DOWN), "no healthy upstream"),
        (completion(finish_reason="error"), "ended the reply with an error"),
        (completion(), "choices"),
        (b'  \n  {"id": "1", "cho', ""),
    ],
)
def test_a_fault_that_comes_with_200_is_waited_out(stub, body, said):
    stub.script = [body, FINE]
    answer = resolve(f"openai:small@{stub.url}").ask(question())
    assert (answer.reply.value, len(answer.retries)) == (840, 1)
    assert said in answer.retries[0]


@pytest.mark.parametrize("stream", [False, True])
def test_a_fault_that_comes_with_200_in_any_dialect(model, stub, stream):
    stub.script = [{"error": DOWN}, FINE]
    assert model.ask(question(stream=stream)).reply.value == 840


@pytest.mark.parametrize("events", [[{"error": DOWN}], [{"error": {"code": "odd", "message": "oops"}}], []])
def test_a_fault_at_the_start_of_a_stream_is_waited_out(stub, events):
    stub.script = [events, FINE]
    assert resolve(f"openai:small@{stub.url}").ask(question(stream=True)).reply.value == 840


@pytest.mark.parametrize(
    ("code", "message", "advice"),
    [(402, "Insufficient credits", "Insufficient credits"), (400, "maximum context length is 8192", "Find")],
)
def test_a_lasting_fault_that_comes_with_200_is_not_retried(stub, code, message, advice):
    stub.script = [{"error": {"code": code, "message": message}}]
    assert advice in failure(resolve(f"openai:small@{stub.url}"))
    assert len(stub.seen) == 1


def test_a_stream_that_ends_in_an_error_is_no_answer_even_if_it_parses(stub):
    stub.script = [Says("84", reason="error")]
    assert "with an error" in resolve(f"openai:small@{stub.url}").ask(question(stream=True)).problem


def test_a_reply_about_an_error_is_no_fault(stub):
    said = {"role": "assistant", "content": '{"value": {"error": "none"}}'}
    stub.script = [completion(finish_reason="stop", message=said, error=None) | {"error": None}]
    assert resolve(f"openai:small@{stub.url}").ask(question(schema={})).reply.value == {"error": "none"}


@pytest.mark.parametrize("headers", [{}, {"retry-after": "1"}, {"retry-after": "15"}, {"retry-after": "60"}])
def test_the_waits_for_a_rate_limit_outlast_its_minute(monkeypatch, headers):
    monkeypatch.setattr(faults.random, "uniform", min)
    limited = ModelHTTPError(429, "small", headers=headers)
    assert 60 < sum(faults.delay(limited, retries) or 0 for retries in range(20)) <= 240


def test_a_rate_limit_is_asked_more_often_than_another_fault(model, stub):
    stub.script = [*[Fails(429)] * faults.RATE_RETRIES, FINE]
    assert model.ask(question()).reply.value == 840


FLAGGED = {"code": 403, "message": "Flagged", "metadata": {"reasons": ["violence"], "flagged_input": "the input"}}
BLOCKED = [{"category": "HARM_CATEGORY_DANGEROUS_CONTENT", "probability": "HIGH", "blocked": True}]
STOPPED = anthropic(Says("", declined=True), "claude-sonnet-4-6", stream=True)
STOPPED[-2]["delta"]["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "It aids an attack."}


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("openai:gpt-4o", completion(finish_reason="stop", message={"role": "assistant", "refusal": "No."}), "No."),
        ("openai:gpt-4o", {"error": FLAGGED}, "Flagged; violence"),
        ("openai:gemini", completion(finish_reason="content_filter: SPII"), "content_filter: SPII"),
        ("anthropic:claude-sonnet-4-6", STOPPED, "refusal; cyber; It aids an attack."),
        ("google:gemini-2.5-pro", {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "PROHIBITED_CONTENT"),
        (
            "google:gemini-2.5-pro",
            {"candidates": [{"finishReason": "SAFETY", "safetyRatings": BLOCKED}]},
            "SAFETY; HARM_CATEGORY_DANGEROUS_CONTENT",
        ),
    ],
)
def test_a_refusal_keeps_the_providers_reason(stub, name, body, reason):
    stub.script = [body]
    with pytest.raises(Declined) as caught:
        resolve(name).ask(question())
    assert str(caught.value) == f"{name} declined to answer step Price.\nIts reason: {reason}"
    assert len(stub.seen) == 1


@pytest.mark.parametrize(
    ("name", "withheld"),
    [
        ("google:gemini-2.5-pro", {"candidates": [{"finishReason": "RECITATION"}]}),
        ("google:gemini-2.5-pro", Says('{"quotes": ["We sell', reason="RECITATION")),
        ("openai:gemini", completion(finish_reason="content_filter: RECITATION")),
    ],
)
def test_a_recitation_is_asked_again_for_shorter_quotations(stub, name, withheld):
    brief = Says({"quotes": ["840 euros"], "value": 840})
    stub.script = [lambda body: brief if "at most ten" in str(body) else withheld]
    with Session(":memory:", name) as s:
        s.define('flow Price(doc: Document) { step P { ask: "Price?" output: Float } }')
        doc = s.evidence.add("quote", text=TEXT)
        price = s.run("Price", {"doc": doc}).result
        assert (price.value, [passage.text for passage in price.citations]) == (840, ["840 euros"])
        grid = s.grid("quotes", over=[doc], ask={"price": ("What price?", float), "cost": ("What cost?", float)})
        assert [grid["quote", column].value for column in ("price", "cost")] == [840, 840]
        stub.script = [withheld]
        with pytest.raises(ModelError, match="withheld it as a RECITATION"):
            s.run("Price", {"doc": "Another text."})


@pytest.mark.parametrize(
    ("name", "setting", "is_dropped"),
    [
        ("openai:gpt-4o", "temperature: 0.7", False),
        ("openai:gpt-6-luna", "temperature: 0.7", True),
        ("openai:gpt-6-luna", "temperature: 0", True),
        ("openai:gpt-6-luna", "depth: deep", False),
        ("openai:picky", "temperature: 0.7", True),
        ("ollama:small", "temperature: 0.7", False),
        ("anthropic:claude-opus-4-7", "temperature: 0.7", True),
        ("google:gemini-2.5-pro", "temperature: 0.7", False),
        ("google:gemini-3.8-flash", "temperature: 0.7", True),
    ],
)
def test_a_run_warns_of_a_temperature_that_was_set_and_not_sent(stub, name, setting, is_dropped):
    if name == "openai:picky":
        stub.script = [Fails(400, "temperature must be 1"), FINE]
    with Session(":memory:", name) as s:
        s.define(f'context C {{ {setting} }} flow F() {{ step P {{ ask: "Price?" output: Float }} }}')
        warning = f"`{setting}` has no effect: {name} answered at its own temperature."
        assert list(s.run("F", {}, context="C").warnings) == [warning] * is_dropped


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
