"""The compose file's services as processes, watched by a real Prometheus and a real Jaeger."""

import json
import math
import re
import shutil
import sys
from dataclasses import dataclass, replace

import pytest
from compose_file import API_KEY, compose_services, container
from containers import Network
from jaeger_server import Jaeger
from programs import DEPLOY, fetch
from prometheus_server import Prometheus
from support import SMALL_LLM, join

from antiphon import AuthenticationError, Client, TurnStarted, tool
from antiphon.audio.levels import speech_end
from antiphon.bench.caller import call
from antiphon.core.settings import SERVICES, STAGES

pytestmark = pytest.mark.slow
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="process metrics come from /proc")


@dataclass
class Stack:
    network: Network
    services: dict
    containers: dict
    prometheus: Prometheus
    jaeger: Jaeger

    def published(self, index):
        return self.network.address("gateway", self.services["gateway"]["ports"][index]["target"])


@tool(read_only=True, examples=["what is the weather in {city}"], timeout_s=20)
def weather(city: str) -> str:
    return f"Drizzle in {city}."


@pytest.fixture(scope="module")
def stack(tmp_path_factory, remote_llm, models):
    services = compose_services(ANTIPHON_LLM__URL=remote_llm[1])
    volumes = {name: tmp_path_factory.mktemp(name) for name in ("redis", "recordings")}
    volumes["models"] = models.folder
    containers = {n: container(n, services[n], volumes) for n in ("models", "redis", *SERVICES)}
    with Network(tmp_path_factory.mktemp("compose")) as network:
        config = shutil.copytree(DEPLOY / "prometheus", network.folder / "etc") / "prometheus.yml"
        config.write_text(network.on_loopback(config.read_text()))
        prometheus = Prometheus(network, config)
        otlp_port = re.search(r"otlp.grpc.host-port=\S*:(\d+)", str(services["jaeger"]["command"]))
        jaeger = Jaeger(network, network.address("jaeger", otlp_port[1]))
        for name in ("redis", *SERVICES):
            network.launch(containers[name])

        def scraped_when_warm():  # or the turn would have no earlier sample to rise from
            assert prometheus.values("count(up == 1)") == [len(SERVICES)]
            assert prometheus.values("antiphon_seats")

        health_port = containers["gateway"].environment["ANTIPHON_HEALTH_PORT"]
        network.until(lambda: network.probe("gateway", health_port))
        network.until(scraped_when_warm)
        yield Stack(network, services, containers, prometheus, jaeger)


@pytest.fixture(scope="module")
async def turn(stack):
    question = join(0.3, "What is the weather in Boston because I want to go for a long walk.")
    async with (
        Client(stack.published(0), api_key=API_KEY) as client,
        call(client, tools=[weather]) as caller,
    ):
        exchange = await caller.ask(question[: speech_end(question)])  # where TTFA starts
    return [event for _, event in caller.events if isinstance(event, TurnStarted)][-1], exchange


@pytest.fixture(scope="module")
def spans(stack, turn):
    def whole_trace():
        found = stack.jaeger.spans(turn[0].trace_id)
        assert {s["service"] for s in found} == {f"antiphon-{n}" for n in ("gateway", *STAGES)}
        assert {"turn", "asr.transcribe", "tool", *STAGES[2:]} <= {
            s["operationName"] for s in found
        }
        return found

    return stack.network.until(whole_trace, 30)


def test_it_holds_a_conversation_from_a_volume_that_it_only_reads(turn, remote_llm, models):
    (started, exchange), (llm, _) = turn, remote_llm
    assert "Boston" in started.transcript
    assert "Drizzle in Boston." in str(llm.requests[-1]["messages"])
    assert exchange.ended.reply == llm.reply
    assert exchange.speech.seconds > 0.5
    models.assert_only_read()


async def test_the_gateway_wants_its_key_and_the_memory_reaches_redis(stack):
    async with Client(stack.published(0)) as stranger:
        with pytest.raises(AuthenticationError):
            await stranger.pronunciations.list()
    async with Client(stack.published(0), api_key=API_KEY) as client:
        assert not await client.pronunciations.list()


def test_the_page_is_on_the_second_published_port(stack):
    with pytest.raises(OSError, match="401"):
        fetch(f"http://{stack.published(1)}/v1/tenant")


def test_the_health_check_passes(stack):
    _, *check, address = stack.services["gateway"]["healthcheck"]["test"]
    address = stack.network.address("gateway", address.removeprefix("127.0.0.1:"))
    assert stack.network.run(stack.containers["gateway"], [*check, address]) == "serving\n"


def test_pulling_into_a_full_volume_needs_no_network(stack, models):
    pull = stack.containers["models"]
    stack.network.run(replace(pull, environment=pull.environment | {"HF_HUB_OFFLINE": "1"}))
    models.assert_only_read()


def test_the_embedded_llm_starts_from_the_volume(tmp_path, models):
    service = compose_services(ANTIPHON_LLM__MODEL=SMALL_LLM)["llm"]
    llm = container("llm", service, {"models": models.folder})
    with Network(tmp_path) as network:
        network.launch(llm)
        network.until(lambda: network.probe("llm", llm.environment["ANTIPHON_HEALTH_PORT"]))
    models.assert_only_read()


def test_a_turn_is_one_trace_whose_hops_sum_to_the_clients_ttfa(turn, spans):
    assert [s["operationName"] for s in spans if not s["references"]] == ["turn"]
    hops = [s for s in spans if s["operationName"].startswith("hop.")]
    assert "hop.transport" in {hop["operationName"] for hop in hops}
    assert sum(hop["duration"] for hop in hops) / 1000 == pytest.approx(turn[1].ttfa_ms, rel=0.05)


def test_the_tool_ran_early(spans):
    tags = [
        {t["key"]: t["value"] for t in s["tags"]} for s in spans if s["operationName"] == "tool"
    ]
    assert ("weather", "True") in {(tag["tool.name"], tag["tool.early"]) for tag in tags}


def test_nothing_that_was_said_is_exported_or_logged(stack, spans):
    logs = [(stack.network.folder / f"{name}.log").read_text() for name in SERVICES]
    written = "\n".join([json.dumps(spans), *stack.jaeger.exported, *logs])
    assert not re.findall(r"(?i)\b(boston|walk|drizzle|mild)\b", written)


@needs_proc
def test_every_panel_has_data(stack, turn):
    queries = [
        (panel["title"], target["expr"].replace("$__rate_interval", "5m"))
        for file in (DEPLOY / "grafana/dashboards").glob("*.json")
        for panel in json.loads(file.read_text())["panels"]
        for target in panel.get("targets", ())
    ]
    assert queries

    def all_have_data():
        for title, query in queries:
            values = stack.prometheus.values(query)
            assert values, title
            assert all(map(math.isfinite, values)), title

    stack.network.until(all_have_data, 30)


@needs_proc
def test_every_series_that_an_alert_reads_exists(stack, turn):
    names = set(stack.prometheus.get("label/__name__/values"))
    for rule in stack.prometheus.rules().values():
        read = set(re.findall(r"\b(?:antiphon_\w+|process_\w+|up)\b", rule["query"]))
        assert read, rule["name"]
        assert read <= names, rule["name"]
