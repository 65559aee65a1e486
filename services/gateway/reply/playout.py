"""A reply's way out. It is held until confirmed, paced, ducked and paused."""

import asyncio
import enum
import math
from collections import deque
from collections.abc import Callable
from typing import Any

from prometheus_client import Counter

from antiphon.audio.fader import DUCKED_GAIN
from antiphon.audio.levels import first_audible
from antiphon.audio.pcm import AudioFormat, decode
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import WordTiming
from antiphon.voice.timing import delay

from ..clock import SHORTEST_WAIT, wait_at_most
from ..scope import Scope
from .hops import Hops
from .output import Output
from .pacer import Pacer
from .playback import Playback, Spoken, Volume, heard_text
from .voice import Voice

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

    def __init__(
        self, scope: Scope, turn_id: int, hops: Hops, voice: Voice, output: Output
    ) -> None:
        self.state = State.HELD
        self.text = ""
        self._scope = scope
        self._voice = voice
        self._output = output
        self._turn_id = turn_id
        self._hops = hops
        self._playback = Playback(output.client_reports)
        self._volume = Volume.FULL
        self._pacer = Pacer()
        self._next_send: asyncio.TimerHandle | None = None
        self._may_duck = False
        self._all_rendered = False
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
    def position(self) -> float:
        return self._playback.position(self._scope.clock())

    @property
    def heard(self) -> str:
        seconds = self._playback.heard(self._scope.clock())
        return self._without_unspoken(heard_text(self.text, self._words, seconds))

    @property
    def said(self) -> str:
        """Once it has all played."""
        return self._without_unspoken(self.text)

    @property
    def spoken(self) -> Spoken:
        return Spoken(self.text, self._words, self._received)

    @property
    def has_answer(self) -> bool:
        return self._received > self._answer_start

    def start(self, started: pb.TurnStarted, may_duck: bool) -> None:
        self._may_duck = may_duck
        if started.transcript:
            self._output.user_took_turn()
        self._post(turn_started=started)
        self.state = State.PLAYING
        self._release()

    def set_volume(self, volume: Volume) -> None:
        if volume is self._volume or self.state in (State.HELD, State.OVER):
            return
        self._volume = volume
        paused = volume is Volume.PAUSED
        self.state = State.PAUSED if paused else State.PLAYING
        for playback in (self._playback, self._pacer.playback):
            playback.set_paused(paused, self._scope.clock())
        gain = 1.0 if volume is Volume.FULL else DUCKED_GAIN
        clients_gain, self._pacer.fader.gain = (gain, 1) if self._output.client_ducks else (1, gain)
        self._output.set_volume(paused, clients_gain)
        match volume:
            case Volume.FULL:
                self._post(resumed=pb.Resumed())
            case Volume.DUCKED:
                self._post(ducked=pb.Ducked(gain=clients_gain))
            case Volume.PAUSED:
                self._post(paused=pb.Paused())
        self._release()

    def played(self, seconds: float) -> None:
        self._playback.report(seconds, self._scope.clock())
        self.wake()

    def wake(self) -> None:
        self._changed.set()

    def close(self, said: str | None) -> None:
        """`said` is None if it is cut off."""
        if said is None:
            self._output.cut_off()
        if self.sounded:
            self._output.last_sound(said)
        if self._next_send:
            self._next_send.cancel()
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
        self._received += self._voice.seconds_of(chunk)
        if self._received >= self._output.cushion:
            self._stop_buffering()
        await self._hold(audio=chunk)

    async def finish(self) -> None:
        """Returns once everything has played."""
        self._stop_buffering()
        self._all_rendered = True
        self._release()
        await self._wait(lambda: math.inf if self._held or self._pacer else 0)
        await self._hold(audio_ended=pb.AudioEnded())
        await self._wait(self._still_playing)
        if self.sounded:
            self._output.all_sent(self._playback.remaining(self._scope.clock()))

    def _post(self, **event: Any) -> None:
        """Ahead of whatever is held."""
        self._scope.tell(turn_id=self._turn_id, **event)

    def _without_unspoken(self, text: str) -> str:
        start, end = self._unspoken
        if start == end:
            return text
        return f"{text[:start]} {text[end:].lstrip()}".strip()

    def _stop_buffering(self) -> None:
        self._cushioned = True
        self._hops.reached("buffering")

    async def _hold(self, **event: Any) -> None:
        await self._scope.outbox.room()
        self._held.append(pb.ConverseResponse(turn_id=self._turn_id, **event))
        self._release()

    def _release(self) -> None:
        while self._held and self.state is State.PLAYING:
            if not self._held[0].HasField("audio"):
                self._scope.outbox.post(self._held.popleft())
            elif self._cushioned:
                chunk = self._held.popleft().audio
                self._pacer.add(chunk.data, self._format_of(chunk))
                self._send_due_audio()
            else:
                break
        self._send_due_audio()
        self.wake()

    def _send_due_audio(self) -> None:
        if self._next_send:
            self._next_send.cancel()
        if self.state is not State.PLAYING:
            return
        now = self._scope.clock()
        # If a turn ends once it is sent, its calls of tools must not wait for its last words.
        hurries = self._all_rendered and not self._output.waits_for_playback
        lead = self._output.lead if self._may_duck and not hurries else math.inf
        for chunk in self._pacer.due(now, lead):
            self._play(chunk)
            self._post(audio=chunk)
        if self._pacer:
            wait = max(SHORTEST_WAIT, self._pacer.next_due(now, lead))
            self._next_send = asyncio.get_running_loop().call_later(wait, self._release)

    def _format_of(self, chunk: pb.AudioChunk) -> AudioFormat:
        return AudioFormat(chunk.sample_rate, self._voice.output.encoding)

    def _play(self, chunk: pb.AudioChunk) -> None:
        if not self.sounded:
            self._output.first_sound()
        self._measure(chunk)
        self._playback.add(self._voice.seconds_of(chunk), self._scope.clock())
        self._output.play(chunk.data, self._format_of(chunk))

    def _measure(self, chunk: pb.AudioChunk) -> None:
        """Waiting for a tool between two passages is no gap."""
        sent = self._playback.sent
        gap = self._playback.dry(self._scope.clock())
        if gap and sent > self._passage_start + 1e-3:
            _GAPS.inc()
            _GAP_SECONDS.inc(gap)
        if self._answer_audible or sent + 1e-3 < self._answer_start:
            return
        if not self._answer_sent:
            self._answer_sent = True
            self._post(latency=self._hops.finish())
        loud = first_audible(decode(chunk.data, self._voice.output.encoding))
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
        if not self._output.is_paced:
            return 0
        return self._rendered - self.position - _LEAD

    def _still_playing(self) -> float:
        if self.state is not State.PLAYING:
            return math.inf
        if not self._output.waits_for_playback:
            return 0
        return self._playback.remaining(self._scope.clock())
