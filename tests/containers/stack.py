"""deploy/compose.yaml as a user runs it, from a copy of the checkout and under its own name."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from antiphon import Client
from antiphon.core.settings import SERVICES

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROJECT = "antiphon-test"
API_KEY = "a-key-for-tests"
BASE = "python:3.11-slim-bookworm"

_SOURCES = ".dockerignore", "LICENSE", "README.md", "pyproject.toml", "src", "services", "deploy"
_direct = build_opener(ProxyHandler({}))


def run(*command, **options):
    """Returns both outputs, as a terminal would show them."""
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def images():
    return set(run("docker", "images", "--format={{.Repository}}:{{.Tag}}").split())


def get(url):
    with _direct.open(Request(url, headers={"Authorization": f"Bearer {API_KEY}"})) as response:
        return response.read()


def fetch(port, path, **query):
    return json.loads(get(f"http://127.0.0.1:{port}{path}?{urlencode(query)}"))


def prometheus(route, **parameters):
    return fetch(9090, f"/api/v1/{route}", **parameters)["data"]


def values(query):
    return [float(series["value"][1]) for series in prometheus("query", query=query)["result"]]


def client():
    return Client("127.0.0.1:7710", api_key=API_KEY)


def until(check, seconds=60):
    """Retries `check` until its assertions hold."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(AssertionError, OSError):
            return check()
        time.sleep(1)
    return check()


class Stack:
    def __init__(self, folder):
        run("cp", "-R", *_SOURCES, folder, cwd=ROOT)
        self.folder = folder / "deploy"
        for secrets in self.folder.glob("*.env"):
            secrets.unlink()
        shutil.rmtree(self.folder / "agents")
        (self.folder / "agents").mkdir()
        self.base = BASE
        self.configure()

    def use_stand_ins(self):
        folder = shutil.copytree(HERE / "stand_ins", self.folder / "stand_ins")
        shutil.copy(ROOT / ".tools/bin/jaeger-all-in-one", folder)
        self.base = f"{PROJECT}:base"
        if not any(name.endswith(self.base) for name in images()):
            run(folder / "make-base", self.base)

    def configure(self, *overlays, settings="", **variables):
        """Writes .env and antiphon.toml."""
        files = [self.folder / name for name in ("compose.yaml", *overlays)]
        files += filter(Path.exists, [self.folder / "stand_ins" / file.name for file in files])
        variables |= {"COMPOSE_FILE": os.pathsep.join(map(str, files)), "ANTIPHON_API_KEY": API_KEY}
        variables |= {"COMPOSE_PROJECT_NAME": PROJECT}
        (self.folder / ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
        (self.folder / "antiphon.toml").write_text(settings)

    def compose(self, *arguments):
        return run("docker", "compose", *arguments, cwd=self.folder)

    def containers(self, service):
        return self.compose("ps", "--quiet", service).split()

    def up(self):
        self.compose("up", "--wait", "--wait-timeout=900", "--no-recreate")

    def down(self):
        self.compose("down", "--remove-orphans")

    @contextmanager
    def running(self):
        try:
            self.up()
            yield self
        finally:
            print(self.compose("logs", "--tail=30", *SERVICES))  # pytest shows it after a failure
            self.down()
