"""The learned topic classifier: a small network on a pretrained encoder, plus hashed n-grams."""

import functools
import itertools
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from ..core.errors import ModelError
from ..models.onnx_runtime import open_session
from ..models.store import converted
from .english import CURRENCIES, DAYS, NUMBERS, words_of
from .topics import TOPICS, Classifier, TopicGuess, by_rules

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BUCKETS = 1 << 16
WEIGHTS = Path(__file__).with_name("topics.safetensors")
WEIGHTS_VERSION = "1"  # raise when the features or the encoder change
_MAX_TOKENS = 24  # bounds the time; a clause has shown what it is by then
_MAX_PIECES = 4  # of one word
_REMEMBERED_CLAUSES = 4096  # each partial repeats the clauses of the one before


def _word_class(word: str) -> str:
    if word in NUMBERS or word.lstrip("$£€")[:1].isdigit():
        return "<number>"
    return "<day>" if word in DAYS else "<currency>" if word in CURRENCIES else word


def features(clause: str) -> list[int]:
    """Hashed words, pairs, openings and spellings, and the rules' opinion. Case is ignored."""
    words = words_of(clause)
    classes = [_word_class(word) for word in words]
    topic, sure, _ = by_rules(clause)
    names = [f"rules {topic} {sure}", f"length {min(len(words), 6)}", *words, *classes]
    names += map(" ".join, itertools.pairwise(["^", *classes, "$"]))
    names += [" ".join(["^^", *classes[:count]]) for count in (2, 3)]
    for word in words:
        names += [f"#{f'<{word}>'[at : at + 4]}" for at in range(len(word) - 1) if len(word) > 4]
    return sorted({zlib.crc32(name.encode()) % BUCKETS for name in names})


class SentenceEncoder:
    def __init__(self) -> None:
        folder = converted("bert", ENCODER)
        self._session = open_session(folder / "model.onnx")
        self._words = np.load(folder / "words.npy", mmap_mode="r")
        self._positions = np.load(folder / "positions.npy")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def _states(self, ids: list[int]) -> NDArray[np.float32]:
        embedded = self._words[ids] + self._positions[: len(ids)]
        states: NDArray[np.float32] = self._session.run(None, {"embedded": embedded[None]})[0][0]
        return states

    def by_word(self, words: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """[words, dim] each: a word's first piece's state, and its direction out of context."""
        opening, closing = self._tokenizer.encode("").ids
        ids, firsts = [opening], []
        for word in words:
            firsts.append(len(ids))
            ids += self._tokenizer.encode(word, add_special_tokens=False).ids[:_MAX_PIECES]
        ids.append(closing)
        alone = self._words[np.array(ids)[firsts]].astype(np.float32)
        return self._states(ids)[firsts], alone / np.linalg.norm(alone, axis=1, keepdims=True)

    def __call__(self, text: str) -> NDArray[np.float32]:
        """[dim]. Case and punctuation are left out, since ASR gives them unreliably."""
        *ids, last = self._tokenizer.encode(" ".join(words_of(text))).ids
        mean: NDArray[np.float32] = self._states([*ids[: _MAX_TOKENS - 1], last]).mean(0)
        return mean


def read_weights(path: Path, version: str) -> dict[str, NDArray[np.float32]]:
    with safe_open(path, "np") as file:
        if (file.metadata() or {}).get("version") != version:
            raise ModelError(f"{path} was trained for another version of the predictor")
        return {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118


def load_classifier(encode: SentenceEncoder) -> Classifier:
    """`antiphon train-predictor` makes the weights."""
    w = read_weights(WEIGHTS, WEIGHTS_VERSION)

    @functools.lru_cache(_REMEMBERED_CLAUSES)
    def classify(clause: str) -> TopicGuess:
        meaning, rows = (encode(clause) - w["mean"]) / w["scale"], features(clause)
        hidden = np.maximum(w["hidden.weight"] @ meaning + w["hidden.bias"], 0)
        logits = w["output.weight"] @ hidden + w["output.bias"]
        logits += w["ngrams"][rows].sum(0) / np.sqrt(len(rows))
        odds = np.exp(logits[:-1] - logits[:-1].max())  # of LABELS; the last logit is wholeness
        confidence, wholeness = 1 - odds[0] / odds.sum(), 1 / (1 + np.exp(-logits[-1]))
        return TopicGuess(TOPICS[int(odds[1:].argmax())], float(confidence), float(wholeness))

    classify("warm up")
    return classify
