"""Judges from the words, and from what the agent asked, whether a turn is over. English only."""

import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import BertWordPieceTokenizer

from ...core.errors import ModelError
from ...models import bert
from ...models.graph import Checkpoint, build_graph
from ...models.onnx_runtime import open_session
from ..shipped import SHIPPED
from .text import EXPECTED, FORMAT_VERSION, plain, plain_question, token_ids

FOLDER = SHIPPED / "turn_model"
SHORT_ANSWER_WORDS = 6
_REMEMBERED = 256  # a pause mostly repeats the words of the hypothesis before it


class TurnVerdict(NamedTuple):
    finished: float  # log odds
    dictating: bool  # a name, number or address is being given piece by piece
    asked_for: str  # one of EXPECTED


class TurnWords:
    """`antiphon train-turns` makes the folder."""

    def __init__(self, folder: Path = FOLDER) -> None:
        weights = Checkpoint(folder)
        if weights.config.get("format_version") != FORMAT_VERSION:
            raise ModelError(f"{folder} was trained for another version of the end of turn")
        with tempfile.TemporaryDirectory() as scratch:
            with build_graph(graph := Path(scratch) / "turns.onnx") as builder:
                bert.build(builder, weights)
            self._session = open_session(graph)
        self._words = weights["embeddings.word_embeddings.weight"]
        self._positions = weights["embeddings.position_embeddings.weight"]
        self._positions += weights["embeddings.token_type_embeddings.weight"][0]
        self._head = weights["head.weight"], weights["head.bias"]
        self._tokenizer = BertWordPieceTokenizer(str(folder / "vocab.txt"))
        self._judge = functools.lru_cache(_REMEMBERED)(self._run)

    def _run(self, question: str, answer: str) -> TurnVerdict:
        ids = token_ids(self._tokenizer, question, answer)
        embedded = self._words[ids] + self._positions[: len(ids)]
        state = self._session.run(None, {"embedded": embedded[None]})[0][0, -1]
        finished, dictating, *expected = (self._head[0] @ state + self._head[1]).tolist()
        return TurnVerdict(finished, dictating > 0, EXPECTED[int(np.argmax(expected))])

    def __call__(self, question: str, answer: str = "") -> TurnVerdict:
        said = plain(answer)
        verdict = self._judge(plain_question(question), said)
        if verdict.dictating or verdict.asked_for or len(said.split()) <= SHORT_ANSWER_WORDS:
            return verdict
        return self._judge("", said)  # after "What happened?" any sentence would pass for all of it
