"""Conversations against a real llama-server. `make test-llama-cpp` installs it and runs these."""

import contextlib
import json
import os
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from antiphon import Client, tool
from antiphon.core.settings import GatewaySettings
from antiphon.net.ports import claim_port
from antiphon.testing import ScriptedCaller
from antiphon.testing.server import private_server

SERVER = os.environ.get("LLAMA_SERVER")
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
pytestmark = pytest.mark.skipif(not SERVER, reason="run by `make test-llama-cpp`")


def interleaved(weight, heads):
    """llama.cpp rotates neighbouring pairs, where transformers rotates the two halves."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import gguf

    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    path = tmp_path_factory.mktemp("gguf") / "smollm2.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        weight = tensor.float().numpy()
        if (part := name.split(".")[-2]) in heads:
            weight = interleaved(weight, heads[part])
        weight = weight.astype("float16") if weight.ndim == 2 else weight
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@contextlib.contextmanager
def llama_server(model, *flags):
    with claim_port("127.0.0.1", 0) as probe:
        port = probe.getsockname()[1]
    command = [SERVER, "-m", model, "--port", str(port), "-t", "1", "-c", "2048", *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError):
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                time.sleep(0.2)
            yield process, f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@tool(read_only=True, examples=["what is the weather in {city}"])
def weather(city: str) -> str:
    """The weather in a city now."""
    return f"It is 47 degrees in {city}."


@pytest.mark.parametrize(
    ("flags", "model_calls"),
    [
        (["--chat-template-file", Path(__file__).with_name("tools.jinja")], True),
        (["--jinja"], False),
        (["--no-jinja"], False),
    ],
)
async def test_a_call_with_a_tool_and_then_a_killed_server(model, flags, model_calls):
    with llama_server(model, *flags) as (process, url):
        llm = {"url": url, "temperature": 0, "max_tokens": 80, "timeout_s": 60}
        with private_server(llm=llm, speculation={"inject": False}) as address:
            async with (
                Client(address) as client,
                client.converse(tools=[weather], barge_in=False) as call,
                ScriptedCaller(client, call, timeout_s=200) as caller,
            ):
                answer = await caller.send_text("What is the weather in Oslo?")
                print(answer, await call.history())
                assert ("47" in answer.text, answer.error) == (True, "")
                assert [use.arguments for use in answer.tools] == [{"city": "Oslo"}]
                assert ("tool" in [item.role for item in await call.history()]) == model_calls
                assert not (await call.usage()).tokens_estimated
                process.kill()
                answer = await caller.send_text("Thanks.")
                assert answer.text == GatewaySettings().apology
                assert "cannot reach" in answer.error
