"""When each word is said, from where Whisper's decoder looks in the audio as it writes the word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.arrays import Floats
from ..features import HOP, RATE

POSITION = 2 * HOP  # samples: the encoder's step of 20 ms

# In scripts that are written without spaces, each character is timed as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"\p{{P}}*[{_UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{_UNSPACED}]+")
_SIGN = regex.compile(r"[\p{N}\p{S}%&]")
_SAID = regex.compile(rf"\p{{L}}|\p{{M}}|{_SIGN.pattern}")

# In positions.
_LEAD = 2  # the decoder looks this much before a sound
_REACH = 15  # of a word, beyond its first and last tokens' peaks
_PER_LETTER, _PER_SIGN = 4, 20  # more after the last token's; a digit or "%" is a word in itself
_NEXT_TOKEN = 50  # the first token is likely to be this near the second
_PAUSE = 6  # a stop consonant is shorter
_PAUSE_SHARE = 3e-3  # of the word's peak energy: 25 dB down
_FAR_WEIGHT = 0.15


@dataclass(frozen=True)
class TimedWord:
    text: str
    start: float  # seconds
    end: float

    def later(self, seconds: float) -> "TimedWord":
        return replace(self, start=self.start + seconds, end=self.end + seconds)


def alignment_heads(listed: Sequence[Sequence[int]], depth: int, heads: int) -> list[Sequence[int]]:
    """(layer, head) pairs. A checkpoint that lists none of its own gets Whisper's default."""
    if listed and all(layer < depth for layer, _ in listed):  # a distilled one has its teacher's
        return list(listed)
    return [(layer, head) for layer in range(depth // 2, depth) for head in range(heads)]


def _boundaries(attention: Floats) -> NDArray[np.intp]:
    """[rows + 1]: shares the positions among the rows, in order, for the most attention in all."""
    best = np.zeros(attention.shape[1] + 1)  # for the rows so far, by where they end
    best[1:] = -np.inf
    entries = []
    for row in attention:
        gathered = np.concatenate([[0], row.cumsum()])
        entries.append(best - gathered)
        best = gathered + np.maximum.accumulate(entries[-1])
    boundaries = [attention.shape[1]]
    for entry in reversed(entries):
        boundaries.append(int(entry[: boundaries[-1] + 1].argmax()))
    return np.array(boundaries[::-1])


def _sounding(energy: Floats, loudest: float) -> int:
    """How many positions come before the first pause."""
    if len(energy) < _PAUSE:
        return len(energy)
    pauses = sliding_window_view(energy, _PAUSE).max(1) < _PAUSE_SHARE * loudest
    return int(pauses.argmax()) if pauses.any() else len(energy)


def _peaks(attention: Floats, boundaries: NDArray[np.intp]) -> list[int]:
    """The position that each row attends to most, among its own."""
    # Every row also rests some attention on the same few silent positions.
    own = (attention - np.quantile(attention, 0.25, axis=0)).clip(0)

    def peak(row: int) -> int:
        start, end = boundaries[row : row + 2]
        return int(start + own[row, start:end].argmax()) if start < end else int(start)

    # The first row also looks at where the sound begins, even if that speech is then skipped.
    own[0, : max(0, peak(1) - _NEXT_TOKEN)] *= _FAR_WEIGHT
    return [peak(row) for row in range(len(own))]


def _longest_saying(token: str) -> int:
    """In positions."""
    return _PER_LETTER * len(token) + _PER_SIGN * len(_SIGN.findall(token))


def timed_words(
    text: str, token_spans: Sequence[tuple[int, int]], attention: Floats, audio: Floats
) -> tuple[TimedWord, ...]:
    """Speech that `text` leaves out belongs to no word.

    `token_spans` has each token's start and end in `text`. `attention` is
    [tokens + 1, positions], and its last row is for the end of the text.
    """
    positions = attention.shape[1]
    attention = np.pad(attention, ((0, 0), (_LEAD, 0)))[:, :positions]
    energy = np.square(np.resize(audio, (positions, POSITION))).sum(1)
    boundaries = _boundaries(attention)
    peaks = _peaks(attention, boundaries)
    tokens = [text[start:end].strip() for start, end in token_spans]
    matches = list(_WORD.finditer(text))
    token_ends = [end for _, end in token_spans]
    firsts = np.searchsorted(token_ends, [match.start() for match in matches], "right").tolist()
    words = []
    for match, first, following in zip(matches, firsts, [*firsts[1:], len(tokens)], strict=True):
        said = [at for at in range(first, following) if _SAID.search(tokens[at])]
        start = end = int(boundaries[first])
        if said:
            first_peak = peaks[said[0]]
            last_peak = peaks[said[-1]]
            limit = boundaries[following] if following < len(tokens) else positions
            start = max(start, first_peak - _REACH)
            end = min(limit, last_peak + _REACH + _longest_saying(tokens[said[-1]]))
            loudest = energy[start:end].max(initial=0)
            start = first_peak - _sounding(energy[start:first_peak][::-1], loudest)
            end = last_peak + _sounding(energy[last_peak:end], loudest)
        words.append(TimedWord(match[0], start * POSITION / RATE, end * POSITION / RATE))
    return tuple(words)
