"""The listener's third stage: a second head, on Whisper's frozen encoder."""

import itertools
import random
from collections.abc import Iterator

import numpy as np
import torch

from ...audio.pcm import ASR_RATE
from ...pronunciation.phoneme_recognizer import PhoneHead
from ...pronunciation.verifier import WhisperVerifier
from ..trainer import Progress
from .corpus import LabelledClip
from .excerpts import Corpus, by_frame, excerpts_of, recorded
from .head import fit

_CLIPS_A_SHARD, _EPOCHS = 600, 6
_LONGEST_QUIET = ASR_RATE // 10  # samples, on each side of a clip


def whisper_clips(corpus: Corpus) -> Iterator[LabelledClip]:
    """Endless."""
    whisper = WhisperVerifier()
    rng = np.random.default_rng(1)
    for audio, labels, times in excerpts_of(corpus, random.Random(1)):
        lead, trail = rng.integers(-_LONGEST_QUIET // 2, _LONGEST_QUIET, 2).clip(0)
        features = whisper.features(recorded(np.pad(audio, (lead, trail)), rng))
        frames, stress = by_frame(labels, times + lead / ASR_RATE, len(features))
        yield LabelledClip(torch.from_numpy(features).half(), labels[:, 0], frames, stress)


def fit_on_whisper(corpus: Corpus, shards: int, progress: Progress) -> PhoneHead:
    count = shards * _CLIPS_A_SHARD
    clips = []
    for clip in itertools.islice(whisper_clips(corpus), count):
        clips.append(clip)
        progress("Whisper's features", len(clips), count, "")
    return fit(clips, progress, _EPOCHS)
