"""Real names, said as a dictionary has them by voices that no model here trained on."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import onnxruntime

from ...audio.pcm import ASR_RATE, Resampler, Samples, encode
from ...core.voice_settings import KokoroSettings
from ...models.kokoro import kokoro_files
from ...models.store import piper_voice
from ...training.pronunciation.dictionaries import Entry
from ...training.speakers import TEST_KOKORO_VOICES
from ...training.teacher import Teacher
from ...tts import kokoro_model
from ...tts.kokoro_english import from_espeak
from .cases import Case, Take, slots_of

# (the words before, the name's slots, the words after, speed) -> 16 kHz speech
Speaker = Callable[[str, str, str, float], Samples]

_PIPER_VOICES = "en_US-bryce-medium", "en_GB-cori-high"
_SENTENCES = ("Her name is", "I think"), ("We drove to", "last week"), ("They call it", "")
_SPEEDS = 1.0, 0.85  # of each take: a person who must say it again slows down


def _by_piper(teacher: Teacher, left: str, slots: str, right: str, speed: float) -> Samples:
    # Piper babbles on a lone word, so that is said after a pause, and cut out.
    opening = "^" + (slots_of(left) if left else slots_of("Now say") + ",")
    said = f"{opening} {slots} {slots_of(right)}".strip() + ".$"
    ids = [teacher.phoneme_ids[symbol] for symbol in said]
    latents, frames, _ = teacher.say(ids, 1 / speed, (0.667, 0.8), 0)
    audio = teacher.vocode(latents)
    if not left:
        comma = len(opening) - 1
        audio = audio[(frames[:comma].sum() + frames[comma] * 3 // 4) * teacher.frame_samples :]
    return Resampler(teacher.sample_rate, ASR_RATE).push(audio, last=True)


def _kokoro_speakers() -> list[Speaker]:
    files = kokoro_files(KokoroSettings(quantized=False))
    model = kokoro_model.KokoroModel(files.graph, files.tokenizer, 1, "cpu")
    styles = {file.stem: file for file in files.voices}

    def say(voice: str, left: str, slots: str, right: str, speed: float) -> Samples:
        said = f"{slots_of(left)} {slots} {slots_of(right)}".strip() + "."
        symbols = model.known(from_espeak(said, british=voice.startswith("b")))
        style = kokoro_model.load_styles(styles[voice])
        audio, _ = model.say(symbols, style, speed, onnxruntime.RunOptions())
        return Resampler(kokoro_model.RATE, ASR_RATE).push(audio, last=True)

    return [partial(say, voice) for voice in TEST_KOKORO_VOICES]


def _speakers() -> Iterator[Speaker]:
    """Endless. Piper's voices have two turns in three, since Kokoro's are of one model."""
    piper: list[Speaker] = [
        partial(_by_piper, Teacher(piper_voice(name))) for name in _PIPER_VOICES
    ]
    for kokoro in itertools.cycle(_kokoro_speakers()):
        yield from [*piper, kokoro]


def said_names(names: Sequence[Entry], seed: int, times: int = 1) -> Iterator[Case]:
    """Half are first said in a sentence. The rest are said alone, as each is a second time."""
    rng = random.Random(seed)
    onnxruntime.set_seed(seed)
    readings = dict(rng.sample(names, len(names)))  # one of each name's
    for number, (name, say) in enumerate(zip(readings, _speakers(), strict=False)):
        places = rng.choice(_SENTENCES) if number % 4 > 1 else ("", ""), ("", "")
        takes = []
        for (left, right), speed in zip(places, _SPEEDS[:times], strict=False):
            audio = np.clip(say(left, readings[name], right, speed), -1, 1)
            takes.append(Take(encode(audio), f"{left} {name} {right}".strip() if left else ""))
        yield Case(name, (readings[name],), tuple(takes))
