import subprocess
import sys
from pathlib import Path

import pytest

from antiphon import samples

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys, antiphon, antiphon.testing
(answer,) = antiphon.ask(sys.argv[2], server=sys.argv[1], fast=True)
print(answer.transcript)
try:
    antiphon.say("Hello.")
except antiphon.ModelError as error:
    print(error)
"""


@pytest.mark.slow
def test_the_light_client_is_small_and_talks_to_a_server(mesh, llm, tmp_path):
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    install = "-m", "pip", "--python", python, "install", "--quiet", ROOT / "client"
    subprocess.run([sys.executable, *install], check=True)
    files = [path for path in tmp_path.glob("venv/lib/**/*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 130e6  # pip and setuptools take 20 more
    command = python, "-c", PROGRAM, mesh.address, samples.QUESTION
    heard, refusal = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert heard == "What is the capital of France?"
    assert "install the full antiphon package" in refusal
