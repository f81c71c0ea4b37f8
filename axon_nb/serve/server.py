"""Checking what is to be served, and listening."""

from __future__ import annotations

import os
import signal
import socket
import sys
from collections.abc import Sequence

from axon_nb.errors import AxonError
from axon_nb.runtime import launch
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.serve.endpoints import Endpoint, endpoints_of

try:
    import uvicorn

    from axon_nb.serve.app import application
    from axon_nb.serve.gate import is_loopback
except ImportError:
    raise AxonError('Serving needs the extra "serve": pip install "axon-nb[serve]".') from None

TOKEN = "AXON_TOKEN"  # not a flag, which every user of the machine could read in the list of processes


def token_for(host: str) -> str | None:
    token = os.environ.get(TOKEN, "").strip()
    if not (token or is_loopback(host)):
        raise AxonError(
            f"Other machines could reach {host!r}. Set {TOKEN} to a secret that callers send as a bearer token."
        )
    return token or None


def checked(engine: Engine, file: str, *, has_token: bool, ignore_guards: bool) -> list[Endpoint]:
    """The endpoints, once each is known to be able to run."""
    endpoints = endpoints_of(engine.definitions.by_name, has_token=has_token)
    if not endpoints:
        raise AxonError(f"{file} has no `axonendpoint`.")
    unguarded = [f"  {one.name}: {', '.join(one.guards)}" for one in endpoints if one.guards]
    if unguarded and not ignore_guards:
        advice = "Enforce them in front of the server, and pass --ignore-guards."
        raise AxonError(
            "\n".join(["Nothing is served, because these guards would not be enforced:", *unguarded, advice])
        )
    notes = []
    for endpoint in endpoints:
        _, warnings = launch.program_for(engine, endpoint.flow.name, Modifiers(), False, None)
        notes += [warning.message for warning in warnings]
        notes += [f"{endpoint.name}: `{setting}` has no effect here." for setting in endpoint.ignored]
    for note in dict.fromkeys(notes):
        print(note, file=sys.stderr)
    return endpoints


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise AxonError(f"Cannot listen on {host}, port {port}: {error}") from None
    # Each connection inherits this. Without it, a reply's body waits 40 ms for the client to acknowledge its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    engine: Engine, endpoints: Sequence[Endpoint], *, title: str, host: str, port: int, token: str | None
) -> None:
    """Until Ctrl-C or SIGTERM, after which the requests in progress are finished."""
    app = application(engine, endpoints, title=title, token=token, at_once=engine.resources.concurrency)
    with listen(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(
            f"Serving {title} at {address}",
            *(f"  {e.method} {e.path} runs {e.flow.name}" for e in endpoints),
            sep="\n",
            flush=True,
        )
        # uvicorn raises the signal again once it has stopped. As an exit, it lets the session close.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        uvicorn.Server(config).run([listener])
