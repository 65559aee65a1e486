"""What the image keeps, and whether Redis and the gateway have the room that the limits need."""

import os
import re
import subprocess
import sys

import yaml
from programs import DEPLOY

from antiphon.core.settings import GatewaySettings, PronunciationSettings
from antiphon.services.gateway.edge.openai_audio.uploads import MAX_UPLOAD_BYTES

ENTRY_BYTES = 86_200  # in Redis, with a recording of 2.5 s and two voices
UNITS = {"mb": 1 << 20, "Mi": 1 << 20, "gb": 1 << 30, "Gi": 1 << 30}

# Stands in for `antiphon models pull`, and lays files out as the hub's client does.
PULL = """
import os, pathlib
from huggingface_hub import constants

hub = pathlib.Path(constants.HF_HUB_CACHE)
for repository in ("openai--whisper-base", "rhasspy--piper-voices"):
    own = hub / f"models--{repository}" / "blobs"
    folder = own if constants.HF_HUB_DISABLE_SHARED_BLOBS else hub / "blobs"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / repository).touch()
os.makedirs(constants.HF_XET_CACHE)
pathlib.Path(constants.HF_XET_CACHE, "chunk").touch()
"""


def size(text):
    return int(text[:-2]) * UNITS[text[-2:]]


def test_the_image_keeps_no_download_but_piper_voices(tmp_path):
    program = tmp_path / "antiphon"
    program.write_text(f"#!{sys.executable}{PULL}")
    program.chmod(0o755)
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    (command,) = re.findall(r"(?m)^RUN (.*models pull.*)", dockerfile)
    home = tmp_path / "huggingface"
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "HF_HOME": str(home)}
    subprocess.run(["sh", "-c", command], env=variables, check=True)
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["rhasspy--piper-voices"]


def test_redis_holds_a_full_memory_and_its_pod_holds_redis():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["redis"]
    _, workload = yaml.safe_load_all((DEPLOY / "kubernetes/base/redis.yaml").read_text())
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    for words in (compose["command"].split(), container["args"]):
        memory = size(words[words.index("--maxmemory") + 1])
        assert PronunciationSettings().capacity * ENTRY_BYTES < 0.9 * memory
    assert size(container["resources"]["requests"]["memory"]) > memory
    assert size(container["resources"]["limits"]["memory"]) >= 2 * memory
    (claim,) = workload["spec"]["volumeClaimTemplates"]
    assert size(claim["spec"]["resources"]["requests"]["storage"]) >= 3 * memory


def test_the_gateway_has_disk_for_all_the_uploads_that_it_admits():
    gateway = yaml.safe_load((DEPLOY / "kubernetes/base/gateway/deployment.yaml").read_text())
    (volume,) = gateway["spec"]["template"]["spec"]["volumes"]
    assert size(volume["emptyDir"]["sizeLimit"]) > GatewaySettings().max_requests * MAX_UPLOAD_BYTES
