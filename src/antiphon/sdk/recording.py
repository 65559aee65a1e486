"""Plays a recording into a conversation as a microphone would, and times the answers."""

import asyncio
import itertools
import time
from typing import Any

import numpy as np

from ..audio.levels import FRAME, speech_end
from ..audio.pcm import ASR_RATE, Samples, encode
from ..core.errors import UnavailableError
from ..net.rpc import together
from .client import Client
from .conversation import Conversation
from .events import Alignment, Audio, Fault, Latency, ToolEvent, Transcript, TurnEnded, TurnStarted
from .results import Answer

_LONGEST_SILENCE = 3.0  # seconds after the recording; more than any endpoint waits
_VAD_ERROR = 0.1  # seconds by which the server may place the end of speech too early
_FAST_PACKET = 25 * FRAME


class Replay:
    def __init__(self, samples: Samples, fast: bool = False) -> None:
        self.answers: dict[int, Answer] = {}  # by turn id
        self.superseded: list[Answer] = []  # turns that the speaker went on from
        self._samples, self._fast = samples, fast
        self._packet = _FAST_PACKET if fast else FRAME
        self._sent_at: list[float] = []  # by packet
        self._starts: dict[int, TurnStarted] = {}
        self._latencies: dict[int, Latency] = {}
        self._tools: dict[str, ToolEvent] = {}  # by id, since the last turn that was answered
        self._answered_until = -1.0  # seconds of the recording
        self._in_utterance = False
        self._last_sound = speech_end(samples)

    async def run(self, client: Client, **options: Any) -> list[Answer]:
        """Sent fast, a recording would talk over every reply, so then nothing interrupts."""
        options = {"reconnect_s": 0} | options  # a resumed call's times could not be compared
        async with client.converse(barge_in=not self._fast, greeting="", **options) as conversation:
            await together(self._send(conversation), self._receive(conversation))
        for turn_id, answer in self.answers.items():
            self._time(turn_id, answer)
        return list(self.answers.values())

    def sent_at(self, sample: int) -> float:
        """When the samples before `sample` had been sent, on the monotonic clock."""
        return self._sent_at[min(max(0, sample - 1) // self._packet, len(self._sent_at) - 1)]

    async def _send(self, conversation: Conversation) -> None:
        silence = np.zeros(int(_LONGEST_SILENCE * ASR_RATE), np.float32)
        audio, start = np.concatenate([self._samples, silence]), time.monotonic()
        for end in itertools.count(self._packet, self._packet):
            if end > len(audio) or (end - self._packet >= len(self._samples) and self._all_heard()):
                break
            if not self._fast:
                await asyncio.sleep(start + end / ASR_RATE - time.monotonic())
            await conversation.send_audio(encode(audio[end - self._packet : end]))
            self._sent_at.append(time.monotonic())
        await conversation.end()

    def _all_heard(self) -> bool:
        reaches_the_end = (self._answered_until + 3 * _VAD_ERROR) * ASR_RATE >= self._last_sound
        return reaches_the_end and not self._in_utterance

    async def _receive(self, conversation: Conversation) -> None:
        async for event in conversation:
            match event:
                case Transcript():
                    self._in_utterance = not event.final
                case TurnStarted():
                    if earlier := self.answers.pop(event.continues_turn_id, None):
                        self.superseded.append(earlier)
                    self.answers[event.turn_id] = Answer(event.transcript, event.trace_id)
                    self.answers[event.turn_id].speech_end = event.speech_end
                    self.answers[event.turn_id].confidence = event.confidence
                    self.answers[event.turn_id].language = event.language
                    self._starts[event.turn_id] = event
                    self._answered_until = event.speech_end
                case Audio() | Alignment():
                    self.answers[event.turn_id].speech.add(event)
                case ToolEvent():
                    self._tools.pop(event.id, None)  # the order is that of their last events
                    self._tools[event.id] = event
                case Fault():
                    raise UnavailableError(event.error)
                case Latency():
                    self._latencies[event.turn_id] = event
                case TurnEnded():
                    answer = self.answers[event.turn_id]
                    answer.reply, answer.error = event.reply, event.error
                    answer.interrupted = event.interrupted
                    answer.tools = list(self._tools.values())
                    if event.reply or not event.interrupted:
                        self._tools = {}

    def _time(self, turn_id: int, answer: Answer) -> None:
        speech, started = answer.speech, self._starts[turn_id]
        if speech.audible_at is None or speech.first_packet_at is None:
            return
        if turn_id not in self._latencies:  # it was only an apology
            return
        first, last = (
            int(s * ASR_RATE) for s in (started.speech_start, started.speech_end + _VAD_ERROR)
        )
        first -= first % FRAME
        spoke_at = self.sent_at(first + speech_end(self._samples[first:last]))
        latency = self._latencies[turn_id]
        paused_at = self.sent_at(round(latency.input_position * ASR_RATE))
        hops = {"endpointing": 0.0} | latency.hops
        hops["transport"] = (speech.first_packet_at - paused_at) * 1000 - sum(latency.hops.values())
        hops["endpointing"] += (paused_at - spoke_at) * 1000
        hops["leading_silence"] = (speech.audible_at - speech.first_packet_at) * 1000
        answer.hops = {name: round(milliseconds, 1) for name, milliseconds in hops.items()}
        answer.ttfa_ms = round(sum(answer.hops.values()), 1)
