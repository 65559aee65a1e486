"""`up`, `serve`, `health` and `models pull`."""

import importlib.util
import logging
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InvalidInputError, UnavailableError
from ..core.settings import ALL_STAGES, DEFAULT_LLM, DEFAULT_PORT, SERVICES, Settings
from ..net.ports import claim_port, host_port
from ..runtime.exposure import check_exposure
from ..runtime.udp import claim_udp_port
from .options import AgentsFolder, Config, DataDir, Llm, check_choices, settings_from

Port = Annotated[int | None, Option(metavar="P", help="The gRPC port; 0 picks a free one.")]
Host = Annotated[str | None, Option(metavar="H", help="Where to listen. Default: loopback.")]
Insecure = Annotated[
    bool, Option("--insecure", help="Listen beyond loopback with no API key or mutual TLS.")
]
SipPort = Annotated[
    int | None, Option(metavar="P", help="Answer sip:agent@HOST:P, over UDP; 0 picks a free port.")
]

_WATCH_SECONDS, _HEALTH_SECONDS = 0.2, 3

log = logging.getLogger(__name__)
models = typer.Typer(help="Manage the model cache.")


def _section_flags(sip_port: int | None, agents: Path | None) -> dict[str, Any]:
    return {
        "phone": None if sip_port is None else {"sip_port": sip_port},
        "gateway": agents and {"agents": agents},
    }


def _check_agents(settings: Settings) -> None:
    """Before any model loads."""
    from ..agents.agent import served_agent
    from ..agents.toml_file import TomlFile, toml_files

    if folder := settings.gateway.agents:
        for path in toml_files(folder.expanduser()):
            served_agent(TomlFile(path), settings.gateway)


def _with_sip_port(settings: Settings) -> Settings:
    """Checked before any model loads, and chosen once, so that a restarted gateway keeps it."""
    phone = settings.phone
    if phone.sip_port is None:
        return settings
    host = phone.host or settings.host
    with claim_port(host, phone.sip_port) as tcp:
        _, port = claim_udp_port(host, tcp.getsockname()[1])
    return settings.model_copy(update={"phone": phone.model_copy(update={"sip_port": port})})


def up(
    port: Port = None,
    data_dir: DataDir = None,
    config: Config = None,
    redis: Annotated[str | None, Option(metavar="URL", help="Default: a private server.")] = None,
    llm: Llm = None,
    host: Host = None,
    insecure: Insecure = False,
    sip_port: SipPort = None,
    agents: AgentsFolder = None,
) -> None:
    """Start the mesh and keep it running. SIGTERM lets open calls finish; Ctrl-C does not."""
    from ..mesh.data_dir import hold, publish
    from ..mesh.redis_server import redis_url
    from ..mesh.supervisor import Mesh

    listening = {"host": host, "port": port, "insecure": insecure or None}
    sections = _section_flags(sip_port, agents)
    settings = settings_from(config, llm, data_dir=data_dir, redis=redis, **sections, **listening)
    check_exposure("gateway", settings)
    _check_agents(settings)
    settings = _with_sip_port(settings)
    claim_port(settings.host, settings.port).close()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    with (
        hold(settings.data_dir) as lock,
        redis_url(settings, lock) as url,
        Mesh(settings.model_copy(update={"redis": url}), ALL_STAGES, patient=True) as mesh,
    ):
        metrics = {
            name: f"http://{host_port(child.settings.host, child.settings.metrics_port)}/metrics"
            for name, child in mesh.children.items()
        }
        page = mesh.children["gateway"].facts.get("page")
        sip = mesh.children["gateway"].facts.get("sip")
        note = {"address": mesh.address, "page": page, "sip": sip, "metrics": metrics}
        publish(settings.data_dir, note)
        stopping = threading.Event()
        signal.signal(
            signal.SIGTERM, lambda *_: sys.exit(0) if stopping.is_set() else stopping.set()
        )
        print(f"ready on {mesh.address}" + (f"; talk to it at {page}" if page else ""), flush=True)
        if sip:
            print(f"call it at {sip}", flush=True)
        while not stopping.is_set():
            time.sleep(_WATCH_SECONDS)
            mesh.restart_the_dead()
        mesh.drain()


def serve(
    name: Annotated[str, Argument(help=", ".join(SERVICES))],
    port: Port = None,
    config: Config = None,
    llm: Llm = None,
    host: Host = None,
    insecure: Insecure = False,
    sip_port: SipPort = None,
    agents: AgentsFolder = None,
) -> None:
    """Run one service, as in a container."""
    from ..runtime.serving import run

    check_choices("service", [name], SERVICES)
    listening = {"host": host, "port": port, "insecure": insecure or None}
    settings = settings_from(config, llm, **_section_flags(sip_port, agents), **listening)
    if name == "gateway" and not settings.addresses:
        raise InvalidInputError("the gateway needs `addresses`, such as ANTIPHON_ADDRESSES__ASR")
    facts: dict[str, Any] = {}

    def announce(news: dict[str, Any]) -> None:
        facts.update(news)
        if "ready" in news:
            address = host_port(settings.host, facts["port"])
            print(f"ready on {address}; metrics on port {facts['metrics_port']}", flush=True)
        if "sip" in news:
            print(f"call it at {news['sip']}", flush=True)

    module = importlib.import_module(f"antiphon.services.{name}.__main__")
    run(getattr(module, f"{name.capitalize()}Service"), settings, announce)


def health(
    address: Annotated[
        str, Argument(help="A health_port, or a gRPC port with no TLS.")
    ] = f"127.0.0.1:{DEFAULT_PORT}",
) -> None:
    """Succeed if a service is ready, as a container's health check."""
    import grpc
    from grpc_health.v1.health_pb2 import HealthCheckRequest
    from grpc_health.v1.health_pb2_grpc import HealthStub

    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            answer = HealthStub(channel).Check(HealthCheckRequest(), timeout=_HEALTH_SECONDS)
        except grpc.RpcError:
            raise UnavailableError(f"{address} does not answer") from None
    if answer.status != answer.SERVING:
        raise UnavailableError(f"{address} is loading or draining")
    print("serving")


@models.command()
def pull(config: Config = None, llm: Llm = None) -> None:
    """Download and convert the configured models, so that the mesh can start offline."""
    from ..models.kokoro import kokoro_files
    from ..models.store import SPEECH_ENCODER, VERIFIER_MODEL, converted, piper_voice
    from ..tools.classifier import ENCODER
    from ..tts.registry import load_engine

    settings = settings_from(config, llm)
    log.info("%s", converted("whisper", settings.asr.model))
    log.info("%s", converted("whisper", settings.asr.model_for("en")))
    for name in settings.voice.piper:
        log.info("%s", piper_voice(name))
    if settings.voice.kokoro:
        log.info("%s", kokoro_files(settings.voice.kokoro).graph)
    if settings.voice.supertonic:
        load_engine("supertonic", settings)  # its package downloads what it lacks
    if settings.speculation.model == "learned":
        log.info("%s", converted("bert", ENCODER))
    if importlib.util.find_spec("torch"):  # without it, no recording can be learned from
        log.info("%s", converted("wav2vec2", SPEECH_ENCODER))
        log.info("%s", converted("whisper", VERIFIER_MODEL))
    if settings.llm.enabled and not settings.llm.url:
        log.info("%s", converted("llama", settings.llm.model or DEFAULT_LLM))
