"""A client secret is a token, and the session that it opens. Any gateway can read it.

The session is not signed: whoever holds the secret may update it anyway.
"""

import base64
import json
import zlib

from pydantic_core import from_json

from .wire import Json, RefusedError

MAX_SECRET_BYTES = 32_000  # it travels in a header
_PREFIX = "ek_"
_TOKEN_START = "eyJ"  # of every JWT
_SEPARATOR = "~"
_MAX_SESSION_BYTES = 1 << 20


def sealed(token: str, session: Json) -> str:
    packed = base64.urlsafe_b64encode(zlib.compress(json.dumps(session).encode())).rstrip(b"=")
    secret = f"{_PREFIX}{token}{_SEPARATOR}{packed.decode()}"
    if len(secret) > MAX_SECRET_BYTES:
        raise RefusedError("it is too large for a secret: send it with session.update", "session")
    return secret


def _is_secret(credential: str) -> bool:
    return credential.startswith(_PREFIX + _TOKEN_START) and _SEPARATOR in credential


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
