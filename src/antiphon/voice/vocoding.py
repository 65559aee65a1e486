"""HiFi-GAN with its convolution state carried between chunks, so there are no seams."""

import numpy as np

from ..core.arrays import Floats
from ..core.settings import Device
from .folder import LIGHT_VOCODER, VoiceFolder


class VocoderModel:
    """Stateless, and shared by every stream of a voice."""

    def __init__(self, voice: VoiceFolder, device: Device = "cpu", light: bool = False) -> None:
        self.voice = voice
        _ = voice.fingerprint  # now, and not on the way to a reply's first audio
        self.sample_rate = voice.manifest.sample_rate
        self.lookahead = voice.manifest.vocoder_lookahead
        graph = LIGHT_VOCODER if light and LIGHT_VOCODER in voice.manifest.graphs else "vocoder"
        self.session = voice.session(graph, device)
        latents, _, _, *states = self.session.get_inputs()
        self.channels: int = latents.shape[1]
        self.empty_state = {s.name: np.zeros((*s.shape[:-1], 0), np.float32) for s in states}


class AudioStream:
    def __init__(self, model: VocoderModel) -> None:
        self._model = model
        self._state = model.empty_state
        self._waiting = np.zeros((0, model.channels), np.float32)
        self._started = False

    def push(self, latents: Floats, last: bool = False) -> Floats:
        """Samples for the frames whose lookahead has arrived; with `last`, all that remain."""
        frames = np.concatenate([self._waiting, latents])
        if self._started:
            runnable = last or len(frames) > 0
        else:
            runnable = len(frames) > (0 if last else self._model.lookahead)
        if not runnable:
            self._waiting = frames
            return np.zeros(0, np.float32)
        flags = {"first": np.array([int(not self._started)]), "last": np.array([int(last)])}
        inputs = {"latents": frames.T[None, :, None], **flags, **self._state}
        audio, *state = self._model.session.run(None, inputs)
        self._state = dict(zip(self._state, state, strict=True))
        self._waiting = frames[:0]
        self._started = True
        samples: Floats = audio.ravel()
        return samples
