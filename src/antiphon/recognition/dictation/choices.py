"""Hears one of a list of answers in a hypothesis that came close to it."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

import numpy as np

from ...core.spacing import pieces, starts_unspaced
from ..expectation import characters
from ..logits import log_softmax
from ..whisper.model import Hypothesis

_WEIGHED = 3
_ALIKE = 0.4  # of their letters
_FAVOUR = 6.0  # log odds for a listed answer over any other words
_MOST_WORDS = 30  # a longer hypothesis is no answer from a list
_MARKS = ",.?!，、。？！।"


def _put_in(words: Sequence[str], choice: str) -> tuple[float, str]:
    """`choice` in place of the words that are most like it, and how alike they were.

    Each word has the space before it.
    """
    wanted = characters(choice)
    matcher = SequenceMatcher(b=wanted)
    # A character is misheard as one other, and a word as any number of them.
    one_for_one = starts_unspaced(choice)

    def likeness(span: tuple[int, int]) -> float:
        heard = characters("".join(words[span[0] : span[1]]))
        if one_for_one:
            return sum(a == b for a, b in zip(heard, wanted, strict=False)) / len(wanted)
        matcher.set_seq1(heard)
        return matcher.ratio()

    count = len(pieces(choice))
    lengths = [min(count, len(words))] if one_for_one else range(1, count + 3)
    spans = [(at, at + n) for at in range(len(words)) for n in lengths]
    start, end = max((span for span in spans if span[1] <= len(words)), key=likeness)
    mark = words[end - 1][len(words[end - 1].rstrip(_MARKS)) :] if end - start < len(words) else ""
    space = " " if words[start][0].isspace() else ""
    return likeness((start, end)), "".join([*words[:start], space, choice, mark, *words[end:]])


def chosen(
    hypothesis: Hypothesis, choices: Sequence[str], likelihood: Callable[[str], float]
) -> Hypothesis:
    """`likelihood` is the log probability that the audio says a text."""
    words = pieces(hypothesis.text)
    if not 0 < len(words) <= _MOST_WORDS:
        return hypothesis
    offers = sorted((_put_in(words, choice) for choice in choices), reverse=True)
    texts = [text for likeness, text in offers[:_WEIGHED] if likeness >= _ALIKE]
    if not texts:
        return hypothesis
    own = likelihood(hypothesis.text)
    said = characters(hypothesis.text)
    scores = [_FAVOUR + (own if characters(t) == said else likelihood(t)) for t in texts]
    chances = np.exp(log_softmax(np.array([*scores, own])))
    if (best := int(chances.argmax())) == len(texts):
        return hypothesis
    return Hypothesis(texts[best], hypothesis.tokens, float(chances[best]))
