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
    if service == "gateway":
        _check_phone(settings)


def _check_phone(settings: Settings) -> None:
    """`insecure` opens neither edge: scanners find them in minutes. API keys do not guard SIP."""
    phone = settings.phone
    host = phone.host or settings.host
    guarded = phone.allow or phone.users or phone.trunk
    if phone.sip_port is not None and not (guarded or is_loopback(host)):
        raise InvalidInputError(
            f"anyone who can reach {host} could call the agent by SIP: "
            "set an allow-list in phone.allow, credentials in phone.users, or phone.trunk"
        )
    if phone.twilio and not phone.twilio.auth_token:
        raise InvalidInputError("phone.twilio needs ANTIPHON_PHONE__TWILIO__AUTH_TOKEN")
    if phone.twilio and not settings.gateway.page:
        raise InvalidInputError("phone.twilio needs the HTTP port, but gateway.page is false")
    if phone.twilio and not settings.gateway.api_keys:  # a tunnel makes even loopback public
        raise InvalidInputError(
            "phone.twilio needs a public HTTP port, where anyone could use the whole API: "
            "set gateway.api_keys"
        )
