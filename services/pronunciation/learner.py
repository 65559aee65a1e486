"""A recording to what one voice learns from it. The only way into torch for the service."""

import contextlib
from collections.abc import Generator
from dataclasses import dataclass

import psutil
import torch

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Settings
from antiphon.models.store import cache_dir
from antiphon.pronunciation.listener import Listener
from antiphon.pronunciation.second_ear import SecondEar
from antiphon.v1.pronunciation_pb2 import LearningProgress, Perturbation
from antiphon.voice.folder import Voice

from .candidates import agree, is_known, sound_of
from .choosing import best_readings, consulting, sounds_alike
from .differentiable_voice import Rehearsal
from .g2p import default_slots
from .optimise import Edit
from .recording import Recording, Target, listen
from .resynthesis import Audition
from .surrogate import FORMAT_VERSION, Ear
from .task import Learned, Task

_LEAST_GAIN = 0.03  # of the plain phonemes' distance from the recording
_WATCH_SECONDS = 0.1


def _idle_cores() -> int:
    """On fewer than its threads, torch spends its share spinning while they wait for each other."""
    busy_percents = psutil.cpu_percent(_WATCH_SECONDS, percpu=True)
    return round(sum(1 - percent / 100 for percent in busy_percents))


@dataclass
class _Pupil:
    rehearsal: Rehearsal
    audition: Audition
    ear: Ear | None = None  # until it first optimises


class Learner:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._listener, self._second_ear = settings, Listener(), SecondEar()
        self._pupils: dict[str, _Pupil] = {}

    def _pupil(self, voice: Voice) -> _Pupil:
        if voice.fingerprint not in self._pupils:
            rehearsal = Rehearsal(voice, self._settings.voice)
            self._pupils[voice.fingerprint] = _Pupil(
                rehearsal, Audition(rehearsal, self._second_ear)
            )
        return self._pupils[voice.fingerprint]

    def _ear(self, pupil: _Pupil) -> Generator[LearningProgress, None, Ear]:
        """Fitting takes longer than a lesson, so the result is kept in the model cache."""
        if pupil.ear is None:
            torch.manual_seed(0)
            ear = Ear(pupil.rehearsal, self._listener)
            name = f"{pupil.rehearsal.voice.fingerprint}-{self._listener.fingerprint}"
            path = cache_dir() / f"ear-v{FORMAT_VERSION}-{name}.safetensors"
            if path.exists():
                ear.load(path)
            else:
                for share in ear.fit():
                    yield LearningProgress(stage="optimising", share=0.1 + 0.2 * share)
                with contextlib.suppress(OSError):  # the cache may be read-only
                    ear.save(path)
            pupil.ear = ear
        return pupil.ear

    def _readings(self, task: Task, recording: Recording) -> list[str]:
        recordings = [recording]
        with contextlib.suppress(InvalidInputError):  # an earlier listener took it
            if task.earlier and task.earlier.recording != task.lesson.recording:
                earlier = listen(task.earlier, self._listener, task.voice)
                if agree(recording.evidence, earlier.evidence):
                    recordings.append(earlier)
        consulted = [consulting(own, self._second_ear, task.voice) for own in recordings]
        return best_readings(consulted, self._pupil(task.voice).audition)

    def _perturbed(
        self, target: Target, recording: Recording, pupil: _Pupil
    ) -> Generator[LearningProgress, None, Perturbation]:
        """With no change, unless the second ear finds the result nearer to the recording."""
        yield LearningProgress(stage="optimising", share=0.1)
        ear = yield from self._ear(pupil)
        torch.manual_seed(0)
        slots = target.slots
        edit = Edit(target, pupil.rehearsal, ear)
        for share in edit.optimise(self._settings.pronunciation.steps):
            yield LearningProgress(stage="optimising", share=0.3 + 0.6 * share)
        yield LearningProgress(stage="checking", share=0.9)
        recorded = self._second_ear.states(recording.clip(sound_of(slots)))
        before, after = (
            pupil.audition.distances([recorded], [slots], shifts)[0]
            for shifts in (None, (edit.lm, edit.acoustic))
        )
        learned = Perturbation(phonemes=slots)
        if after < (1 - _LEAST_GAIN) * before:
            learned.lm = edit.lm.numpy().astype("<f2").tobytes()
            learned.acoustic = edit.acoustic.numpy().astype("<f2").tobytes()
        return learned

    def study(self, task: Task) -> Generator[LearningProgress, None, Learned]:
        """Each step is short."""
        lesson, settings = task.lesson, self._settings.pronunciation
        yield LearningProgress(stage="listening")
        torch.set_num_threads(min(settings.threads, max(1, _idle_cores())))
        recording = listen(lesson, self._listener, task.voice)
        yield LearningProgress(stage="listening", share=0.05)
        readings = [task.phonemes] if task.phonemes else self._readings(task, recording)
        target = recording.target(readings[0])
        learned = Perturbation(phonemes=target.slots)
        # The voice says an English word's sound well already, and a perturbation blurs it.
        if settings.steps and not (task.quick or is_known(sound_of(readings[0]))):
            learned = yield from self._perturbed(target, recording, self._pupil(task.voice))
        choices = tuple(readings) if len(readings) > 1 else ()
        is_default = sounds_alike(readings[0], default_slots(lesson.word, task.voice))
        if task.must_improve and is_default and not (learned.acoustic or choices):
            raise InvalidInputError(
                f"the result is no closer to the recording than {lesson.word!r} was before"
            )
        return Learned(learned, choices)
