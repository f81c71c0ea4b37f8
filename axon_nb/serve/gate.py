"""Who may ask."""

from __future__ import annotations

import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    """Names are not looked up, since one may resolve to another address later."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Gate:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(Headers(scope=scope))):
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), self._token.encode()):
                detail = "Send the server's token, as Authorization: Bearer TOKEN."
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        elif _from_another_site(headers):
            return JSONResponse({"detail": "Without a token, only programs on this machine are served."}, 403)
        return None


def _from_another_site(headers: Headers) -> bool:
    """Any page in the user's browser can send to loopback, also under a name of its own that it points there."""
    host = headers.get("host", "")
    if not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        return True
    if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return True
    return headers.get("origin", f"http://{host}") != f"http://{host}"
