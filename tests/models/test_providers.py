"""Each provider's wire format, against the stub."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from genai_prices import Usage, calc_price
from pydantic import BaseModel, TypeAdapter

from axon_nb.errors import ModelError
from axon_nb.models import Reply, resolve
from tests.models.asking import OFFER, SENTENCES, question
from tests.models.stub import MODELS, Fails, Hangs, Says

WIRE = {  # path, key header, and where the body holds the schema and the token limit
    "openai": ("/v1/chat/completions", "authorization", "response_format.json_schema.schema", "max_completion_tokens"),
    "ollama": ("/v1/chat/completions", "authorization", "response_format.json_schema.schema", "max_tokens"),
    "anthropic": ("/v1/messages", "x-api-key", "output_config.format.schema", "max_tokens"),
    "google": (
        "/v1beta/models/gemini-3.8-flash:generateContent",
        "x-goog-api-key",
        "generationConfig.responseJsonSchema",
        "generationConfig.maxOutputTokens",
    ),
}


def at(body, path):
    for name in path.split("."):
        body = (body or {}).get(name)
    return body


def provider_of(model):
    return model.name.partition(":")[0]


def test_a_request_and_its_reply(model, stub):
    stub.script = [Says({"quotes": [SENTENCES[1]], "value": {"euros_per_tonne": 840}, "confidence": 0.9})]
    answer = model.ask(question(schema=OFFER, system="You are a buyer.", needs_confidence=True, max_tokens=300))

    assert answer.reply == Reply({"euros_per_tonne": 840}, cites=(SENTENCES[1],), confidence=0.9)
    assert (answer.raw, answer.problem, answer.attach) == (stub.script[0].text, None, False)
    assert (answer.input_tokens, answer.output_tokens) == (1000, 20)
    path, header, schema, limit = WIRE[provider_of(model)]
    [seen] = stub.seen
    assert seen.path.partition("?")[0] == path
    assert seen.headers[header].removeprefix("Bearer ") == f"{provider_of(model)}-secret-key"
    assert list(at(seen.body, schema)["properties"]) == ["quotes", "value", "confidence"]
    assert at(seen.body, limit) == 300
    if provider_of(model) in ("openai", "ollama"):  # the library leaves it out for models that take none
        assert seen.body["temperature"] == 0
    for text in (f"You are a buyer.\n\n{answer.sent}", question().content):
        assert json.dumps(text) in json.dumps(seen.body)


def test_cost_is_the_list_price_and_unknown_elsewhere(stub):
    for provider in ("openai", "anthropic", "google"):
        listed = calc_price(Usage(input_tokens=1000, output_tokens=20), MODELS[provider], provider_id=provider)
        assert resolve(f"{provider}:{MODELS[provider]}").ask(question()).cost == float(listed.total_price) > 0
    for name in ("openai:home-made", "ollama:llama3.2", f"openai:gpt-4o@{stub.url}"):
        assert resolve(name).ask(question()).cost is None


def test_streams_the_text_inside_the_envelope_on_the_calling_thread(model, stub):
    text = 'Flake costs "840 €"\na tonne 🙂, delivered.'
    stub.script = [Says({"quotes": [SENTENCES[1]], "value": text})]
    pieces = []
    answer = model.ask(
        question(schema={"type": "string"}, stream=True), lambda piece: pieces.append((piece, threading.get_ident()))
    )
    assert len(pieces) > 3
    assert "".join(piece for piece, _ in pieces) == answer.reply.value == text
    assert {thread for _, thread in pieces} == {threading.get_ident()}
    assert (answer.reply.cites, answer.output_tokens) == ((SENTENCES[1],), 20)


def test_a_stream_that_breaks_off_is_a_problem_and_repeats_no_text(model, stub):
    stub.script = [Says({"value": "The price is 840 euros a tonne, delivered."}, breaks_after=7)]
    pieces = []
    answer = model.ask(question(schema={"type": "string"}, stream=True), pieces.append)
    assert answer.problem
    assert "".join(pieces).count("The price") == 1
    assert len(stub.seen) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_cut_off_reply_is_a_problem_even_if_it_parses(model, stub, stream):
    stub.script = [Says("84", cut_off=True)]
    answer = model.ask(question(stream=stream))
    assert (answer.problem, answer.raw) == ("the reply was cut off after 20 tokens", "84")


def test_a_refusal_is_an_error(model, stub):
    stub.script = [Says("I cannot help with that.", declined=True)]
    with pytest.raises(ModelError, match="declined to answer step Price"):
        model.ask(question())


def test_a_server_that_drops_the_schema(stub):
    model = resolve(f"openai:small@{stub.url}")
    stub.script = [Says('Sure!\n```json\n{"value": 840}\n```'), Says("It costs 840 euros."), Says("")]
    fenced, prose, empty = (model.ask(question()) for _ in range(3))
    assert (fenced.reply.value, fenced.problem) == (840, None)
    assert (prose.problem, prose.raw) == ("the reply is not JSON", "It costs 840 euros.")
    assert empty.problem == "the reply is empty"


@pytest.mark.parametrize("schema", [{"type": "object"}, {"type": "object", "additionalProperties": OFFER}, {}])
def test_a_free_form_object_is_not_handed_to_a_mode_that_would_close_it(model, stub, schema):
    stub.script = [Says({"value": {"flake": {"euros_per_tonne": 840}}})]
    assert model.ask(question(schema=schema)).reply.value == {"flake": {"euros_per_tonne": 840}}
    assert at(stub.seen[0].body, WIRE[provider_of(model)][2]) is None


@pytest.mark.parametrize(
    "schema",
    [
        {"type": ["number", "null"]},
        {"type": "array", "items": {"$ref": "#/$defs/Offer"}, "$defs": {"Offer": OFFER}},
        {"type": "object", "properties": {"parts": {"type": "array", "items": {"$ref": "#"}}}},
        {"enum": ["low", "high"]},
    ],
)
def test_every_shape_of_schema_can_be_sent(model, stub, schema):
    assert model.ask(question(schema=schema)).problem is None
    assert len(stub.seen) == 1


def test_effort_reaches_a_reasoning_model(stub):
    resolve("openai:gpt-6-luna").ask(question(effort="high"))
    assert stub.seen[0].body["reasoning_effort"] == "high"
    assert "temperature" not in stub.seen[0].body


def test_a_required_context_is_checked_before_asking(stub):
    with pytest.raises(ModelError, match=r"requires a context of 900,000 tokens.*128,000"):
        resolve("openai:gpt-4o").ask(question(needs_context=900_000))
    assert stub.seen == []


def test_works_under_a_running_loop(model):
    async def cell():
        return model.ask(question())

    assert asyncio.run(cell()).reply.value == 840


def test_threads_are_served_at_once_and_get_their_own_replies(stub):
    together = threading.Barrier(12, timeout=30)

    def echo(body):
        together.wait()
        return Says({"value": int(body["messages"][-1]["content"])})

    stub.script = [echo]
    model = resolve("openai:gpt-4o")
    with ThreadPoolExecutor(12) as pool:
        values = pool.map(lambda n: model.ask(question(content=str(n))).reply.value, range(12))
    assert list(values) == list(range(12))


def test_an_interrupt_ends_the_wait_and_the_request(model, stub, interrupt_when):
    hangs = Hangs()
    stub.script = [hangs, Says({"value": 840})]
    interrupt_when(hangs.reached)
    with pytest.raises(KeyboardInterrupt):
        model.ask(question())
    assert hangs.dropped.wait(30)
    assert model.ask(question()).reply.value == 840


def test_a_real_kernel_asks_and_is_interrupted(stub):
    from jupyter_client.manager import run_kernel

    hangs = Hangs()
    stub.script = [hangs, Says({"value": 840})]
    ask = (
        "from axon_nb.models import Request, resolve\n"
        "assert resolve('openai:gpt-4o').ask(Request('Price', '', 'How much?', {'type': 'number'})).reply.value == 840"
    )
    with run_kernel() as kernel:
        kernel.execute(ask, stop_on_error=False)
        assert hangs.reached.wait(120)
        kernel.parent.interrupt_kernel()
        while (reply := kernel.get_shell_msg(timeout=30))["msg_type"] != "execute_reply":
            pass
        assert reply["content"]["ename"] == "KeyboardInterrupt"
        assert kernel.execute(ask, reply=True, timeout=60)["content"]["status"] == "ok"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("opening", ["", "<think>"])
def test_a_draft_in_the_reasoning_is_not_the_answer(stub, opening, stream):
    stub.script = [Says(opening + 'Perhaps {"value": "Riga"}? No.\n</think>\n\n{"value": "Gdansk"}')]
    pieces = []
    answer = resolve(f"openai:r1@{stub.url}").ask(question(schema={"type": "string"}, stream=stream), pieces.append)
    assert (answer.reply.value, "".join(pieces)) == ("Gdansk", "Gdansk" if stream else "")


def test_reasoning_alone_is_no_answer_and_a_quoted_tag_is_text(stub):
    stub.script = [Says('{"value": "Riga"} or not?</think>'), Says({"value": "a </think> b"})]
    model, request = resolve(f"openai:r1@{stub.url}"), question(schema={"type": "string"})
    assert model.ask(request).problem == "the reply is not JSON"
    assert model.ask(request).reply.value == "a </think> b"


def test_optional_fields_leave_strict_mode_on(stub):
    class Offer(BaseModel):
        price: float
        city: str | None = None
        weeks: int = 4

    stub.script = [Says({"value": [{"price": 840, "city": None, "weeks": None}]})]
    answer = resolve("openai:gpt-4o").ask(question(schema=TypeAdapter(list[Offer]).json_schema()))
    assert at(stub.seen[0].body, "response_format.json_schema.strict") is True
    assert answer.reply.value == [{"price": 840, "city": None}]


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_effort_reaches_another_server_unless_it_objects(stub, provider):
    stub.script = [Fails(400, '"small" does not support thinking'), Says({"value": 840})]
    assert resolve(f"{provider}:small@{stub.url}").ask(question(effort="max")).reply.value == 840
    assert [seen.body.get("reasoning_effort") for seen in stub.seen] == ["high", None]


def test_a_reasoning_deployment_gets_its_token_limit(stub):
    refusal = (
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    )
    stub.script = [lambda body: Fails(400, refusal) if "max_tokens" in body else Says({"value": 840})]
    assert resolve(f"openai:ours@{stub.url}").ask(question(max_tokens=300, effort="low")).reply.value == 840
    assert (stub.seen[-1].body["max_completion_tokens"], stub.seen[-1].body["reasoning_effort"]) == (300, "low")


@pytest.mark.parametrize("limit", [300, 1024, 1025, 4000, None])
def test_anthropics_thinking_stays_under_the_token_limit(stub, limit):
    resolve("anthropic:claude-haiku-4-5").ask(question(effort="max", max_tokens=limit))
    body = stub.seen[0].body
    assert ("thinking" in body) == (limit not in (300, 1024))
    assert (at(body, "thinking.budget_tokens") or 0) < body["max_tokens"] == (limit or body["max_tokens"])


@pytest.mark.parametrize(
    ("name", "given", "sent"),
    [("gemini-3-flash-preview", 0, None), ("gemini-3-flash-preview", 0.5, 0.5), ("gemini-2.5-pro", 0, 0)],
)
def test_gemini_3_keeps_its_own_temperature_unless_one_is_set(stub, name, given, sent):
    resolve(f"google:{name}").ask(question(temperature=given))
    assert at(stub.seen[0].body, "generationConfig.temperature") == sent
