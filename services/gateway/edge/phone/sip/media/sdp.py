"""One call's own offers and answers."""

import secrets
from dataclasses import replace
from typing import Literal

from aiosipua import Codec as Format
from aiosipua import MediaDescription, build_sdp, serialize_sdp

from antiphon.audio.rtp_codecs import Codec, Opus
from antiphon.core.errors import InvalidInputError
from antiphon.core.phone_settings import PhoneSettings

from .srtp import OFFERED_SUITES, Crypto
from .terms import CODECS, KEY_EVENTS, USUAL_PACKET_MS, Terms, audio_types, key_formats, read_terms

# "optional" puts keys beside plain RTP, for an offer that cannot be made a second time.
SrtpOffer = Literal["none", "optional", "only"]

_PAYLOAD_TYPES = {"g722": 9, "opus": 96, "pcmu": 0, "pcma": 8}
_KEY_TYPES = {8000: 101, 48_000: 102}  # by the clock rate
_ANSWERS = {"sendonly": "recvonly", "recvonly": "sendonly"}


def _audio_format(payload_type: int, codec: Codec) -> Format:
    if not isinstance(codec, Opus):
        return Format(payload_type, codec.name, codec.clock_rate)
    wideband = f"maxplaybackrate={codec.rate};sprop-maxcapturerate={codec.rate}"
    return Format(payload_type, codec.name, codec.clock_rate, 2, wideband)  # always 2 (RFC 7587)


def _key_format(payload_type: int, clock_rate: int) -> Format:
    return Format(payload_type, KEY_EVENTS, clock_rate, fmtp="0-16")


def _rtpmap(listed: Format) -> str:
    channels = f"/{listed.channels}" if listed.channels else ""
    return f"{listed.payload_type} {listed.encoding_name}/{listed.clock_rate}{channels}"


class OwnSdp:
    """The version goes up only when they change."""

    def __init__(self, host: str, port: int, settings: PhoneSettings) -> None:
        self._port = port
        self._settings = settings
        self._envelope = build_sdp(host, port, 0, "PCMU", session_id=str(secrets.randbits(31)))
        self._version = 0
        self._last: list[MediaDescription] = []
        self._keys: dict[str, Crypto] = {}  # in the last, by suite

    def key_for(self, terms: Terms) -> Crypto | None:
        """Ours, once `terms` have been answered or are an answer."""
        return self._keys[terms.crypto.suite] if terms.crypto else None

    def first_offer(self, srtp: SrtpOffer) -> str:
        names = self._settings.codecs
        formats = [_audio_format(_PAYLOAD_TYPES[name], CODECS[name]) for name in names]
        clock_rates = sorted({listed.clock_rate for listed in formats})
        formats += [_key_format(_KEY_TYPES[rate], rate) for rate in clock_rates]
        suites = OFFERED_SUITES if srtp != "none" else ()
        self._keys = {suite: Crypto.new(tag, suite) for tag, suite in enumerate(suites, 1)}
        profile = "RTP/SAVP" if srtp == "only" else "RTP/AVP"
        return self._versioned([self._stream(profile, formats, USUAL_PACKET_MS, "sendrecv")])

    def later_offer(self, current: Terms) -> str:
        """The same streams, numbers and key, and no longer on hold."""
        return self._mirror(current, "sendrecv")

    def answer(self, offered: Terms, current: Terms | None) -> str:
        """A new key may be a new phone's, which would not know how many packets ours has seen."""
        if not current or offered.crypto != current.crypto:
            self._keys = {}
        return self._mirror(offered, _ANSWERS.get(offered.direction, offered.direction))

    def read_answer(self, text: str, signalling_host: str) -> Terms:
        """It may give a format another number than our offer did, and ours is what it sends."""
        terms = read_terms(text, signalling_host, self._settings, is_answer=True)
        if terms.crypto and terms.crypto.suite not in self._keys:
            if terms.needs_srtp or self._keys:
                raise InvalidInputError("it answered with SRTP of a kind that was not offered")
            terms = replace(terms, crypto=None)
        offer = next(media for media in self._last if media.port)
        our_keys = {listed.payload_type for listed in key_formats(offer)}
        theirs = {n: codec for n, codec in terms.audio_types.items() if n not in our_keys}
        heard = theirs | audio_types(offer, self._settings)
        return replace(terms, audio_types=heard, key_types=terms.key_types | our_keys)

    def _mirror(self, terms: Terms, direction: str) -> str:
        formats = [_audio_format(terms.payload_type, terms.codec)]
        if keys := terms.key_events:
            formats.append(_key_format(keys.payload_type, keys.clock_rate))
        if theirs := terms.crypto:
            ours = self._keys.get(theirs.suite) or Crypto.new(theirs.tag, theirs.suite)
            self._keys = {theirs.suite: replace(ours, tag=theirs.tag)}
        else:
            self._keys = {}
        # Port 0 turns the other streams down.
        streams = [MediaDescription(m.media, 0, m.proto, m.formats) for m in terms.sdp.media]
        profile = streams[terms.stream].proto
        streams[terms.stream] = self._stream(profile, formats, terms.packet_ms, direction)
        return self._versioned(streams)

    def _stream(
        self, profile: str, formats: list[Format], packet_ms: int, direction: str
    ) -> MediaDescription:
        valued = {
            "rtpmap": [_rtpmap(listed) for listed in formats],
            "fmtp": [f"{listed.payload_type} {listed.fmtp}" for listed in formats if listed.fmtp],
            "ptime": [str(packet_ms)],
            "crypto": [key.line() for key in self._keys.values()],
        }
        attributes = {name: values for name, values in valued.items() if values}
        attributes[direction] = []
        numbers = [str(listed.payload_type) for listed in formats]
        return MediaDescription(
            "audio", self._port, profile, numbers, attributes=attributes, codecs=formats
        )

    def _versioned(self, streams: list[MediaDescription]) -> str:
        self._version += streams != self._last
        self._last = streams
        origin = replace(self._envelope.origin, session_version=str(self._version))
        return serialize_sdp(replace(self._envelope, origin=origin, media=streams))
