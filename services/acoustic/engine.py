"""MeanFlow sampling, chunk by chunk. The latents do not depend on how the tokens are chunked."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Device
from antiphon.v1.lm_pb2 import SpeechToken, WordSpan
from antiphon.voice import tracks
from antiphon.voice.cloning.postfilter import postfiltered
from antiphon.voice.folder import CloningFolder, VoiceFolder
from antiphon.voice.shape import CONV_CONTEXT


class AcousticModel:
    """Stateless, and shared by every stream of a voice."""

    noise_scale = 1.0

    def __init__(self, voice: VoiceFolder, device: Device = "cpu") -> None:
        self.shape = voice.manifest.shape
        self.frame_seconds = voice.frame_seconds
        self.mean_flow = voice.manifest.mean_flow
        self.encoder = voice.session("encoder", device)
        self.denoiser = voice.session("denoiser", device)
        self.voice = voice
        self.heard: dict[str, Floats] = {}  # the encoder's inputs that come from a prompt
        (self.phonemes,) = voice.weights("acoustic.encoder.text.phonemes.weight")
        self.mean, self.axes, self.rest = self._basis()
        _ = voice.fingerprint  # now, and not on the way to a reply's first audio

    def _basis(self) -> list[Floats]:
        return self.voice.weights("latent.mean", "latent.axes", "latent.rest")

    def frames(self, latents: Floats, rng: np.random.Generator) -> Floats:
        """The vocoder's input. The components that the decoder leaves out are noise."""
        rest = rng.standard_normal((len(latents), len(self.rest)), np.float32)
        return self.mean + latents @ self.axes + rest @ self.rest


class PromptedAcousticModel(AcousticModel):
    """The cloning model, whose output is frames for the source and filter."""

    voice: CloningFolder
    noise_scale = 0.3  # its samples are less clear the further they are from the likeliest

    def __init__(self, voice: CloningFolder, device: Device = "cpu") -> None:
        super().__init__(voice, device)
        self._listener = voice.session("acoustic_prompt", device)
        self._usual = np.zeros_like(self.mean)  # the prompt's mean envelope and pitch

    def _basis(self) -> list[Floats]:
        mean, axes = self.voice.weights("acoustic.basis.mean", "acoustic.basis.axes")
        return [mean, axes, axes[:0]]

    def frames(self, latents: Floats, rng: np.random.Generator) -> Floats:
        return postfiltered(super().frames(latents, rng), self._usual)

    def speaking_as(self, prompt: bytes, language: str) -> Self:
        """A copy for one stream, which shares the weights."""
        inputs = self.voice.prompt_inputs(prompt, language, "acoustic")
        speaker, keys, latents, mean = self._listener.run(None, inputs)
        model = copy.copy(self)
        model.heard = {"speaker": speaker, "keys": keys, "latents": latents}
        model.mean = mean.ravel()
        model._usual = model.mean - self.mean
        return model


class LatentStream:
    def __init__(self, model: AcousticModel, steps: int, noise: float, seed: int | None) -> None:
        self.model = model
        self._shape = model.shape
        self._noise = noise * model.noise_scale
        self._flow_rng, self._rest_rng = np.random.default_rng(seed).spawn(2)
        self._encoder_state = self._empty_state(self._shape.encoder_layers)
        self._step_states = [self._empty_state(self._shape.decoder_layers) for _ in range(steps)]
        self._warming = self._shape.acoustic_lookahead  # outputs that precede the first token
        self._skipped = model.voice.skipped_frames  # still to drop
        self._last: SpeechToken | None = None
        self._perturbations: dict[int, Floats] = {}  # by phoneme index

    def _empty_state(self, layers: int) -> Floats:
        return np.zeros((layers, 1, CONV_CONTEXT, self._shape.acoustic_dim), np.float32)

    def perturb(self, word: WordSpan) -> None:
        if not word.perturbation:
            return
        if len(word.perturbation) != word.phoneme_count * self._shape.phoneme_dim:
            raise InvalidInputError("a perturbation must hold phoneme_count * phoneme_dim values")
        rows = np.array(word.perturbation, np.float32).reshape(word.phoneme_count, -1)
        self._perturbations.update(enumerate(rows, word.first_phoneme))

    def _text(self, tokens: Sequence[SpeechToken]) -> Floats:
        """Embeddings of each token's phoneme window, [tokens, WINDOW, phoneme_dim]."""
        ids = np.array([np.frombuffer(token.window, np.uint8) for token in tokens])
        text = self.model.phonemes[ids]
        if self._perturbations:
            for row, slot in np.argwhere((ids != tracks.OUTSIDE) & (ids != tracks.UNSEEN)):
                phoneme = tokens[row].phoneme + slot - tracks.BEHIND
                text[row, slot] += self._perturbations.get(phoneme, 0)
        return text

    def _conditions(self, tokens: Sequence[SpeechToken]) -> Floats:
        if any(t.id >= self._shape.vocabulary or len(t.window) != tracks.WINDOW for t in tokens):
            raise InvalidInputError("the speech tokens are not this voice's")
        timing, code = np.divmod([token.id for token in tokens], self._shape.codes)
        held = np.minimum([token.held_frames for token in tokens], tracks.MAX_HELD)
        text = tracks.frame_windows(self._text(tokens), timing)
        inputs = {
            "tracks": np.stack([timing, held, code], 1)[None],
            "text": text.reshape(1, len(tokens), tracks.FRAMES_PER_TOKEN, -1),
            "state": self._encoder_state,
        }
        delayed, self._encoder_state = self.model.encoder.run(None, inputs | self.model.heard)
        conditions: Floats = delayed[:, self._warming :]
        self._warming = max(0, self._warming - len(tokens))
        return conditions

    def _sample(self, conditions: Floats) -> Floats:
        """Go from noise at t = 1 to speech at t = 0 along the predicted mean velocities."""
        size = 1, conditions.shape[1], self._shape.token_width
        z = self._noise * self._flow_rng.standard_normal(size, np.float32)
        span = 1 / len(self._step_states)
        for step, state in enumerate(self._step_states):
            t = 1 - step * span
            times = np.array([[[t, span * self.model.mean_flow]]], np.float32)
            inputs = {"noisy": z, "times": times, "condition": conditions, "state": state}
            clean, self._step_states[step] = self.model.denoiser.run(None, inputs)
            z = z - span * (z - clean) / t
        return z.reshape(-1, self._shape.latent_dim)

    def push(self, tokens: Sequence[SpeechToken]) -> Floats:
        """The vocoder's latents, [frames, channels], for tokens whose lookahead has arrived."""
        model = self.model
        if tokens:
            self._last = tokens[-1]
            if (conditions := self._conditions(tokens)).size:
                latents = self._sample(conditions)[self._skipped :]
                self._skipped = 0
                return model.frames(latents, self._rest_rng)
        return np.zeros((0, len(model.mean)), np.float32)

    def finish(self) -> Floats:
        """A reply ends in silence, so its last token stands in for the missing lookahead."""
        return self.push([self._last] * self._shape.acoustic_lookahead if self._last else [])
