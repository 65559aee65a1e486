"""Whether Redis and the gateway have the room that the limits need."""

import yaml
from programs import DEPLOY

from antiphon.core.settings import GatewaySettings, PronunciationSettings
from antiphon.services.gateway.edge.openai_audio.uploads import MAX_UPLOAD_BYTES

ENTRY_BYTES = 86_200  # in Redis, with a recording of 2.5 s and two voices
UNITS = {"mb": 1 << 20, "Mi": 1 << 20, "gb": 1 << 30, "Gi": 1 << 30}


def size(text):
    return int(text[:-2]) * UNITS[text[-2:]]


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
