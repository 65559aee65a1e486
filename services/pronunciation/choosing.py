"""A word's best pronunciations, from every time that it was said and from how it is spelled."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from antiphon.pronunciation.entries import MAX_CHOICES
from antiphon.pronunciation.phoneme_recognizer import PhonemeRecognizer
from antiphon.pronunciation.phones import PRIMARY, Sound, phones_of, sound_of
from antiphon.pronunciation.spelling import folded, spelled_out
from antiphon.pronunciation.spelling_model import SpellingModel
from antiphon.pronunciation.verifier import WhisperVerifier
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import VoiceFolder

from .candidates import Evidence, Ranking, agree
from .g2p import default_slots
from .recording import LessonRecording

_DOUBT = 1.2  # nats within which another candidate is offered


@dataclass(frozen=True)
class _Consulted:
    """A recording, with what Whisper makes of it."""

    recording: LessonRecording
    evidence: Evidence
    spelled: dict[Sound, str]  # the slots of what Whisper wrote

    def slots(self, sound: Sound) -> str:
        """As the voice would read Whisper's spelling, if that has the stress which was heard."""
        heard = self.recording.slots(sound)
        spelled = self.spelled.get(sound, heard)
        fits = spelled.count(" ") < len(folded(self.recording.lesson.word))
        return spelled if fits and sounds_alike(spelled, heard) else heard


def sounds_alike(first: str, second: str) -> bool:
    """The same phones, with the same primary stress."""
    ours, theirs = ([(s == PRIMARY, p) for s, p in phones_of(slots)] for slots in (first, second))
    return ours == theirs


def spellings_in(lesson: Lesson) -> set[str]:
    """The word, and any letters of its sentence, which may spell it as it sounds."""
    words = folded(lesson.sentence)
    spelled = {"".join(words[run.start : run.stop]) for run in spelled_out(words)}
    return {" ".join(folded(lesson.word)), *spelled}


class Chooser:
    def __init__(self, recognizer: PhonemeRecognizer, verifier: WhisperVerifier) -> None:
        self._recognizer = recognizer
        self._verifier = verifier
        self._spelling_model = SpellingModel.load()

    def _consult(self, recording: LessonRecording, voice: VoiceFolder) -> _Consulted:
        clip = recording.clip(recording.likeliest)
        written = {}
        spelled = {}
        for text, odds in sorted(self._verifier.spellings(clip).items(), key=lambda item: item[1]):
            if text.isascii():  # espeak-ng would read out the names of another script's letters
                slots = default_slots(text, voice)
                written[sound_of(slots)] = odds
                spelled[sound_of(slots)] = slots
        second = self._recognizer.whisper_head(torch.from_numpy(self._verifier.features(clip)))
        return _Consulted(recording, Evidence((recording.spikes, second.spikes), written), spelled)

    def best(self, recordings: Sequence[LessonRecording], voice: VoiceFolder) -> list[str]:
        """One candidate's slots, or more if there is doubt. Those unlike the first do not count."""
        first, *others = (self._consult(recording, voice) for recording in recordings)
        alike = [first, *(other for other in others if agree(first.evidence, other.evidence))]
        spellings = set().union(*(spellings_in(own.recording.lesson) for own in alike))
        ranking = Ranking([own.evidence for own in alike], sorted(spellings), self._spelling_model)
        scores = ranking.best(sound_of(default_slots(first.recording.lesson.word, voice)))
        least = max(scores.values()) - _DOUBT
        return [first.slots(sound) for sound in scores if scores[sound] > least][:MAX_CHOICES]
