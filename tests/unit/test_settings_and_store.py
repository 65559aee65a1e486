import asyncio
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils import filter_repo_objects

from antiphon import InvalidInputError, ModelError
from antiphon.core.settings import load_settings
from antiphon.models.progress import LoggedProgress
from antiphon.models.store import cached, checkpoint, converted
from antiphon.runtime.worker import Worker
from antiphon.voice.folder import VoiceFolder


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "a.toml").write_text("version = 1\nport = 1\n[voice]\nsteps = 3\nspeed = 1.5\n")
    monkeypatch.setenv("ANTIPHON_PORT", "2")
    monkeypatch.setenv("ANTIPHON_VOICE__STEPS", "4")
    settings = load_settings(tmp_path / "a.toml", port=3, redis=None)
    assert (settings.port, settings.voice.steps, settings.voice.speed) == (3, 4, 1.5)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("[llm]\ntemprature = 1", "llm.temprature: no such setting"),
        ("[llm]\ntemperature = 9", "llm.temperature"),
        ("[llm]\nmax_tokens = 0", "llm.max_tokens"),
        ("[llm]\nurl = 'localhost:8000'", "llm.url"),
        ("[llm.extra]\nstream = false", "llm.extra: cannot set stream"),
        ("version = 2", "version"),
        ("port = ", "not valid"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, content, named):
    (tmp_path / "a.toml").write_text(content)
    with pytest.raises(InvalidInputError, match=named):
        load_settings(tmp_path / "a.toml")


@pytest.fixture
def model_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTIPHON_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / "model" / name).write_text("{}")
    return str(tmp_path / "model")


def test_a_conversion_killed_halfway_is_redone_once_by_many(model_folder):
    killed = (
        "import os, sys; from antiphon.models.store import cached\n"
        "cached('k', sys.argv[1], lambda _, out: [(out / 'half').touch(), os.kill(os.getpid(), 9)])"
    )
    assert subprocess.run([sys.executable, "-c", killed, model_folder]).returncode == -9
    runs = []

    def convert(_, target):
        runs.append(target)
        (target / "whole").touch()

    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: cached("k", model_folder, convert), range(4)))
    assert ([path.name for path in folder.iterdir()], len(runs)) == (["whole"], 1)


def test_a_folder_that_is_not_a_model(model_folder, tmp_path):
    with pytest.raises(ModelError, match=r"no model\.safetensors"):
        converted("whisper", model_folder)
    with pytest.raises(ModelError, match="not a folder"):
        converted("whisper", str(tmp_path / "missing"))


SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
FP32_SHARDS = [name.replace("model", "model.fp32") for name in SHARDS]  # as whisper-large-v3 has


@pytest.mark.parametrize(
    ("needed", "copies"),
    [
        (["model.safetensors"], [*FP32_SHARDS, "pytorch_model.bin", "flax_model.msgpack"]),
        (["model.safetensors"], SHARDS),
        (SHARDS, FP32_SHARDS),
        (["model.fp16.safetensors"], ["pytorch_model.bin"]),
    ],
)
def test_one_copy_of_the_weights_is_downloaded(tmp_path, monkeypatch, needed, copies):
    needed = [*needed, "config.json", "generation_config.json", "tokenizer.json"]

    def download(_, revision, allow_patterns):
        for name in filter_repo_objects([*copies, *needed], allow_patterns=allow_patterns):
            (tmp_path / name).touch()
        return str(tmp_path)

    def download_one(_, name, **options):
        if name not in (*copies, *needed):
            raise EntryNotFoundError(name)
        (tmp_path / name).touch()
        return str(tmp_path / name)

    can_list = "model.safetensors" not in needed  # some mirrors cannot
    monkeypatch.setattr("huggingface_hub.snapshot_download", download if can_list else None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_one)
    assert {path.name for path in checkpoint("some/whisper").iterdir()} == set(needed)


def test_a_missing_damaged_or_newer_voice(tmp_path, voice):
    with pytest.raises(ModelError, match="no voice"):
        VoiceFolder(str(tmp_path))
    shutil.copytree(voice.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="cannot read"):
        VoiceFolder(str(tmp_path)).session("encoder")
    (tmp_path / "voice.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ModelError, match="format 2"):
        VoiceFolder(str(tmp_path))


async def test_the_worker_runs_urgent_jobs_first_and_cancelled_ones_never():
    worker, gate, ran = Worker(), threading.Event(), []
    busy = asyncio.create_task(worker.run(gate.wait, 0))
    jobs = [asyncio.create_task(worker.run(lambda d=d: ran.append(d), d)) for d in (3, 1, 2)]
    await asyncio.sleep(0.01)
    jobs.pop().cancel()
    await asyncio.sleep(0.01)
    gate.set()
    await asyncio.gather(busy, *jobs)
    assert ran == [1, 3]


def test_a_config_file_that_sets_the_retired_batch_still_opens(tmp_path):
    file = tmp_path / "antiphon.toml"
    file.write_text('version = 1\nbatch = 4\n[asr]\nlanguage = "es"')
    assert load_settings(file).asr.language == "es"


def test_a_long_download_logs_its_progress_and_a_short_one_nothing(monkeypatch, caplog):
    caplog.set_level("INFO")
    now = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    for name, seconds in (("small", 1), ("large", 6)):
        with LoggedProgress(desc=name, total=300e6) as progress:
            now[0] += seconds
            progress.update(100e6)
    assert set(caplog.messages) == {"large: 100 of 300 MB"}
