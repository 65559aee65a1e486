"""Answers the digest challenges to one request (RFC 3261, section 22, and RFC 8760)."""

import functools
import hashlib
from collections import Counter

from aiosipua import (
    AuthChallenge,
    SipDigestAuth,
    SipRequest,
    SipResponse,
    build_credentials,
    parse_auth,
    stringify_auth,
)
from aiosipua.auth import _HASHERS

CHALLENGES = (401, 407)
_ANSWERS = {"Proxy-Authenticate": "Proxy-Authorization", "WWW-Authenticate": "Authorization"}
_MAX_ROUNDS = 4

_HASHERS.setdefault("SHA-512-256", functools.partial(hashlib.new, "sha512_256"))

_Realm = tuple[str, str]  # the header that answers it, and its name


class Digest:
    """Each proxy on the way may challenge in turn, and the next try must satisfy them all."""

    def __init__(self, auth: SipDigestAuth | None) -> None:
        self._auth = auth
        self._challenges: dict[_Realm, AuthChallenge] = {}
        self._uses: Counter[str] = Counter()  # by nonce
        self._rounds: list[set[_Realm]] = []

    def take(self, response: SipResponse) -> bool:
        """Returns whether to send the request again. A refused password is not sent twice."""
        if response.status_code not in CHALLENGES or len(self._rounds) >= _MAX_ROUNDS:
            return False
        offered = self._answerable(response)
        answered = self._rounds[-1] if self._rounds else set()
        is_stale = any(c.params.get("stale", "").lower() == "true" for c in offered.values())
        self._rounds.append({*offered})
        self._challenges |= offered
        return is_stale or bool(offered.keys() - answered)

    def sign(self, request: SipRequest) -> SipRequest:
        for (header, _), challenge in self._challenges.items():
            assert self._auth
            nonce = challenge.params["nonce"]
            self._uses[nonce] += 1
            credentials = build_credentials(
                self._auth, challenge, request.method, request.uri, nonce_count=self._uses[nonce]
            )
            assert credentials
            request.add_header(header, stringify_auth(credentials))
        return request

    def _answerable(self, response: SipResponse) -> dict[_Realm, AuthChallenge]:
        """Of each realm's challenges, the first whose algorithm we have."""
        found: dict[_Realm, AuthChallenge] = {}
        for asked_in, answered_in in _ANSWERS.items():
            for challenge in map(parse_auth, response.get_header_values(asked_in)):
                challenge.params = {name.lower(): v for name, v in challenge.params.items()}
                if self._auth and build_credentials(self._auth, challenge, "", ""):
                    found.setdefault((answered_in, challenge.params.get("realm", "")), challenge)
        return found
