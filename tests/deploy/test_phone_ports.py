"""Compose and Kubernetes carry the ports that the gateway's settings name."""

import shutil

import pytest
from compose_file import compose_services, environment
from manifests import Manifests
from programs import DEPLOY

from antiphon import InvalidInputError

OVERLAY = """
namespace: antiphon
resources: [../base]
components: [../components/phone]
secretGenerator:
  - {name: antiphon-api-keys, literals: [default=a-key]}
  - name: antiphon-phone
    literals: [ANTIPHON_PHONE__PUBLIC_HOST=192.0.2.7, 'ANTIPHON_PHONE__ALLOW=["192.0.2.0/24"]']
"""


def needed(settings):
    first, last = settings.phone.rtp_ports
    udp = settings.phone.sip_port, *range(first, last + 1)
    tcp = settings.phone.sip_port, settings.phone.tls.port
    return {("UDP", port) for port in udp} | {("TCP", port) for port in tcp}


def test_compose(check_settings):
    services = compose_services("--file=compose.phone.yaml", ANTIPHON_PHONE_ADDRESS="192.0.2.7")
    gateway = services["gateway"]
    variables = environment(gateway)
    with pytest.raises(InvalidInputError, match=r"phone\.allow"):
        check_settings("gateway", variables)

    variables["ANTIPHON_PHONE__USERS__ANA"] = "secret"
    settings = check_settings("gateway", variables)
    public = [port for port in gateway["ports"] if port["host_ip"] == settings.phone.public_host]
    assert {(port["protocol"].upper(), port["target"]) for port in public} == needed(settings)
    assert all(int(port["published"]) == port["target"] for port in public)


def test_kubernetes(check_settings, tmp_path):
    overlay = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "tree") / "own"
    overlay.mkdir()
    (overlay / "kustomization.yaml").write_text(OVERLAY)
    manifests = Manifests(overlay)
    ports = needed(check_settings("gateway", manifests.environment("gateway")))

    assert manifests.behind("antiphon-phone") == "gateway"
    served = manifests.of("Service")["antiphon-phone"]["spec"]["ports"]
    assert {(port["protocol"], port["port"]) for port in served} == ports
    policy = manifests.of("NetworkPolicy")["antiphon-phone"]["spec"]
    assert manifests.selected(policy["podSelector"]) == ["gateway"]
    assert ports == {
        (rule["protocol"], port)
        for rule in policy["ingress"][0]["ports"]
        for port in range(rule["port"], rule.get("endPort", rule["port"]) + 1)
    }
    scaling = manifests.of("HorizontalPodAutoscaler")
    assert [name for name in scaling if scaling[name]["spec"]["maxReplicas"] == 1] == [
        "antiphon-gateway"
    ]
