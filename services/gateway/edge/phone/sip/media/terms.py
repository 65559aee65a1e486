"""Reads the other end's SDP, and chooses from it."""

import ipaddress
from dataclasses import dataclass

from aiosipua import Codec as Format
from aiosipua import MediaDescription, SdpMessage, parse_sdp

from antiphon.audio.rtp_codecs import G722, PCMA, PCMU, Codec, Opus
from antiphon.core.errors import InvalidInputError
from antiphon.core.phone_settings import PhoneSettings

from ...rates import WIDEBAND
from .srtp import Crypto

SocketAddress = tuple[str, int]

CODECS: dict[str, Codec] = {"g722": G722(), "opus": Opus(WIDEBAND), "pcmu": PCMU, "pcma": PCMA}
KEY_EVENTS = "telephone-event"
USUAL_PACKET_MS = 20
_PLAIN, _SECURE = ("RTP/AVP", "RTP/AVPF"), ("RTP/SAVP", "RTP/SAVPF")
_DIRECTIONS = ("sendrecv", "sendonly", "recvonly", "inactive")
_PACKET_MS = ("10", "20", "30", "40", "50", "60")


@dataclass(frozen=True)
class Terms:
    """The other end's offer or answer. Numbers are RTP payload types."""

    sdp: SdpMessage
    stream: int  # which of its m= lines we use
    address: SocketAddress
    codec: Codec  # that we send
    payload_type: int  # of that codec
    key_events: Format | None  # as we send them
    audio_types: dict[int, Codec]  # that it may send
    key_types: set[int]  # likewise
    packet_ms: int
    direction: str  # as it sees it
    held: bool  # it wants no audio, and what it sends is music
    crypto: Crypto | None  # its key

    @property
    def needs_srtp(self) -> bool:
        return self.sdp.media[self.stream].proto in _SECURE


def audio_types(media: MediaDescription, settings: PhoneSettings) -> dict[int, Codec]:
    """The codecs in it that we may use, in its order."""
    named = ((f, f.encoding_name.lower()) for f in media.codecs if 0 <= f.payload_type < 128)
    return {
        listed.payload_type: CODECS[name]
        for listed, name in named
        if name in settings.codecs and listed.clock_rate == CODECS[name].clock_rate
    }


def key_formats(media: MediaDescription) -> list[Format]:
    usable = (
        f for f in media.codecs if 0 <= f.payload_type < 128 and 8000 <= f.clock_rate <= 48_000
    )
    return [listed for listed in usable if listed.encoding_name.lower() == KEY_EVENTS]


def read_terms(
    text: str, signalling_host: str, settings: PhoneSettings, is_answer: bool = False
) -> Terms:
    """Of the first audio stream that we can speak, or the first of those that is encrypted."""
    sdp = parse_sdp(text)
    refusal = InvalidInputError("no audio is offered")
    usable: list[Terms] = []
    for stream, media in enumerate(sdp.media):
        if media.media == "audio":
            try:
                usable.append(_terms(sdp, stream, signalling_host, settings, is_answer))
            except InvalidInputError as error:
                refusal = error
    if not usable:
        raise refusal
    return max(usable, key=lambda terms: bool(terms.crypto))


def _terms(
    sdp: SdpMessage, stream: int, signalling_host: str, settings: PhoneSettings, is_answer: bool
) -> Terms:
    audio = sdp.media[stream]
    connection = audio.connection or sdp.connection
    if not (connection and 0 < audio.port < 2**16):
        raise InvalidInputError("no audio is offered")
    crypto = _crypto(audio, settings)
    if not (codecs := audio_types(audio, settings)):
        raise InvalidInputError(f"only these codecs are spoken: {', '.join(settings.codecs)}")
    payload_type = next(iter(codecs)) if is_answer else _preferred(codecs, settings)
    codec, keys = codecs[payload_type], key_formats(audio)
    try:
        host = ipaddress.ip_address(connection.address)
    except ValueError:  # a name, which is not worth a wait for DNS
        host = ipaddress.ip_address(signalling_host)
    # The library reads only the stream's own direction, and not the session's.
    stated = (name for part in (audio, sdp) for name in _DIRECTIONS if name in part.attributes)
    direction = next(stated, "sendrecv")
    return Terms(
        sdp=sdp,
        stream=stream,
        address=(str(host), audio.port),
        codec=codec,
        payload_type=payload_type,
        key_events=max(keys, key=lambda f: f.clock_rate == codec.clock_rate, default=None),
        audio_types=codecs,
        key_types={listed.payload_type for listed in keys},
        packet_ms=_packet_ms(audio, codec),
        direction=direction,
        held=direction in ("sendonly", "inactive") or host.is_unspecified,
        crypto=crypto,
    )


def _preferred(offered: dict[int, Codec], settings: PhoneSettings) -> int:
    """Our first wideband codec. Between G.711's two laws, the other end knows its network."""
    wideband = (CODECS[name] for name in settings.codecs if CODECS[name].rate == WIDEBAND)
    shared = (number for codec in wideband for number in offered if offered[number] == codec)
    return next(shared, next(iter(offered)))


def _crypto(audio: MediaDescription, settings: PhoneSettings) -> Crypto | None:
    """A key beside plain RTP is an offer of SRTP too (RFC 8643)."""
    if audio.proto not in (*_PLAIN, *_SECURE):
        raise InvalidInputError("only RTP, and SRTP with keys in the SDP, are spoken")
    crypto = next(filter(None, map(Crypto.parse, audio.attributes.get("crypto", ()))), None)
    if audio.proto in _SECURE and not crypto:
        raise InvalidInputError("none of the SRTP keys can be used")
    if settings.require_encryption and not crypto:
        raise InvalidInputError("SRTP is required")
    return crypto


def _packet_ms(audio: MediaDescription, codec: Codec) -> int:
    """Opus has no frames of 30 or 50 ms, and its receivers take any length."""
    stated = (int(ms) for ms in audio.attributes.get("ptime", ()) if ms in _PACKET_MS)
    return USUAL_PACKET_MS if isinstance(codec, Opus) else next(stated, USUAL_PACKET_MS)
