"""deploy/compose.yaml, as docker-compose reads it."""

import json
import os

from programs import DEPLOY, output, program

API_KEY = "a-key-for-tests"


def compose_services(*flags, folder=DEPLOY, **variables):
    """`variables` are the user's whole environment; their own .env is not read."""
    command = program("docker-compose"), "--file=compose.yaml", f"--env-file={os.devnull}", *flags
    variables = {"ANTIPHON_API_KEY": API_KEY} | variables
    config = output(*command, "config", "--format=json", env=variables, cwd=folder)
    return json.loads(config)["services"]


def environment(service):
    """Without the variables that would only be passed on if they were set."""
    return {name: value for name, value in service.get("environment", {}).items() if value}
