"""Speech with the time of every phone, by Piper, by blends of Kokoro's voices and by people.

Piper tells its own times. The others are aligned by the listener's first stage.
"""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Resampler, Samples
from ...models.store import piper_voice
from ...pronunciation.alignment import frames_of
from ...pronunciation.phoneme_recognizer import (
    FIRST_FRAME_SECONDS,
    FRAME_SECONDS,
    PhonemeRecognizer,
)
from ...pronunciation.phones import PHONES, STRESSES, phone_at_slots, phones_of
from ...pronunciation.spelling import spelled_out
from ...text.phonemes.espeak import phonemize
from ...tts.kokoro_english import English, from_espeak
from ..cloning.kokoro_teacher import KokoroTeacher
from ..dictation.recipe import open_whisper
from ..speakers import TEST_KOKORO_VOICES
from ..teacher import Teacher
from ..trainer import half_precision
from .corpus import Words
from .head import VOICES

_WORDS = 8  # of a synthetic utterance
_PAUSE_SHARE = 0.3  # of its words, which then sound as if said alone
_BRITISH_SHARE = 0.25
_LONGEST_SECONDS = 20  # of a recording; the rest is not used
_KEPT_PAUSE = 0.1  # seconds
_WORST_FIT = -3.0  # the mean log probability of a word's phones


class AlignedSpeech(NamedTuple):
    audio: Tensor  # 16 kHz, float16
    labels: Tensor  # [phones, 3]: indices of PHONES, of STRESSES, and of the word
    times: Tensor  # [phones, 2]: seconds at which each starts and ends

    def phones_in(self, first: int, count: int) -> Tensor:
        """The indices of those of `count` words."""
        words = self.labels[:, 2]
        return ((words >= first) & (words < first + count)).nonzero().ravel()

    def seconds_of(self, phones: Tensor, pause: float) -> tuple[float, float]:
        """Their start and end, with up to `pause` seconds of any quiet on either side."""
        edges = [0, *self.times.ravel().tolist(), len(self.audio) / ASR_RATE]
        opening, closing = 2 * int(phones[0]) + 1, 2 * int(phones[-1]) + 2
        start = max(edges[opening - 1], edges[opening] - pause)
        return start, min(edges[closing + 1], edges[closing] + pause)


def _labels(words: Sequence[str]) -> Tensor:
    return torch.tensor(
        [
            (PHONES.index(phone), STRESSES.index(stress), number)
            for number, word in enumerate(words)
            for stress, phone in phones_of(word)
        ]
    )


def _punctuated(words: Sequence[str], rng: random.Random) -> str:
    marks = [rng.choice(",,.") * (rng.random() < _PAUSE_SHARE) for _ in words[1:]]
    marks.append(rng.choice("....?!"))
    return " ".join(word + mark for word, mark in zip(words, marks, strict=True))


def by_piper(words: Words, seed: int) -> Iterator[AlignedSpeech]:
    """Endless."""
    rng = random.Random(seed)
    teachers = [Teacher(piper_voice(name)) for name in VOICES]
    for teacher in itertools.cycle(teachers):
        said = [words.any(rng)[1] for _ in range(_WORDS)]
        slots = f"^{_punctuated(said, rng)}$"
        ids = [teacher.phoneme_ids[symbol] for symbol in slots]
        noise = rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.8)
        latents, durations, _ = teacher.say(ids, rng.uniform(0.8, 1.25), noise, 0)
        audio = teacher.vocode(latents)
        audio = Resampler(teacher.sample_rate, ASR_RATE).push(audio, last=True)
        edges = np.append(0, durations.cumsum()) * teacher.frame_samples / teacher.sample_rate
        owners = np.array(phone_at_slots(slots))
        owned = [np.flatnonzero(owners == phone) for phone in range(owners.max() + 1)]
        times = torch.tensor([(edges[own[0]], edges[own[-1] + 1]) for own in owned])
        yield AlignedSpeech(torch.from_numpy(audio).half(), _labels(said), times.float())


def _aligned(audio: Samples, words: Sequence[str], odds: Tensor) -> AlignedSpeech | None:
    labels = _labels(words)
    if not (frames := frames_of(odds.float().numpy(), labels[:, 0].tolist())):
        return None
    edges = torch.tensor([(own[0] - 0.5, own[-1] + 0.5) for own in frames])
    times = FIRST_FRAME_SECONDS + FRAME_SECONDS * edges.float()
    return AlignedSpeech(torch.from_numpy(audio).half(), labels, times)


def by_kokoro(words: Words, aligner: PhonemeRecognizer, seed: int) -> Iterator[AlignedSpeech]:
    """Endless. A real word is said in the voice's own accent, and labelled in espeak-ng's."""
    rng = random.Random(seed)
    teacher = KokoroTeacher("cpu", TEST_KOKORO_VOICES)
    dictionaries = [English(british=False), English(british=True)]
    while True:
        british = rng.random() < _BRITISH_SHARE
        said = [words.any(rng) for _ in range(_WORDS)]
        symbols = [
            dictionaries[british](spelling.lower()) if spelling else from_espeak(slots, british)
            for spelling, slots in said
        ]
        audio = teacher.speaker("en", rng, british)(_punctuated(symbols, rng))
        with torch.no_grad(), half_precision(torch.device("cpu")):
            heard = aligner(torch.from_numpy(audio))
        if utterance := _aligned(audio, [slots for _, slots in said], heard.frames):
            yield utterance


def _cut(whole: AlignedSpeech, first: int, count: int) -> AlignedSpeech:
    """Some of the words, with a little of any pause on either side."""
    own = whole.phones_in(first, count)
    start, end = whole.seconds_of(own, _KEPT_PAUSE)
    audio = whole.audio[round(start * ASR_RATE) : round(end * ASR_RATE)].clone()
    return AlignedSpeech(
        audio, whole.labels[own] - torch.tensor([0, 0, first]), whole.times[own] - start
    )


def plainly_said(audio: Samples, text: str, aligner: PhonemeRecognizer) -> Iterator[AlignedSpeech]:
    """The runs of words of `text` that the aligner hears too."""
    spelled = re.findall("[a-z']+", text.lower())
    letters = {at for run in spelled_out(spelled) for at in run}
    sounds = [
        " ".join(phonemize(word, "en")) if word != "a" else "ˈeɪ" if at in letters else "ɐ"
        for at, word in enumerate(spelled)
    ]
    sounds = [sound for sound in sounds if phones_of(sound)]
    with torch.no_grad(), half_precision(torch.device("cpu")):
        odds = aligner(torch.from_numpy(audio)).frames.float()
    if not (sounds and (whole := _aligned(audio, sounds, odds))):
        return
    middles = ((whole.times.mean(1) - FIRST_FRAME_SECONDS) / FRAME_SECONDS).long()
    fits = odds[middles, whole.labels[:, 0]]
    is_plain = [fits[whole.phones_in(word, 1)].mean() > _WORST_FIT for word in range(len(sounds))]
    for plain, run in itertools.groupby(range(len(sounds)), is_plain.__getitem__):
        words = list(run)
        if plain:
            yield _cut(whole, words[0], len(words))


def by_people(files: Sequence[Path], aligner: PhonemeRecognizer) -> Iterator[AlignedSpeech]:
    """Whisper writes their words, so no transcript is needed."""
    whisper = open_whisper()
    for file in files:
        audio = read_audio(file)[: _LONGEST_SECONDS * ASR_RATE]
        yield from plainly_said(audio, whisper.transcribe(audio).text, aligner)
