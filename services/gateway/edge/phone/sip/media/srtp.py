"""SRTP by libsrtp, with keys that go in the SDP (RFC 4568)."""

import base64
import re
import secrets
from dataclasses import dataclass, field

from pylibsrtp import Error, Policy, Session

# libsrtp's profile, and the bytes of the key and salt.
_SUITES = {
    "AES_CM_128_HMAC_SHA1_80": (Policy.SRTP_PROFILE_AES128_CM_SHA1_80, 30),
    "AES_CM_128_HMAC_SHA1_32": (Policy.SRTP_PROFILE_AES128_CM_SHA1_32, 30),
    "AEAD_AES_128_GCM": (Policy.SRTP_PROFILE_AEAD_AES_128_GCM, 28),
    "AEAD_AES_256_GCM": (Policy.SRTP_PROFILE_AEAD_AES_256_GCM, 44),
}
OFFERED_SUITES = "AES_CM_128_HMAC_SHA1_80", "AEAD_AES_256_GCM"
# One key, perhaps with a lifetime. Not an MKI, or a parameter that would turn protection off.
_CRYPTO = re.compile(
    r"(?P<tag>[0-9]{1,9})\s+(?P<suite>\w+)\s+inline:(?P<key>[A-Za-z0-9+/]{38,60})=*"
    r"(\|(2\^)?[0-9]+)?(\s+WSH=[0-9]+)?",
    re.IGNORECASE,
)
_REPLAY_WINDOW = 1024  # packets
_MAX_SOURCES = 64  # libsrtp keeps state for each


@dataclass(frozen=True)
class Crypto:
    """An `a=crypto` line: the key with which one end sends."""

    tag: int = field(compare=False)
    suite: str
    key: bytes = field(repr=False)

    @classmethod
    def new(cls, tag: int, suite: str) -> "Crypto":
        return cls(tag, suite, secrets.token_bytes(_SUITES[suite][1]))

    @classmethod
    def parse(cls, line: str) -> "Crypto | None":
        """None if it is one that we cannot use."""
        match = _CRYPTO.fullmatch(line.strip())
        if not match or (suite := match["suite"].upper()) not in _SUITES:
            return None
        if len(match["key"]) * 6 // 8 != _SUITES[suite][1] or len(match["key"]) % 4 == 1:
            return None
        return cls(int(match["tag"]), suite, base64.b64decode(match["key"] + "=="))

    def line(self) -> str:
        return f"{self.tag} {self.suite} inline:{base64.b64encode(self.key).decode()}"


def _session(crypto: Crypto, direction: int) -> Session:
    policy = Policy(crypto.key, direction, srtp_profile=_SUITES[crypto.suite][0])
    policy.window_size = _REPLAY_WINDOW
    return Session(policy)


class Srtp:
    """Packets pass as they are while it has no keys."""

    def __init__(self) -> None:
        self._ours: Crypto | None = None
        self._theirs: Crypto | None = None
        self._sending: Session | None = None
        self._receiving: Session | None = None
        self._sources: set[bytes] = set()

    def use(self, ours: Crypto | None, theirs: Crypto | None) -> None:
        """A key that stays keeps its count of packets, which is part of each one's encryption."""
        if ours != self._ours:
            self._sending = _session(ours, Policy.SSRC_ANY_OUTBOUND) if ours else None
        if theirs != self._theirs:
            self._receiving = _session(theirs, Policy.SSRC_ANY_INBOUND) if theirs else None
            self._sources.clear()
        self._ours, self._theirs = ours, theirs

    def protect(self, packet: bytes, is_rtcp: bool = False) -> bytes:
        if not (session := self._sending):
            return packet
        return session.protect_rtcp(packet) if is_rtcp else session.protect(packet)

    def unprotect(self, packet: bytes, is_rtcp: bool = False) -> bytes:
        """Empty if it is forged, damaged or a repeat."""
        if not (session := self._receiving):
            return packet
        source = packet[4:8] if is_rtcp else packet[8:12]
        if source not in self._sources and len(self._sources) >= _MAX_SOURCES:
            return b""
        try:
            packet = session.unprotect_rtcp(packet) if is_rtcp else session.unprotect(packet)
        except (Error, ValueError):
            return b""
        self._sources.add(source)
        return packet
