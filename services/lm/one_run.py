"""A graph that drafts tokens and checks them in one run, for a fixed number of MTP modules."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import TensorProto

from antiphon.core.arrays import Floats
from antiphon.models.graph import GraphBuilder, build_graph
from antiphon.models.onnx_runtime import open_session, session_options
from antiphon.voice import tracks
from antiphon.voice.folder import Voice

from .drafts import Drafts

_INT = TensorProto.INT64


@dataclass
class _Place:
    """Names of the values that say where a token stands."""

    previous: str
    held: str
    pointer: str  # from the run's first


class _Writer:
    """The twin of `SpeechLM` and `Draft`, with every size but the cache's fixed."""

    def __init__(self, graph: GraphBuilder, voice: Voice, drafts: int) -> None:
        self._graph, self._op, self._voice = graph, graph.op, voice
        self._shape, self._drafts = voice.manifest.shape, drafts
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
        cache, bias = graph.input("cache", [None] * 6), graph.input("bias", [None] * 3)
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
        timings = op("Mul", op("ReduceLogSumExp", joint, graph.ints(2)), sharpness)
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

    def write(self, tables: Drafts) -> None:
        """Its outputs are those of `SpeechModel.draft_and_check`."""
        graph, op, count = self._graph, self._op, self._drafts
        windows = graph.input("windows", [None, tracks.WINDOW], _INT)
        rows = op(
            "Gather",
            graph.constant(tables.placed),
            op("Add", windows, graph.constant(tables.places)),
        )
        pace = op("Mul", graph.input("log_speed", [1]), graph.constant(tables.speed))
        text = op("Add", op("ReduceSum", rows, graph.ints(1), keepdims=0), pace)  # by pointer
        speech, held = graph.constant(tables.speech), graph.constant(tables.held)

        def stack(at: _Place) -> str:
            tracked = (text, at.pointer), (speech, at.previous), (held, at.held)
            return op("Sum", *(op("Gather", *pair) for pair in tracked))

        previous, frames = (graph.input(name, [1], _INT) for name in ("previous", "held"))
        place = _Place(previous, frames, graph.ints(0))
        stacked, guesses = [stack(place)], []
        hidden, sharpness = graph.input("hidden", [1, None]), graph.input("sharpness", [1])
        uniforms = graph.input("uniforms", [count])
        for module in range(count):
            name, both = f"drafts.{module}", op("Concat", hidden, stacked[-1], axis=1)
            fed = self._feed_forward(both, f"{name}.feed_forward.0", f"{name}.feed_forward.2")
            hidden = self._norm(op("Add", self._linear(both, f"{name}.skip"), fed), f"{name}.norm")
            odds = op("Softmax", op("Mul", self._linear(hidden, "lm.head"), sharpness))
            token = self._draw(odds, op("Gather", uniforms, graph.ints(module)))
            guesses.append((op("Cast", token, to=TensorProto.FLOAT), odds, hidden))
            stacked.append(stack(place := self._after(place, token)))
        logits, *states = self._backbone(op("Concat", *stacked, axis=0))
        for value in (logits, *states, self._odds(logits, sharpness)):
            graph.output(value)
        for column in zip(*guesses, strict=True):
            graph.output(op("Concat", *column, axis=0))


class OneRun:
    """It is written from the weights as it opens, so every voice folder has one."""

    def __init__(self, voice: Voice, tables: Drafts, drafts: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            with build_graph(path := Path(folder, "lm.onnx")) as graph:
                _Writer(graph, voice, drafts).write(tables)
            self._session = open_session(path, session_options(voice.threads))

    def run(self, inputs: dict[str, np.ndarray]) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs
