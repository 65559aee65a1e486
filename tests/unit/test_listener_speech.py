"""Cutting words out of an utterance whose phones are timed."""

import pytest
import torch
from support import RATE

from antiphon.training.pronunciation.aligned_speech import AlignedSpeech

# Three words of two phones each. Only the second follows the one before it with no pause.
TIMES = [(0.05, 0.2), (0.2, 0.4), (0.4, 0.5), (0.5, 0.7), (1.5, 1.7), (1.7, 1.95)]
UTTERANCE = AlignedSpeech(
    torch.zeros(2 * RATE),
    torch.tensor([(1, 0, phone // 2) for phone in range(6)]),
    torch.tensor(TIMES),
)


@pytest.mark.parametrize(
    ("first", "count", "seconds"),
    [(0, 1, (0, 0.4)), (1, 1, (0.4, 0.8)), (2, 1, (1.4, 2)), (1, 5, (0.4, 2))],
)
def test_a_cut_keeps_a_little_quiet_and_none_of_another_word(first, count, seconds):
    phones = UTTERANCE.phones_in(first, count)
    assert UTTERANCE.seconds_of(phones, pause=0.1) == pytest.approx(seconds)
