"""deploy/compose.yaml, as docker-compose reads it."""

import json
import os
from pathlib import Path

from containers import Container, image
from programs import DEPLOY, output, program

API_KEY = "a-key-for-tests"


def compose_services(*profiles, **variables):
    """`variables` are the user's whole environment; their own .env is not read."""
    flags = [f"--profile={name}" for name in profiles] + [f"--env-file={os.devnull}"]
    command = program("docker-compose"), "-f", DEPLOY / "compose.yaml", *flags
    variables = {"ANTIPHON_API_KEY": API_KEY} | variables
    return json.loads(output(*command, "config", "--format=json", env=variables))["services"]


def container(name, service, volumes):
    """`volumes` maps each named volume to a folder."""
    entrypoint, environment = image("runtime") if name != "redis" else ([], {})
    environment |= {k: v for k, v in service.get("environment", {}).items() if v is not None}
    mounts = {
        v["target"]: Path(v["source"]) if v["type"] == "bind" else volumes[v["source"]]
        for v in service["volumes"]
    }
    return Container(name, entrypoint + service["command"], environment, mounts)
