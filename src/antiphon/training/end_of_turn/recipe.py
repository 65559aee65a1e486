"""Trains the end-of-turn model: MiniLM's lower layers, fine-tuned with a small vocabulary."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from tokenizers import BertWordPieceTokenizer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import AutoTokenizer, BertModel

from ...recognition.end_of_turn.text import EXPECTED, FORMAT_VERSION, token_ids
from ..trainer import Progress, descend, half_precision
from .corpus import Example

_LAYERS, _VOCABULARY, _POSITIONS = 3, 6000, 64
_BATCH, _LEARNING_RATE = 64, 2e-4
_SORTED_BATCHES = 50  # are sorted by length together, to spare the padding


def pruned(source: Path, examples: Sequence[Example]) -> tuple[Any, list[str]]:
    """The encoder with only the commonest word pieces, and every single character."""
    tokenizer = AutoTokenizer.from_pretrained(source)
    texts = list({text for example in examples for text in example[:2]})
    counts = Counter(piece for ids in tokenizer(texts).input_ids for piece in ids)
    short = [
        n for piece, n in tokenizer.vocab.items() if piece.isascii() and len(piece.strip("#")) < 2
    ]
    ranked = [*tokenizer.all_special_ids, *short, *(piece for piece, _ in counts.most_common())]
    kept = sorted(list(dict.fromkeys(ranked))[:_VOCABULARY])
    encoder = BertModel.from_pretrained(
        source,
        num_hidden_layers=_LAYERS,
        attention_probs_dropout_prob=0.0,
        hidden_dropout_prob=0.0,
        add_pooling_layer=False,
    )
    tables = encoder.embeddings
    words, positions = tables.word_embeddings.weight, tables.position_embeddings.weight
    tables.word_embeddings = nn.Embedding.from_pretrained(words[kept], freeze=False)
    tables.position_embeddings = nn.Embedding.from_pretrained(positions[:_POSITIONS], freeze=False)
    encoder.config.update({"vocab_size": len(kept), "max_position_embeddings": _POSITIONS})
    return encoder, tokenizer.convert_ids_to_tokens(kept)


class Model(nn.Module):
    """The torch twin of `TurnWords`."""

    def __init__(self, encoder: Any, vocabulary: list[str]) -> None:
        super().__init__()
        self.encoder, self.vocabulary = encoder, vocabulary
        self.head = nn.Linear(encoder.config.hidden_size, 2 + len(EXPECTED))

    def forward(self, ids: Tensor) -> Tensor:
        """[batch, tokens], padded with 0, to logits [batch, finished, dictating and EXPECTED]."""
        lengths = (ids > 0).sum(1)
        ids = ids[:, : int(lengths.max())]
        states = self.encoder(input_ids=ids, attention_mask=ids > 0).last_hidden_state
        return self.head(states[torch.arange(len(ids)), lengths - 1])

    def tensors(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Token ids, and [examples, 4]: the three labels, and whether there is an answer."""
        tokenizer = BertWordPieceTokenizer({piece: n for n, piece in enumerate(self.vocabulary)})
        rows = [token_ids(tokenizer, *example[:2]) for example in examples]
        ids = torch.tensor([row + [0] * (_POSITIONS - len(row)) for row in rows])
        labels = torch.tensor([(*example[2:], bool(example[1])) for example in examples])
        return ids.to(self.head.weight.device), labels.to(self.head.weight.device)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    answered = binary_cross_entropy_with_logits(logits[:, :2], labels[:, :2], labels[:, 3:])
    return 2 * answered + 0.3 * cross_entropy(logits[:, 2:], labels[:, 2].long())


def _batches(lengths: Tensor, steps: int) -> list[Tensor]:
    epochs = -(-steps * _BATCH // len(lengths))
    order = torch.cat([torch.randperm(len(lengths)) for _ in range(epochs)])[: steps * _BATCH]
    batches = [
        batch
        for group in order.split(_SORTED_BATCHES * _BATCH)
        for batch in group[lengths[group].argsort()].split(_BATCH)
    ]
    return [batches[index] for index in torch.randperm(len(batches))]


def fit(model: Model, examples: Sequence[Example], steps: int, report: Progress) -> None:
    torch.manual_seed(0)
    model.to("cuda" if torch.cuda.is_available() else "cpu").train()
    ids, labels = model.tensors(examples)
    batches = _batches((ids > 0).sum(1).cpu(), steps)
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, len(batches), pct_start=0.05, anneal_strategy="linear"
    )
    for step, batch in enumerate(batches, 1):
        with half_precision(ids.device):
            loss = _loss(model(ids[batch]).float(), labels[batch])
        descend(loss, schedule, 1.0)
        report("steps", step, len(batches), f"loss {loss.item():.3f}")


@torch.no_grad()
def accuracy(model: Model, examples: Sequence[Example]) -> dict[str, float]:
    """The share of whole answers, and of those cut in mid-sentence, that it judges rightly."""
    ids, labels = model.eval().tensors([example for example in examples if example[1]])
    finished = torch.cat([model(batch)[:, 0] for batch in ids.split(_BATCH)]) > 0
    return {
        "whole": finished[labels[:, 0] == 1].float().mean().item(),
        "cut": 1 - finished[labels[:, 0] == 0].float().mean().item(),
    }


def save(model: Model, folder: Path) -> None:
    """As a BERT checkpoint, with the head's weights beside the encoder's."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = model.encoder.state_dict() | model.head.state_dict(prefix="head.")
    save_file({k: w.half().cpu() for k, w in weights.items()}, folder / "model.safetensors")
    config = model.encoder.config.to_diff_dict() | {"format_version": FORMAT_VERSION}
    (folder / "config.json").write_text(json.dumps(config, indent=1) + "\n", encoding="utf-8")
    (folder / "vocab.txt").write_text("\n".join(model.vocabulary) + "\n", encoding="utf-8")
