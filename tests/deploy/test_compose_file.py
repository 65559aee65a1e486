"""What the compose file declares."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from compose_file import compose_services, environment
from programs import DEPLOY

from antiphon.core.settings import SERVICES

ALWAYS = {*SERVICES, "models", "redis", "jaeger", "prometheus", "grafana"}


@pytest.fixture(scope="module")
def services():
    return compose_services("--profile=*")


@pytest.mark.parametrize(
    ("flags", "added"),
    [
        ([], set()),
        (["--profile=gpu"], {"asr-gpu", "llm-gpu"}),
        (["--profile=searxng"], {"searxng"}),
        (["--file=compose.replicas.yaml"], {"proxy"}),
    ],
)
def test_each_profile_and_overlay_is_valid(flags, added):
    assert set(compose_services(*flags)) == ALWAYS | added


def test_a_missing_api_key_is_explained():
    with pytest.raises(AssertionError, match=r"ANTIPHON_API_KEY.*choose an API key"):
        compose_services(ANTIPHON_API_KEY="")


def test_ports_are_published_on_loopback_and_none_is_a_stages(services):
    published = {(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())}
    assert published == {(n, "127.0.0.1") for n in ("gateway", "jaeger", "prometheus", "grafana")}


def test_what_is_mounted_or_built_exists(services):
    for service in services.values():
        for volume in service.get("volumes", ()):
            assert volume["type"] == "volume" or Path(volume["source"]).exists()
        if build := service.get("build"):
            assert (
                f" AS {build['target']}\n"
                in Path(build["context"], build["dockerfile"]).read_text()
            )


def test_each_service_may_listen_and_has_time_to_drain(services, check_settings):
    for name in (*SERVICES, "asr-gpu", "llm-gpu"):
        service = services[name]
        settings = check_settings(service["command"][1], environment(service))
        assert int(service["stop_grace_period"].removesuffix("s")) > settings.drain_s


def test_the_gpu_llm_has_the_settings_and_the_key_of_the_one_that_it_replaces():
    services = compose_services("--profile=gpu", ANTIPHON_LLM_API_KEY="secret")
    usual = services["llm"]["environment"]
    assert usual["ANTIPHON_LLM_API_KEY"] == "secret"
    assert services["llm-gpu"]["environment"] == usual | {"ANTIPHON_DEVICE": "cuda"}


def test_each_key_reaches_only_the_services_that_use_it(tmp_path):
    shutil.copy(DEPLOY / "compose.yaml", tmp_path)
    (tmp_path / "llm.env").write_text("FALLBACK_KEY=secret")
    (tmp_path / "gateway.env").write_text("BACKEND_KEY=secret")
    keys = {"HF_TOKEN": "secret", "ANTIPHON_PHONE__TWILIO__AUTH_TOKEN": "secret"}
    services = compose_services("--profile=*", folder=tmp_path, **keys)
    assert {
        (name, variable)
        for name, service in services.items()
        for variable, value in environment(service).items()
        if value == "secret"
    } == {
        ("llm", "FALLBACK_KEY"),
        ("llm-gpu", "FALLBACK_KEY"),
        ("gateway", "BACKEND_KEY"),
        ("gateway", "ANTIPHON_PHONE__TWILIO__AUTH_TOKEN"),
        ("models", "HF_TOKEN"),
    }


def test_extras_reach_both_images():
    services = compose_services(EXTRAS="kokoro-zh")
    assert services["gateway"]["build"]["args"] == {"EXTRAS": "kokoro-zh"}
    assert services["models"]["build"]["args"] == {"EXTRAS": "train,kokoro-zh"}


def test_the_gateway_stops_before_the_stages(services):
    assert set(services["gateway"]["depends_on"]) == set(SERVICES) - {"gateway"}


def test_grafanas_data_sources_are_ports_of_other_services(services):
    provisioned = DEPLOY / "grafana/provisioning/datasources/antiphon.yml"
    for source in yaml.safe_load(provisioned.read_text())["datasources"]:
        url = urlsplit(source["url"])
        assert url.port in [port["target"] for port in services[url.hostname]["ports"]]
