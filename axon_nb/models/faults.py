"""What to do about a failed request to a provider, and how to put it to the user."""

from __future__ import annotations

import random
import re
from typing import Any

from pydantic_ai import exceptions as ai

from axon_nb.models.endpoints import Endpoint
from axon_nb.records import shorten

RETRIES = 4
CONNECTION_RETRIES = 2  # a server that is not running will not start by itself
FIRST_DELAY = 1.0
LONGEST_DELAY = 60.0
TIMEOUT_VARIABLE = "AXON_MODEL_TIMEOUT"
NARROW = "Narrow the input with a Find step first, or name a model with a larger context."

_ABOUT_SCHEMA = re.compile(r"schema|response_format|output_config|grammar|structured output", re.IGNORECASE)
_ABOUT_EFFORT = re.compile(r"reasoning|think", re.IGNORECASE)
ABOUT_LENGTH = re.compile(
    r"context[ _](size|length|window)|(prompt|input) is too long|maximum number of tokens", re.IGNORECASE
)


def delay(error: Exception, retries: int) -> float | None:
    """Seconds to wait before asking again, or None to give up."""
    if not isinstance(error, ai.ModelAPIError) or isinstance(error, ai.ModelQuotaExceededError) or too_long(error):
        return None
    status = _status(error)
    if isinstance(error, ai.ModelConnectionError):
        allowed = CONNECTION_RETRIES
    elif isinstance(error, ai.ModelRateLimitError | ai.ModelUnavailableError | ai.ModelServerError):
        allowed = RETRIES
    else:
        allowed = RETRIES if status in (408, 429) or status >= 500 else 0
    if retries >= allowed or (error.retry_after or 0) > LONGEST_DELAY:
        return None
    # The jitter keeps parallel steps from returning together.
    return max(error.retry_after or 0, FIRST_DELAY * 2.0**retries * random.uniform(0.5, 1))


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
    said = _message(getattr(error, "body", None)) or str(error) or type(error).__name__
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


def _message(body: Any) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(body or "")
