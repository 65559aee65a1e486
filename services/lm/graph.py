"""The graph that drafts tokens with the MTP modules and checks them with the backbone, in one run.

It is written from a voice's weights as the voice opens, so every voice folder has one. A run has a
row for each module, whose input that module reads, and a last row that follows the last draft.
"""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from onnx import TensorProto

from antiphon.models.graph import GraphBuilder, build_graph
from antiphon.voice import tracks
from antiphon.voice.folder import VoiceFolder

from .rhythm import Rhythm

_INT = TensorProto.INT64


@dataclass(frozen=True)
class _Place:
    """Names of the values that say where a token stands."""

    previous: str
    held: str
    pointer: str  # from the run's first


class _Writer:
    """Computes what `SpeechLM` and `Draft` do in training, with fixed sizes."""

    def __init__(
        self, graph: GraphBuilder, voice: VoiceFolder, rhythm: Rhythm, drafts: int
    ) -> None:
        self._graph = graph
        self._op = graph.op
        self._voice = voice
        self._shape = voice.manifest.shape
        self._rhythm = rhythm
        self._drafts = drafts
        self._constants: dict[str, str] = {}

    def _weight(self, name: str) -> str:
        if name not in self._constants:
            self._constants[name] = self._graph.constant(*self._voice.weights(name))
        return self._constants[name]

    def _linear(self, x: str, name: str, added: str = "") -> str:
        bias = added or self._weight(f"{name}.bias")
        return self._op("Gemm", x, self._weight(f"{name}.weight"), bias, transB=1)

    def _norm(self, x: str, name: str) -> str:
        gain, shift = (self._weight(f"{name}.{part}") for part in ("weight", "bias"))
        return self._op("LayerNormalization", x, gain, shift)

    def _feed_forward(self, x: str, up: str, down: str) -> str:
        wide = self._linear(x, up)
        return self._linear(self._op("Mul", wide, self._op("Sigmoid", wide)), down)

    def _block(self, x: str, name: str, cache: str, bias: str) -> tuple[str, str]:
        graph, op, heads = self._graph, self._op, self._shape.lm_heads
        count, width = self._drafts + 1, self._shape.lm_dim // heads
        (weight,) = self._voice.weights(f"{name}.qkv.weight")
        weight[: self._shape.lm_dim] *= width**-0.5
        qkv = op("Gemm", self._norm(x, f"{name}.norm"), graph.constant(weight), transB=1)
        qkv = op("Reshape", qkv, graph.ints(count, 3, 1, 1, heads, width))
        qkv = op("Transpose", qkv, perm=[2, 1, 3, 4, 0, 5])  # [1, 3, 1, heads, count, width]
        query, new = graph.ops("Split", [qkv, graph.ints(1, 2)], 2, axis=1)
        keys, values = graph.ops(
            "Split", [op("Concat", cache, new, axis=4)], 2, axis=1, num_outputs=2
        )
        scores = op("MatMul", query, op("Transpose", keys, perm=[0, 1, 2, 3, 5, 4]))
        mixed = op("MatMul", op("Softmax", op("Add", scores, bias)), values)
        mixed = op(
            "Reshape", op("Transpose", mixed, perm=[0, 1, 2, 4, 3, 5]), graph.ints(count, -1)
        )
        x = self._linear(mixed, f"{name}.out", added=x)
        parts = (f"{name}.feed_forward.{index}" for index in (0, 1, 3))
        return op("Add", x, self._feed_forward(self._norm(x, next(parts)), *parts)), new

    def _backbone(self, x: str) -> list[str]:
        graph, layers = self._graph, self._shape.lm_layers
        cache = graph.input("cache", [None] * 6)
        bias = graph.input("bias", [None] * 3)
        entries = []
        for layer, own in enumerate(graph.ops("Split", [cache], layers, num_outputs=layers)):
            x, new = self._block(x, f"lm.blocks.{layer}", own, bias)
            entries.append(new)
        hidden = self._norm(x, "lm.norm")
        return [self._linear(hidden, "lm.head"), hidden, self._op("Concat", *entries, axis=0)]

    def _odds(self, logits: str, sharpness: str) -> str:
        """As `Sampler.odds`, where no timing is barred."""
        graph, op = self._graph, self._op
        joint = op("Reshape", logits, graph.ints(0, -1, self._shape.codes))
        timings = op("ReduceLogSumExp", joint, graph.ints(2))
        timings = op("Add", timings, graph.constant(self._rhythm.bonuses[:, None]))
        sharpening = graph.constant(np.array(self._rhythm.sharpening, np.float32))
        timings = op("Mul", timings, op("Mul", sharpness, sharpening))
        both = op("Softmax", timings, axis=1), op("Softmax", op("Mul", joint, sharpness))
        return op("Flatten", op("Mul", *both))

    def _draw(self, odds: str, uniform: str) -> str:
        """As `Sampler.draw`."""
        graph, op = self._graph, self._op
        sums = op("CumSum", odds, graph.constant(np.array(1)))
        bar = op("Mul", uniform, op("Gather", sums, graph.ints(-1), axis=1))
        reached = op("Cast", op("GreaterOrEqual", sums, bar), to=TensorProto.FLOAT)
        return op("ArgMax", reached, axis=1, keepdims=0)

    def _after(self, place: _Place, token: str) -> _Place:
        graph, op = self._graph, self._op
        timings = np.arange(self._shape.vocabulary) // self._shape.codes
        helds = range(tracks.MAX_HELD + 1)
        after = np.array(
            [[tracks.held_after(h, t) for t in range(timings.max() + 1)] for h in helds]
        )
        table = graph.constant(after.clip(max=tracks.MAX_HELD)[:, timings])  # [held, token]
        held = op("GatherND", table, op("Concat", place.held, token, axis=0))
        advance = op("Gather", graph.constant(tracks.ADVANCE[timings]), token)
        return _Place(token, op("Reshape", held, graph.ints(1)), op("Add", place.pointer, advance))

    def _text(self) -> str:
        """The tracks that depend on the pointer alone, [pointers, dim]."""
        graph, op, dim = self._graph, self._op, self._shape.lm_dim
        phonemes, projection, bias = self._voice.weights(
            "lm.phonemes.weight", "lm.text.weight", "lm.text.bias"
        )
        # What each phoneme adds in each place of the window: 18 rows to read, and not a matrix.
        table = phonemes @ projection.reshape(dim, tracks.WINDOW, -1).transpose(1, 2, 0)
        table[0] += bias
        places = graph.constant(len(phonemes) * np.arange(tracks.WINDOW))
        rows = op("Add", graph.input("windows", [None, tracks.WINDOW], _INT), places)
        placed = op("Gather", graph.constant(table.reshape(-1, dim)), rows)
        text = op("ReduceSum", placed, graph.ints(1), keepdims=0)
        return op("Add", text, graph.input("conditioning", [None, dim]))

    def _stack(self, text: str, place: _Place) -> str:
        speech = self._op("Gather", self._weight("lm.speech.weight"), place.previous)
        held = self._op("Gather", self._weight("lm.held.weight"), place.held)
        return self._op("Sum", self._op("Gather", text, place.pointer), speech, held)

    def _draft(self, module: int, hidden: str, stacked: str) -> str:
        name = f"drafts.{module}"
        both = self._op("Concat", hidden, stacked, axis=1)
        fed = self._feed_forward(both, f"{name}.feed_forward.0", f"{name}.feed_forward.2")
        return self._norm(self._op("Add", self._linear(both, f"{name}.skip"), fed), f"{name}.norm")

    def _for_each_module(self, name: str, kind: int) -> list[str]:
        count = self._drafts
        values = self._graph.input(name, [count], kind)
        return self._graph.ops("Split", [values], count, num_outputs=count) if count else []

    def write(self) -> None:
        """Its outputs are the fields of `Speculation`, in order."""
        graph, op = self._graph, self._op
        text = self._text()
        previous = graph.input("previous", [1], _INT)
        place = _Place(previous, graph.input("held", [1], _INT), graph.ints(0))
        hidden = graph.input("hidden", [1, self._shape.lm_dim])
        sharpness = graph.input("sharpness", [1])
        uniforms = self._for_each_module("uniforms", TensorProto.FLOAT)
        skipped = self._for_each_module("skipped", TensorProto.BOOL)
        stacked = [self._stack(text, place)]
        drafts = []
        for module in range(self._drafts):
            guessed = self._draft(module, hidden, stacked[-1])
            # Tempered in one go, which is quicker. Any odds for a draft leave the result exact.
            odds = op("Softmax", op("Mul", self._linear(guessed, "lm.head"), sharpness))
            token = self._draw(odds, uniforms[module])
            drafts.append((op("Cast", token, to=TensorProto.FLOAT), odds, guessed))
            # A module that is skipped hands its input on to the next, unchanged.
            pairs = zip(astuple(place), astuple(self._after(place, token)), strict=True)
            place = _Place(*(op("Where", skipped[module], *pair) for pair in pairs))
            hidden = op("Where", skipped[module], hidden, guessed)
            stacked.append(self._stack(text, place))
        logits, *states = self._backbone(op("Concat", *stacked, axis=0))
        for value in (logits, self._odds(logits, sharpness), *states):
            graph.output(value)
        for column in zip(*drafts, strict=True):
            graph.output(op("Concat", *column, axis=0))


def write_graph(path: Path, voice: VoiceFolder, rhythm: Rhythm, drafts: int) -> None:
    with build_graph(path) as graph:
        _Writer(graph, voice, rhythm, drafts).write()
