"""A request's key. A browser cannot add a header to a socket, so it offers a subprotocol."""

import base64
import contextlib

from aiohttp import web

from .realtime.client_secrets import token_in

_OWN_PROTOCOL = "bearer."  # then the key, in base64url
_OPENAI_PROTOCOL = "openai-insecure-api-key."


def credential(request: web.Request) -> str:
    """A key, a token or a client secret; empty if there is none."""
    for offer in map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(",")):
        if offer.startswith(_OPENAI_PROTOCOL):
            return offer.removeprefix(_OPENAI_PROTOCOL)
        if offer.startswith(_OWN_PROTOCOL):
            with contextlib.suppress(ValueError):
                return base64.urlsafe_b64decode(offer.removeprefix(_OWN_PROTOCOL) + "==").decode()
    scheme, _, given = request.headers.get("Authorization", "").strip().partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def authorization(request: web.Request) -> str:
    return f"Bearer {token_in(credential(request))}"
