"""Writes the cloning model as a folder of format 2, which the services run without torch."""

from pathlib import Path

import torch
from torch import Tensor, nn

from ...voice.cloning.clones import PROMPT_CHANNELS
from ...voice.cloning.frames import HOP, RATE
from ...voice.cloning.source_filter import LOOKAHEAD
from ...voice.folder import CLONING_FORMAT, Manifest, Source
from ...voice.networks.prompted import MATCH_DIM, MATCH_HEADS, CloningNetworks
from ...voice.shape import Shape
from ..voice.export import Inputs, signatures, trace, write_folder
from .dataset import LANGUAGES
from .utterances import SYMBOL_IDS

_PROMPT_FRAMES = 7


class _Entry(nn.Module):
    """One call into the networks, with every weight under its name in the weights file."""

    def __init__(self, networks: CloningNetworks, graph: str) -> None:
        super().__init__()
        self._name = graph
        self.lm = networks.lm
        self.acoustic = networks.acoustic

    def forward(self, *inputs: Tensor) -> object:
        if self._name == "lm_prompt":
            return self.lm.listen(*inputs)
        if self._name == "acoustic_prompt":
            return self.acoustic.listen(*inputs)
        return getattr(self.acoustic, self._name)(*inputs)[:2]


def _signatures(shape: Shape) -> dict[str, Inputs]:
    graphs = signatures(shape)
    graphs["encoder"] |= {
        "speaker": (torch.zeros(1, 1, shape.acoustic_dim), []),
        "keys": (torch.zeros(1, MATCH_HEADS, MATCH_DIM, _PROMPT_FRAMES), [3]),
        "latents": (torch.zeros(1, _PROMPT_FRAMES, shape.latent_dim), [1]),
    }
    graphs["lm_prompt"] = graphs["acoustic_prompt"] = {
        "prompt": (torch.zeros(1, _PROMPT_FRAMES, PROMPT_CHANNELS), [1]),
        "language": (torch.zeros(1).long(), []),
        "human": (torch.zeros(1, 1), []),
    }
    return graphs


def export_model(
    networks: CloningNetworks,
    languages: list[str],
    losses: dict[str, float],
    sources: list[Source],
    folder: Path,
) -> None:
    shape = networks.cpu().acoustic.shape
    graphs = {name: trace(_Entry(networks, name), i) for name, i in _signatures(shape).items()}
    # The teachers speak more clearly. The people, nearly all English speakers, give the likeness.
    halfway = dict.fromkeys(languages, 0.5)
    manifest = Manifest(
        format_version=CLONING_FORMAT,
        teacher="many",
        espeak_voice="en-us",
        sample_rate=RATE,
        frame_samples=HOP,
        vocoder_lookahead=LOOKAHEAD,
        shape=shape,
        graphs={},
        phoneme_ids=SYMBOL_IDS,
        held_out_loss=losses,
        languages={language: LANGUAGES.index(language) for language in languages},
        human={"lm": halfway, "acoustic": halfway},
        trained_on=sources,
    )
    weights = {name: tensor.numpy() for name, tensor in networks.state_dict().items()}
    write_folder(folder, manifest, graphs, weights)
