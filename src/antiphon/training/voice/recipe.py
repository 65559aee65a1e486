"""The stages of training, in order. A finished stage is a file, so any run resumes."""

import hashlib
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

import torch
from torch import Tensor, nn

from ...core.errors import InvalidInputError
from ...voice.folder import VoiceFolder
from ...voice.networks.acoustic import PhonemePrior
from ...voice.networks.bundle import VoiceNetworks
from ..config import TrainConfig
from ..stages import check_same_run, finish_stage, training_device
from ..teacher import Teacher
from ..trainer import Loss, Progress, fit, half_precision
from . import light_vocoder, objectives
from .corpus import build_corpus
from .dataset import LatentBasis, TokenDataset
from .export import add_light_vocoder, export_voice

_K_MEANS_TOKENS = 100_000


def _borrow_weights(networks: VoiceNetworks, voice: VoiceFolder) -> None:
    """Another speaker has another latent space, but timing and phoneme context carry over."""
    free = {"draft_modules", "draft_dim"}
    theirs, ours = (
        s.model_dump(exclude=free) for s in (voice.manifest.shape, networks.acoustic.shape)
    )
    if changed := [key for key in ours if ours[key] != theirs[key]]:
        raise InvalidInputError(f"start_from: that voice has another shape.{changed[0]}")
    donor = VoiceNetworks.load(voice)
    for name in ("prior", "lm", "acoustic"):
        getattr(networks, name).load_state_dict(getattr(donor, name).state_dict())


@torch.no_grad()
def _residuals(prior: PhonemePrior, data: TokenDataset, index: Tensor) -> Tensor:
    with half_precision(index.device):
        parts = [
            objectives.prior_residual(prior, data, part[None])[0] for part in index.split(4096)
        ]
    return torch.cat(parts)


def _fit_codebook(prior: PhonemePrior, data: TokenDataset) -> None:
    sample = torch.randperm(len(data.timing), device=data.timing.device)[:_K_MEANS_TOKENS]
    prior.codebook.copy_(objectives.k_means(_residuals(prior, data, sample), len(prior.codebook)))


class Recipe:
    def __init__(
        self, teacher: Path, lines: list[str], config: TrainConfig, work: Path, progress: Progress
    ) -> None:
        self._teacher, self._lines, self._config = teacher, lines, config
        self._work, self._progress = work, progress
        self._device = training_device(config.device)
        self._losses: dict[str, float] = {}
        torch.set_num_threads(config.threads)
        torch.manual_seed(config.seed)
        self._networks = VoiceNetworks(config.shape)
        if config.start_from:
            _borrow_weights(self._networks, VoiceFolder(config.start_from))
        self._networks.to(self._device)
        self._check_same_run()

    def _check_same_run(self) -> None:
        """Refuse to mix files from runs that differ in anything but schedules and hardware."""
        run = self._config.model_dump(include={"seed", "shape", "corpus"}) | {
            "teacher": self._teacher.name,
            "text": hashlib.sha256("\n".join(sorted(self._lines)).encode()).hexdigest(),
        }
        check_same_run(self._work, run)

    @cached_property
    def _data(self) -> TokenDataset:
        return TokenDataset.load(self._work / "corpus", self._config.shape, self._device)

    @cached_property
    def _coded_data(self) -> TokenDataset:
        data, prior = self._data, self._networks.prior
        parts = torch.arange(len(data.timing), device=self._device).split(65_536)
        distances = (torch.cdist(_residuals(prior, data, part), prior.codebook) for part in parts)
        data.code = torch.cat([distance.argmin(1) for distance in distances])
        return data

    def _stage(self, stage: str, model: nn.Module, loss: Callable[[], Loss]) -> None:
        """Load the stage's result if it has one; else train it."""

        def learn(checkpoint: Path) -> float:
            torch.manual_seed(self._config.seed)
            schedule = getattr(self._config, stage)
            held_out = fit(model, loss(), schedule, checkpoint, partial(self._progress, stage))
            if isinstance(model, PhonemePrior):
                _fit_codebook(model, self._data)
            return held_out

        self._losses[stage] = finish_stage(self._work, stage, model, learn)

    def _add_light_vocoder(self, teacher: Teacher, basis: LatentBasis, voice: Path) -> None:
        trunk = light_vocoder.VocoderTrunk(teacher)
        head = light_vocoder.Head(trunk.channels, trunk.hop).to(self._device)

        @cache
        def examples() -> list[Tensor]:
            latents = light_vocoder.sample_latents(self._work / "corpus", basis, self._config.seed)
            return [part.to(self._device) for part in trunk.examples(latents)]

        def loss(polish: bool) -> Loss:
            features, audio = examples()
            return light_vocoder.head_loss(head, trunk, features, audio, polish)

        self._stage("vocoder", head, partial(loss, polish=False))
        self._stage("polish", head, partial(loss, polish=True))
        add_light_vocoder(voice, light_vocoder.joined(trunk, head), self._losses["polish"])

    def run(self, voice: Path) -> None:
        corpus = self._work / "corpus"
        report = partial(self._progress, "corpus")
        build_corpus(self._teacher, self._lines, self._config, corpus, report)
        networks = self._networks
        prior, lm, acoustic = networks.prior, networks.lm, networks.acoustic
        drafts = networks.drafts
        self._stage("tokenizer", prior, lambda: objectives.prior_loss(prior, self._data))
        self._stage("lm", lm, lambda: objectives.lm_loss(lm, self._coded_data))
        self._stage("drafts", drafts, lambda: objectives.draft_loss(drafts, lm, self._coded_data))
        self._stage("flow", acoustic, lambda: objectives.flow_loss(acoustic, self._coded_data))
        self._stage(
            "meanflow", acoustic, lambda: objectives.meanflow_loss(acoustic, self._coded_data)
        )
        basis = LatentBasis.load(corpus, self._config.shape.latent_dim)
        teacher = Teacher(self._teacher)
        flow = torch.load(self._work / "flow.pt", map_location="cpu")["model"]
        export_voice(networks, basis, teacher, self._teacher.stem, self._losses, voice, flow)
        if self._config.vocoder:
            self._add_light_vocoder(teacher, basis, voice)
        self._progress("export", 1, 1, "")
