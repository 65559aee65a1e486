"""Trains the dictation head: CTC over the frozen Whisper encoder. Shards let a run resume."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ... import samples
from ...audio.files import read_audio
from ...core.asr_settings import ENGLISH_MODEL, MULTILINGUAL_MODEL
from ...core.atomic import atomically
from ...models.store import converted
from ...recognition.dictation.head import BLOCKS, WEIGHTS_VERSION
from ...recognition.dictation.symbols import LANGUAGES, SYMBOLS
from ...recognition.whisper.model import Whisper
from ..trainer import Progress, descend, half_precision, save_halved
from .corpus import clip
from .voices import Voice

_WHISPERS = MULTILINGUAL_MODEL, ENGLISH_MODEL
_ENGLISH_ONLY_SHARE = 0.7  # of English clips; the rest are for a language that is detected
_WIDTH = 256
_EPOCHS, _BATCH = 14, 16


class Example(NamedTuple):
    states: Tensor  # [positions, dim]
    symbols: Tensor  # indices of SYMBOLS
    whisper: int  # an index of _WHISPERS
    language: int  # of LANGUAGES


def open_whisper(name: str = MULTILINGUAL_MODEL) -> Whisper:
    return Whisper(converted("whisper", name), read_audio(samples.QUESTION), "en", threads=1)


def _examples(voice: Voice, whispers: Sequence[Whisper]) -> Iterable[Example]:
    rng = np.random.default_rng(list(voice.name.encode()))
    pieces = voice.pieces()
    for _ in range(voice.clips):
        audio, symbols = clip(pieces, rng)
        whisper = int(voice.language == "en" and rng.random() < _ENGLISH_ONLY_SHARE)
        states = torch.from_numpy(whispers[whisper].encode(audio).states())
        labels = torch.tensor([*map(SYMBOLS.index, symbols)])
        yield Example(states.half(), labels, whisper, LANGUAGES.index(voice.language))


def gather(voices: Sequence[Voice], work: Path, report: Progress) -> list[Example]:
    """A shard for each voice."""
    whispers = [open_whisper(name) for name in _WHISPERS]
    work.mkdir(parents=True, exist_ok=True)
    examples: list[Example] = []
    for number, voice in enumerate(voices, 1):
        if not (shard := work / f"{voice.name}.pt").exists():
            with atomically(shard) as unfinished:
                torch.save([tuple(example) for example in _examples(voice, whispers)], unfinished)
        examples += [Example(*fields) for fields in torch.load(shard)]
        report("voices", number, len(voices), voice.name)
    return examples


class _SymbolHead(nn.Module):
    """The torch twin of `DictationHead`."""

    mean: Tensor
    scale: Tensor

    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__()
        by_whisper = [
            torch.cat([e.states for e in examples[::10] if e.whisper == whisper]).float()
            for whisper in range(len(_WHISPERS))
        ]
        self.register_buffer("mean", torch.stack([states.mean(0) for states in by_whisper]))
        self.register_buffer("scale", torch.stack([states.std(0) + 1e-3 for states in by_whisper]))
        self.paired = nn.ModuleList(nn.Linear(2 * self.mean.shape[1], _WIDTH) for _ in _WHISPERS)
        self.languages = nn.Embedding.from_pretrained(torch.zeros(len(LANGUAGES), _WIDTH), False)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in range(BLOCKS))
        self.output = nn.Linear(_WIDTH, len(SYMBOLS))
        self.dropout = nn.Dropout(0.15)

    def forward(self, states: Tensor, whisper: int, languages: Tensor) -> Tensor:
        """[positions, dim] to log probabilities [frames, SYMBOLS]; a frame is two positions."""
        x = ((states - self.mean[whisper]) / self.scale[whisper]).reshape(len(states) // 2, -1)
        x = self.paired[whisper](self.dropout(x)) + self.languages(languages)
        for block in self.blocks:
            padded = nn.functional.pad(nn.functional.layer_norm(x, [_WIDTH]), (0, 0, 1, 1))
            around = torch.cat([padded[:-2], padded[1:-1], padded[2:]], 1)
            x = x + self.dropout(block(around).relu())
        return self.output(nn.functional.layer_norm(x, [_WIDTH])).float().log_softmax(1)


def _loss(head: _SymbolHead, batch: Sequence[Example]) -> Tensor:
    """One Whisper's clips run end to end, with no padding: each starts and ends in silence."""
    clips = [example.states[random.randrange(2) :] for example in batch]
    clips = [states[: len(states) // 2 * 2] for states in clips]
    frames = torch.tensor([len(states) // 2 for states in clips])
    languages = torch.tensor([example.language for example in batch]).repeat_interleave(frames)
    joined = torch.cat(clips).float()
    with half_precision(joined.device):
        heard = head(joined, batch[0].whisper, languages)
    padded = nn.utils.rnn.pad_sequence([*heard.split(frames.tolist())])
    said = [example.symbols for example in batch]
    lengths = torch.tensor([len(symbols) for symbols in said])
    return nn.functional.ctc_loss(padded, torch.cat(said), frames, lengths, zero_infinity=True)


def _epoch(examples: Sequence[Example]) -> list[list[Example]]:
    batches = []
    for whisper in range(len(_WHISPERS)):
        own = [example for example in examples if example.whisper == whisper]
        random.shuffle(own)
        batches += [own[start : start + _BATCH] for start in range(0, len(own), _BATCH)]
    return random.sample(batches, len(batches))


def train(examples: Sequence[Example], output: Path, report: Progress) -> None:
    torch.manual_seed(0)
    random.seed(0)
    head = _SymbolHead(examples)
    batches = [batch for _ in range(_EPOCHS) for batch in _epoch(examples)]
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, len(batches), pct_start=0.1)
    for step, batch in enumerate(batches, 1):
        loss = _loss(head, batch)
        descend(loss, schedule, 1.0)
        report("steps", step, len(batches), f"loss {loss.item():.3f}")
    whispers = " ".join(open_whisper(name).fingerprint for name in _WHISPERS)
    save_halved(head.state_dict(), output, version=WEIGHTS_VERSION, whispers=whispers)
