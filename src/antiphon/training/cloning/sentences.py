"""Aligned utterances to sentences as the model says them: tokens, with silent, even pauses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Ints
from ...text.phonemes.frontend import SENTENCE_END, SENTENCE_START
from ...voice import tracks
from ...voice.cloning.prompt import is_speech, levelled, with_pace
from ..voice.dataset import token_tracks
from .aligner import Aligned
from .utterances import PAUSES, SYMBOL_IDS

_OPENING = np.array([0.9, 0.5, 0.1])  # how silent each frame of "^" is made
_FADE_FRAMES = 5  # into a pause; breaths and the room's noise go with it
_END_FRAMES = 15  # of "$", before it is rounded up to whole tokens
_UNMARKED_PAUSE = 10  # frames; a longer gap between words gets a comma
_LONGEST_PAUSE = 30

Columns = dict[str, NDArray[Any]]
Span = tuple[str, int, int]  # a symbol, its first frame, and how many it has


def _words(aligned: Aligned) -> list[list[Span]]:
    """Each pause is all in the first mark after a sound."""
    words: list[list[Span]] = []
    starts = aligned.durations.cumsum() - aligned.durations
    spans = iter(zip(starts.tolist(), aligned.durations.tolist(), strict=True))
    pause: tuple[list[Span], int] | None = None
    for text in aligned.utterance.words:
        word: list[Span] = []
        for symbol, (start, frames) in zip(text, spans, strict=False):
            if symbol == " " and frames > (2 if pause else _UNMARKED_PAUSE):
                owner = word or words[-1]
                if pause:
                    mark, first, length = pause[0][pause[1]]
                    pause[0][pause[1]] = mark, first, length + frames - 2
                else:
                    owner.append((",", start, frames - 2))
                start, frames = start + frames - 2, 2
            if symbol not in PAUSES:
                pause = None
            elif symbol != " " and not pause:
                pause = word, len(word)
            word.append((symbol, start, frames))
        words.append(word)
    return words


def _frames(spans: list[Span]) -> tuple[list[Ints], NDArray[np.float64]]:
    """Each symbol's frames, and how silent to make each of them all."""
    last_sound = max(at for at, span in enumerate(spans) if span[0] not in PAUSES)
    pieces = []
    silences = []
    paused = 0  # frames since a mark
    for at, (symbol, start, frames) in enumerate(spans):
        if symbol == SENTENCE_START:
            pieces.append(start + frames + np.arange(-len(_OPENING), 0))
            silences.append(_OPENING)
            continue
        if symbol == SENTENCE_END:
            frames = _END_FRAMES + -(sum(map(len, pieces)) + _END_FRAMES) % tracks.FRAMES_PER_TOKEN
            start = spans[last_sound + 1][1]
        elif at > last_sound:
            frames = _FADE_FRAMES
        is_pause = symbol in PAUSES and symbol != " "
        frames = min(frames, _LONGEST_PAUSE) if is_pause else frames
        pieces.append(start + np.arange(frames) * (symbol != SENTENCE_END))
        if is_pause:
            silences.append(((paused + np.arange(frames)) / _FADE_FRAMES).clip(max=1))
            paused += frames
        else:
            silences.append(
                np.linspace(0.5, 0.1, frames) * (symbol == " " and paused > _FADE_FRAMES)
            )
            paused = 0
    return pieces, np.concatenate(silences)


def _sentence(words: list[list[Span]], frames: NDArray[Any], speech: NDArray[np.bool_]) -> Columns:
    spans = [span for word in words for span in word]
    pieces, silence = _frames(spans)
    index = np.concatenate(pieces).clip(0, len(frames) - 1).reshape(-1, tracks.FRAMES_PER_TOKEN)
    silence = silence.reshape(index.shape)
    ids = np.array([SYMBOL_IDS[span[0]] for span in spans])
    durations = np.array([len(piece) for piece in pieces])
    return token_tracks(ids, durations, np.cumsum([len(word) for word in words])) | {
        "frames": frames[index],
        "silence": silence.astype(np.float16),
        "speech": speech[index] & (silence < 1),
    }


def sentences(aligned: Aligned) -> Iterator[Columns]:
    """Each array's first axis is the token."""
    frames = levelled(aligned.utterance.frames)  # type: ignore[arg-type]
    speech = is_speech(frames)
    paced = with_pace(frames).astype(np.float16)
    words: list[list[Span]] = []
    for word in _words(aligned):
        words.append(word)
        if word[-1][0] == SENTENCE_END:
            if any(span[0] not in PAUSES for said in words for span in said):
                yield _sentence(words, paced, speech)
            words = []
