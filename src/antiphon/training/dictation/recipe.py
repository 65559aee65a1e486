"""Trains the dictation head: CTC over the frozen Whisper encoder. Shards let a run resume."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ... import samples
from ...audio.files import read_audio
from ...core.atomic import atomically
from ...models.store import converted
from ...recognition.dictation.head import BLOCKS, WEIGHTS_VERSION
from ...recognition.dictation.symbols import SYMBOLS
from ...recognition.whisper.model import Whisper
from ..speakers import PIPER_VOICES, TEST_KOKORO_VOICES, Speaker, kokoro_speaker, piper_speaker
from ..trainer import Progress, descend, save_halved
from .corpus import clip, piece

Example = tuple[Tensor, Tensor]  # states [positions, dim], and indices of SYMBOLS

WHISPER = "openai/whisper-base"
# (pieces, their size, clips made of them). Kokoro costs ten times as much, so it is reused more.
_PIPER_SHARE = 420, range(1, 8), 330
_KOKORO_SHARE = 9, range(5, 11), 28
_WIDTH = 256
_EPOCHS, _BATCH = 14, 16


def open_whisper() -> Whisper:
    return Whisper(converted("whisper", WHISPER), read_audio(samples.QUESTION), "en", threads=1)


def gather(
    names: Sequence[str],
    sentences: Sequence[str],
    kokoro: Sequence[Path],
    work: Path,
    report: Progress,
) -> list[Example]:
    """A shard for each voice."""
    voices: dict[str, tuple[Callable[[], Speaker], tuple[int, range, int]]] = {}
    for name in PIPER_VOICES:
        voices[name] = partial(piper_speaker, name), _PIPER_SHARE
    for file in kokoro:
        if file.stem not in TEST_KOKORO_VOICES:
            voices[file.stem] = partial(kokoro_speaker, file), _KOKORO_SHARE
    whisper = open_whisper()
    work.mkdir(parents=True, exist_ok=True)
    examples: list[Example] = []
    for number, (name, (load, (count, size, clips))) in enumerate(voices.items(), 1):
        if not (shard := work / f"{name}.pt").exists():
            rng, say = random.Random(name), load()
            pieces = [piece(say, names, sentences, size, rng) for _ in range(count)]
            noise_rng = np.random.default_rng(rng.getrandbits(32))
            made = []
            for audio, symbols in (clip(pieces, noise_rng) for _ in range(clips)):
                states = torch.from_numpy(whisper.encode(audio).states())
                made.append((states.half(), torch.tensor([*map(SYMBOLS.index, symbols)])))
            with atomically(shard) as unfinished:
                torch.save(made, unfinished)
        examples += torch.load(shard)
        report("voices", number, len(voices), name)
    return examples


class _SymbolHead(nn.Module):
    """The torch twin of `DictationHead`."""

    mean: Tensor
    scale: Tensor

    def __init__(self, states: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", states.mean(0))
        self.register_buffer("scale", states.std(0) + 1e-3)
        self.paired = nn.Linear(2 * states.shape[1], _WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in range(BLOCKS))
        self.output = nn.Linear(_WIDTH, len(SYMBOLS))
        self.dropout = nn.Dropout(0.15)

    def forward(self, states: Tensor) -> Tensor:
        """[positions, dim] to log probabilities [positions / 2, SYMBOLS]."""
        x = ((states - self.mean) / self.scale).reshape(len(states) // 2, -1)
        x = self.paired(self.dropout(x))
        for block in self.blocks:
            padded = nn.functional.pad(nn.functional.layer_norm(x, [_WIDTH]), (0, 0, 1, 1))
            around = torch.cat([padded[:-2], padded[1:-1], padded[2:]], 1)
            x = x + self.dropout(block(around).relu())
        return self.output(nn.functional.layer_norm(x, [_WIDTH])).log_softmax(1)


def _loss(head: _SymbolHead, batch: Sequence[Example]) -> Tensor:
    """Clips run end to end, with no padding: each starts and ends in silence."""
    clips = [states[random.randrange(2) :] for states, _ in batch]
    clips = [states[: len(states) // 2 * 2] for states in clips]
    frames = [len(states) // 2 for states in clips]
    heard = nn.utils.rnn.pad_sequence([*head(torch.cat(clips).float()).split(frames)])
    said = [symbols for _, symbols in batch]
    lengths = torch.tensor(frames), torch.tensor([len(symbols) for symbols in said])
    return nn.functional.ctc_loss(heard, torch.cat(said), *lengths, zero_infinity=True)


def train(examples: Sequence[Example], output: Path, report: Progress) -> None:
    torch.manual_seed(0)
    random.seed(0)
    head = _SymbolHead(torch.cat([states for states, _ in examples[::10]]).float())
    batches = [b for _ in range(_EPOCHS) for b in torch.randperm(len(examples)).split(_BATCH)]
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, len(batches), pct_start=0.1)
    for step, batch in enumerate(batches, 1):
        loss = _loss(head, [examples[index] for index in batch.tolist()])
        descend(loss, schedule, 1.0)
        report("steps", step, len(batches), f"loss {loss.item():.3f}")
    whisper = open_whisper().fingerprint
    save_halved(head.state_dict(), output, version=WEIGHTS_VERSION, whisper=whisper)
