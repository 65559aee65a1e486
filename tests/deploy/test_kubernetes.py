"""The base and the example overlay: in a real API server, against each other, and as processes."""

import copy
import itertools
import json
import os
import shutil
from functools import partial

import pytest
import yaml
from api_server import ApiServer
from manifests import Manifests
from pod_processes import Network
from postgres import needs_postgres, running_postgres
from programs import DEPLOY, Processes, output
from prometheus_client import start_http_server
from prometheus_server import Prometheus
from support import spoken

from antiphon import Client
from antiphon.bench.caller import call
from antiphon.core.settings import SERVICES, Settings
from antiphon.runtime.load import LOAD


@pytest.fixture(scope="module")
def base():
    return Manifests(DEPLOY / "kubernetes/base")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    tree, own_secrets = tmp_path_factory.mktemp("copy") / "tree", shutil.ignore_patterns("secrets")
    overlay = shutil.copytree(DEPLOY / "kubernetes", tree, ignore=own_secrets) / "overlays/example"
    output(overlay / "make-secrets", env=os.environ | {"ANTIPHON_LLM_API_KEY": "for-the-llm"})
    return Manifests(overlay)


@pytest.fixture(params=["base", "example"])
def manifests(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("cluster")) as processes:
        yield processes


@pytest.fixture(scope="module")
def server(processes, base):
    server = ApiServer(processes)
    server.apply(base.text)
    return server


def as_pod(name, template):
    metadata = template["metadata"] | {"name": name, "namespace": "antiphon"}
    return json.dumps(template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata})


@pytest.mark.slow
def test_a_real_api_server_accepts_both_under_restricted_pod_security(server, base, example):
    server.apply(example.text)
    pods = [as_pod(name, example.pods[name]) for name in SERVICES]
    server.apply("\n".join(pods), "--dry-run=server")

    lax = copy.deepcopy(base.pods["asr"])
    del lax["spec"]["securityContext"]
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        server.apply(as_pod("lax", lax))
    with pytest.raises(AssertionError, match="readynessProbe"):
        server.apply(base.text.replace("readinessProbe", "readynessProbe"))


@pytest.mark.slow
def test_the_scrape_job_finds_a_pod_and_the_adapters_rule_reads_its_load(processes, server, base):
    page, _ = start_http_server(0, "127.0.0.1")  # this process's metrics stand for the pod's
    processes.callback(page.shutdown)
    LOAD.clear()
    pod = json.loads(as_pod("asr-1", base.pods["asr"]).replace("9464", str(page.server_port)))
    server.apply(json.dumps(pod))
    running = pod | {"spec": None, "status": {"podIP": "127.0.0.1"}}
    server.apply(json.dumps(running), "--subresource=status")

    config = yaml.safe_load((DEPLOY / "prometheus/kubernetes.yml").read_text())
    config["scrape_configs"][0]["kubernetes_sd_configs"][0] |= server.access
    (processes.folder / "prometheus.yml").write_text(json.dumps(config))
    prometheus = Prometheus(processes, "prometheus.yml")
    values = DEPLOY / "kubernetes/components/load-scaling/adapter-values.yaml"
    (rule,) = yaml.safe_load(values.read_text())["rules"]["custom"]
    query = rule["metricsQuery"].replace("<<.Series>>", "antiphon_load")
    query = query.replace("<<.LabelMatchers>>", 'namespace="antiphon", pod="asr-1"')

    def has_the_load():
        assert prometheus.values('up{job="antiphon", service="asr"}') == [1]
        assert prometheus.values(rule["seriesQuery"])
        (series,) = prometheus.get("query", query=query.replace("<<.GroupBy>>", "pod"))["result"]
        assert series["metric"] == {"pod": "asr-1"}
        assert float(series["value"][1]) == LOAD.read()

    processes.until(has_the_load)


def test_each_service_leads_to_a_port_of_its_own_pods(manifests):
    services = manifests.of("Service")
    for name in (*SERVICES, "redis", "postgres"):
        assert manifests.behind(f"antiphon-{name}") == name
        headless = services[f"antiphon-{name}"]["spec"].get("clusterIP") == "None"
        assert headless == (name != "gateway")
    for name, service in services.items():
        for port in service["spec"]["ports"]:  # a headless Service cannot translate one
            assert manifests.ports(manifests.behind(name))[port["targetPort"]] == port["port"]


def test_each_deployment_has_its_own_pods_budget_and_autoscaler(manifests):
    for name, kind in itertools.product(SERVICES, ("Deployment", "PodDisruptionBudget")):
        selector = manifests.of(kind)[f"antiphon-{name}"]["spec"]["selector"]
        assert manifests.selected(selector) == [name]
    scalers = manifests.of("HorizontalPodAutoscaler").values()
    scaled = {scaler["spec"]["scaleTargetRef"]["name"] for scaler in scalers}
    assert scaled == set(manifests.of("Deployment")) - {"antiphon-pronunciation"}
    for name in SERVICES:  # utilisation is a share of the request
        assert manifests.spec(name)["resources"]["requests"]["cpu"]


