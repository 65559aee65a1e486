"""Letters, digits and ordinary words in many synthetic voices, labelled for the dictation head."""

import random
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...audio.pcm import ASR_RATE, Resampler, Samples
from ...recognition.dictation.symbols import DIGIT_NAMES, REPEATS, WORD
from ..rooms import over_the_phone, roughened
from ..speakers import Speaker

_ASIDES = (
    "It's|That's|It is|My name is|My surname is|It's spelled|That's spelled|Spelled|My number is"
    "|The number is|The code is|Sure|Yes|Yeah, it's|Okay|Um|Uh|No, sorry|I think|Thank you|and then"
    "|Sorry, can you say that again?|Hold on a second|I don't have one|Why do you need it?|dash|dot"
    "|as in|forty two|fifteen|eight hundred|sixty|twenty seven|ninety|eleven|thirty five|twelve"
).split("|")
_CONFUSABLE = "BCDEGPTVZFSMNAKJIR"  # get more than their share of the random letters
_LONGEST_CLIP_SECONDS = 14


class LabelledSpeech(NamedTuple):
    audio: Samples
    symbols: list[str]


def _symbols_to_say(names: Sequence[str], count: int, rng: random.Random) -> str:
    kind = rng.random()
    if kind < 0.3:
        return rng.choice(names).upper()[: count + 2]
    if kind < 0.68:
        return "".join(rng.choices(string.ascii_uppercase + _CONFUSABLE, k=count))
    if kind < 0.74:
        return "".join(rng.choices(string.ascii_uppercase + 2 * string.digits, k=count))
    return "".join(rng.choices(string.digits, k=count))


def _dictated(names: Sequence[str], count: int, rng: random.Random) -> tuple[str, list[str]]:
    """(text, symbols)."""
    symbols: list[str] = []
    for symbol in _symbols_to_say(names, count, rng):
        chance = rng.random()
        if chance < 0.04:
            symbols.append(rng.choice([*REPEATS]))
        symbols += [symbol] * (2 if chance > 0.9 else 1)
    symbols = ["O" if symbol == "0" and rng.random() < 0.25 else symbol for symbol in symbols]
    gaps = rng.choice([[", "], [", "], [". "], [" "], [" ", " ", ", "]])
    text = ""
    for symbol in symbols:
        gap = " " if symbol in REPEATS else rng.choice(gaps)
        text += DIGIT_NAMES[int(symbol)] if symbol.isdigit() else symbol
        text += ", " if symbol == "A" and gap == " " else gap  # or it is read as the article
    return text.rstrip(",. ") + rng.choice("..,"), symbols


def piece(
    say: Speaker, names: Sequence[str], sentences: Sequence[str], size: range, rng: random.Random
) -> LabelledSpeech:
    """A breath's worth of speech, with a number of symbols or words from `size`."""
    count, kind = rng.choice(size), rng.random()
    words = rng.choice([rng.choice(_ASIDES), rng.choice(_ASIDES), rng.choice(names)])
    if kind < 0.1:
        words = " ".join(rng.choice(sentences).split()[: count + 1])
    spoken = [WORD] * len(words.split())
    if kind < 0.18:
        return LabelledSpeech(say(words, rng), spoken)
    text, symbols = _dictated(names, count, rng)
    if kind < 0.3:
        return LabelledSpeech(say(f"{words}, {text}", rng), spoken + symbols)
    return LabelledSpeech(say(text, rng), symbols)


def clip(pieces: Sequence[LabelledSpeech], rng: np.random.Generator) -> LabelledSpeech:
    """A few of one speaker's pieces with pauses between, from another throat, room and line."""
    parts = [np.zeros(int(rng.uniform(0.1, 0.55) * ASR_RATE), np.float32)]
    symbols: list[str] = []
    for index in rng.integers(len(pieces), size=rng.choice([1, 1, 2, 2, 3, 5])):
        if symbols and sum(map(len, parts)) > _LONGEST_CLIP_SECONDS * ASR_RATE / 2:
            break
        pause = rng.uniform(0.05, 1.1 if rng.random() < 0.4 else 0.4)
        parts += [pieces[index].audio, np.zeros(int(pause * ASR_RATE), np.float32)]
        symbols += pieces[index].symbols
    parts[-1] = parts[-1][: ASR_RATE // 10]
    rate = round(ASR_RATE * rng.uniform(0.86, 1.16), -2) if rng.random() < 0.7 else ASR_RATE
    audio = Resampler(int(rate), ASR_RATE).push(np.concatenate(parts), last=True)
    if rng.random() < 0.7:
        audio = roughened(audio, rng)
    audio = audio * np.float32(rng.uniform(0.1, 0.9) / np.abs(audio).max())
    return LabelledSpeech(over_the_phone(audio) if rng.random() < 0.7 else audio, symbols)
