"""Finds each press of a key in RFC 4733's packets, of which any may be lost, late or repeated."""

from dataclasses import dataclass

from aiortp import DtmfEvent, RtpPacket

_REPLAY_SECONDS = 0.5  # after a press has ended, before its timestamp can start another
_LONGEST_SEGMENT = 0xFFFF  # samples
_REMEMBERED = 16


@dataclass
class _Press:
    first_duration: int  # samples, as in its first packet to arrive
    duration: int = 0
    ended: bool = False
    heard_at: float = 0.0


class KeyEvents:
    def __init__(self) -> None:
        self._presses: dict[tuple[int, int], _Press] = {}  # by timestamp and key, the newest last

    def pressed(self, packet: RtpPacket, now: float) -> str:
        """The key, if this is the first that we hear of a press."""
        event = DtmfEvent.parse(packet.payload)
        press = self._presses.pop((packet.timestamp, event.event), None)
        if press and self._is_replay(press, packet, event, now):
            press = None
        press = press or self._continued(packet, event)
        key = "" if press else event.digit
        press = press or _Press(event.duration)
        press.duration = max(press.duration, event.duration)
        press.ended |= event.end
        press.heard_at = now
        self._presses[packet.timestamp, event.event] = press
        if len(self._presses) > _REMEMBERED:
            del self._presses[next(iter(self._presses))]
        return key

    def _is_replay(self, press: _Press, packet: RtpPacket, event: DtmfEvent, now: float) -> bool:
        """A sender that plays a recorded press, as SIPp does, uses its timestamp again."""
        starts = bool(packet.marker) or (not event.end and event.duration <= press.first_duration)
        return starts and press.ended and now - press.heard_at > _REPLAY_SECONDS

    def _continued(self, packet: RtpPacket, event: DtmfEvent) -> _Press | None:
        """A long press goes on in a new segment, with the timestamp at which the last one ended."""
        for (timestamp, key), press in self._presses.items():
            step = (packet.timestamp - timestamp) % 2**32
            follows = step <= press.duration or step == _LONGEST_SEGMENT
            if key == event.event and follows and not (press.ended or packet.marker):
                return press
        return None
