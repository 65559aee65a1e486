"""A recording to what one voice learns from it. The only way into torch for the service."""

from collections.abc import Generator

import psutil
import torch

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Settings
from antiphon.pronunciation.listener import Listener
from antiphon.v1.pronunciation_pb2 import LearningProgress, Lesson, Perturbation
from antiphon.voice.folder import Voice

from .ear import Ear
from .hearing import hear
from .optimise import Edit
from .reading import default_slots
from .rehearsal import Rehearsal

_LEAST_GAIN = 0.03  # of the default reading's distance from the recording
_WATCH_SECONDS = 0.1


def _idle_cores() -> int:
    """On fewer than its threads, torch spends its share spinning while they wait for each other."""
    busy_percents = psutil.cpu_percent(_WATCH_SECONDS, percpu=True)
    return round(sum(1 - percent / 100 for percent in busy_percents))


class Learner:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._listener = settings, Listener()
        self._voices: dict[str, tuple[Rehearsal, Ear]] = {}

    def _prepared(self, voice: Voice) -> Generator[LearningProgress, None, tuple[Rehearsal, Ear]]:
        if voice.fingerprint not in self._voices:
            torch.manual_seed(0)
            rehearsal = Rehearsal(voice, self._settings.voice)
            for share in (ear := Ear(rehearsal)).fit():
                yield LearningProgress(stage="listening", share=0.05 * share)
            self._voices[voice.fingerprint] = rehearsal, ear
        return self._voices[voice.fingerprint]

    def learn(
        self, lesson: Lesson, voice: Voice, must_improve: bool
    ) -> Generator[LearningProgress, None, Perturbation]:
        """Each step is short. With `must_improve`, refuses what the voice already says as well."""
        yield LearningProgress(stage="listening")
        torch.set_num_threads(min(self._settings.pronunciation.threads, max(1, _idle_cores())))
        target = hear(lesson, self._listener, voice)
        rehearsal, ear = yield from self._prepared(voice)
        torch.manual_seed(0)
        learned = Perturbation(phonemes=target.slots)
        edit = Edit(target.slots, target, rehearsal, ear)
        if steps := self._settings.pronunciation.steps:
            yield LearningProgress(stage="optimising", share=0.05)
            for share in edit.optimise(steps):
                yield LearningProgress(stage="optimising", share=0.05 + 0.85 * share)
            learned.lm = edit.lm.numpy().astype("<f2").tobytes()
            learned.acoustic = edit.acoustic.numpy().astype("<f2").tobytes()
        if must_improve and (default := default_slots(lesson.word, voice)):
            yield LearningProgress(stage="checking", share=0.9)
            before = Edit(default, target, rehearsal, ear).distance()
            same = not steps and default == target.slots
            if same or edit.distance() > (1 - _LEAST_GAIN) * before:
                raise InvalidInputError(
                    f"the result is no closer to the recording than {lesson.word!r} was before"
                )
        return learned
