"""Runs the speech LM and its multi-token prediction (MTP) modules."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from antiphon.core.arrays import Floats, Ints
from antiphon.core.settings import Device
from antiphon.models.onnx_runtime import uses_cuda
from antiphon.voice import tracks
from antiphon.voice.folder import CloningVoice, Voice

from .drafts import Drafts
from .one_run import OneRun

LONGEST_PHONEME = 96  # frames, about 1.1 s

_attention_bias = functools.cache(tracks.attention_bias)


@dataclass(frozen=True)
class Step:
    """Where the next token stands: everything the LM is told before it chooses."""

    previous: int  # the last token, or `vocabulary` as a sentence opens
    pointer: int  # index of the sounding phoneme within its sentence
    held: int  # frames for which it has sounded
    window: Ints  # the text track
    max_advance: int  # phonemes left in the sentence
    perturbation: Floats | None = None  # [WINDOW, phoneme_dim], near a taught word


class SpeechModel:
    """Stateless, and shared by every stream of a voice."""

    longest_phoneme = LONGEST_PHONEME
    temperature_scale = 1.0

    def __init__(self, voice: Voice, device: Device = "cpu") -> None:
        self.voice, self.shape = voice, voice.manifest.shape
        self._backbone = voice.shared("lm", device)
        self._drafts = Drafts(voice)
        is_cpu = device in ("cpu", "auto") and not uses_cuda(device)
        self.runs_at_once = is_cpu and len(self._backbone.sizes) == 1
        self._one_run = functools.cache(functools.partial(OneRun, voice, self._drafts))
        (self._phonemes,) = voice.weights("lm.phonemes.weight")
        _ = voice.fingerprint  # now, and not on the way to a reply's first audio

    def prepare(self, drafts: int) -> None:
        """Now, and not on the way to a reply's first audio."""
        if self.runs_at_once:
            self._one_run(min(drafts, self.shape.draft_modules))

    def empty_cache(self) -> Floats:
        heads = self.shape.lm_heads
        return np.zeros((self.shape.lm_layers, 2, 1, heads, 0, self.shape.lm_dim // heads), "f4")

    def _text(self, step: Step) -> Floats:
        text = self._phonemes[step.window]
        return (text if step.perturbation is None else text + step.perturbation).ravel()

    def _inputs(self, steps: Sequence[Step], log_speed: float) -> dict[str, NDArray[np.generic]]:
        ids = [(step.previous, min(step.held, tracks.MAX_HELD), 0, 0) for step in steps]
        return {
            "tracks": np.array([ids], np.int64),
            "text": np.array([[self._text(step) for step in steps]]),
            "log_speed": np.full((1, len(steps), 1), log_speed, np.float32),
        }

    def backbone(
        self, steps: Sequence[Step], log_speed: float, cache: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Logits [T, vocabulary], hidden states [T, dim], and the steps' cache entries."""
        bias = _attention_bias(
            len(steps), cache.shape[4], self.shape.lm_heads, self.shape.lm_window
        )
        inputs = self._inputs(steps, log_speed) | {"bias": bias, "cache": cache}
        logits, hidden, entries = self._backbone.run(None, inputs)
        return logits[0], hidden[0], entries

    def draft_and_check(
        self,
        first: Step,
        windows: Ints,
        log_speed: float,
        cache: Floats,
        hidden: Floats,
        uniforms: Floats,
        sharpness: float,
    ) -> list[Floats]:
        """A draft for each of `uniforms`. Returns what `backbone` does, its odds, and any drafts'
        tokens, odds and hidden states. `windows` are of each pointer that the drafts can reach.
        """
        shape, count = self.shape, len(uniforms)
        inputs = {
            "previous": np.array([first.previous]),
            "held": np.array([min(first.held, tracks.MAX_HELD)]),
            "windows": windows,
            "log_speed": np.array([log_speed], np.float32),
            "hidden": hidden[None],
            "sharpness": np.array([sharpness], np.float32),
            "uniforms": uniforms,
            "bias": _attention_bias(count + 1, cache.shape[4], shape.lm_heads, shape.lm_window),
            "cache": cache,
        }
        return self._one_run(count).run(inputs)

    def _stack(self, step: Step, log_speed: float) -> Floats:
        held = min(step.held, tracks.MAX_HELD)
        return self._drafts.stack(step.previous, held, step.window, step.perturbation, log_speed)

    def draft(
        self, module: int, step: Step, log_speed: float, hidden: Floats
    ) -> tuple[Floats, Floats]:
        """Guess the logits and hidden state at `step` from the hidden state before it."""
        return self._drafts.guess(module, self._stack(step, log_speed), hidden)


class PromptedSpeechModel(SpeechModel):
    """The cloning model. It speaks at the prompt's pace, and leaves the speed to the vocoder."""

    voice: CloningVoice
    longest_phoneme = 26  # at any speed; its corpus has no pause much longer
    temperature_scale = 0.5  # it has heard less, and its unlikely tokens are more often wrong

    def __init__(self, voice: CloningVoice, device: Device = "cpu") -> None:
        super().__init__(voice, device)
        self.runs_at_once = False
        self._listener = voice.session("lm_prompt", device)
        self._speaker = np.zeros((1, 1, self.shape.lm_dim), np.float32)

    def speaking_as(self, prompt: bytes, language: str) -> Self:
        """A copy for one stream, which shares the weights."""
        model = copy.copy(self)
        (model._speaker,) = self._listener.run(
            None, self.voice.prompt_inputs(prompt, language, "lm")
        )
        return model

    def _inputs(self, steps: Sequence[Step], log_speed: float) -> dict[str, NDArray[np.generic]]:
        inputs = super()._inputs(steps, log_speed)
        return {
            "tracks": inputs["tracks"][..., :2],
            "text": inputs["text"],
            "speaker": self._speaker,
        }

    def _stack(self, step: Step, log_speed: float) -> Floats:
        return super()._stack(step, 0) + self._speaker[0, 0]
