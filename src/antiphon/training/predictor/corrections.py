"""Trains the correction tagger on requests and phrases joined at random."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ...tools.classifier import SentenceEncoder
from ...tools.corrections import (
    DROP,
    HEADS,
    KEEP,
    LAYERS,
    MAX_WORDS,
    NEW,
    STALE,
    TAGS,
    WEIGHTS_VERSION,
    distances,
    word_features,
)
from ...tools.english import ARTICLES, DAYS, PREPOSITIONS, words_of
from ...tools.intents import read_intents, read_rows
from ...tools.words import Clause, read_words
from ..trainer import descend, save_halved

_PHRASES = files("antiphon.training") / "corrections.tsv"  # model-written and model-labelled
_REQUESTS = files("antiphon.training") / "requests.tsv"
_DETAIL = re.compile(r"(.*)\[(.*)\|(.*)\](.*)")
_KINDS = {
    "replace": 40,
    "withdraw": 14,
    "switch": 6,
    "keep": 18,
    "add": 6,
    "and": 10,
    "plain": 4,
    "public": 14,
}
_JOINS = (", and", " and", ". And", ", and also", ". Also,", ", then", ",", "? And", ", plus")
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_EXAMPLES, _EPOCHS, _BATCH, _DIM = 16_000, 4, 64, 96

Tagged = list[tuple[str, int]]  # stretches of text, and the tag of their words


class _Composer:
    def __init__(self, seed: int, punctuated: Sequence[str]) -> None:
        self._rng, self._phrases = random.Random(seed), defaultdict[str, list[str]](list)
        for row in read_rows(_PHRASES):
            self._phrases[row["kind"]].append(row["text"])
        self._phrases["plain"] = [row["text"] for row in read_rows(_REQUESTS)]
        self._phrases["public"] = list(punctuated)

    def _any(self, kind: str) -> str:
        return self._rng.choice(self._phrases[kind])

    def _request(self) -> str:
        if self._rng.random() < 0.4:
            return self._any("plain").rstrip(".?!") + self._rng.choice(".?")
        return _DETAIL.sub(self._rng.choice((r"\1\2\4", r"\1\3\4")), self._any("request"))

    def _joined(self, first: str, second: str) -> tuple[str, str]:
        """As two sentences or as one."""
        if first[-1:] in (".", "?", "!") and self._rng.random() < 0.55:
            return first, second[:1].upper() + second[1:]
        return first.rstrip(".?!") + ",", second

    def _replacement(self) -> Tagged:
        rng, parts = self._rng, _DETAIL.fullmatch(self._any("request"))
        assert parts
        head, (old, new), rest = parts[1], rng.sample([parts[2], parts[3]], 2), parts[4]
        if rng.random() < 0.25 and not DAYS & {*words_of(parts[0])}:
            # A second detail, to tell apart.
            days, mark = rng.sample(_WEEKDAYS, 2), rest[-1:]
            if rng.random() < 0.4:
                head, (old, new), rest = f"{head}{old}{rest[:-1]} on ", days, mark
            else:
                rest = f"{rest[:-1]} on {days[0]}{mark}"
        lead, trail = self._any("replace").replace("OLD", old).split("NEW")
        last = ["", *head.split()][-1]
        if last in ARTICLES | PREPOSITIONS and rng.random() < (0.6 if last in ARTICLES else 0.25):
            lead += f"{last} "
        if rest.split()[1:] and len((lead + trail).split()) < 5 and rng.random() < 0.4:
            trail = trail.rstrip(".?!") + "," * bool(trail.strip(".?!") or rng.random() < 0.5)
            return [
                (head, KEEP),
                (f"{old},", STALE),
                (lead, DROP),
                (new, NEW),
                (trail, DROP),
                (rest, KEEP),
            ]
        rest, lead = self._joined(rest, lead)
        return [(head, KEEP), (old, STALE), (rest, KEEP), (lead, DROP), (new, NEW), (trail, DROP)]

    def _stretches(self) -> Tagged:
        (kind,) = self._rng.choices(list(_KINDS), list(_KINDS.values()))
        if kind == "public":
            return [(self._any(kind), KEEP)]
        if kind == "replace":
            other = self._request().rstrip(".?!") + self._rng.choice(_JOINS)
            return [(other, KEEP)] * (self._rng.random() < 0.1) + self._replacement()
        if kind in ("plain", "and"):
            more = self._rng.choice((1, 1, 2)) * (kind == "and")
            firsts = (self._request().rstrip(".?!") + self._rng.choice(_JOINS) for _ in range(more))
            return [(" ".join([*firsts, self._request()]), KEEP)]
        request, phrase = self._joined(self._request(), self._any(kind))
        tag = DROP if kind in ("withdraw", "switch") else KEEP
        then = [(self._request(), KEEP)] if "NEXT" in phrase else []
        return [(request, tag), (phrase.removesuffix("NEXT"), tag), *then]

    def example(self) -> tuple[Clause, list[int]]:
        stretches = self._stretches()
        if self._rng.random() < 0.15:
            stretches.insert(0, (self._any("lead"), stretches[0][1]))
        text, tags = "", list[int]()
        for stretch, tag in stretches:
            text += stretch if stretch[:1] in ",.?!'" else f" {stretch}"
            tags += [tag] * (len(read_words(text)) - len(tags))
        # A recogniser loses some pauses and mishears some short words.
        words = [replace(w, mark="") if self._rng.random() < 0.12 else w for w in read_words(text)]
        for at, tag in enumerate(tags):
            if tag == DROP and self._rng.random() < 0.03:
                words[at] = replace(
                    self._rng.choice(read_words(self._any("plain"))), mark=words[at].mark
                )
        return words[-MAX_WORDS:], tags[-MAX_WORDS:]


def _normed(x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=1e-6)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(_DIM, 3 * _DIM), nn.Linear(_DIM, _DIM)
        self.up, self.down = nn.Linear(_DIM, 2 * _DIM), nn.Linear(2 * _DIM, _DIM)
        offsets = torch.arange(-MAX_WORDS, MAX_WORDS + 1).float()
        starts = -4.0 * (offsets <= 0), -4.0 * (offsets >= 0), -offsets.abs(), -offsets.abs() / 4
        self.bias = nn.Parameter(torch.stack(starts))  # ahead, behind, near and fairly near

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        qkv = self.qkv(_normed(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = self.bias[:, distances(x.shape[1])] - 1e4 * padding[:, None, None]
        mixed = functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], bias)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(self.up(_normed(x)).relu())


class _TagHead(nn.Module):
    """The torch twin of `load_tagger`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.input, self.output = nn.Linear(features, _DIM), nn.Linear(_DIM, len(TAGS))
        self.blocks = nn.ModuleList(_Block() for _ in range(LAYERS))

    def forward(self, features: Tensor, padding: Tensor) -> Tensor:
        x = self.input(functional.dropout(features, 0.2, self.training))
        for block in self.blocks:
            x = block(x, padding)
        logits: Tensor = self.output(_normed(x))
        return logits


