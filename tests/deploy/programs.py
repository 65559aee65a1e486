"""Runs the programs that scripts/deploy-tools installs, and any others, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"

# A port is chosen long before it is bound, so these lie below those that the kernel hands out.
_ports = iter(range(20_000 + os.getpid() % 100 * 100, 32_000))
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(name):
    if found := shutil.which(name, path=ROOT / ".tools/bin"):
        return found
    reason = f"{name} is missing: run scripts/deploy-tools, which needs micromamba"
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def free_port():
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


def fetch(url, **query):
    with _direct.open(f"{url}?{urllib.parse.urlencode(query)}", timeout=10) as response:
        return json.load(response)


class Processes(ExitStack):
    """Servers that log into `folder`, and are killed on leaving the block."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.running = folder, {}

    def start(self, name, command, environment=None):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command, env=environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.running[name] = process
        self.callback(process.wait)
        self.callback(process.kill)

    def until(self, check, seconds=120):
        """Retries `check` until its assertions hold, but not once a server has died."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for name, process in self.running.items():
                if process.poll() is not None:
                    pytest.fail(f"{name} ended: {(self.folder / f'{name}.log').read_text()}")
            with suppress(AssertionError, OSError):
                return check()
            time.sleep(0.2)
        return check()
