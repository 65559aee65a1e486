"""A recording to what one voice learns from it. The only way into torch for the service."""

import contextlib
import functools
from collections.abc import Generator
from dataclasses import dataclass

import psutil
import torch

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Settings
from antiphon.models.store import cache_dir
from antiphon.pronunciation.endings import lexicon
from antiphon.pronunciation.phoneme_recognizer import PhonemeRecognizer
from antiphon.pronunciation.phones import Sound, sound_of
from antiphon.pronunciation.verifier import WhisperVerifier
from antiphon.v1.pronunciation_pb2 import LearningProgress, Perturbation
from antiphon.voice.folder import VoiceFolder

from .choosing import Chooser, sounds_alike
from .differentiable_voice import DifferentiableVoice
from .g2p import default_slots
from .optimise import Edit
from .recording import LessonRecording, Target, analyse
from .resynthesis import Resynthesis
from .surrogate import FORMAT_VERSION, SurrogateEncoder
from .task import Learned, Task

_LEAST_GAIN = 0.03  # of the plain phonemes' distance from the recording
_WATCH_SECONDS = 0.1


def _idle_cores() -> int:
    """On fewer than its threads, torch spends its share spinning while they wait for each other."""
    busy_percents = psutil.cpu_percent(_WATCH_SECONDS, percpu=True)
    return round(sum(1 - percent / 100 for percent in busy_percents))


@functools.cache
def _english_sounds() -> frozenset[Sound]:
    return frozenset(map(sound_of, lexicon().sounds.split()))


@dataclass
class _VoiceModels:
    voice: DifferentiableVoice
    resynthesis: Resynthesis
    surrogate: SurrogateEncoder | None = None  # until it first optimises


class Learner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recognizer = PhonemeRecognizer()
        self._verifier = WhisperVerifier()
        self._chooser = Chooser(self._recognizer, self._verifier)
        self._models: dict[str, _VoiceModels] = {}

    def _models_of(self, voice: VoiceFolder) -> _VoiceModels:
        if voice.fingerprint not in self._models:
            differentiable = DifferentiableVoice(voice, self._settings.voice)
            self._models[voice.fingerprint] = _VoiceModels(
                differentiable, Resynthesis(differentiable, self._verifier)
            )
        return self._models[voice.fingerprint]

    def _surrogate(
        self, models: _VoiceModels
    ) -> Generator[LearningProgress, None, SurrogateEncoder]:
        """Fitting takes longer than a lesson, so the result is kept in the model cache."""
        if models.surrogate is None:
            torch.manual_seed(0)
            surrogate = SurrogateEncoder(models.voice, self._recognizer)
            name = f"{models.voice.voice.fingerprint}-{self._recognizer.fingerprint}"
            path = cache_dir() / f"ear-v{FORMAT_VERSION}-{name}.safetensors"
            if path.exists():
                surrogate.load(path)
            else:
                for share in surrogate.fit():
                    yield LearningProgress(stage="optimising", share=0.1 + 0.2 * share)
                with contextlib.suppress(OSError):  # the cache may be read-only
                    surrogate.save(path)
            models.surrogate = surrogate
        return models.surrogate

    def _earlier(self, task: Task) -> list[LessonRecording]:
        with contextlib.suppress(InvalidInputError):  # it was refused then too, or would be now
            if task.earlier and task.earlier.recording != task.lesson.recording:
                return analyse(task.earlier, self._recognizer, task.voice)
        return []

    def _perturbed(
        self, target: Target, recording: LessonRecording, models: _VoiceModels
    ) -> Generator[LearningProgress, None, Perturbation]:
        """With no change, unless the verifier finds the result nearer to the recording."""
        yield LearningProgress(stage="optimising", share=0.1)
        surrogate = yield from self._surrogate(models)
        torch.manual_seed(0)
        slots = target.slots
        edit = Edit(target, models.voice, surrogate)
        for share in edit.optimise(self._settings.pronunciation.steps):
            yield LearningProgress(stage="optimising", share=0.3 + 0.6 * share)
        yield LearningProgress(stage="checking", share=0.9)
        recorded = self._verifier.states(recording.clip(sound_of(slots)))
        before, after = (
            models.resynthesis.distances([recorded], [slots], shifts)[0]
            for shifts in (None, (edit.lm, edit.acoustic))
        )
        learned = Perturbation(phonemes=slots)
        if after < (1 - _LEAST_GAIN) * before:
            learned.lm = edit.lm.numpy().astype("<f2").tobytes()
            learned.acoustic = edit.acoustic.numpy().astype("<f2").tobytes()
        return learned

    def study(self, task: Task) -> Generator[LearningProgress, None, Learned]:
        """Each step is short."""
        lesson = task.lesson
        settings = self._settings.pronunciation
        yield LearningProgress(stage="listening")
        torch.set_num_threads(min(settings.threads, max(1, _idle_cores())))
        recordings = analyse(lesson, self._recognizer, task.voice)
        recording = recordings[0]
        yield LearningProgress(stage="listening", share=0.05)
        candidates = [task.phonemes]
        if not task.phonemes:
            candidates = self._chooser.best([*recordings, *self._earlier(task)], task.voice)
        target = recording.target(candidates[0])
        learned = Perturbation(phonemes=target.slots)
        # The voice says an English word's sound well already, and a perturbation blurs it.
        if settings.steps and not (task.quick or sound_of(candidates[0]) in _english_sounds()):
            learned = yield from self._perturbed(target, recording, self._models_of(task.voice))
        choices = tuple(candidates) if len(candidates) > 1 else ()
        is_default = sounds_alike(candidates[0], default_slots(lesson.word, task.voice))
        if task.must_improve and is_default and not (learned.acoustic or choices):
            raise InvalidInputError(
                f"the result is no closer to the recording than {lesson.word!r} was before"
            )
        return Learned(learned, choices)
