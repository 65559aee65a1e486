"""What the learner is asked, and what it answers. It is apart, since that loads torch."""

from dataclasses import dataclass

from antiphon.v1.pronunciation_pb2 import Lesson, Perturbation
from antiphon.voice.folder import VoiceFolder


@dataclass(frozen=True)
class Task:
    lesson: Lesson
    voice: VoiceFolder
    must_improve: bool = False  # refuse what the voice already says as well
    earlier: Lesson | None = None  # a recording that this one may refine
    phonemes: str = ""  # if they are settled
    quick: bool = False  # no optimising


@dataclass(frozen=True)
class Learned:
    perturbation: Perturbation
    choices: tuple[str, ...] = ()  # if there is doubt
