"""Keeps a service that trusts every caller off the network, unless the operator insists."""

import ipaddress

from ..core.errors import InvalidInputError
from ..core.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_exposure(service: str, settings: Settings) -> None:
    setting = "gateway.api_keys" if service == "gateway" else "mesh_tls"
    guarded = settings.gateway.api_keys if service == "gateway" else settings.mesh_tls
    if not (guarded or settings.insecure or is_loopback(settings.host)):
        raise InvalidInputError(
            f"anyone who can reach {settings.host} could use the {service} service: "
            f"set {setting}, or pass --insecure"
        )
