"""The GPU's code path, as far as a CPU can run it."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnxruntime.datasets import get_example
from support import SMALL_LLM

from antiphon import InvalidInputError
from antiphon.models import onnx_runtime
from antiphon.models.graph import build_graph
from antiphon.models.half_precision import halved
from antiphon.models.onnx_runtime import open_session, uses_cuda
from antiphon.models.store import converted
from antiphon.recognition.whisper.model import Whisper
from antiphon.services.llm.llama import KvCache, Llama

pytestmark = pytest.mark.filterwarnings("ignore:Specified provider")


@pytest.fixture
def graph(monkeypatch):
    """A GPU build of ONNX Runtime is imitated by listing its provider, which fails to start."""
    if "CUDAExecutionProvider" in ort.get_available_providers():
        pytest.skip("there may be a GPU")
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(ort, "get_available_providers", lambda: providers)
    return get_example("sigmoid.onnx")


def test_a_device_that_does_not_start_is_refused(graph):
    with pytest.raises(InvalidInputError, match="CUDAExecutionProvider did not start"):
        open_session(graph, device="cuda")


def test_auto_takes_the_cpu_in_its_place(graph):
    assert open_session(graph, device="auto").get_providers() == ["CPUExecutionProvider"]
    assert not uses_cuda.__wrapped__("auto")


def use_the_cpu_as_a_gpu(monkeypatch):
    monkeypatch.setattr(onnx_runtime, "uses_cuda", lambda device: True)
    monkeypatch.setattr(onnx_runtime, "gpu_of", lambda session: "cpu")


def test_whisper_reads_in_half_precision_from_state_that_stays_on_the_device(
    monkeypatch, whisper, question
):
    folder, expected = converted("whisper", "openai/whisper-base"), whisper.transcribe(question)
    use_the_cpu_as_a_gpu(monkeypatch)
    halves = Whisper(folder, question, "en", threads=1)
    memory = halves.encode(question)
    assert all(isinstance(layer, ort.OrtValue) for layer in memory.layers.values())
    assert halves.decode(memory) == expected
    wrong_guess = (*expected.tokens[:2], 500, *expected.tokens[3:])
    assert halves.decode(memory, guess=wrong_guess) == expected
    assert memory.states().shape[1] == 512


def test_no_product_is_left_that_cuda_would_refuse():
    def inputs_by_operator(model):
        return {node.op_type: len(node.input) for node in model.graph.node}

    path = converted("whisper", "openai/whisper-base") / "encoder.onnx"
    model = onnx.load(path, load_external_data=False)
    assert "MatMulIntegerToFloat" in inputs_by_operator(model)
    assert not {"MatMulIntegerToFloat", "QuantizeLinear"} & {*inputs_by_operator(halved(model))}


def test_a_bias_is_added_after_a_product_since_cuda_takes_none(tmp_path):
    with build_graph(path := tmp_path / "biased.onnx") as g:
        g.output(g.linear(g.input("x", [None, 4]), np.eye(4, dtype="f4"), np.ones(4, "f4")))
    nodes = halved(onnx.load(path)).graph.node
    assert [len(node.input) for node in nodes if node.op_type == "MatMulNBits"] == [3]
    assert nodes[-1].op_type == "Add"


def test_the_llm_agrees_with_itself_on_a_half_precision_cache(monkeypatch):
    def odds():
        llama = Llama(converted("llama", SMALL_LLM), threads=1)
        tokens = llama.template.prompt(
            [{"role": "user", "content": "What is the capital of France?"}]
        )
        cache = KvCache(llama, 128)
        cache.write(0, tokens[:-1])
        weights = np.exp(llama.logits(cache.write(len(tokens) - 1, tokens[-1:])).astype(float))
        return weights / weights.sum(), llama.session.get_inputs()[-1].type

    full, _ = odds()
    use_the_cpu_as_a_gpu(monkeypatch)
    half, cache_type = odds()
    assert cache_type == "tensor(float16)"
    assert np.abs(full - half).sum() / 2 < 0.1
