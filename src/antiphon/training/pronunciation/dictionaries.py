"""Pronouncing dictionaries in the voices' own phones, and which of their words are held out."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ...core.errors import InvalidInputError
from ...pronunciation.phones import CONSONANTS, from_ipa
from ...pronunciation.spelling import unaccented
from ...text.files import read_lines
from ...tools.intents import read_rows

Split = Literal["train", "dev", "test"]
Entry = tuple[str, str]  # a spelling, and its slots

_STEM_LETTERS = 5
_FROM_ARPABET = dict(
    pair.split("=")
    for pair in """
    AA=ɑː AE=a AH0=ə AH=ʌ AO=ɔː AW=aʊ AY=aɪ EH=ɛ ER0=əɹ ER=ɜːɹ EY=eɪ IH=ɪ IY0=i IY=iː OW=əʊ OY=ɔɪ
    UH=ʊ UW=uː CH=tʃ DH=ð G=ɡ HH=h JH=dʒ NG=ŋ R=ɹ SH=ʃ TH=θ Y=j ZH=ʒ
    """.split()
)
_SILENT_R = re.compile(f"(ɛ|iː?|(?<![aɔe])ɪ|(?<![aə])ʊ)?ɹ(?=$|[ {''.join(CONSONANTS)}])")
_BEFORE_SILENT_R = {"ɛ": "eə", "i": "iə", "iː": "iə", "ɪ": "iə", "ʊ": "ʊə", None: ""}


def split_of(word: str) -> Split:
    """A tenth each is held out. Words that open alike stay together, as Lenin and Leninist do."""
    tenth = zlib.crc32(unaccented(word.casefold())[:_STEM_LETTERS].encode()) % 10
    return "test" if tenth == 0 else "dev" if tenth == 1 else "train"


def read_dictionary(path: Path) -> Iterator[Entry]:
    """A TSV file with columns word and ipa, less any row with a sound that the voices lack."""
    for row in read_rows(path):
        if not (row.get("word") and row.get("ipa")):
            raise InvalidInputError(f"{path} must have the columns word and ipa")
        with contextlib.suppress(InvalidInputError):
            yield row["word"], from_ipa(row["ipa"])


def as_british(word: str, slots: str) -> str:
    """The voices' phones are British: an r needs a vowel after it, and "Tom" is not as "calm"."""

    def open_vowel(found: re.Match[str]) -> str:
        place = len(word) * found.start() / len(slots)
        letters = [(abs(at - place), letter) for at, letter in enumerate(word) if letter in "ao"]
        return "ɒ" if letters and min(letters)[1] == "o" else "ɑː"

    rounded = re.sub("ɑː(?!ɹ)", open_vowel, slots)
    return _SILENT_R.sub(lambda found: _BEFORE_SILENT_R[found[1]], rounded)


def _from_arpabet(phone: str) -> str:
    plain = phone.rstrip("012")  # its stress
    return _FROM_ARPABET.get(phone) or _FROM_ARPABET.get(plain, plain.lower())


def read_cmudict(path: Path) -> Iterator[Entry]:
    """Carnegie Mellon's cmudict.dict, without its stress. About half of its words are names."""
    for line in read_lines([path]):
        word, *phones = re.sub(r"\(\d\)|#.*", "", line).split() or [""]
        if word.isalpha() and phones:
            yield word, "".join(map(_from_arpabet, phones))
