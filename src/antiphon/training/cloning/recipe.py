"""The stages that make a cloning model, in order."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from ...core.errors import InvalidInputError
from ...text.languages import primary_language
from ...voice.cloning.frames import FRAME_SECONDS
from ...voice.folder import CloningFolder, Source
from ...voice.networks.prompted import CloningNetworks
from ..stages import check_same_run, finish_stage, training_device
from ..trainer import Loss, fit
from . import objectives
from .aligner import Aligner, alignable
from .config import CloningConfig
from .corpus import Corpus, Progress
from .dataset import LANGUAGES, Dataset
from .export import export_model
from .kokoro_teacher import VOICE_LETTERS
from .recordings import Recording
from .script import Texts
from .utterances import CloningUtterance, read_shard


def _check_languages(texts: Texts, recordings: Sequence[Recording], config: CloningConfig) -> None:
    for language in texts:
        if language not in VOICE_LETTERS:
            raise InvalidInputError(
                f"no teacher speaks {language!r}; give recordings of it instead"
            )
        if not config.kokoro_speakers.get(language) and language != "en":
            raise InvalidInputError(f"set kokoro_speakers.{language}, or its text is not used")
    for recording in recordings:
        if primary_language(recording.language) not in LANGUAGES:
            known = ", ".join(LANGUAGES)
            raise InvalidInputError(
                f"{recording.file}: its language must be one of {known}, not {recording.language!r}"
            )


def _digest(lines: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _sources(name: str, utterances: Sequence[CloningUtterance]) -> Iterator[Source]:
    by_language = defaultdict(list)
    for utterance in utterances:
        by_language[utterance.language].append(utterance)
    for language, own in by_language.items():
        minutes = round(sum(len(one.frames) for one in own) * FRAME_SECONDS / 60, 1)
        speakers = len({one.speaker for one in own})
        yield Source(name=name, language=language, speakers=speakers, minutes=minutes)


class CloningRecipe:
    def __init__(
        self,
        texts: Texts,
        recordings: Sequence[Recording],
        config: CloningConfig,
        work: Path,
        progress: Progress,
    ) -> None:
        _check_languages(texts, recordings, config)
        self._recordings = recordings
        self._config = config
        self._work = work
        self._progress = progress
        self._corpus = Corpus(work / "corpus", config, texts, progress)
        self._device = training_device(config.device)
        self._losses: dict[str, float] = {}
        self._languages: list[str] = []  # that the networks knew at the start
        self._sources: list[Source] = []  # and that they had learned from
        torch.set_num_threads(config.threads)
        torch.manual_seed(config.seed)
        self._networks = CloningNetworks(config.shape, len(LANGUAGES))
        if config.start_from:
            self._borrow_weights(config.start_from)
        self._networks.to(self._device)
        run = config.model_dump(include={"seed", "shape", "start_from"})
        run["text"] = _digest([line for tag in sorted(texts) for line in texts[tag]])
        run["recordings"] = _digest(
            [f"{r.speaker} {r.language} {r.transcript}" for r in recordings]
        )
        check_same_run(work, run)

    def _borrow_weights(self, name: str) -> None:
        donor = CloningFolder(None if name == "shipped" else Path(name))
        if donor.manifest.shape != self._config.shape:
            raise InvalidInputError("start_from: that model has another shape")
        weights = load_file(donor.weights_path)
        self._networks.load_state_dict({key: weights[key] for key in self._networks.state_dict()})
        self._languages = list(donor.manifest.languages)
        self._sources = donor.manifest.trained_on

    @cached_property
    def _by_source(self) -> dict[str, list[CloningUtterance]]:
        shards = {
            "recordings": self._corpus.recorded(self._recordings),
            "Piper": self._corpus.from_piper(),
            "Kokoro": self._corpus.from_kokoro(),
        }
        return {
            source: [one for shard in own for one in read_shard(shard) if alignable(one)]
            for source, own in shards.items()
        }

    @property
    def _utterances(self) -> list[CloningUtterance]:
        return [one for own in self._by_source.values() for one in own]

    @cached_property
    def _aligner(self) -> Aligner:
        if not (utterances := self._utterances):
            raise InvalidInputError("there is nothing to learn from: give texts or recordings")
        aligner = Aligner()

        def learn(_: Path) -> float:
            report = partial(self._progress, "aligner")
            return aligner.learn(utterances, self._config.aligner, self._work, report)

        finish_stage(self._work, "aligner", aligner, learn)
        return aligner

    @cached_property
    def _data(self) -> Dataset:
        humans = {recording.speaker for recording in self._recordings}
        weight = self._config.recording_weight
        return Dataset(self._aligner.align(self._utterances), humans, weight, self._device)

    def _fit_basis(self, _: Path) -> float:
        if not self._config.start_from:
            objectives.fit_basis(self._networks.acoustic.basis, self._data)
        return 0

    def _stage(self, stage: str, model: nn.Module, loss: Callable[[], Loss]) -> None:
        def learn(checkpoint: Path) -> float:
            schedule = getattr(self._config, stage)
            report = partial(self._progress, stage)
            return fit(model, loss(), schedule, checkpoint, report, self._config.held_out_tokens)

        self._losses[stage] = finish_stage(self._work, stage, model, learn)

    def run(self, folder: Path) -> None:
        networks, acoustic = self._networks, self._networks.acoustic
        finish_stage(self._work, "basis", acoustic.basis, self._fit_basis)
        self._stage("lm", networks.lm, lambda: objectives.lm_loss(networks, self._data))
        self._stage("drafts", networks.drafts, lambda: objectives.draft_loss(networks, self._data))
        self._stage(
            "flow", acoustic, lambda: objectives.flow_loss(acoustic, self._data, self._aligner)
        )
        self._stage("meanflow", acoustic, lambda: objectives.meanflow_loss(acoustic, self._data))
        languages = list(dict.fromkeys([*self._languages, *self._data.languages]))
        sources = [one for item in self._by_source.items() for one in _sources(*item)]
        export_model(networks, languages, self._losses, self._sources + sources, folder)
        self._progress("export", 1, 1, "")
