"""All of a voice's networks, under the names that its weights file uses."""

from safetensors.torch import load_file
from torch import nn

from ..folder import VoiceFolder
from ..shape import Shape
from .acoustic import AcousticDecoder, PhonemePrior
from .speech_lm import SpeechLM, draft_modules


class VoiceNetworks(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.prior = PhonemePrior(shape)
        self.lm = SpeechLM(shape)
        self.drafts = draft_modules(shape)
        self.acoustic = AcousticDecoder(shape)

    @classmethod
    def load(cls, voice: VoiceFolder) -> "VoiceNetworks":
        networks = cls(voice.manifest.shape)
        weights = load_file(voice.weights_path)
        networks.load_state_dict({name: weights[name] for name in networks.state_dict()})
        return networks.eval()
