"""Hears the word in a recording, and how its phones are timed and stressed."""

from dataclasses import dataclass

import torch
from torch import Tensor

from antiphon.audio.pcm import decode
from antiphon.core.arrays import Floats
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.alignment import frames_of
from antiphon.pronunciation.audible import BLOCK, WEAK_BLOCKS, check_audible, sounding
from antiphon.pronunciation.phoneme_recognizer import PhonemePosteriors, PhonemeRecognizer
from antiphon.pronunciation.phones import (
    PHONES,
    PRIMARY,
    STRESSES,
    VOWELS,
    Phone,
    Sound,
    sound_of,
    written,
)
from antiphon.pronunciation.spelling import folded
from antiphon.recognition.ctc import prefix_search
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import VoiceFolder

from .candidates import ctc_odds, words_in
from .g2p import default_slots
from .sayings import Saying, sayings_in

_MARGIN_FRAMES = 8
_LEAST_CERTAINTY = -1.3  # nats a phone
_LONGEST_PAUSE_FRAMES = 40  # inside a name


@dataclass(frozen=True)
class Target:
    """The word as recorded."""

    slots: str
    features: Tensor  # the encoder's, for each of its frames


def _trimmed(recording: bytes) -> Floats:
    """With the same quiet at either end, since the encoder normalises by the whole clip."""
    check_audible(recording)
    return sounding(decode(recording), _MARGIN_FRAMES)


def _stressed(word: list[int], stress: list[Tensor], words: int) -> list[Phone]:
    """`stress` is each phone's probabilities of STRESSES. A word has one primary stress."""
    vowels = [at for at, phone in enumerate(word) if PHONES[phone] in VOWELS]
    ranked = sorted(vowels, key=lambda at: (PHONES[word[at]] == "ə", -float(stress[at][-1])))
    marks = {at: STRESSES[1] for at in vowels if stress[at][0] < 0.4 and PHONES[word[at]] != "ə"}
    marks |= {at: PRIMARY for at in ranked[:words] if at == ranked[0] or at in marks}
    return [(marks.get(at, ""), PHONES[phone]) for at, phone in enumerate(word)]


@dataclass(frozen=True)
class LessonRecording:
    """The window of one saying, with what the phoneme recogniser makes of it."""

    lesson: Lesson
    saying: Saying
    audio: Floats
    features: Tensor
    heard: PhonemePosteriors
    spikes: Tensor  # of the word alone
    likeliest: Sound  # by those

    def _frames(self, word: Sound) -> list[Tensor]:
        left = self.saying.left
        frames = frames_of(self.heard.frames.numpy(), [*left, *word, *self.saying.right])
        if not frames:
            raise InvalidInputError(f"the recording is too short to hold {self.lesson.word!r}")
        return [torch.from_numpy(own) for own in frames[len(left) :][: len(word)]]

    def clip(self, word: Sound) -> Floats:
        """The word alone, if it is said so."""
        if not (self.saying.left or self.saying.right):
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
                f"the recording says more than {self.lesson.word!r}: give its sentence"
            )
        whole = slice(int(frames[0][0]), int(frames[-1][-1]) + 1)
        return Target(slots, self.features[whole])


def _likeliest(spikes: Tensor, lesson: Lesson, default: Sound) -> Sound:
    """By the phoneme recogniser alone. Raises InvalidInputError if that is not one clear word."""
    heard = prefix_search(spikes.numpy())
    words = sorted(words_in(spikes))
    if not ((best := next(iter(heard))) and words):
        cause = f"{lesson.word!r} is not in it" if lesson.sentence else "it holds no speech"
        raise InvalidInputError(f"the recording cannot be used: {cause}")
    if len(best) > 1.3 * max(len(default), len(lesson.word)) + 3:
        advice = "check its text" if lesson.sentence else "record it alone, or give the sentence"
        raise InvalidInputError(f"the recording says far more than {lesson.word!r}: {advice}")
    if ctc_odds(spikes, words).max() < _LEAST_CERTAINTY * (len(best) + 1):
        raise InvalidInputError("no clear word is heard in the recording")
    return best


@torch.no_grad()
def analyse(
    lesson: Lesson, recognizer: PhonemeRecognizer, voice: VoiceFolder
) -> list[LessonRecording]:
    """Each time that the word is clearly said. Raises InvalidInputError if it never is."""
    audio = _trimmed(lesson.recording)
    features = recognizer.encode(torch.from_numpy(audio))
    heard: PhonemePosteriors = recognizer.head(features)
    default = sound_of(default_slots(lesson.word, voice))
    quiet = (heard.frames.argmax(1) == 0).tolist()
    recordings = []
    refusals = []
    for saying in sayings_in(heard.spikes.numpy(), quiet, lesson, voice):
        window = saying.window
        spikes = heard.spikes[saying.word]
        try:
            likeliest = _likeliest(spikes, lesson, default)
        except InvalidInputError as refusal:
            refusals.append(refusal)
            continue
        own_audio = audio[window.start * BLOCK : (window.stop + 1) * BLOCK]
        own = PhonemePosteriors(*(part[window] for part in heard))
        recordings.append(
            LessonRecording(lesson, saying, own_audio, features[window], own, spikes, likeliest)
        )
    if not recordings:
        raise refusals[0]
    return recordings
