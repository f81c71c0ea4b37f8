"""One request to a provider, from its first attempt to an Answer. Importing this loads pydantic-ai."""

from __future__ import annotations

import asyncio
import json
import math
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2
from pydantic_ai import direct
from pydantic_ai.exceptions import ModelAPIError, ModelRequestTimeout
from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from axon_nb.errors import Declined, ModelError, TooLong
from axon_nb.models import clients, faults, schemas
from axon_nb.models.base import Answer, Reply, Request
from axon_nb.models.cuts import Cuts
from axon_nb.models.endpoints import Endpoint
from axon_nb.models.envelope import Envelope, text_so_far
from axon_nb.models.joint import Joint
from axon_nb.models.line import Line
from axon_nb.records import digest, shorten

Lines = dict[tuple[asyncio.AbstractEventLoop, str, float], Line]  # by loop, digest of the key, and time limit

TIMEOUT = 300.0
_LEAST_THINKING = 1024  # tokens; Anthropic takes no smaller budget, and it must be under `max_tokens`
_NEEDS_ITS_TEMPERATURE = re.compile(r"gemini-([3-9]|\d\d|[a-z-]+-latest)")  # Google warns of loops below 1.0
# The model reads this too, when it is asked again.
_RECITED = (
    "the provider withheld it as a RECITATION, which is too long a copy of published text. "
    "Quote only the few words that matter, at most ten at a time, and give the value in your own words"
)

# Every request carries a temperature, and reasoning models take none. The run warns only if the user had set it.
warnings.filterwarnings("ignore", r"Sampling parameters \['temperature'\]", UserWarning, "pydantic_ai")


