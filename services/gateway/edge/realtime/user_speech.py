"""What the conversation hears of the user, as the input buffer's events and transcripts."""

from dataclasses import dataclass, field

from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import Transcript

from ...call.overlaps import Overlap, is_listening_noise, words_of
from .outline import Entry, Outline, message_json
from .schema import SessionOptions
from .wire import Events, new_id

_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_ONSET_SECONDS = 0.1  # by which speech is known to have started


@dataclass
class _Utterance:
    item_id: str
    start: float  # seconds
    told: bool = False  # that it has started
    sent: str = ""  # of its transcript
    heard: Transcript = field(default_factory=Transcript)
    fault: str = ""


class UserSpeech:
    """A client stops its speaker at `speech_started`. So where only words may interrupt, speech
    over a response is told of once it has turned out to be meant, and "mm-hm" never is.
    """

    def __init__(self, outline: Outline, events: Events) -> None:
        self.interruptions = 0  # times that it has told of speech which is to stop a response
        self._outline = outline
        self._events = events
        self._utterance: _Utterance | None = None

    def take(
        self, event: pb.ConverseResponse, session: SessionOptions, agent_speaking: bool
    ) -> None:
        detection = session.audio.input.turn_detection
        utterance = self._utterance
        match event.WhichOneof("kind"):
            case "utterance_started":
                start = max(0, event.utterance_started.position - _ONSET_SECONDS)
                self._utterance = _Utterance(event.utterance_started.item_id, start)
                by_words = detection and detection.type == "semantic_vad"
                may_stop = detection and detection.interrupt_response is not False
                if not (agent_speaking and by_words and may_stop):
                    self._tell_start(session)
            case "turn_ended" if event.turn_ended.interrupted:
                self._tell_start(session)
            case "transcript" if utterance:
                if not agent_speaking and _is_more_than_a_murmur(event.transcript):
                    self._tell_start(session)  # the response is done, but may still be playing
                self._hear(utterance, event.transcript, session)
            case "fault" if utterance:
                utterance.fault = event.fault.error
            case "committed":
                self._commit(event.committed.id, event.committed.content, session)

    def forget(self) -> None:
        self._utterance = None

    def _tell_start(self, session: SessionOptions) -> None:
        if not (utterance := self._utterance) or utterance.told or utterance.heard.final:
            return
        utterance.told = True
        if detection := session.audio.input.turn_detection:
            self.interruptions += detection.interrupt_response is not False
            self._of_buffer(
                "speech_started", utterance, audio_start_ms=round(utterance.start * 1000)
            )

    def _tell_stop(self, utterance: _Utterance, session: SessionOptions) -> None:
        if session.audio.input.turn_detection:
            self._of_buffer(
                "speech_stopped", utterance, audio_end_ms=round(utterance.heard.end * 1000)
            )

    def _hear(self, utterance: _Utterance, heard: Transcript, session: SessionOptions) -> None:
        utterance.heard = heard
        if not utterance.told:
            return
        if heard.final:
            self._tell_stop(utterance, session)
        elif _wants_transcripts(session):
            self._extend(utterance, heard.stable)
        if heard.final and utterance.fault and not heard.text:
            error = {"type": "server_error", "code": "unavailable", "message": utterance.fault}
            self._of_transcript("failed", utterance, error=error)

    def _extend(self, utterance: _Utterance, text: str) -> None:
        """A delta cannot be taken back. Where a later reading differs, `completed` corrects it."""
        if text.startswith(utterance.sent) and text != utterance.sent:
            self._of_transcript("delta", utterance, delta=text.removeprefix(utterance.sent))
            utterance.sent = text

    def _commit(self, item_id: str, words: str, session: SessionOptions) -> None:
        utterance = self._utterance
        if not utterance or utterance.item_id != item_id:  # the client has committed silence
            utterance = _Utterance(item_id, 0, told=True)
        if not utterance.told:
            utterance.heard.final = False
            self._tell_start(session)
            self._tell_stop(utterance, session)
        self._utterance = None
        entry = Entry(item_id, "audio")
        self._outline.insert(entry)
        self._of_buffer("committed", utterance, previous_item_id=self._outline.previous_id(entry))
        self._outline.tell_whole(entry, message_json(entry, "user", None))
        if _wants_transcripts(session):
            self._extend(utterance, words)
            seconds = round(utterance.heard.end - utterance.heard.start, 2)
            usage = {"type": "duration", "seconds": seconds}
            languages = [{"code": utterance.heard.language}] if utterance.heard.language else None
            self._of_transcript(
                "completed", utterance, transcript=words, usage=usage, languages=languages
            )

    def timed_out(self, position: float, seconds: float) -> None:
        """The user has been silent for `seconds`, up to `position`."""
        end = round(position * 1000)
        start = max(0, end - round(seconds * 1000))
        silence = _Utterance(new_id("item"), 0)
        self._of_buffer("timeout_triggered", silence, audio_start_ms=start, audio_end_ms=end)

    def _of_buffer(self, kind: str, utterance: _Utterance, **fields: object) -> None:
        self._events.emit(f"input_audio_buffer.{kind}", item_id=utterance.item_id, **fields)

    def _of_transcript(self, kind: str, utterance: _Utterance, **fields: object) -> None:
        where = {"item_id": utterance.item_id, "content_index": 0}
        self._events.emit(f"{_TRANSCRIPTION}.{kind}", **where, **fields)


def _is_more_than_a_murmur(heard: Transcript) -> bool:
    overlap = Overlap("", 0, language=heard.language or "en")
    return len(words_of(heard.text)) > 1 and not is_listening_noise(heard.text, overlap)


def _wants_transcripts(session: SessionOptions) -> bool:
    return session.type == "transcription" or session.audio.input.transcription is not None
