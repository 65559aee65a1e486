"""Where a turn's time to first audio went, as consecutive stretches on the gateway's clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

from antiphon.runtime.streams import AGENT, EDGE
from antiphon.runtime.telemetry import exemplar, latency_histogram, start_span, traceparent
from antiphon.v1.gateway_pb2 import Hop, Latency

from ..clock import Clock
from ..input.utterances import Utterance

_HOP_SECONDS = latency_histogram(
    "antiphon_hop_seconds", "Time on the path to first audio", "agent", "edge", "hop"
)
_TTFA_SECONDS = latency_histogram(
    "antiphon_ttfa_seconds", "End of speech to first audible sound", "agent", "edge"
)

# In order. The last is the wait, with the audio ready, for the silence that confirms the turn.
_HOPS = ("asr", "tool", "llm", "lm", "acoustic", "vocoder", "buffering", "endpointing")
_LATER_HOPS = ("leading_silence", "transport")  # known only once that audio has gone
_JITTER_HOP = "jitter_buffer"  # before the others, on a line that has one

# Seconds for which the edge held back the audio at a position of the input.
BufferDelay = Callable[[float], float]
BUFFER_DELAY = ContextVar[BufferDelay | None]("buffer_delay", default=None)  # of this task's call


def _labels() -> tuple[str, str]:
    """Of this task's call."""
    return AGENT.get() or "none", EDGE.get()


def start_latency_series() -> None:
    """As a call begins, since a rate needs a zero to rise from."""
    _TTFA_SECONDS.labels(*_labels())
    for hop in (_JITTER_HOP, *_HOPS, *_LATER_HOPS):
        _HOP_SECONDS.labels(*_labels(), hop)


class Hops:
    def __init__(self, utterance: Utterance, clock: Clock, session_id: str) -> None:
        self.silence = utterance.vad_silence
        self.utterance = utterance
        self.clock = clock
        self._exemplar = exemplar(utterance.trace, session_id)
        self._utterance = replace(utterance)  # as it is now: a later pause changes it
        self._ends = {"asr": self.clock()}
        self._waits: list[tuple[str, float, float]] = []  # (hop, start, end)
        self._written = [(0, 0.0)]  # (code points so far, when)
        self._later: dict[str, float] = {}  # seconds
        self._seconds = dict.fromkeys(_HOPS, 0.0)
        self._buffer_delay = BUFFER_DELAY.get()
        self._stretched: list[tuple[str, float, float]] = []  # (hop, start, end)

    def speech_ended(self, spoke_at: float, position: float) -> None:
        """For a reply that was begun before the pause. Work done while the user spoke is free."""
        spoken = self._utterance
        if spoke_at > spoken.paused_at:
            spoken.paused_at, spoken.position = spoke_at, position
        spoken.silence = spoken.paused_at - spoke_at

    def text_arrived(self, length: int) -> None:
        if "lm" not in self._ends:
            self._written.append((self._written[-1][0] + length, self.clock()))

    def tokens_arrived(self, text_read: int) -> None:
        """The llm hop ends with the last text that the speech LM needed before it could start."""
        if "lm" not in self._ends:
            needed = (at for length, at in self._written if length >= text_read > 0)
            self._ends["llm"] = next(needed, self._written[-1][1])
            self.reached("lm")

    @contextmanager
    def waiting(self, hop: str) -> Iterator[None]:
        """Time inside the llm hop that belongs to another."""
        start = self.clock()
        yield
        if "lm" not in self._ends:
            self._waits.append((hop, start, self.clock()))

    def _stretches(self) -> Iterator[tuple[str, float]]:
        """(hop, its end), in order."""
        for hop in _HOPS:
            if hop == "llm":
                written = self._ends.get("llm", 0)
                for other, start, end in sorted(self._waits, key=lambda wait: wait[1]):
                    yield from (("llm", min(start, written)), (other, min(end, written)))
            yield hop, self._ends.get(hop, 0)

    def reached(self, hop: str) -> None:
        self._ends.setdefault(hop, self.clock())

    def _record(self, hop: str, start: float, end: float) -> None:
        parent = traceparent(self._utterance.trace)
        epoch_ns = time.time_ns() - int(self.clock() * 1e9)
        span = start_span(f"hop.{hop}", parent, epoch_ns + int(start * 1e9))
        span.end(epoch_ns + int(end * 1e9))

    def finish(self) -> Latency:
        """Call as the first audio goes out."""
        self.reached("endpointing")
        start = self._utterance.paused_at
        for hop, end in self._stretches():
            if end > start:
                self._stretched.append((hop, start, end))
                self._seconds[hop] += end - start
                start = end
        if self._buffer_delay and self._utterance.end is not None:
            held = self._buffer_delay(self._utterance.position)
            self._seconds = {_JITTER_HOP: held} | self._seconds
        hops = [Hop(name=hop, milliseconds=length * 1000) for hop, length in self._seconds.items()]
        return Latency(input_position=self._utterance.position, hops=hops)

    def audible_after(self, seconds: float) -> None:
        """Of the reply's audio."""
        self._later.setdefault("leading_silence", seconds)

    def received(self) -> None:
        """The client has the first audio. There and back is the way that its speech came too."""
        if "endpointing" in self._ends:
            self._later.setdefault("transport", self.clock() - self._ends["endpointing"])

    def report(self) -> None:
        """Writes the spans, and a spoken turn's metrics, once no listener is waiting."""
        if "endpointing" not in self._ends:
            return
        spoken, sent = self._utterance, self._ends["endpointing"]
        held = self._seconds.get(_JITTER_HOP, 0.0)
        arrived = spoken.paused_at - held
        if spoken.silence:
            self._record("endpointing", arrived - spoken.silence, arrived)
        if _JITTER_HOP in self._seconds:
            self._record(_JITTER_HOP, arrived, spoken.paused_at)
        for stretch in self._stretched:
            self._record(*stretch)
        for hop, seconds in sorted(self._later.items(), reverse=True):
            self._record(hop, sent, sent := sent + seconds)
        spoken.trace.set_attribute("turn.ttfa_ms", 1000 * (sent - arrived + spoken.silence))
        if spoken.end is not None:
            hops = self._seconds | self._later
            hops["endpointing"] += spoken.silence
            _TTFA_SECONDS.labels(*_labels()).observe(sum(hops.values()), self._exemplar)
            for hop, seconds in hops.items():
                _HOP_SECONDS.labels(*_labels(), hop).observe(seconds)
