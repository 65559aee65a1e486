"""Runs the speech LM and its multi-token prediction (MTP) modules."""

import copy
import functools
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from antiphon.core.arrays import Floats, Ints
from antiphon.core.settings import Device
from antiphon.models.onnx_runtime import Session, open_graph, session_options
from antiphon.voice import tracks
from antiphon.voice.folder import CloningFolder, VoiceFolder

from .graph import write_graph
from .rhythm import Rhythm


@dataclass(frozen=True)
class Step:
    """Where the next token stands: everything the LM is told before it chooses."""

    previous: int  # the last token, or `vocabulary` as a sentence opens
    pointer: int  # index of the sounding phoneme within its sentence
    held: int  # frames for which it has sounded
    window: Ints  # the text track
    max_advance: int  # phonemes left in the sentence


@dataclass(frozen=True)
class LmState:
    """What one run leaves for the next."""

    cache: Floats  # [layers, 2, 1, heads, tokens, head_dim]
    hidden: Floats  # [dim]: the state that chose the previous token
    module: int  # the MTP module that drafts next; the run skips those before it


@dataclass(frozen=True)
class Speculation:
    """One run's results. Row n is for module n's token, and the last row has no draft."""

    logits: Floats  # the backbone's, [rows, vocabulary]
    odds: Floats  # from those logits, where no timing is barred
    hidden: Floats  # [rows, dim]
    entries: Floats  # for the cache, with a token for each row
    drafts: Floats | Sequence[float] = ()  # token ids, [rows - 1]
    draft_odds: Floats | Sequence[Floats] = ()  # [rows - 1, vocabulary]
    draft_hidden: Floats | Sequence[Floats] = ()  # [rows - 1, dim]


@functools.cache
def _attention_bias(rows: int, skipped: int, cached: int, heads: int, window: int) -> Floats:
    """[heads, rows, cached + rows]. The other rows attend as if the skipped ones were not there."""
    bias = tracks.attention_bias(rows - skipped, cached, heads, window)
    bias = np.insert(bias, [cached] * skipped, tracks.MASKED, axis=2)
    return np.insert(bias, [0] * skipped, 0, axis=1)


def _open(voice: VoiceFolder, rhythm: Rhythm, device: Device, drafts: int) -> Session:
    with tempfile.TemporaryDirectory() as folder:
        write_graph(path := Path(folder, "lm.onnx"), voice, rhythm, drafts)
        return open_graph(path, session_options(voice.threads), device)


class SpeechModel:
    """Stateless, and shared by every stream of a voice."""

    rhythm = Rhythm()

    def __init__(self, voice: VoiceFolder, device: Device = "cpu") -> None:
        self.voice = voice
        self.shape = voice.manifest.shape
        self._graph = functools.cache(functools.partial(_open, voice, self.rhythm, device))
        (self._text,) = voice.weights("lm.text.weight")
        self._speaker, self._pace = self._speaker_and_pace()
        _ = voice.fingerprint  # now, and not on the way to a reply's first audio

    def _speaker_and_pace(self) -> tuple[Floats, Floats]:
        """The speaker and language tracks, and the speed track for a log speed of 1: [1, dim]."""
        speaker, language, speed = self.voice.weights(
            "lm.speaker.weight", "lm.language.weight", "lm.speed.weight"
        )
        return speaker + language, speed.T

    def prepare(self, drafts: int) -> None:
        """Opens the graph now, and not on the way to a reply's first audio."""
        self._graph(min(drafts, self.shape.draft_modules))

    def first_state(self, drafts: int) -> LmState:
        """With no hidden state to draft from, the first run skips every module."""
        shape = self.shape
        size = shape.lm_layers, 2, 1, shape.lm_heads, 0, shape.lm_dim // shape.lm_heads
        return LmState(np.zeros(size, np.float32), np.zeros(shape.lm_dim, np.float32), drafts)

    def conditioning(self, speed: float) -> Floats:
        """What is added to the input of every token of a stream, [1, dim]."""
        return self._speaker + np.float32(math.log(speed)) * self._pace

    def perturbed(self, conditioning: Floats, perturbations: Floats) -> Floats:
        """With taught words' [pointers, WINDOW, phoneme_dim] added, as [pointers, dim]."""
        return conditioning + np.array([self._text @ each.ravel() for each in perturbations])

    def speculate(
        self,
        state: LmState,
        step: Step,
        windows: Ints,
        conditioning: Floats,
        uniforms: Floats,
        sharpness: float,
    ) -> Speculation:
        """`uniforms` has one for each module, and `windows` one for each pointer within reach."""
        drafts = len(uniforms)
        cached = state.cache.shape[4]
        heads, window = self.shape.lm_heads, self.shape.lm_window
        inputs = {
            "previous": np.array([step.previous]),
            "held": np.array([min(step.held, tracks.MAX_HELD)]),
            "windows": windows,
            "conditioning": conditioning,
            "hidden": state.hidden[None],
            "skipped": np.arange(drafts) < state.module,
            "sharpness": np.array([sharpness], np.float32),
            "uniforms": uniforms,
            "bias": _attention_bias(drafts + 1, state.module, cached, heads, window),
            "cache": state.cache,
        }
        return Speculation(*self._graph(drafts).run(None, inputs))

    def state_after(self, state: LmState, run: Speculation, row: int, accepted: bool) -> LmState:
        """`row` is the last that gave a token, and `accepted` whether that token was its draft."""
        entries = run.entries[..., state.module : row + 1, :]
        extra = max(0, state.cache.shape[4] + entries.shape[4] + 1 - self.shape.lm_window)
        from_entries = max(0, extra - state.cache.shape[4])
        kept = state.cache[..., extra:, :], entries[..., from_entries:, :]
        cache = np.concatenate(kept, axis=4)
        if accepted:  # the text ran out. The chain goes on later, so cutting it changes no token
            return LmState(cache, run.draft_hidden[row], row + 1)
        return LmState(cache, run.hidden[row], 0)


class PromptedSpeechModel(SpeechModel):
    """The cloning model. It speaks at the prompt's pace, and leaves the speed to the vocoder."""

    voice: CloningFolder
    # Its corpus has no pause much longer, and its alignments are noisy: odd lengths are mistakes.
    rhythm = Rhythm(longest_phoneme=26, sharpening=2.5, advance_bonus=0.4)

    def __init__(self, voice: CloningFolder, device: Device = "cpu") -> None:
        super().__init__(voice, device)
        self._prompt_encoder = voice.session("lm_prompt", device)

    def _speaker_and_pace(self) -> tuple[Floats, Floats]:
        nothing = np.zeros((1, self.shape.lm_dim), np.float32)
        return nothing, nothing

    def speaking_as(self, prompt: bytes, language: str) -> Self:
        """A copy for one stream, which shares the weights."""
        inputs = self.voice.prompt_inputs(prompt, language, "lm")
        model = copy.copy(self)
        model._speaker = self._prompt_encoder.run(None, inputs)[0][0]
        return model
