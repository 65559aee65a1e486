"""Finds the word in a recording, and how its phones are timed and stressed."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from antiphon.audio.pcm import ASR_RATE, Resampler, decode
from antiphon.core.arrays import Floats
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.alignment import align, frames_of, with_blanks
from antiphon.pronunciation.audible import BLOCK, WEAK_BLOCKS, check_audible, sounding
from antiphon.pronunciation.phoneme_recognizer import PhonemePosteriors, PhonemeRecognizer
from antiphon.pronunciation.phones import (
    PHONES,
    PRIMARY,
    STRESSES,
    VOWELS,
    Phone,
    written,
)
from antiphon.pronunciation.spelling import find, folded
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import VoiceFolder

from .candidates import Evidence, Sound, sound_of
from .g2p import default_slots

_MARGIN_FRAMES = 8
_REPLAY_RATES = 15_000, 17_000  # as by a larger speaker and a smaller
_WILDCARD_COST = 1.5  # nats for each phone that the word claims from a sentence
_WORST_MISFIT = 5.5  # nats for each phone of a sentence's other words, against the best path
_LONGEST_PAUSE_FRAMES = 40  # inside a name


@dataclass(frozen=True)
class Target:
    """The word as recorded."""

    slots: str
    features: Tensor  # the encoder's, for each of its frames


def _classes(text: str, voice: VoiceFolder) -> list[int]:
    return list(sound_of(default_slots(text, voice)))


def _trimmed(recording: bytes) -> Floats:
    """With the same quiet at either end, since the encoder normalises by the whole clip."""
    check_audible(recording)
    return sounding(decode(recording), _MARGIN_FRAMES)


def _locate(spikes: Floats, left: list[int], right: list[int], word: str) -> slice:
    """Forced alignment of the other words, around a state that takes any phone at a cost."""
    before = with_blanks(left)[:-1]
    after = with_blanks(right)[1:]
    anything = np.maximum(spikes[:, 0], spikes[:, 1:].max(1) - _WILDCARD_COST)
    scores = np.column_stack([spikes[:, before], anything, spikes[:, after]])
    found = align(scores, [*(not s for s in before), False, *(not s for s in after)])
    if found:
        others = found[0] != len(before)
        misfit = (spikes.max(1) - scores[np.arange(len(scores)), found[0]])[others].sum()
    if not found or misfit > _WORST_MISFIT * (len(left) + len(right)):
        raise InvalidInputError(
            f"the recording does not say that sentence, so {word!r} is not in it"
        )
    inside = np.flatnonzero(~others)
    return slice(inside[0], inside[-1] + 1)


def _stressed(word: list[int], stress: list[Tensor], words: int) -> list[Phone]:
    """`stress` is each phone's probabilities of STRESSES. A word has one primary stress."""
    vowels = [at for at, phone in enumerate(word) if PHONES[phone] in VOWELS]
    ranked = sorted(vowels, key=lambda at: (PHONES[word[at]] == "ə", -float(stress[at][-1])))
    marks = {at: STRESSES[1] for at in vowels if stress[at][0] < 0.4 and PHONES[word[at]] != "ə"}
    marks |= {at: PRIMARY for at in ranked[:words] if at == ranked[0] or at in marks}
    return [(marks.get(at, ""), PHONES[phone]) for at, phone in enumerate(word)]


@dataclass(frozen=True)
class LessonRecording:
    """With what the phoneme recogniser makes of it."""

    lesson: Lesson
    audio: Floats
    features: Tensor
    heard: PhonemePosteriors
    left: list[int]  # the phones of the sentence before the word
    right: list[int]
    evidence: Evidence

    def _frames(self, word: Sound) -> list[Tensor]:
        frames = frames_of(self.heard.frames.numpy(), [*self.left, *word, *self.right])
        if not frames:
            raise InvalidInputError(f"the recording is too short to hold {self.lesson.word!r}")
        return [torch.from_numpy(own) for own in frames[len(self.left) :][: len(word)]]

    def clip(self, word: Sound) -> Floats:
        """The word alone, if it is said so."""
        if not (self.left or self.right):
            return sounding(self.audio, WEAK_BLOCKS)
        frames = self._frames(word)
        return self.audio[int(frames[0][0]) * BLOCK : (int(frames[-1][-1]) + 2) * BLOCK]

    def slots(self, word: Sound) -> str:
        """With the stress that is heard."""
        stress = [self.heard.stress[own].exp().mean(0) for own in self._frames(word)]
        return written(_stressed(list(word), stress, len(folded(self.lesson.word))))

    def target(self, slots: str) -> Target:
        frames = self._frames(sound_of(slots))
        if (torch.cat(frames).diff() > _LONGEST_PAUSE_FRAMES).any():
            raise InvalidInputError(
                f"the recording says more than {self.lesson.word!r}: say it just once"
            )
        whole = slice(int(frames[0][0]), int(frames[-1][-1]) + 1)
        return Target(slots, self.features[whole])


@torch.no_grad()
def analyse(lesson: Lesson, recognizer: PhonemeRecognizer, voice: VoiceFolder) -> LessonRecording:
    """Raises InvalidInputError if the recording does not hold the word."""
    audio = _trimmed(lesson.recording)
    features = recognizer.encode(torch.from_numpy(audio))
    heard: PhonemePosteriors = recognizer.head(features)
    name = folded(lesson.word)
    sentence = folded(lesson.sentence)
    spikes = heard.spikes.numpy()
    at = find(name, sentence) or 0
    left, right = (
        _classes(" ".join(s), voice) for s in (sentence[:at], sentence[at + len(name) :])
    )
    if sentence and sentence[at + len(name) - 1] != name[-1]:  # a possessive
        right.insert(0, PHONES.index("z"))
    span = _locate(spikes, left, right, lesson.word) if left or right else slice(None)
    evidence = Evidence(heard.spikes[span], lesson, sound_of(default_slots(lesson.word, voice)))
    if not (left or right):  # a sentence would take too long
        for rate in _REPLAY_RATES:
            replayed = Resampler(rate, ASR_RATE).push(audio, last=True)
            evidence.replayed.append(recognizer(torch.from_numpy(replayed)).spikes)
    return LessonRecording(lesson, audio, features, heard, left, right, evidence)
