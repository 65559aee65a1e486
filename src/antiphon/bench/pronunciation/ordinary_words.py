"""Recordings of ordinary words, each to be taught under a made-up spelling."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import onnxruntime
from pocketsphinx import Decoder

from ...audio.files import read_pcm
from ...audio.pcm import ASR_RATE, encode
from ...core.voice_settings import KokoroSettings
from ...models.kokoro import kokoro_files
from ...pronunciation.endings import lexicon
from ...pronunciation.phones import phones_of
from ...tools.english import FUNCTION_WORDS, NUMBERS, SCALES
from ...tools.intents import read_rows
from ...training.speakers import TEST_KOKORO_VOICES, kokoro_speaker
from .taught_words import is_held_out, made_up, piper_recorders, slots_of

_FEWEST_PHONES = 4
_SHORTEST_CUT = 0.3  # seconds
_ALIGNER_RATE = 100  # frames a second


@dataclass(frozen=True)
class Recorded:
    spelling: str  # made up
    word: str
    recording: bytes = field(repr=False)


@cache
def _spellings_by_sound() -> Counter[str]:
    return Counter(map(slots_of, lexicon().common))


def _is_ordinary(word: str) -> bool:
    """No judge could be asked to write a word that has a homophone, or that may be digits."""
    if word not in lexicon().common or word in {*FUNCTION_WORDS, *NUMBERS, *SCALES}:
        return False
    slots = slots_of(word)
    return len(phones_of(slots)) >= _FEWEST_PHONES and _spellings_by_sound()[slots] == 1


def _spelled(words: Iterable[tuple[str, bytes]], seed: int) -> Iterator[Recorded]:
    rng, taken = random.Random(seed), set(lexicon().common)
    for word, recording in words:
        while (spelling := made_up(rng, max(5, len(word)))).lower() in taken:
            pass
        taken.add(spelling.lower())
        yield Recorded(spelling, word, recording)


def synthetic(lines: Sequence[str], seed: int) -> Iterator[Recorded]:
    """Uninflected words of the text, said alone by Piper and Kokoro voices that taught nothing."""
    rng = random.Random(seed)
    onnxruntime.set_seed(seed)
    words = sorted({word for line in lines for word in re.findall("[a-z']+", line.lower())})
    plain = (word for word in words if not re.search("([^su]s|ed|ing)$", word))
    fit = [word for word in plain if is_held_out(word) and _is_ordinary(word)]
    files = kokoro_files(KokoroSettings()).voices
    kokoro = {file.stem: kokoro_speaker(file) for file in files if file.stem in TEST_KOKORO_VOICES}
    piper = piper_recorders()
    turns = itertools.cycle(zip(sorted(kokoro), itertools.cycle(piper), strict=False))

    def said(word: str, name: str) -> bytes:
        if name in piper:
            return piper[name]("", slots_of(word), "")
        return encode(kokoro[name](f"{word.title()}.", rng))

    pairs = zip(rng.sample(fit, len(fit)), itertools.chain.from_iterable(turns), strict=False)
    return _spelled(((word, said(word, name)) for word, name in pairs), seed)


def _timed(aligner: Decoder, pcm: bytes, words: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each word with its first frame and the one after its last; none if it cannot be aligned."""
    if not all(map(aligner.lookup_word, words)):
        return []
    aligner.set_align_text(" ".join(words))
    aligner.start_utt()
    aligner.process_raw(pcm, full_utt=True)
    aligner.end_utt()
    return [(s.word.split("(")[0], s.start_frame, s.end_frame + 1) for s in aligner.seg() or ()]


def cut_from_speech(manifest: Path, seed: int) -> Iterator[Recorded]:
    """Cut out of running speech at PocketSphinx's word boundaries. No word comes twice."""
    aligner, cuts = Decoder(lm=None, loglevel="FATAL"), {}
    frame_bytes = 2 * ASR_RATE // _ALIGNER_RATE
    for row in read_rows(manifest):
        if not is_held_out(row["file"]):
            continue
        pcm = read_pcm(manifest.parent / row["file"])
        for word, start, end in _timed(
            aligner, pcm, re.findall("[a-z']+", row["transcript"].lower())
        ):
            if _is_ordinary(word) and end - start >= _SHORTEST_CUT * _ALIGNER_RATE:
                cuts[word] = word, pcm[start * frame_bytes : end * frame_bytes]
    return _spelled(random.Random(seed).sample([*cuts.values()], len(cuts)), seed + 1)
