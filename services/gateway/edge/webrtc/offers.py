"""What an offer must hold. aiortc would find some of this out only later, in a task of its own."""

from aiortc.rtcpeerconnection import get_bundle_mids, is_rejected
from aiortc.sdp import SessionDescription

from antiphon.core.errors import InvalidInputError, LimitError

_MAX_CHARS = 64_000
# aiortc's parser raises whatever a damaged line happens to cause.
_DAMAGE = AssertionError, AttributeError, LookupError, TypeError, ValueError


def checked_offer(sdp: str) -> SessionDescription:
    if len(sdp) > _MAX_CHARS:
        raise LimitError(f"the offer is longer than {_MAX_CHARS} characters")
    try:
        offer = SessionDescription.parse(sdp)
    except _DAMAGE:
        raise InvalidInputError("the offer is not valid SDP") from None
    if missing := _what_is_missing(offer):
        raise InvalidInputError(f"the offer needs {missing}")
    return offer


def _what_is_missing(offer: SessionDescription) -> str:
    kinds = sorted(media.kind for media in offer.media)
    if kinds not in (["audio"], ["application", "audio"]):
        return "one audio section, and besides that at most a data channel"
    mids, bundled = [media.rtp.muxId for media in offer.media], get_bundle_mids(offer)
    if not all(mids):
        return "a mid in each section"
    if (bundled or len(mids) > 1) and sorted(bundled) != sorted(mids):
        return "one BUNDLE of all its sections"
    for media in offer.media:
        if not (media.dtls and media.dtls.fingerprints):
            return "a DTLS fingerprint and setup role"
        if media.kind == "application" and not media.sctp_port:
            return "an sctp-port"
        codecs = {(codec.mimeType.lower(), codec.clockRate) for codec in media.rtp.codecs}
        if media.kind == "audio" and (is_rejected(media) or ("audio/opus", 48_000) not in codecs):
            return "the Opus codec"
    return ""
