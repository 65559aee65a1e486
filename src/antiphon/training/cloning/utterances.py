"""What the corpus is made of, whoever spoke it, and its shards on disk."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.atomic import atomically
from ...text.phonemes.multilingual import front_end_for

# Every language's phonemes. Only append: a symbol's place is its id in trained models.
SYMBOLS = (
    "_^$ .,;:!?ˈˌ¹²³⁴ːʲ\u0303\u0329abdefhijklmnoprstuvwxyzæçðøŋœɐɑɒɔɕəɚɛɜɡɣɤɥɨɪɬɯɲɴɸɹɻɾʁʂʃʊʌʎʒʔʝ"
    "ʣʤʥʦʧʨβθᵻ"
)
PAUSES = "^$ .,;:!?"  # the symbols that may be silence
SYMBOL_IDS = {symbol: index for index, symbol in enumerate(SYMBOLS)}


@dataclass(frozen=True)
class CloningUtterance:
    speaker: str
    language: str
    words: list[str]  # the phonemes of each, with "^" and "$" around each sentence
    frames: NDArray[np.float16]  # [frames, CHANNELS]


def phonemized(text: str, language: str) -> list[str]:
    """By the same front end that serves."""
    front_end = front_end_for(SYMBOL_IDS, language)
    words = front_end.push(text) + front_end.finish()
    return ["".join(SYMBOLS[index] for index in word.phonemes) for word in words if word.phonemes]


def write_shard(path: Path, utterances: list[CloningUtterance]) -> None:
    labels = [(u.speaker, u.language, u.words, len(u.frames)) for u in utterances]
    frames = np.concatenate([u.frames for u in utterances] or [np.zeros(0, np.float16)])
    with atomically(path) as partial:
        np.savez(partial, labels=json.dumps(labels), frames=frames)


def read_shard(path: Path) -> list[CloningUtterance]:
    shard = np.load(path)
    labels = json.loads(str(shard["labels"]))
    pieces = np.split(shard["frames"], np.cumsum([label[3] for label in labels], dtype=int))
    return [
        CloningUtterance(speaker, language, words, frames)
        for (speaker, language, words, _), frames in zip(labels, pieces, strict=False)
    ]
