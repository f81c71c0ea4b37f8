"""The model back ends: embedded, a provider's, or a Python callable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.models.base import Answer, Model, Reply, Request
from axon_nb.models.embedded import EmbeddedModel
from axon_nb.models.endpoints import PROVIDERS, locate
from axon_nb.models.function import CallableModel
from axon_nb.models.local import LocalModel
from axon_nb.models.remote import RemoteModel

__all__ = ["Answer", "Model", "Reply", "Request", "prefetch", "resolve"]

_FORMS = f'A model is "local", "local:HUB_ID_OR_FOLDER", "PROVIDER:MODEL" ({", ".join(PROVIDERS)}) or a callable.'


def resolve(model: str | Callable[[Request], Any] | Model) -> Model:
    """The back end for a model's name or a callable. Nothing is loaded or contacted yet."""
    if isinstance(model, str):
        return _named(model.strip())
    if hasattr(model, "ask") and isinstance(getattr(model, "identity", None), str):
        return cast(Model, model)
    if callable(model):
        return CallableModel(model)
    raise AxonError(f"A value of type {type(model).__name__} is not a model.\n{_FORMS}")


def prefetch(model: str | Callable[[Request], Any] | Model = "local") -> None:
    """Download what a model needs to run offline, and what checks its answers in a repair."""
    from axon_nb.models.reader import networks

    resolved = resolve(model)
    if isinstance(resolved, EmbeddedModel | LocalModel):
        resolved.download()
    networks.download_all()


def _named(name: str) -> Model:
    provider, colon, rest = name.partition(":")
    if provider == "local":
        return EmbeddedModel(rest) if rest else LocalModel()
    if provider in PROVIDERS:
        return RemoteModel(locate(provider, rest))
    if provider == "callable":
        raise AxonError(f"{name!r} was a Python callable, which a name cannot bring back. Pass it as model= again.")
    if provider in ("http", "https"):
        raise AxonError('Write a server with its model, as "openai:MODEL@http://HOST/v1".')
    # Only the part before any URL is repeated, because a URL may hold a key.
    unknown = provider.partition("@")[0]
    hint = did_you_mean(unknown, ["local", *PROVIDERS]) or (f' Did you mean "local:{unknown}"?' * ("/" in unknown))
    raise AxonError(f"Unknown {'provider' if colon else 'model'} {unknown!r}.{hint}\n{_FORMS}")
