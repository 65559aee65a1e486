"""Who may call in: an allowed network, the trunk, or a user with a password."""

import hashlib
import hmac
import ipaddress
import secrets
import time
from collections.abc import Callable

from aiosipua import (
    AuthChallenge,
    SipDigestAuth,
    SipRequest,
    build_credentials,
    parse_auth,
    stringify_auth,
)

from antiphon.core.phone_settings import PhoneSettings

_REALM = "antiphon"
_NONCE_SECONDS = 60


class Access:
    def __init__(self, settings: PhoneSettings, is_trunk: Callable[[str], bool]) -> None:
        self._is_trunk = is_trunk
        self._settings = settings
        self._secret = secrets.token_bytes(32)

    def knows(self, host: str) -> bool:
        """With no guard set, the server listens only on loopback."""
        settings = self._settings
        if not (settings.allow or settings.users or settings.trunk):
            return True
        address = ipaddress.ip_address(host)
        return self._is_trunk(host) or any(address in net for net in settings.allow)

    def challenge(self, request: SipRequest, host: str) -> str:
        """A WWW-Authenticate header."""
        return stringify_auth(self._challenge(self._nonce(int(time.monotonic()), request, host)))

    def has_password(self, request: SipRequest, host: str) -> bool:
        offered = request.get_header_values("Authorization")
        return any(self._is_right(parse_auth(header).params, request, host) for header in offered)

    def _nonce(self, issued: int, request: SipRequest, host: str) -> str:
        """It is good for one call from one address, so nothing need be stored."""
        subject = f"{issued} {host} {request.call_id}".encode()
        return f"{issued}.{hmac.new(self._secret, subject, hashlib.sha256).hexdigest()[:32]}"

    def _challenge(self, nonce: str, qop: str = "auth") -> AuthChallenge:
        params = {"realm": _REALM, "nonce": nonce, "algorithm": "MD5", "qop": qop}
        return AuthChallenge("Digest", params)

    def _is_right(self, given: dict[str, str], request: SipRequest, host: str) -> bool:
        issued = given.get("nonce", "").partition(".")[0]
        name = given.get("username", "")
        if not issued.isdecimal() or name not in self._settings.users:
            return False
        if not 0 <= int(time.monotonic()) - int(issued) <= _NONCE_SECONDS:
            return False
        expected = build_credentials(
            SipDigestAuth(name, self._settings.users[name]),
            self._challenge(self._nonce(int(issued), request, host), given.get("qop", "")),
            request.method,
            given.get("uri", ""),
            nonce_count=int(given.get("nc", "1"), 16),
            cnonce=given.get("cnonce", ""),
        )
        return expected is not None and hmac.compare_digest(
            expected.params["response"].encode(), given.get("response", "").encode()
        )