class Exchange:
    def __init__(
        self,
        endpoint: Endpoint,
        key: str | None,
        request: Request,
        envelope: Envelope | Joint,
        emit: Callable[[str], None],
    ) -> None:
        self._endpoint = endpoint
        self._key = key
        self._request = request
        self._emit = emit
        self._envelope, self._instructions = envelope, envelope.instructions
        system = f"{request.system}\n\n{self._instructions}".lstrip()
        # Half a surrogate pair cannot be sent as UTF-8.
        self._texts = [text.encode(errors="replace").decode() for text in (system, request.content)]
        self._settings: dict[str, Any] = {
            "temperature": request.temperature,
            "request_timeout": _timeout(),
            "max_retries": 0,
        }
        if request.max_tokens:
            self._settings["max_tokens"] = request.max_tokens
        if request.effort:
            self._settings["thinking"] = request.effort
        self._retries: list[str] = []
        self._sent: list[httpx2.Request] = []
        self._waits = 0
        self._received = ""  # of a streamed envelope
        self._emitted = ""  # of the text inside it

    async def run(self, lines: Lines) -> Answer:
        timeout = self._settings["request_timeout"]
        which = (asyncio.get_running_loop(), digest(self._key or ""), timeout)
        clients.SENT.set(self._sent)
        try:
            if which not in lines or lines[which].closed:
                lines[which] = Line(self._endpoint, self._key, timeout)
            with lines[which] as line:
                return await self._converse(line)
        except ModelError as error:
            kind, message = type(error), str(error)
        except Exception as error:
            kind = TooLong if faults.too_long(error) else ModelError
            message = faults.explain(error, self._endpoint, self._waits)
        # Raised out here so that it chains to nothing: the libraries' errors hold the request and its key.
        raise kind(self._endpoint.redact(message))

    async def _converse(self, line: Line) -> Answer:
        model = line.model
        if self._endpoint.listed:
            self._check_window(model.context_window)
        self._fit_settings(model)
        cuts = Cuts(self._endpoint, line.http, self._request.step, self._texts)
        await cuts.prevent()
        try:
            response = await self._persist(line)
        except ModelAPIError as error:
            if reason := faults.refusal_in(error):
                return self._refused(reason)
            if not self._emitted:
                raise
            problem = f"the reply broke off ({faults.describe(error, self._endpoint)})"
            return self._answer(self._received, problem)
        if not self._endpoint.official:
            await cuts.detect(response.usage.input_tokens, response.usage.output_tokens)
            self._check_window(cuts.window)
        # In OpenAI's dialect the library maps only OpenAI's own words, and not "content_filter: RECITATION".
        ending = response.finish_reason or (response.provider_details or {}).get("finish_reason", "").partition(":")[0]
        if ending == "content_filter":
            return self._refused(faults.refusal(response), response)
        problems = {
            "length": f"the reply was cut off after {response.usage.output_tokens:,} tokens",
            "error": f"the provider ended the reply with an error ({faults.refusal(response)})",
        }
        return self._answer(response.text or "", problems.get(ending), response)

    def _refused(self, reason: str, response: ModelResponse | None = None) -> Answer:
        """A refusal is final, except of a long quotation, which we asked for and a shorter one can replace."""
        if "RECITATION" in reason:
            return self._answer("", _RECITED, response)
        said = "; ".join(filter(None, [reason, response.text if response else ""]))
        said = shorten(self._endpoint.redact(said), 300)
        raise Declined(f"{self._endpoint.name} declined to answer step {self._request.step}.\nIts reason: {said}")

    def _fit_settings(self, model: Model) -> None:
        request, settings, provider = self._request, self._settings, self._endpoint.provider
        if not request.temperature and _NEEDS_ITS_TEMPERATURE.search(self._endpoint.model):
            del settings["temperature"]
        if not request.effort:
            return
        if provider == "anthropic" and not model.profile.get("anthropic_supports_adaptive_thinking"):
            if request.max_tokens and request.max_tokens <= _LEAST_THINKING:
                del settings["thinking"]  # above that, the library lowers the budget to fit
        elif provider in ("openai", "ollama") and not self._endpoint.official:
            # The library sends it only to models that it knows by name. These servers know three levels.
            del settings["thinking"]
            settings["openai_reasoning_effort"] = "high" if request.effort == "max" else request.effort

    async def _persist(self, line: Line) -> ModelResponse:
        """Ask until there is a response: wait out faults, and do without what the server rejects."""
        model, pace, schema = line.model, line.pace, repr(self._envelope.schema)
        if schema not in line.formats:
            line.formats[schema] = self._structured(model)
        parameters = line.formats[schema]
        while True:
            try:
                async with pace.turn() as ticket:
                    answers = pace.answers
                    return await self._attempt(model, parameters)
            except ModelAPIError as error:
                if self._emitted:  # starting again would repeat text that the user has seen
                    raise
                fault = faults.describe(error, self._endpoint)
                if "openai_reasoning_effort" in self._settings and faults.rejects_effort(error):
                    del self._settings["openai_reasoning_effort"]
                    self._retries.append(f"{fault}; asked again without an effort")
                elif "max_tokens" in self._settings and faults.rejects_max_tokens(error):
                    self._settings["extra_body"] = {"max_completion_tokens": self._settings.pop("max_tokens")}
                    self._retries.append(f"{fault}; asked again with max_completion_tokens")
                elif parameters.output_object and faults.rejects_schema(error):
                    parameters = ModelRequestParameters()
                    self._retries.append(f"{fault}; asked again with the schema in the prompt only")
                elif "temperature" in self._settings and faults.rejects_temperature(error):
                    del self._settings["temperature"]
                    self._retries.append(f"{fault}; asked again without a temperature")
                elif self._was_queued(error, pace.answers - answers):
                    pace.crowded(pace.answers - answers)
                    self._waits += 1
                    self._retries.append(f"{fault}; asked again with fewer requests at once")
                else:
                    # Under a rate limit it goes on trying for as long as other requests get through.
                    limited = faults.is_rate_limit(error)
                    if (delay := faults.delay(error, pace.refusals if limited else self._waits)) is None:
                        raise
                    self._waits += 1
                    self._retries.append(f"{fault}; waited {delay:.1f} s")
                    if limited:
                        pace.pause(delay, ticket)
                    else:
                        await asyncio.sleep(delay)

    def _was_queued(self, error: ModelAPIError, answered: int) -> bool:
        """A server of one's own may take few requests at a time, and the time limit then runs out in its queue."""
        is_late = isinstance(error, ModelRequestTimeout) and not self._endpoint.official
        return is_late and answered > 0 and self._waits < faults.RETRIES

    def _structured(self, model: Model) -> ModelRequestParameters:
        """Have the provider enforce the schema, where it can do so faithfully."""
        schema = self._envelope.schema
        if self._endpoint.provider == "openai":
            schema = schemas.all_required(schema)  # one optional field would turn its strict mode off
        # Strict modes close every object, which would leave a free-form one always empty.
        if model.profile.get("supports_json_schema_output") and not schemas.uses(schema, schemas.is_open_ended):
            parameters = ModelRequestParameters(
                output_mode="native",
                output_object=OutputObjectDefinition(schema, name="reply"),
                prompted_output_template=False,
            )
            with suppress(Exception):  # each SDK has its own way to refuse a schema that it cannot express
                model.prepare_request(None, parameters)
                return parameters
        return ModelRequestParameters()

    async def _attempt(self, model: Model, parameters: ModelRequestParameters) -> ModelResponse:
        messages = [ModelRequest([SystemPromptPart(self._texts[0]), UserPromptPart(self._texts[1])])]
        options: dict[str, Any] = {"model_settings": self._settings, "model_request_parameters": parameters}
        if not self._request.stream:
            return await direct.model_request(model, messages, instrument=False, **options)
        async with direct.model_request_stream(model, messages, instrument=False, **options) as stream:
            async for _ in stream:
                self._received = stream.get().text or ""
                self._show(text_so_far(self._endpoint.redact(self._received)))
            return stream.get()

    def _show(self, text: str) -> None:
        if len(text) > len(self._emitted) and text.startswith(self._emitted):
            self._emit(text[len(self._emitted) :])
            self._emitted = text

    def _answer(self, text: str, problem: str | None, response: ModelResponse | None = None) -> Answer:
        raw = self._endpoint.redact(text)
        reply = None if problem else self._envelope.open(raw)
        if reply is None:
            problem = problem or ("the reply is not JSON" if raw.strip() else "the reply is empty")
        elif self._request.stream and isinstance(reply.value, str):
            self._show(reply.value)
        counted = response if response and response.usage.input_tokens else None
        return Answer(
            reply or Reply(),
            raw=raw,
            problem=problem,
            sent=self._instructions,
            cut_off=response is not None and response.finish_reason == "length",
            no_temperature=self._lacks_temperature(),
            input_tokens=counted.usage.input_tokens if counted else None,
            output_tokens=counted.usage.output_tokens if counted else None,
            cost=self._cost(counted) if counted else None,
            retries=self._retries,
        )

    def _lacks_temperature(self) -> bool:
        asked = [sent for sent in self._sent if sent.method == "POST" and not sent.url.path.endswith("/api/chat")]
        body = json.loads(asked[-1].content)
        return "temperature" not in body.get("generationConfig", body)

    def _cost(self, response: ModelResponse) -> float | None:
        with suppress(LookupError, ValueError):
            return float(response.cost().total_price) if self._endpoint.listed else None
        return None

    def _check_window(self, window: int | None) -> None:
        needed = self._request.needs_context
        if window and needed and needed > window:
            raise ModelError(
                f"Step {self._request.step} requires a context of {needed:,} tokens, "
                f"and {self._endpoint.name} has {window:,}.\nName a model with a larger context."
            )


def _timeout() -> float:
    given = os.environ.get(faults.TIMEOUT_VARIABLE)
    with suppress(ValueError):
        if 0 < (seconds := float(given or TIMEOUT)) < math.inf:
            return seconds
    raise ModelError(f"{faults.TIMEOUT_VARIABLE} is {given!r}. It should be a number of seconds above 0.")