def test_the_policies_allow_what_the_mesh_needs_and_no_more(manifests):
    needed = {("gateway", stage, 7710) for stage in SERVICES[1:]}
    remembering = "gateway", "lm", "predictor", "pronunciation", "tts"
    needed |= {(name, "redis", 6379) for name in remembering}
    needed |= {("gateway", "postgres", 5432)}
    needed |= {(s, "gateway", port) for s in ("elsewhere", "monitoring") for port in (7710, 7711)}
    needed |= {("monitoring", name, 9464) for name in SERVICES}
    allowed = {
        (source, target, port)
        for source in (*manifests.pods, "elsewhere", "monitoring")
        for target in manifests.pods
        for port in manifests.ports(target).values()
        if manifests.allows(source, target, port)
    }
    assert allowed == needed
    for name in SERVICES:
        assert manifests.allows(name, "kube-system", 53)
        assert manifests.allows(name, "monitoring", 4317)


def test_only_a_remote_llm_may_be_called_outside(base, example):
    assert not [name for name in base.pods if base.allows(name, "elsewhere", 443)]
    assert [name for name in example.pods if example.allows(name, "elsewhere", 443)] == ["llm"]


def test_the_ingress_leads_to_both_of_the_gateways_ports(example):
    reached = set()
    for rule in example.of("Ingress")["antiphon"]["spec"]["rules"]:
        backend = rule["http"]["paths"][0]["backend"]["service"]
        (port,) = example.of("Service")[backend["name"]]["spec"]["ports"]
        assert port["name"] == backend["port"]["name"]
        reached.add((example.behind(backend["name"]), port["targetPort"]))
    assert reached == {("gateway", "grpc"), ("gateway", "http")}


def test_the_stages_of_the_base_may_listen(base, check_settings):
    for name in SERVICES[1:]:
        check_settings(name, base.environment(name))


def test_ports_and_grace_periods_fit_the_settings(example, check_settings):
    def pause(name):
        return example.spec(name)["lifecycle"]["preStop"]["sleep"]["seconds"]

    for name in SERVICES:
        settings, pod = check_settings(name, example.environment(name)), example.pods[name]
        assert not settings.insecure
        ports = {"grpc": settings.port, "health": settings.health_port}
        ports |= {"metrics": settings.metrics_port, "http": settings.gateway.http_port}
        assert example.ports(name) == {key: port for key, port in ports.items() if port}
        assert pod["metadata"]["annotations"]["prometheus.io/port"] == str(settings.metrics_port)
        assert pod["spec"]["terminationGracePeriodSeconds"] > pause(name) + settings.drain_s
        assert name == "gateway" or pause(name) >= pause("gateway") + settings.drain_s


@pytest.mark.slow
@needs_postgres
async def test_the_examples_pods_pass_their_probes_and_hold_a_conversation(
    example, remote_llm, models, tmp_path
):
    llm, url = remote_llm
    names = *SERVICES, "redis"
    containers = {name: example.container(name, tmp_path, models.folder) for name in names}
    with running_postgres() as postgres, Network(tmp_path) as network:
        servers = {"ANTIPHON_LLM__URL": url, "ANTIPHON_GATEWAY__DATABASE": postgres.new_database()}
        for container in containers.values():
            container.environment |= servers
            network.launch(container)
        for name, kind in itertools.product(SERVICES, ("startup", "readiness", "liveness")):
            probe = example.spec(name)[f"{kind}Probe"]["grpc"]
            network.until(partial(network.probe, containers[name].host, **probe))

        key = containers["gateway"].environment["ANTIPHON_GATEWAY__API_KEYS__DEFAULT"]
        async with Client(network.address("antiphon-gateway", 7710), api_key=key) as client:
            assert not await client.pronunciations.list()  # by way of Redis
            async with call(client, agent="reception") as caller:
                exchange = await caller.ask(spoken("How is the weather?"))
            assert [logged["agent"] async for logged in client.calls.list()] == ["reception"]
        with pytest.raises(ConnectionError):  # with no certificate
            network.probe("antiphon-asr", 7710)
    assert "weather" in llm.requests[-1]["messages"][-1]["content"]
    assert exchange.ended.reply == llm.reply
    assert exchange.speech.seconds > 0.5
    models.assert_only_read()


def test_the_load_component_scales_the_stages_before_calls_are_refused(tmp_path):
    overlay = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "tree") / "own"
    overlay.mkdir()
    (overlay / "kustomization.yaml").write_text(
        "resources: [../base]\ncomponents: [../components/load-scaling]\n"
    )
    for name, scaler in Manifests(overlay).of("HorizontalPodAutoscaler").items():
        by_load = [metric["pods"] for metric in scaler["spec"]["metrics"] if "pods" in metric]
        assert len(by_load) == (name != "antiphon-gateway")
        for metric in by_load:
            assert metric["metric"]["name"] == "antiphon_load"
            target = int(metric["target"]["averageValue"].removesuffix("m")) / 1000
            assert target < Settings().gateway.max_load
