"""Who a clip sounds like, by Resemblyzer. No model of ours is trained against it."""

import warnings
from collections.abc import Sequence

import numpy as np

from ...audio.pcm import Samples


class Likeness:
    def __init__(self, references: Sequence[Sequence[Samples]]) -> None:
        """Each person's clips, at 16 kHz."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it imports from a part of scipy that has moved
            from resemblyzer import VoiceEncoder, preprocess_wav

        self._encoder = VoiceEncoder("cpu", verbose=False)
        self._trimmed = preprocess_wav
        self._people = np.array(
            [self._encoder.embed_speaker(list(map(preprocess_wav, own))) for own in references]
        )

    def scores(self, clips: Sequence[Samples]) -> dict[str, float]:
        """Of one clip for each person, in the same order."""
        voices = np.array([self._encoder.embed_utterance(self._trimmed(clip)) for clip in clips])
        cosines = voices @ self._people.T
        is_right = cosines.argmax(1) == np.arange(len(clips))
        return {
            "likeness": round(float(cosines.diagonal().mean()), 3),
            "lowest_likeness": round(float(cosines.diagonal().min()), 3),
            "nearest_is_right_percent": round(100 * float(is_right.mean()), 1),
        }