def _examples(intents: Path) -> list[tuple[Tensor, Tensor]]:
    """People's own requests show what else a comma can mean."""
    texts = (request.text for request in read_intents(intents)[0])
    punctuated = [text for text in texts if any(word.mark for word in read_words(text)[:-1])]
    composer, encoder = _Composer(0, punctuated), SentenceEncoder()
    made = (composer.example() for _ in range(_EXAMPLES))
    return [(torch.from_numpy(word_features(encoder, w)), torch.tensor(t)) for w, t in made]


def train(intents: Path, output: Path) -> None:
    tagged = _examples(intents)
    torch.manual_seed(0)
    rng, head, batches = random.Random(0), _TagHead(tagged[0][0].shape[1]), []
    for _ in range(_EPOCHS):
        by_length = sorted(tagged, key=lambda example: len(example[1]) + 3 * rng.random())
        epoch = [by_length[at : at + _BATCH] for at in range(0, len(by_length), _BATCH)]
        batches += rng.sample(epoch, len(epoch))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, len(batches), pct_start=0.1)
    for batch in batches:
        tags = pad_sequence([tags for _, tags in batch], True, -100)
        logits = head(pad_sequence([features for features, _ in batch], True), tags < 0)
        descend(functional.cross_entropy(logits.flatten(0, 1), tags.flatten()), schedule, 1.0)
    save_halved(head.state_dict(), output, version=WEIGHTS_VERSION)
