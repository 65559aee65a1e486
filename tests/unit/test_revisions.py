"""Which commit of a hub's model is used. Nothing is downloaded."""

import re
from pathlib import Path

import pytest
from huggingface_hub import constants

from antiphon import ModelError
from antiphon.core.asr_settings import AsrSettings
from antiphon.core.settings import DEFAULT_LLM
from antiphon.models import store
from antiphon.tools.classifier import ENCODER

PIPER = "rhasspy/piper-voices"
JOHN = "en/en_US/john/medium/en_US-john-medium.onnx"


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Returns what puts files in it, as a download of `main` does."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def keep(repository, commit, *files):
        root = tmp_path / f"models--{repository.replace('/', '--')}"
        (root / "refs").mkdir(parents=True, exist_ok=True)
        (root / "refs" / "main").write_text(commit)
        for file in files:
            path = root / "snapshots" / commit / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(commit)

    return keep


@pytest.mark.parametrize(
    "name",
    [
        AsrSettings().model,
        AsrSettings().model_for("en"),
        DEFAULT_LLM,
        ENCODER,
        store.SPEECH_ENCODER,
        store.VERIFIER_MODEL,
    ],
)
def test_a_default_model_comes_from_its_pinned_commit_though_main_has_moved(hub_cache, name):
    pinned = store.REVISIONS[name]
    assert re.fullmatch("[0-9a-f]{40}", pinned)
    for commit in (pinned, "f" * 40):
        hub_cache(name, commit, "model.safetensors", "config.json", "tokenizer.json")
    assert (store.checkpoint(name) / "model.safetensors").read_text() == pinned


def test_a_voice_from_another_commit_serves_offline_until_the_pinned_one_is_there(hub_cache):
    with pytest.raises(ModelError, match="did not download"):
        store.piper_voice("en_US-john-medium")
    for commit in ("a" * 40, store.REVISIONS[PIPER]):
        hub_cache(PIPER, commit, JOHN, f"{JOHN}.json")
        hub_cache(PIPER, "a" * 40)
        voice = store.piper_voice("en_US-john-medium")
        assert voice.read_text() == Path(f"{voice}.json").read_text() == commit
