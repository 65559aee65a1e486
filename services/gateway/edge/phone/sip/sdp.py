"""What the two ends agree about their audio."""

import copy
import ipaddress
import secrets
from dataclasses import dataclass, replace

from aiosipua import (
    Codec,
    MediaDescription,
    SdpMessage,
    build_sdp,
    negotiate_sdp,
    parse_sdp,
    serialize_sdp,
)

from antiphon.audio.pcm import Encoding
from antiphon.core.errors import InvalidInputError

from ..rates import NARROWBAND as RATE
from .endpoint import Peer

_ENCODINGS: dict[str, Encoding] = {"PCMU": "mulaw", "PCMA": "alaw"}
_OFFERED_KEY_EVENTS = 101
_DIRECTIONS = ("sendrecv", "sendonly", "recvonly", "inactive")
_PACKET_MS, _USUAL_PACKET_MS = ("10", "20", "30", "40", "50", "60"), "20"


@dataclass(frozen=True)
class Terms:
    """The other end's offer or answer. Numbers are RTP payload types."""

    sdp: SdpMessage
    stream: int  # which of its m= lines we use
    address: Peer
    encodings: dict[int, Encoding]  # it would rather have the first
    key_events: int | None
    packet_ms: int
    held: bool  # it wants no audio, and what it sends is music

    @property
    def payload_type(self) -> int:
        return next(iter(self.encodings))

    def is_key_event(self, payload_type: int) -> bool:
        """An answer may give them another number than our offer did, and ours is what is sent."""
        return payload_type in (self.key_events, _OFFERED_KEY_EVENTS)


def _named(codecs: list[Codec], *names: str) -> list[Codec]:
    return [c for c in codecs if c.encoding_name.upper() in names and 0 <= c.payload_type < 128]


def read_terms(text: str, signalling_host: str) -> Terms:
    """Of the first audio stream that we can speak."""
    sdp = parse_sdp(text)
    refusal = InvalidInputError("no audio is offered")
    for stream, media in enumerate(sdp.media):
        if media.media == "audio":
            try:
                return _terms(sdp, stream, signalling_host)
            except InvalidInputError as error:
                refusal = error
    raise refusal


def _terms(sdp: SdpMessage, stream: int, signalling_host: str) -> Terms:
    audio = sdp.media[stream]
    connection = audio.connection or sdp.connection
    if not (connection and 0 < audio.port < 2**16):
        raise InvalidInputError("no audio is offered")
    if audio.proto not in ("RTP/AVP", "RTP/AVPF"):
        raise InvalidInputError("only plain RTP is spoken")
    codecs = [codec for codec in audio.codecs if codec.clock_rate == RATE]
    if not (g711 := _named(codecs, *_ENCODINGS)):
        raise InvalidInputError("only PCMU and PCMA are spoken")
    try:
        host = ipaddress.ip_address(connection.address)
    except ValueError:  # a name, which is not worth a wait for DNS
        host = ipaddress.ip_address(signalling_host)
    # The library reads only the stream's own direction, and not the session's.
    stated = [name for part in (audio, sdp) for name in _DIRECTIONS if name in part.attributes]
    audio.attributes.setdefault(next(iter(stated), "sendrecv"), [])
    packet_ms = next((ms for ms in audio.attributes.get("ptime", ()) if ms in _PACKET_MS), None)
    audio.attributes["ptime"] = [packet_ms or _USUAL_PACKET_MS]
    return Terms(
        sdp,
        stream,
        (str(host), audio.port),
        {codec.payload_type: _ENCODINGS[codec.encoding_name.upper()] for codec in g711},
        next((codec.payload_type for codec in _named(codecs, "TELEPHONE-EVENT")), None),
        int(packet_ms or _USUAL_PACKET_MS),
        audio.direction in ("sendonly", "inactive") or host.is_unspecified,
    )


class OwnSdp:
    """One call's offers and answers. The version goes up only when they change."""

    def __init__(self, host: str, port: int) -> None:
        self._host = host
        self._port = port
        self._session_id = str(secrets.randbits(31))
        self._version = 0
        self._last: SdpMessage | None = None

    def offer(self, current: Terms | None) -> str:
        if current:  # the same streams and numbers, and no longer on hold
            mirrored = copy.deepcopy(current.sdp)
            mirrored.media[current.stream].attributes["sendrecv"] = []
            return self._answer(mirrored, current)
        sdp = build_sdp(
            self._host,
            self._port,
            0,
            "PCMU",
            RATE,
            _OFFERED_KEY_EVENTS,
            session_id=self._session_id,
        )
        sdp.media[0].formats.insert(1, "8")
        sdp.media[0].attributes["rtpmap"].insert(1, f"8 PCMA/{RATE}")
        return self._versioned(sdp)

    def answer(self, offered: Terms) -> str:
        return self._answer(offered.sdp, offered)

    def _answer(self, offer: SdpMessage, terms: Terms) -> str:
        sdp, _ = negotiate_sdp(
            replace(offer, media=[offer.media[terms.stream]]),
            self._host,
            self._port,
            [terms.payload_type],
            terms.key_events or 0,
            session_id=self._session_id,
        )
        (accepted,) = sdp.media
        sdp.media = [MediaDescription(m.media, 0, m.proto, m.formats) for m in offer.media]
        sdp.media[terms.stream] = accepted  # port 0 turns the others down
        return self._versioned(sdp)

    def _versioned(self, sdp: SdpMessage) -> str:
        self._version += sdp != self._last
        self._last = copy.deepcopy(sdp)
        sdp.origin.session_version = str(self._version)
        return serialize_sdp(sdp)
