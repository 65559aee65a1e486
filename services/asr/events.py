"""Writes one stream's responses, with their times on the caller's clock."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from antiphon.recognition.features import RATE
from antiphon.recognition.whisper.word_times import TimedWord
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import SpeechIgnored, Transcript, WordTiming

from .detector import SpeechDetector
from .utterance import UtteranceBuffer


class EventWriter:
    def __init__(self, emit: Callable[[RecognizeResponse], None], clock: SpeechDetector) -> None:
        self._emit = emit
        self._clock = clock

    def speech_started(self, utterance: UtteranceBuffer) -> None:
        self._send(speech_started=SpeechStarted(utterance_id=utterance.number))

    def partial(self, utterance: UtteranceBuffer, text: str) -> None:
        transcript = self._transcript(utterance, text)
        transcript.stable = utterance.stable
        self._send(transcript=transcript, reading=utterance.latest_text)

    def pause(self, utterance: UtteranceBuffer, text: str) -> None:
        self._send(pause=self._transcript(utterance, text))

    def draft(self, utterance: UtteranceBuffer, text: str) -> None:
        self._send(draft=self._transcript(utterance, text))

    def final(self, utterance: UtteranceBuffer, text: str, words: Sequence[TimedWord]) -> None:
        final = self._transcript(utterance, text)
        final.final = True
        final.stable = text
        final.confidence = round(utterance.confidence, 2) if text else 0
        final.words.extend(self._timings(final, words))
        self._send(transcript=final)

    def sustained(self) -> None:
        self._send(mark=0, sustained=True)

    def ignored(self, start: int, end: int) -> None:
        seconds = self._clock.seconds
        speech = SpeechIgnored(reason="bystander", start=seconds(start), end=seconds(end))
        self._send(mark=0, ignored=speech)

    def mark(self, number: int) -> None:
        self._send(mark=number)

    def _send(self, **event: Any) -> None:
        self._emit(RecognizeResponse(position=self._clock.seconds(self._clock.position), **event))

    def _transcript(self, utterance: UtteranceBuffer, text: str) -> Transcript:
        return Transcript(
            utterance_id=utterance.number,
            text=text,
            start=self._clock.seconds(utterance.start),
            end=self._clock.seconds(utterance.speech_end),
            language=utterance.language if text else "",
        )

    def _timings(self, final: Transcript, words: Sequence[TimedWord]) -> Iterator[WordTiming]:
        def within_final(seconds: float) -> float:
            return min(max(seconds - self._clock.padding / RATE, final.start), final.end)

        offset = 0
        for word in words:
            offset = final.text.index(word.text, offset)
            start = within_final(word.start)
            yield WordTiming(text=word.text, offset=offset, start=start, end=within_final(word.end))
            offset += len(word.text)
