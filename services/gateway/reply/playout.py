"""A reply's way out. It is held until confirmed, paced, and paused; and it knows what was heard."""

import asyncio
import enum
import math
from collections import deque
from collections.abc import Callable
from typing import Any

from prometheus_client import Counter

from antiphon.audio.levels import first_audible
from antiphon.audio.pcm import AudioFormat, decode
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import WordTiming
from antiphon.voice.timing import delay

from ..clock import wait_at_most
from ..line import Line
from .hops import Hops
from .playback import Playback, Spoken, heard_text

_GAPS = Counter("antiphon_playback_gaps", "Times that audio was sent after the last had played")
_GAP_SECONDS = Counter("antiphon_playback_gap_seconds", "The length of those gaps")

# Seconds of speech rendered ahead of playback. More would take CPU from other callers, for audio
# that an interruption may throw away. The stages' lookahead uses up about 0.2 s of each.
_LEAD_WHILE_HELD, _LEAD = 0.6, 1.5


class State(enum.Enum):
    HELD = enum.auto()
    PLAYING = enum.auto()
    PAUSED = enum.auto()
    OVER = enum.auto()


class Playout:
    """Positions are seconds of the reply's audio."""

    def __init__(self, line: Line, turn_id: int, hops: Hops) -> None:
        self.state = State.HELD
        self.text = ""
        self._line = line
        self._turn_id = turn_id
        self._hops = hops
        self._playback = Playback(line.client_reports)
        self._words: list[WordTiming] = []
        self._held: deque[pb.ConverseResponse] = deque()
        self._rendered = 0.0  # by the tokens passed on
        self._received = 0.0
        self._unspoken = 0, 0  # a stretch of the text
        self._passage_offset = 0  # in the text
        self._passage_start = 0.0
        self._answer_start = math.inf  # what comes before it is filler, which TTFA does not count
        self._cushioned = False
        self._answer_sent = False
        self._answer_audible = False
        self._changed = asyncio.Event()

    @property
    def sounded(self) -> bool:
        return self._playback.sent > 0

    @property
    def heard(self) -> str:
        seconds = self._playback.heard(self._line.clock())
        return self._without_unspoken(heard_text(self.text, self._words, seconds))

    @property
    def said(self) -> str:
        """Once it has all played."""
        return self._without_unspoken(self.text)

    @property
    def spoken(self) -> Spoken:
        return Spoken(self.text, self._words, self._playback.sent)

    @property
    def has_answer(self) -> bool:
        return self._received > self._answer_start

    def post(self, **event: Any) -> None:
        """Ahead of whatever is held."""
        self._line.responses.post(pb.ConverseResponse(turn_id=self._turn_id, **event))

    def start(self) -> None:
        self.state = State.PLAYING
        self._release()

    def set_paused(self, paused: bool) -> None:
        if self.state is not (State.PLAYING if paused else State.PAUSED):
            return
        self.state = State.PAUSED if paused else State.PLAYING
        self._line.echo.paused = paused
        self._playback.set_paused(paused, self._line.clock())
        self.post(**{"paused": pb.Paused()} if paused else {"resumed": pb.Resumed()})
        self._release()

    def played(self, seconds: float) -> None:
        self._playback.report(seconds, self._line.clock())
        self.wake()

    def wake(self) -> None:
        self._changed.set()

    def close(self, cut_off: bool) -> None:
        if cut_off and self.state is not State.HELD:
            self._line.echo.clear()
            self._line.quiet_at = 0.0
        self.state = State.OVER

    def begin_passage(self) -> None:
        self._passage_offset = len(self.text)
        self._passage_start = self._received

    def drop_unspoken(self) -> None:
        """After speech has failed: the words that got no audio are no part of the reply."""
        self._words = [word for word in self._words if word.start + word.end <= 2 * self._received]
        spoken = heard_text(self.text, self._words, self._received)
        self._unspoken = len(spoken), len(self.text)
        self._rendered = self._received

    def begin_answer(self) -> None:
        """This passage is no filler."""
        self._answer_start = min(self._answer_start, self._passage_start)

    def end_passage(self) -> None:
        if self._received == self._answer_start:  # its text made no sound
            self._answer_start = math.inf
        if self._received:
            self._stop_buffering()
            self._release()

    async def add_text(self, delta: str) -> None:
        self.text += delta
        await self._hold(reply_text=delta)

    async def add_alignment(self, seconds: float, alignment: pb.Alignment) -> None:
        """`seconds` more is about to be rendered. This waits until it is nearly needed."""
        await self._wait(self._too_far_ahead)
        self._rendered += seconds
        for word in alignment.words:
            word.offset += self._passage_offset
        delay(alignment.words, alignment.visemes, self._passage_start)
        self._words += alignment.words
        if alignment.words or alignment.visemes:
            await self._hold(alignment=alignment)

    async def add_audio(self, chunk: pb.AudioChunk) -> None:
        self._line.sample_rate = chunk.sample_rate
        self._received += self._seconds(chunk)
        if self._received >= self._line.cushion():
            self._stop_buffering()
        await self._hold(audio=chunk)

    async def finish(self) -> None:
        """Returns once everything has played."""
        self._stop_buffering()
        await self._hold(audio_ended=pb.AudioEnded())
        await self._wait(self._still_playing)
        if self._line.stepwise and self.sounded:
            now = self._line.clock()
            self._line.quiet_at = now + self._playback.remaining(now)

    def _without_unspoken(self, text: str) -> str:
        start, end = self._unspoken
        if start == end:
            return text
        return f"{text[:start]} {text[end:].lstrip()}".strip()

    def _seconds(self, chunk: pb.AudioChunk) -> float:
        return len(chunk.data) / self._line.synthesizer.output.frame_bytes / chunk.sample_rate

    def _stop_buffering(self) -> None:
        self._cushioned = True
        self._hops.reached("buffering")

    async def _hold(self, **event: Any) -> None:
        await self._line.responses.room()
        self._held.append(pb.ConverseResponse(turn_id=self._turn_id, **event))
        self._release()

    def _release(self) -> None:
        while self._held and self.state is State.PLAYING:
            if self._held[0].HasField("audio"):
                if not self._cushioned:
                    break
                self._play(self._held[0].audio)
            self._line.responses.post(self._held.popleft())
        self.wake()

    def _play(self, chunk: pb.AudioChunk) -> None:
        line = self._line
        if not self.sounded:
            line.situations.reply_sounded()
            line.echo.clear()  # of audio that a silent microphone never used up
        self._measure(chunk)
        self._playback.add(self._seconds(chunk), line.clock())
        if not line.interruptible:
            line.quiet_at = max(line.quiet_at, line.clock()) + self._seconds(chunk)
        elif line.has_microphone:
            line.echo.play(
                chunk.data, AudioFormat(chunk.sample_rate, line.synthesizer.output.encoding)
            )

    def _measure(self, chunk: pb.AudioChunk) -> None:
        """Waiting for a tool between two passages is no gap."""
        sent = self._playback.sent
        gap = self._playback.dry(self._line.clock())
        if gap and sent > self._passage_start + 1e-3:
            _GAPS.inc()
            _GAP_SECONDS.inc(gap)
        if self._answer_audible or sent + 1e-3 < self._answer_start:
            return
        if not self._answer_sent:
            self._answer_sent = True
            self.post(latency=self._hops.finish())
        loud = first_audible(decode(chunk.data, self._line.synthesizer.output.encoding))
        if loud is not None:
            self._answer_audible = True
            self._hops.audible_after(sent - self._answer_start + loud / chunk.sample_rate)

    async def _wait(self, seconds_left: Callable[[], float]) -> None:
        """Until `seconds_left` is none. It counts down only while the reply plays."""
        while (left := seconds_left()) > 0:
            self._changed.clear()
            await wait_at_most(self._changed, left if self.state is State.PLAYING else math.inf)

    def _too_far_ahead(self) -> float:
        if self.state is State.HELD:
            return self._rendered - _LEAD_WHILE_HELD
        if not self._line.interruptible:
            return 0
        return self._rendered - self._playback.position(self._line.clock()) - _LEAD

    def _still_playing(self) -> float:
        if self.state is not State.PLAYING:
            return math.inf
        if self._line.stepwise or not self._line.interruptible:
            return 0
        return self._playback.remaining(self._line.clock())
