"""A turn's trace opens when the user starts to speak, so that early work belongs to it."""

from collections.abc import Collection
from dataclasses import dataclass

from opentelemetry.trace import Span

from antiphon.runtime.telemetry import start_root, traceparent
from antiphon.v1.common_pb2 import StreamContext

from ..clock import Clock


@dataclass
class Utterance:
    """What a turn starts from. A typed or scripted turn has one with no speech."""

    trace: Span
    end: float | None = None  # of its speech, on the input's audio clock, once it has paused
    paused_at: float = 0.0  # when the pause reached the gateway
    position: float = 0.0  # the input's audio clock then
    silence: float = 0.0  # seconds from the last speech to then
    vad_silence: float = 0.0  # the same by the VAD, which the predictor's trigger is set by
    confirmed: bool = False  # its reply ends the trace


class Utterances:
    def __init__(self, context: StreamContext, clock: Clock) -> None:
        self.open: Utterance | None = None  # being said
        self._context = context
        self._clock = clock
        self._waiting: list[Utterance] = []  # said, and queued behind other turns

    def _new(self, identity: str = "") -> Utterance:
        trace = start_root("turn", identity)
        trace.set_attributes(
            {"session.id": self._context.session_id, "tenant": self._context.tenant}
        )
        return Utterance(trace, paused_at=self._clock())

    @property
    def traceparent(self) -> str:
        return traceparent(self.open.trace) if self.open else ""

    def begin(self, identity: str) -> None:
        self.open = self.open or self._new(identity)

    def of(self, speech: tuple[float, float] | None) -> Utterance:
        """For the turn with this speech."""
        known = (*self._waiting, *filter(None, [self.open]))
        return next((u for u in known if speech and u.end == speech[1]), None) or self._new()

    def end(self, still_waiting: Collection[float] = ()) -> None:
        """Keeps only those whose speech ends at one of `still_waiting`; the rest led to no turn."""
        known, self.open = (*self._waiting, *filter(None, [self.open])), None
        self._waiting = [u for u in known if u.end in still_waiting]
        for unused in (u for u in known if u.end not in still_waiting and not u.confirmed):
            unused.trace.set_attribute("turn.outcome", "no turn")
            unused.trace.end()
