"""With no kubelet, pods run as plain processes: only hosts, ports and paths are rewritten."""

import os
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from programs import Processes, free_port

_NO_PROXY = [("grpc.enable_http_proxy", 0)]


@dataclass
class Container:
    host: str  # the name that others reach it by
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    mounts: dict[str, Path] = field(default_factory=dict)


class Network(Processes):
    """Each host's port is a port of its own on loopback, so a wrong name or port finds no one."""

    def __init__(self, folder):
        super().__init__(folder)
        self._ports = defaultdict(free_port)

    def address(self, host, port):
        return f"127.0.0.1:{self._ports[host, int(port)]}"

    def _on_loopback(self, text):
        return re.sub(r"\b([a-z][\w.-]*):(\d{4,5})\b", lambda m: self.address(*m.groups()), text)

    def _rewritten(self, container, key, value):
        if key.lower().endswith("port"):
            return str(self._ports[container.host, int(value)])
        for target, source in container.mounts.items():
            if Path(value).is_relative_to(target):
                return str(source / Path(value).relative_to(target))
        return "127.0.0.1" if value == "0.0.0.0" else self._on_loopback(value)

    def _process(self, container):
        """Nothing is inherited, so no proxy, cache or setting of this machine can help it."""
        words = container.command
        command = [self._rewritten(container, *p) for p in zip(["", *words], words, strict=False)]
        if command[0] == "redis-server":
            command += ["--bind", "127.0.0.1"]
        environment = {
            k: self._rewritten(container, k, v) for k, v in container.environment.items()
        }
        path = [str(Path(sys.executable).parent), *os.get_exec_path()]
        return command, environment | {"PATH": os.pathsep.join(path), "HOME": str(self.folder)}

    def launch(self, container):
        self.start(container.host, *self._process(container))

    def probe(self, host, port, service=""):
        """As a kubelet does."""
        with grpc.insecure_channel(self.address(host, port), _NO_PROXY) as channel:
            try:
                answer = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=3)
            except grpc.RpcError as error:
                raise ConnectionError(f"{host}: {error.code()}") from None
        assert answer.status == answer.SERVING, host
