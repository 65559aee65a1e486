"""A client secret is a token, and the session that it opens. Any gateway can read it.

Its holder may update the session, as with OpenAI, except for instructions that the backend gave.
The token fixes those, so the session itself needs no signature.
"""

import base64
import json
import zlib

from pydantic_core import from_json

from antiphon.v1.gateway_pb2 import TokenConfig

from ... import tokens
from .wire import Json, RefusedError

MAX_SECRET_BYTES = 64_000  # it travels in a header
_PREFIX = "ek_"
_SEPARATOR = "~"
_MAX_SESSION_BYTES = 1 << 20


def token_config(seconds: int, instructions: str | None) -> TokenConfig:
    allow = ["history", "tools"] if instructions else ["history", "tools", "system_prompt"]
    return TokenConfig(seconds=seconds, system_prompt=instructions or None, allow=allow)


def sealed(token: str, session: Json) -> str:
    packed = base64.urlsafe_b64encode(zlib.compress(json.dumps(session).encode())).rstrip(b"=")
    secret = f"{_PREFIX}{token}{_SEPARATOR}{packed.decode()}"
    if len(secret) > MAX_SECRET_BYTES:
        raise RefusedError("it is too large for a secret: send it with session.update", "session")
    return secret


def _is_secret(credential: str) -> bool:
    return credential.startswith(_PREFIX + tokens.PREFIX) and _SEPARATOR in credential


def token_in(credential: str) -> str:
    """A key stays as it is."""
    if not _is_secret(credential):
        return credential
    return credential.removeprefix(_PREFIX).partition(_SEPARATOR)[0]


def session_in(credential: str) -> Json:
    if not _is_secret(credential):
        return {}
    try:
        packed = base64.urlsafe_b64decode(credential.partition(_SEPARATOR)[2] + "==")
        return dict(from_json(zlib.decompressobj().decompress(packed, _MAX_SESSION_BYTES)))
    except (ValueError, TypeError, zlib.error):
        raise RefusedError("the client secret is damaged", None, "invalid_api_key") from None
