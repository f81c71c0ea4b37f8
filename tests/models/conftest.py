import os
import signal
import threading
import warnings

import pytest

from axon_nb.models import faults, resolve
from tests.models.stub import MODELS, Stub

PREFIXES = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_", "AXON_API_KEY", "AXON_MODEL")


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(PREFIXES)]:
        monkeypatch.delenv(name)
    warnings.filterwarnings("ignore", "Sampling parameters|Model .* is deprecated")


@pytest.fixture
def stub(monkeypatch):
    """A server that every provider's base-URL variable points to."""
    server = Stub()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    for name in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_BASE_URL"):
        monkeypatch.setenv(name, server.url)
    for provider in MODELS:
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"{provider}-secret-key")
    monkeypatch.setattr(faults, "FIRST_DELAY", 0.001)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(params=MODELS)
def model(request, stub):
    """Each provider in turn, served by the stub."""
    return resolve(f"{request.param}:{MODELS[request.param]}")


@pytest.fixture
def interrupt_when():
    """Interrupts the main thread, as Ctrl-C would, once an event is set."""

    def arrange(event):
        main = threading.main_thread().ident
        threading.Thread(
            target=lambda: event.wait(60) and signal.pthread_kill(main, signal.SIGINT), daemon=True
        ).start()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    yield arrange
    signal.signal(signal.SIGINT, previous)
