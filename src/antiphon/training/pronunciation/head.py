"""The listener's first stage: a head that learns from Piper's timings, on the frozen encoder."""

import itertools
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ...core.atomic import atomically
from ...models.store import piper_voice
from ...pronunciation.phoneme_recognizer import (
    ADAPTER,
    WEIGHTS_VERSION,
    WHISPER_HEAD,
    PhoneHead,
    PhonemePosteriors,
)
from ..trainer import Progress, descend, save_halved
from .corpus import UNLABELLED, LabelledClip, Words, clips

# The benchmark's recordings are by other voices.
VOICES = tuple(f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "norman"))

_SHARD_CLIPS, _BATCH, _EPOCHS = 200, 12, 12


def gather(lines: Sequence[str], shards: int, work: Path, progress: Progress) -> list[LabelledClip]:
    """Resumes from the shards in `work`."""
    words, gathered = None, []
    for index in range(shards):
        if not (path := work / f"shard-{index:03}.pt").exists():
            words = words or Words(lines)
            made = clips([piper_voice(name) for name in VOICES], words, seed=index)
            with atomically(path) as partial:
                torch.save([tuple(clip) for clip in itertools.islice(made, _SHARD_CLIPS)], partial)
        gathered += [LabelledClip(*fields) for fields in torch.load(path)]
        progress("corpus", index + 1, shards, "")
    return gathered


def _loss(head: PhoneHead, batch: Sequence[LabelledClip]) -> Tensor:
    features, phones, frames, stress = (list(column) for column in zip(*batch, strict=True))
    longest = max(map(len, features))
    padded = [torch.cat([f, f[-1:].expand(longest - len(f), -1)]) for f in features]
    return misheard(head(torch.stack(padded).float()), phones, frames, stress)


def misheard(
    heard: PhonemePosteriors, phones: list[Tensor], frames: list[Tensor], stress: list[Tensor]
) -> Tensor:
    """The loss, for a batch with the labels of a LabelledClip."""
    heard_lengths, lengths = (torch.tensor([*map(len, rows)]) for rows in (frames, phones))
    loss = functional.ctc_loss(
        heard.spikes.transpose(0, 1), torch.cat(phones), heard_lengths, lengths, zero_infinity=True
    )
    for logits, labels, weight in ((heard.frames, frames, 1.0), (heard.stress, stress, 0.3)):
        target = pad_sequence(labels, batch_first=True, padding_value=UNLABELLED)
        loss = loss + weight * functional.nll_loss(logits.flatten(0, 1), target.flatten())
    return loss


def fit(corpus: Sequence[LabelledClip], progress: Progress, epochs: int = _EPOCHS) -> PhoneHead:
    torch.manual_seed(0)
    rng, head = random.Random(0), PhoneHead()
    sample = torch.cat([clip.features for clip in corpus[:_SHARD_CLIPS]]).float()
    head.mean.copy_(sample.mean(0))
    head.scale.copy_(sample.std(0) + 1e-3)
    batches = []
    for _ in range(epochs):
        by_length = sorted(corpus, key=lambda clip: len(clip.frames) * rng.uniform(0.9, 1.1))
        epoch = [by_length[at : at + _BATCH] for at in range(0, len(by_length), _BATCH)]
        batches += rng.sample(epoch, len(epoch))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, len(batches), pct_start=0.1)
    for done, batch in enumerate(batches, 1):
        loss = _loss(head, batch)
        descend(loss, schedule, 2.0)
        progress("head", done, len(batches), f"loss {loss.item():.3f}")
    return head.eval()


def save(
    path: Path, head: PhoneHead, whisper_head: PhoneHead, adapters: Mapping[str, Tensor]
) -> None:
    parts = {"": head.state_dict(), WHISPER_HEAD: whisper_head.state_dict(), ADAPTER: adapters}
    weights = {prefix + name: w for prefix, own in parts.items() for name, w in own.items()}
    save_halved(weights, path, version=WEIGHTS_VERSION)
