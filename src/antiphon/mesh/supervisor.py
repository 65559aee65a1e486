"""Starts each service as a child process on a free port, restarts it if it dies, and stops it."""

import contextlib
import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, Self
from urllib.parse import urlsplit

from ..core.errors import AntiphonError, UnavailableError
from ..core.settings import Settings
from ..net.ports import claim_port, host_port
from ..runtime.exposure import check_exposure

LOOPBACK = "127.0.0.1"
_STOP_SECONDS = 5
_FIRST_BACKOFF, _LONGEST_BACKOFF, _STABLE_SECONDS = 0.25, 10.0, 30.0
_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


def stop_process(process: "subprocess.Popen[str]", seconds: float = _STOP_SECONDS) -> None:
    """For a child whose stdin has been closed, which is its signal to stop."""
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Child:
    """A service's process. It exits when its stdin closes, so not even kill -9 leaves an orphan."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self._start()

    def _start(self) -> None:
        self.facts: dict[str, Any] = {}  # as announced: port, any waiting, then ready or error
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"antiphon.services.{self.name}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"OPENBLAS_NUM_THREADS": "1", "GRPC_VERBOSITY": "NONE", **os.environ},
            start_new_session=True,  # Ctrl-C reaches only the supervisor, which stops us in order
        )
        assert self.process.stdin
        print(self.settings.model_dump_json(), file=self.process.stdin, flush=True)
        self._reader = threading.Thread(
            target=self._read, args=[self.process, self.facts], daemon=True
        )
        self._reader.start()

    @staticmethod
    def _read(process: "subprocess.Popen[str]", facts: dict[str, Any]) -> None:
        assert process.stdout
        with process.stdout:
            for line in process.stdout:
                with contextlib.suppress(ValueError, TypeError):  # a library's stray print
                    facts.update(json.loads(line))

    @property
    def address(self) -> str:
        return host_port(self.settings.host, self.facts["port"])

    def failure(self) -> str | None:
        """Why the process has ended, if it has."""
        if (code := self.process.poll()) is None:
            return None
        self._reader.join()
        return str(self.facts.get("error") or f"the {self.name} service exited with code {code}")

    def keep_ports(self) -> None:
        """A restart must listen where the others expect it."""
        ports = {key: self.facts[key] for key in ("port", "metrics_port")}
        if page := self.facts.get("page"):
            ports["gateway"] = self.settings.gateway.model_copy(
                update={"http_port": urlsplit(page).port}
            )
        self.settings = self.settings.model_copy(update=ports)

    def restart(self) -> None:
        self.ask_to_stop()
        self._start()

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()


class Mesh:
    """The gateway, on `settings.host` and `settings.port`, and the stages named, on loopback.

    A mesh that speaks has a tts service if, and only if, the settings give it an engine.
    """

    def __init__(self, settings: Settings, stages: Sequence[str], patient: bool = False) -> None:
        """Only a `patient` one waits for an LLM's or a tool's server that is still starting."""
        self._patient = patient
        self.children: dict[str, Child] = {}
        self._settings = settings
        self._stages = [name for name in stages if name != "llm" or settings.llm.enabled]
        self._stages = [name for name in self._stages if name != "tts"]
        if settings.voice.tts_engines and {"vocoder", "tts"}.intersection(stages):
            self._stages.append("tts")
        self._backoff: dict[str, float] = {}
        self._restart_at: dict[str, float] = {}

    @property
    def address(self) -> str:
        scheme = "grpcs://" if self._settings.gateway.tls else ""
        return scheme + self.children["gateway"].address

    def __enter__(self) -> Self:
        """Returns once every service is warm."""
        check_exposure("gateway", self._settings)
        claim_port(self._settings.host, self._settings.port).close()
        try:
            inner = self._settings.model_copy(
                update={"host": LOOPBACK, "port": 0, "metrics_port": 0, "health_port": None}
            )
            for name in self._stages:
                self.children[name] = Child(name, inner)
            self._wait_for("port")
            addresses = {name: child.address for name, child in self.children.items()}
            outer = self._settings.model_copy(update={"addresses": addresses})
            self.children["gateway"] = Child("gateway", outer)
            self._wait_for("ready")
        except BaseException:
            self.__exit__()
            raise
        for child in self.children.values():
            child.keep_ports()
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children.values():
            child.ask_to_stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for child in self.children.values():
            stop_process(child.process, max(0, deadline - time.monotonic()))

    def drain(self) -> None:
        """Refuse new calls, and return once the open ones are over or `drain_s` has passed."""
        gateway = self.children["gateway"].process
        gateway.terminate()
        deadline = time.monotonic() + self._settings.drain_s + _STOP_SECONDS
        while gateway.poll() is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def _wait_for(self, fact: str) -> None:
        while not all(fact in child.facts for child in self.children.values()):
            for child in self.children.values():
                if failure := child.failure():
                    raise (AntiphonError if "error" in child.facts else UnavailableError)(failure)
                if "waiting" in child.facts and not self._patient:
                    raise UnavailableError(child.facts["waiting"])
            time.sleep(_POLL_SECONDS)

    def restart_the_dead(self) -> None:
        """Call often. A service that keeps dying is restarted less and less often."""
        now = time.monotonic()
        for name, child in self.children.items():
            if name not in self._restart_at and (failure := child.failure()):
                last = 0 if now - child.started > _STABLE_SECONDS else self._backoff.get(name, 0)
                self._backoff[name] = min(_LONGEST_BACKOFF, max(_FIRST_BACKOFF, 2 * last))
                self._restart_at[name] = now + self._backoff[name]
                log.warning("%s; restarting it in %g s", failure, self._backoff[name])
            if self._restart_at.get(name, float("inf")) <= now:
                del self._restart_at[name]
                child.restart()
