"""What to do about a failed request to a provider, and how to put it to the user."""

from __future__ import annotations

import json
import random
import re
from typing import Any

from pydantic_ai import exceptions as ai
from pydantic_ai.messages import ModelResponse

from axon_nb.models.endpoints import Endpoint
from axon_nb.records import shorten

RETRIES = 4
RATE_RETRIES = 7  # at their shortest, the waits outlast a limit by the minute
CONNECTION_RETRIES = 2  # a server that is not running will not start by itself
FIRST_DELAY = 1.0
LONGEST_DELAY = 60.0
TIMEOUT_VARIABLE = "AXON_MODEL_TIMEOUT"
NARROW = "Narrow the input with a Find step first, or name a model with a larger context."

_REASONS = ("finish_reason", "block_reason", "block_reason_message", "refusal_category", "refusal")
_ABOUT_SCHEMA = re.compile(r"schema|response_format|output_config|grammar|structured output", re.IGNORECASE)
_ABOUT_EFFORT = re.compile(r"reasoning|think", re.IGNORECASE)
ABOUT_LENGTH = re.compile(
    r"context[ _](size|length|window)|(prompt|input) is too long|maximum number of tokens", re.IGNORECASE
)


def delay(error: Exception, retries: int) -> float | None:
    """Seconds to wait before asking again, or None to give up."""
    if not isinstance(error, ai.ModelAPIError) or isinstance(error, ai.ModelQuotaExceededError) or too_long(error):
        return None
    asked = error.retry_after or 0
    if isinstance(error, ai.ModelConnectionError):
        allowed = CONNECTION_RETRIES
    elif is_rate_limit(error):
        allowed = RETRIES if asked * RETRIES > LONGEST_DELAY else RATE_RETRIES
    else:
        allowed = RETRIES if _may_pass(error) else 0
    if retries >= allowed or asked > LONGEST_DELAY:
        return None
    # The jitter keeps parallel steps from returning together.
    return max(asked, min(FIRST_DELAY * 2.0**retries, LONGEST_DELAY) * random.uniform(0.5, 1))


def _may_pass(error: ai.ModelAPIError) -> bool:
    if isinstance(error, ai.ModelUnavailableError | ai.ModelServerError | ai.ModelEmptyResponseError):
        return True
    if status := _status(error):
        return status == 408 or status >= 500
    if getattr(error.__cause__, "status_code", 200) != 200:
        return False  # a redirect
    # After its 200, the server reported a fault with no code that we know, or stopped in the middle of the JSON.
    return error.in_stream or isinstance(error.__cause__, json.JSONDecodeError)


def status_in(body: Any) -> int | None:
    """The status of a fault that came with HTTP 200. A gateway sends that as soon as the model has begun."""
    if not (fault := _fault_in(body)):
        return None
    code = str(fault.get("code")) if isinstance(fault, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 502


def refusal(response: ModelResponse) -> str:
    """The provider's reason for a reply that it ended, in all the fields that one or another puts it in."""
    details = response.provider_details or {}
    said = [details.get(name) for name in _REASONS]
    said += [rating.get("category") for rating in details.get("safety_ratings", ()) if rating.get("blocked")]
    return "; ".join(str(getattr(part, "value", part)) for part in said if part)


def refusal_in(error: ai.ModelAPIError) -> str:
    """The same, from OpenRouter, which refuses with a status."""
    match error.body:
        case {"metadata": {"reasons": list(reasons)}} if _status(error) == 403:
            return "; ".join(map(str, [_message(error.body), *reasons]))
    return ""


def is_rate_limit(error: Exception) -> bool:
    return isinstance(error, ai.ModelRateLimitError) or _status(error) == 429


def rejects_schema(error: Exception) -> bool:
    return _status(error) in (400, 422) and not too_long(error) and bool(_ABOUT_SCHEMA.search(str(error)))


def rejects_temperature(error: Exception) -> bool:
    return _status(error) in (400, 422) and "temperature" in str(error).lower()


def rejects_effort(error: Exception) -> bool:
    about = _ABOUT_EFFORT.search(_message(getattr(error, "body", None)))  # a model's name may hold these words too
    return _status(error) in (400, 422) and bool(about) and not rejects_temperature(error)


def rejects_max_tokens(error: Exception) -> bool:
    """As a reasoning model does that is deployed under a name of its owner's choice."""
    return _status(error) in (400, 422) and "max_completion_tokens" in str(error)


def describe(error: Exception, endpoint: Endpoint) -> str:
    """One line, without keys. They go before it is shortened, so that no half of one is left."""
    body = None if isinstance(error, ai.ModelEmptyResponseError) else getattr(error, "body", None)
    said = _message(body) or str(error) or type(error).__name__
    said = shorten(endpoint.redact(said, shortest=3), 300)
    return f"HTTP {status}: {said}" if (status := _status(error)) else said


def explain(error: Exception, endpoint: Endpoint, retries: int) -> str:
    """Why there is no reply, and what to try."""
    status, after = _status(error), getattr(error, "retry_after", None) or 0
    advice = ""
    if too_long(error):
        advice = NARROW
    elif status in (401, 403) or isinstance(error, ai.ModelAuthenticationError):
        advice = f"{'Check the key in' if endpoint.key() else 'Set'} {' or '.join(endpoint.key_variables)}."
    elif status == 404:
        ollama = endpoint.provider == "ollama"
        advice = f"Try `ollama pull {endpoint.model}`." if ollama else "Check the model's name and the URL."
    elif isinstance(error, ai.ModelRequestTimeout):
        advice = f"{TIMEOUT_VARIABLE} sets the limit, in seconds."
    elif isinstance(error, ai.ModelConnectionError):
        advice = "Check that the server is running and can be reached."
    elif after > LONGEST_DELAY:
        advice = f"It asks for a wait of {after:,.0f} seconds. Run the cell again then; finished steps are kept."
    where = "" if endpoint.in_name else f" at {endpoint.address}"
    attempts = f" in {retries + 1} attempts" if retries else ""
    return f"{endpoint.name}{where} gave no reply{attempts}.\n{describe(error, endpoint)}\n{advice}".rstrip()


def _status(error: Exception) -> int:
    return error.status_code if isinstance(error, ai.ModelHTTPError) else 0


def too_long(error: Exception) -> bool:
    if isinstance(error, ai.ModelContextWindowExceededError):
        return True
    # One request that is above the limit for a whole minute fails however long we wait.
    if _status(error) == 429:
        return "request too large" in str(error).lower()
    return _status(error) == 413 or (_status(error) in (400, 500) and bool(ABOUT_LENGTH.search(str(error))))


def _fault_in(body: Any) -> Any:
    match body:
        case {"error": fault} if fault:
            return fault
        case {"choices": [{"error": fault}, *_]} if fault:
            return fault
        case {"choices": [{"finish_reason": "error"}, *_]}:
            return "the provider ended the reply with an error"
    return None


def _message(body: Any) -> str:
    while isinstance(body, dict) and (inner := _fault_in(body) or body.get("message")):
        match body:
            case {"metadata": {"raw": str(raw)}}:  # OpenRouter's own words are only "Provider returned error"
                return f"{inner}: {raw}"
        body = inner
    return str(body or "")
