"""The MTP modules, in numpy: they are so small that a call to ONNX Runtime costs more."""

import numpy as np
from numpy.typing import NDArray

from antiphon.voice.folder import Voice

Floats = NDArray[np.float32]


class Drafts:
    """The twin of `SpeechLM.stack` and `Draft`."""

    def __init__(self, voice: Voice) -> None:
        def layer(name: str) -> list[Floats]:
            return voice.weights(f"{name}.weight", f"{name}.bias")

        tables = (
            f"lm.{name}.weight" for name in ("speech", "held", "speed", "language", "speaker")
        )
        speech, self._held, speed, language, speaker = voice.weights(*tables)
        self._text, text_bias = layer("lm.text")
        self._speech, self._speed = speech + text_bias + language + speaker, speed[:, 0]
        self._head = layer("lm.head")
        self._modules = []
        for index in range(voice.manifest.shape.draft_modules):
            names = ("skip", "feed_forward.0", "feed_forward.2", "norm")
            skip, up, down, norm = (layer(f"drafts.{index}.{name}") for name in names)
            self._modules.append((*map(np.concatenate, zip(skip, up, strict=True)), *down, *norm))

    def __call__(
        self, module: int, previous: int, held: int, text: Floats, log_speed: float, hidden: Floats
    ) -> tuple[Floats, Floats]:
        """Logits and the next hidden state. `text` is [WINDOW * phoneme_dim]."""
        weight, bias, down, down_bias, gain, shift = self._modules[module]
        stacked = self._text @ text + self._speech[previous] + self._held[held]
        if log_speed:
            stacked += log_speed * self._speed
        both = weight @ np.concatenate([hidden, stacked]) + bias
        half = both[len(hidden) :] / 2
        x = both[: len(hidden)] + down @ (half + half * np.tanh(half)) + down_bias  # SiLU
        x -= x.sum() / len(x)
        guess = x * (gain * float(x @ x / len(x) + 1e-5) ** -0.5) + shift
        return self._head[0] @ guess + self._head[1], guess
