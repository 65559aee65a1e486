"""The MTP modules in numpy, for where `OneRun` does not serve: a graph of their own costs more."""

import numpy as np

from antiphon.core.arrays import Floats, Ints
from antiphon.voice.folder import CloningVoice, Voice
from antiphon.voice.tracks import WINDOW


class Drafts:
    """The twin of `SpeechLM.stack` and `Draft`."""

    def __init__(self, voice: Voice) -> None:
        def layer(name: str) -> list[Floats]:
            return voice.weights(f"{name}.weight", f"{name}.bias")

        speech, self.held = voice.weights("lm.speech.weight", "lm.held.weight")
        self._text, text_bias = layer("lm.text")
        self.speech = speech + text_bias
        if not isinstance(voice, CloningVoice):  # whose prompt stands for all three
            tables = (f"lm.{name}.weight" for name in ("speed", "language", "speaker"))
            speed, language, speaker = voice.weights(*tables)
            self.speech = self.speech + language + speaker
            self.speed = speed[:, 0]
        # What each phoneme adds in each place of the window: 18 rows to read, and not a matrix.
        (phonemes,) = voice.weights("lm.phonemes.weight")
        by_place = self._text.reshape(len(self._text), WINDOW, -1).transpose(1, 2, 0)
        self.placed = (phonemes @ by_place).reshape(-1, len(self._text))
        self.places = len(phonemes) * np.arange(WINDOW)
        self._head = layer("lm.head")
        self._modules = []
        for index in range(voice.manifest.shape.draft_modules):
            names = ("skip", "feed_forward.0", "feed_forward.2", "norm")
            skip, up, down, norm = (layer(f"drafts.{index}.{name}") for name in names)
            # Calls cost more than arithmetic: fold in the norm's centring and SiLU's halving.
            first = np.concatenate([skip[0] - skip[0].mean(0), up[0] / 2])
            bias = skip[1] + down[1]
            first_bias = np.concatenate([bias - bias.mean(), up[1] / 2])
            gain = norm[0] * np.float32(len(bias) ** 0.5)
            self._modules.append((first, first_bias, down[0] - down[0].mean(0), gain, norm[1]))

    def stack(
        self, previous: int, held: int, window: Ints, perturbation: Floats | None, log_speed: float
    ) -> Floats:
        stacked: Floats = np.add.reduce(self.placed.take(self.places + window, 0))
        stacked += self.speech[previous]
        stacked += self.held[held]
        if perturbation is not None:
            stacked += self._text @ perturbation.ravel()
        if log_speed:
            stacked += log_speed * self.speed
        return stacked

    def guess(self, module: int, stacked: Floats, hidden: Floats) -> tuple[Floats, Floats]:
        """Logits and the next hidden state."""
        first, bias, down, gain, shift = self._modules[module]
        both = first.dot(np.concatenate([hidden, stacked])) + bias
        half = both[len(hidden) :]
        x = both[: len(hidden)] + down.dot(half + half * np.tanh(half))  # SiLU
        guess = x * (gain * (float(x.dot(x)) + 1e-5 * len(x)) ** -0.5) + shift
        return self._head[0].dot(guess) + self._head[1], guess
