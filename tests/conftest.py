import os

import pytest
from hypothesis import HealthCheck, settings

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.models.store import converted
from antiphon.recognition.whisper.model import Whisper
from antiphon.voice.folder import VoiceFolder

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The workers take groups in this order. The run ends on short ones, so neither is left waiting.
LONGEST_FIRST = "mesh", "test_cli", "page"


def _group(item):
    """One worker runs all of a group, so the mesh and the page's browser start once in a run."""
    return next((name for name in ("mesh", "page") if name in item.fixturenames), item.path.stem)


@pytest.hookimpl(tryfirst=True)  # before `-m` and xdist read the marks
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))
    items.sort(key=lambda item: [_group(item) != name for name in LONGEST_FIRST])


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test sees the developer's settings, keys or running mesh."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if (
                name.startswith(("ANTIPHON_", "OPENAI_", "OTEL_", "EXA_"))
                and name != "ANTIPHON_CACHE_DIR"
            ):
                patch.delenv(name)
        # Two tests run at once on two cores, where a model's second thread would only spin.
        for section in ("ASR", "LLM", "PRONUNCIATION"):
            patch.setenv(f"ANTIPHON_{section}__THREADS", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def voice():
    return VoiceFolder("ljspeech")


@pytest.fixture(scope="session")
def question():
    return read_audio(samples.QUESTION)


@pytest.fixture(scope="session")
def whisper(question):
    return Whisper(converted("whisper", "openai/whisper-base"), question, "en", threads=1)
