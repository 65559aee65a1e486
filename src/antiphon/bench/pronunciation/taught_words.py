"""The pronunciation benchmark's words, each with its true phonemes and a recording."""

import random
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import onnxruntime

from ...audio.files import read_pcm
from ...audio.pcm import ASR_RATE, Resampler, encode
from ...core.errors import InvalidInputError
from ...models.store import piper_voice
from ...pronunciation.phones import VOWELS, edit_distance, from_ipa, phones_of
from ...text.phonemes.espeak import phonemize
from ...tools.english import FUNCTION_WORDS
from ...tools.intents import read_rows
from ...training.teacher import Teacher

# Neither taught our voices nor the listener.
_SPEAKERS = "en_US-bryce-medium", "en_GB-cori-high"
_RECORDED_IN = ("Her name is", "I think"), ("We drove to", "last week"), ("They call it", "")
_ALIKE = {"ɪ": "ə", "i": "ə", "iː": "ə", "ʌ": "ə"}  # dictionaries differ on weak vowels
_LEAST_WRONG = 1 / 3  # of a name's phones, in the default reading
_LONGEST_CLIP_SECONDS = 8


@dataclass(frozen=True)
class Case:
    word: str
    truth: str  # slots
    recording: bytes = field(repr=False)
    sentence: str


def is_held_out(name: str) -> bool:
    """The learner was tuned on the other half."""
    return zlib.crc32(name.encode()) % 2 == 0


def slots_of(text: str) -> str:
    return " ".join(phonemize(text, "en"))


def dictionary(path: Path) -> dict[str, str]:
    """Names with one pronunciation, from a TSV file with columns word and ipa."""
    readings = defaultdict(set)
    for row in read_rows(path):
        if not (row.get("word") and row.get("ipa")):
            raise InvalidInputError(f"{path} must have the columns word and ipa")
        try:
            readings[row["word"]].add(from_ipa(row["ipa"]))
        except InvalidInputError:
            readings[row["word"]].add("")
    plain = (name for name in readings if name.isascii() and name.isalpha() and name.istitle())
    return {
        name: min(readings[name])
        for name in plain
        if len(readings[name]) == 1 and min(readings[name])
    }


def _misread(name: str, truth: str) -> bool:
    right, read = ([_ALIKE.get(p, p) for _, p in phones_of(s)] for s in (truth, slots_of(name)))
    is_word = 4 <= len(right) <= len(name) + 1 <= 12 and {*right} & {*VOWELS}
    return bool(is_word) and edit_distance(right, read) >= max(2, _LEAST_WRONG * len(right))


def _record(teacher: Teacher, left: str, slots: str, right: str) -> bytes:
    # Piper babbles on a lone word, so that is said after a pause, and cut out.
    opening = "^" + (slots_of(left) if left else slots_of("Now say") + ",")
    said = f"{opening} {slots} {slots_of(right)}".strip() + ".$"
    ids = [teacher.phoneme_ids[symbol] for symbol in said]
    latents, frames, _ = teacher.say(ids, 1.0, (0.667, 0.8), 0)
    audio = teacher.vocode(latents)
    if not left:
        comma = len(opening) - 1
        audio = audio[(frames[:comma].sum() + frames[comma] * 3 // 4) * teacher.frame_samples :]
    return encode(Resampler(teacher.sample_rate, ASR_RATE).push(audio, last=True))


def piper_recorders() -> dict[str, Callable[[str, str, str], bytes]]:
    """Each says some slots, between the words on their left and on their right."""
    return {name: partial(_record, Teacher(piper_voice(name))) for name in _SPEAKERS}


def names(known: dict[str, str], seed: int) -> Iterator[Case]:
    """Misread names. The speakers take turns, and say every other pair in a sentence."""
    rng = random.Random(seed)
    onnxruntime.set_seed(seed)
    recorders = [*piper_recorders().values()]
    shuffled = (name for name in rng.sample(sorted(known), len(known)) if is_held_out(name))
    for number, name in enumerate(name for name in shuffled if _misread(name, known[name])):
        left, right = rng.choice(_RECORDED_IN) if number % 4 > 1 else ("", "")
        pcm = recorders[number % 2](left, known[name], right)
        yield Case(name, known[name], pcm, f"{left} {name} {right}".strip() if left else "")


def made_up(rng: random.Random, length: int) -> str:
    letters = (rng.choice("aeiou" if at % 2 else "bdfgklmnprstvz") for at in range(length))
    return "".join(letters).title()


def human_words(manifest: Path, seed: int) -> Iterator[Case]:
    """The longest word of each short clip, under a random spelling of the same length."""
    rng = random.Random(seed)
    rows = [row for row in read_rows(manifest) if is_held_out(row["file"])]
    for row in rng.sample(rows, len(rows)):
        words = row["transcript"].lower().translate(dict.fromkeys(map(ord, '.,?!;:"'))).split()
        fit = [w for w in words if w.isalpha() and w not in FUNCTION_WORDS and words.count(w) == 1]
        pcm, word = read_pcm(manifest.parent / row["file"]), max(fit, key=len, default="")
        if len(phones_of(slots_of(word))) >= 4 and len(pcm) <= 2 * ASR_RATE * _LONGEST_CLIP_SECONDS:
            spelling = made_up(rng, len(word))
            yield Case(
                spelling, slots_of(word), pcm, " ".join(spelling if w == word else w for w in words)
            )
