import os

import pytest
from model_volume import ModelVolume

from antiphon.core.settings import SERVICES, load_settings
from antiphon.runtime.exposure import check_exposure
from antiphon.testing.llm import ScriptedLlm
from antiphon.testing.server import in_background


@pytest.fixture(scope="module")
def remote_llm():
    """The server and its URL. It has its own thread, since these tests block while they wait."""
    with in_background(server := ScriptedLlm("It is mild and dry.")) as url:
        yield server, url


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return ModelVolume(tmp_path_factory.mktemp("models"))


@pytest.fixture
def check_settings(monkeypatch):
    """What running on loopback would hide. Returns the settings as they were declared."""

    def check(name, environment):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", environment)
            settings = load_settings()
        assert settings.host == "0.0.0.0"
        check_exposure(name, settings)
        if name == "gateway":
            assert not settings.insecure
            assert set(settings.addresses) == set(SERVICES) - {"gateway"}
        return settings

    return check
