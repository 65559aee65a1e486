"""Names and ordinary words, as people said them in running speech."""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pocketsphinx import Decoder

from ...audio.files import read_pcm
from ...audio.pcm import ASR_RATE
from ...pronunciation.endings import lexicon
from ...pronunciation.phones import phones_of
from ...tools.english import FUNCTION_WORDS
from ...tools.intents import read_rows
from ...training.pronunciation.dictionaries import Entry, Split, as_british
from .cases import Case, Take, slots_of

_FEWEST_PHONES = 4
_SHORTEST_CUT = 0.3  # seconds
_ALIGNER_RATE = 100  # frames a second
_WORD = re.compile("[a-z']+")


def one_recording_each(manifest: Path, count: int) -> list[bytes]:
    """The longest of each of the first speakers, for cloning."""
    by_speaker = defaultdict(list)
    for row in read_rows(manifest):
        by_speaker[_speaker(row)].append(manifest.parent / row["file"])
    speakers = list(by_speaker.values())[:count]
    return [max(map(read_pcm, files), key=len) for files in speakers]


def _speaker(row: dict[str, str]) -> str:
    return row.get("speaker") or row["file"]


def names_by_people(manifest: Path, names: Sequence[Entry]) -> list[Case]:
    """Every word of the transcripts that is among `names`, once, in its whole sentence."""
    readings = defaultdict(list)
    for name, slots in names:
        readings[name].append(as_british(name.lower(), slots))
    cases = {}
    for row in read_rows(manifest):
        for name in map(str.title, _WORD.findall(row["transcript"].lower())):
            if name in readings and name.lower() not in lexicon().common and name not in cases:
                take = Take(read_pcm(manifest.parent / row["file"]), row["transcript"].lower())
                cases[name] = Case(name, tuple(readings[name]), (take,))
    return list(cases.values())


def _timed(aligner: Decoder, pcm: bytes, words: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each word with its first frame and the one after its last; none if it cannot be aligned."""
    if not all(map(aligner.lookup_word, words)):
        return []
    aligner.set_align_text(" ".join(words))
    aligner.start_utt()
    aligner.process_raw(pcm, full_utt=True)
    aligner.end_utt()
    return [(s.word.split("(")[0], s.start_frame, s.end_frame + 1) for s in aligner.seg() or ()]


def _is_ordinary(word: str) -> bool:
    is_long = len(phones_of(slots_of(word))) >= _FEWEST_PHONES
    return is_long and word in lexicon().common and word not in FUNCTION_WORDS


def _made_up(rng: random.Random, length: int) -> str:
    letters = (rng.choice("aeiou" if at % 2 else "bdfgklmnprstvz") for at in range(length))
    return "".join(letters).title()


def words_by_people(manifest: Path, split: Split, seed: int) -> Iterator[Case]:
    """Cut out at PocketSphinx's word boundaries, under made-up spellings. No word comes twice.

    Half of the speakers are for development.
    """
    aligner = Decoder(lm=None, loglevel="FATAL")
    frame_bytes = 2 * ASR_RATE // _ALIGNER_RATE
    cuts = {}
    for row in read_rows(manifest):
        if zlib.crc32(_speaker(row).encode()) % 2 == (split == "test"):
            continue
        pcm = read_pcm(manifest.parent / row["file"])
        for word, start, end in _timed(aligner, pcm, _WORD.findall(row["transcript"].lower())):
            if _is_ordinary(word) and end - start >= _SHORTEST_CUT * _ALIGNER_RATE:
                cuts[word] = pcm[start * frame_bytes : end * frame_bytes]
    rng = random.Random(seed)
    for word in rng.sample(sorted(cuts), len(cuts)):
        yield Case(_made_up(rng, max(6, len(word))), (slots_of(word),), (Take(cuts[word]),))
