"""Trains the predictor's topic classifier. The encoder under it stays frozen."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...tools.classifier import BUCKETS, WEIGHTS_VERSION, SentenceEncoder, features
from ...tools.english import FUNCTION_WORDS, words_of
from ...tools.intents import Labelled, read_intents, read_rows
from ...tools.topics import LABELS
from ..trainer import save_halved

_OWN_REQUESTS = files("antiphon.training") / "requests.tsv"  # model-written and model-labelled
# The large sets repeat a few patterns, and the small ones are the more varied.
_WEIGHTS = {"snips": 0.15, "clinc150": 0.5, "slurp": 3.0, "own": 5.0, "statements": 1.0}
_STATEMENTS = 4000
_EPOCHS, _BATCH, _HIDDEN, _DROPOUT = 8, 128, 256, 0.2


def _examples(intents: Path, statements: Sequence[str]) -> list[Labelled]:
    plain = [line for line in statements if "?" not in line]
    chosen = random.Random(0).sample(plain, min(_STATEMENTS, len(plain)))
    return [
        *read_intents(intents)[0],
        *(Labelled(row["text"], row["label"], "own") for row in read_rows(_OWN_REQUESTS)),
        *(Labelled(line, "none", "statements") for line in chosen),
    ]


class _TopicHead(nn.Module):
    """The torch twin of `load_classifier`."""

    mean: Tensor
    scale: Tensor

    def __init__(self, meanings: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", meanings.mean(0))
        self.register_buffer("scale", meanings.std(0) + 1e-3)
        self.hidden = nn.Linear(meanings.shape[1], _HIDDEN)
        self.output = nn.Linear(_HIDDEN, len(LABELS) + 1)
        self.ngrams = nn.Parameter(torch.zeros(BUCKETS, len(LABELS) + 1))
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, meanings: Tensor, rows: list[Tensor]) -> Tensor:
        """[batch, dim] and each request's features, to logits [batch, LABELS and wholeness]."""
        hidden = self.hidden(self.dropout((meanings - self.mean) / self.scale)).relu()
        lengths = torch.tensor([len(row) for row in rows])
        return self.output(self.dropout(hidden)) + nn.functional.embedding_bag(
            torch.cat(rows),
            self.ngrams,
            lengths.cumsum(0) - lengths,
            mode="sum",
            per_sample_weights=self.dropout(lengths.rsqrt().repeat_interleave(lengths)),
        )


def _starts(requests: Sequence[Labelled]) -> list[Labelled]:
    """Of each look-up, a start that could pass for a whole request: it ends on a content word."""
    rng, starts = random.Random(0), []
    for request in requests:
        words = words_of(request.text)
        ends = [end for end in range(2, len(words)) if words[end - 1] not in FUNCTION_WORDS]
        if ends and request.topic != "none":
            starts.append(replace(request, text=" ".join(words[: rng.choice(ends)])))
    return starts


def train(intents: Path, statements: Sequence[str], output: Path) -> None:
    whole = _examples(intents, statements)
    torch.manual_seed(0)
    requests = [*whole, *_starts(whole)]
    is_whole = (torch.arange(len(requests)) < len(whole)).float()
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        encoded = list(threads.map(SentenceEncoder(), (request.text for request in requests)))
    meanings = torch.from_numpy(np.stack(encoded))
    rows = [torch.tensor(features(request.text)) for request in requests]
    labels = torch.tensor([LABELS.index(request.topic) for request in requests])
    importance = torch.tensor([_WEIGHTS.get(request.source, 1.0) for request in requests])
    head = _TopicHead(meanings)
    dense = [*head.hidden.parameters(), *head.output.parameters()]
    optimiser = torch.optim.AdamW(
        [
            {"params": dense, "lr": 2e-3, "weight_decay": 0.1},
            {"params": [head.ngrams], "lr": 0.03, "weight_decay": 0, "eps": 1e-5},
        ]
    )
    batches = [b for _ in range(_EPOCHS) for b in torch.randperm(len(rows)).split(_BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for batch in batches:
        logits = head(meanings[batch], [rows[index] for index in batch.tolist()])
        topic = nn.functional.cross_entropy(logits[:, :-1], labels[batch], reduction="none")
        wholeness = nn.functional.binary_cross_entropy_with_logits(
            logits[:, -1], is_whole[batch], reduction="none"
        )
        losses = topic * is_whole[batch] + wholeness * (labels[batch] > 0)
        optimiser.zero_grad()
        (losses * importance[batch]).mean().backward()
        optimiser.step()
        schedule.step()
    save_halved(head.state_dict(), output, version=WEIGHTS_VERSION)
