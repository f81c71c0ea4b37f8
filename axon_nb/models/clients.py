"""The pydantic-ai model for an endpoint. Importing this loads pydantic-ai."""

from __future__ import annotations

from base64 import b64encode
from contextlib import suppress
from contextvars import ContextVar
from urllib.parse import urlsplit

import httpx2
from pydantic_ai.models import Model

from axon_nb.models import faults
from axon_nb.models.endpoints import Endpoint

# The requests of one exchange. Only they show which settings the libraries have left out.
SENT: ContextVar[list[httpx2.Request]] = ContextVar("sent")

_NO_KEY = "none"  # given no key, an SDK would look for one in the environment
_KEY_HEADERS = {"anthropic": "x-api-key", "google": "x-goog-api-key"}
_PROTOCOL_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_PROTOCOL_HEADERS |= {"anthropic-version", "anthropic-beta"}


def http_client(endpoint: Endpoint, key: str | None, timeout: float) -> httpx2.AsyncClient:
    """A client that has the last word on which credentials leave. It follows no redirect."""

    async def sign(request: httpx2.Request) -> None:
        if endpoint.foreign:
            # The SDKs add an organisation and custom headers from the environment, meant for the real service.
            for name in request.headers.keys() - _PROTOCOL_HEADERS:
                del request.headers[name]
        if key and endpoint.provider in _KEY_HEADERS:
            request.headers.setdefault(_KEY_HEADERS[endpoint.provider], key)
        elif key:
            request.headers.setdefault("authorization", f"Bearer {key}")
        if endpoint.login:
            request.headers["authorization"] = "Basic " + b64encode(":".join(endpoint.login).encode()).decode()
        if endpoint.query:
            request.url = request.url.copy_merge_params(endpoint.query)
        SENT.get([]).append(request)

    here = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(timeout + 10, connect=10),  # the deadline on the whole request comes first
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),  # `concurrency` is the limit
        event_hooks={"request": [sign], "response": [_unmask]},
        trust_env=not here,  # a prompt for this machine must not travel through a proxy
    )


async def _unmask(response: httpx2.Response) -> None:
    """Give a fault that came with HTTP 200 its own status, so that it is treated as any other."""
    is_json = "json" in response.headers.get("content-type", "")
    if response.status_code == 200 and is_json and b'"error"' in await response.aread():
        with suppress(ValueError):
            response.status_code = faults.status_in(response.json()) or 200


def connect(endpoint: Endpoint, key: str | None, http: httpx2.AsyncClient) -> Model:
    """Each SDK is slow to import, so only the one in use is."""
    name, url, key = endpoint.model, endpoint.url, key or _NO_KEY
    if endpoint.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url, http_client=http))
    if endpoint.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=key, base_url=url, http_client=http))
    if endpoint.provider == "ollama":
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaModel(name, provider=OllamaProvider(api_key=key, base_url=url, http_client=http))

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    azure = (urlsplit(url).hostname or "").endswith((".openai.azure.com", ".cognitiveservices.azure.com"))
    if not (endpoint.official or azure) and not name.startswith(("gpt-", "o1", "o3", "o4")):
        profile["openai_chat_supports_max_completion_tokens"] = False  # other servers know only `max_tokens`
    return OpenAIChatModel(name, provider=OpenAIProvider(api_key=key, base_url=url, http_client=http), profile=profile)
