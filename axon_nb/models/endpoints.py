"""Where a provider's model is, and which key may go there."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from axon_nb.errors import AxonError, ModelError


@dataclass(frozen=True)
class Provider:
    url: str
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    hosted: bool = True


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", ("OPENAI_BASE_URL",), ("OPENAI_API_KEY",)),
    "anthropic": Provider("https://api.anthropic.com", ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_KEY",)),
    "google": Provider(
        "https://generativelanguage.googleapis.com", ("GOOGLE_GEMINI_BASE_URL",), ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    ),
    "ollama": Provider("http://localhost:11434/v1", ("OLLAMA_BASE_URL", "OLLAMA_HOST"), ("OLLAMA_API_KEY",), False),
}
URL_KEY = "AXON_API_KEY"  # the only variable whose key goes to a URL written in the model's name
_PUBLIC_PARAMETERS = {"api-version"}  # any other query parameter may be a key


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str  # without user, password or query
    in_name: bool  # the URL was written after the model, not taken from the provider's variables
    login: tuple[str, str] | None = field(default=None, repr=False)
    query: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def official(self) -> bool:
        """Whether this is the hosted service itself."""
        provider = PROVIDERS[self.provider]
        return provider.hosted and self.url == provider.url

    @property
    def foreign(self) -> bool:
        """Whether this server merely speaks the provider's protocol, so that none of its settings apply."""
        return self.in_name and not self.official

    @property
    def listed(self) -> bool:
        """Whether the provider's published prices and context sizes apply."""
        return self.provider != "ollama" and not self.foreign

    @property
    def address(self) -> str:
        """The URL as it may be shown and stored."""
        public = "&".join(f"{name}={value}" for name, value in self.query if name in _PUBLIC_PARAMETERS)
        return f"{self.url}?{public}" if public else self.url

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}" + (f"@{self.address}" if self.in_name else "")

    @property
    def key_variables(self) -> tuple[str, ...]:
        """A provider's key goes only to its own service, or to where its own base-URL variable points."""
        return (URL_KEY,) if self.foreign else PROVIDERS[self.provider].key_variables

    def key(self) -> str | None:
        """Read for each request, so that a key set in a later cell is found."""
        variable, key = _first_set(self.key_variables)
        if not key and self.official:
            raise ModelError(f"{self.name} needs a key. Set {' or '.join(self.key_variables)}.")
        if not re.fullmatch(r"[!-~]*", key):  # the HTTP library would quote the whole header in its complaint
            raise ModelError(f"{variable} holds a space or a character that no key has. Set it again.")
        return key or None

    def redact(self, text: str, shortest: int = 8) -> str:
        """The text without any credential that a request to this endpoint carries.

        By default a placeholder such as "ollama" or "none" is left, because replacing it would damage replies.
        """
        secrets = [_first_set(self.key_variables)[1]]
        secrets += [value for name, value in self.query if name not in _PUBLIC_PARAMETERS]
        if self.login:
            secrets += [self.login[1] or self.login[0], b64encode(":".join(self.login).encode()).decode()]
        forms = {form for s in secrets if len(s) >= shortest for form in (s, quote(s, safe=""), quote_plus(s))}
        for form in sorted(forms, key=len, reverse=True):
            text = text.replace(form, "[key]")
        return text


def locate(provider: str, rest: str) -> Endpoint:
    """The endpoint of `provider:rest`, where `rest` is `model` or `model@url`."""
    split = re.match(r"(.*?)@(\w+://.*)", rest, re.DOTALL)
    model, url = split.groups() if split else (rest, "")
    if not model or "://" in model or re.search(r"\s|@(localhost|[\w.-]+:\d)", model):
        raise AxonError(
            f'Write the model as "{provider}:MODEL", or with a server as "{provider}:MODEL@http://HOST/v1".'
        )
    origin = f"The URL of {provider}:{model}"
    if not url:
        origin, url = _first_set(PROVIDERS[provider].url_variables)
        if origin == "OLLAMA_HOST" and "://" not in url:  # Ollama's own clients take a bare host
            url = f"http://{url}" if re.search(r":\d+(/|$)", url) else f"http://{url.rstrip('/')}:11434"
    try:
        parts = urlsplit(url or PROVIDERS[provider].url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.path
    except ValueError:
        valid = False
    if not valid:
        raise AxonError(f"{origin} is not a URL of the form http://HOST:PORT/PATH or https://HOST/PATH.")
    path = parts.path.rstrip("/")
    if provider in ("openai", "ollama"):
        path = path.removesuffix("/chat/completions") or ("/v1" if split or provider == "ollama" else "")
    return Endpoint(
        provider,
        model,
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{path}",
        in_name=bool(split),
        login=(unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else None,
        query=tuple(parse_qsl(parts.query)),
    )


def _first_set(variables: tuple[str, ...]) -> tuple[str, str]:
    return next(((name, value) for name in variables if (value := os.environ.get(name, "").strip())), ("", ""))
