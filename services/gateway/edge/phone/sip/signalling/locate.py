"""Finds a domain's SIP servers by DNS (RFC 3263, without NAPTR), and our own address to them."""

import asyncio
import contextlib
import ipaddress
import socket
from typing import cast

import dns.asyncresolver
import dns.exception
import dns.name
import dns.resolver
from dns.rdtypes.IN.SRV import SRV

from antiphon.core.errors import UnavailableError
from antiphon.core.phone_settings import SIP_PORTS, Transport

from .peer import Peer

# A domain is reached by the first of these that it has.
_SERVICES: dict[Transport, str] = {"tls": "_sips._tcp", "udp": "_sip._udp", "tcp": "_sip._tcp"}
_SRV_SECONDS, _ADDRESS_SECONDS = 3, 5
_MAX_SERVERS = 8

_Server = tuple[str, int]  # a name and a port


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


async def locate(
    domain: str, port: int | None, transport: Transport | None, listening: str, strict: bool = False
) -> list[Peer]:
    """In the order to try them, and only those that a socket on `listening` can reach.

    If DNS does not say whether there are SRV records, that is taken as no, unless it is `strict`.
    """
    domain = domain.strip("[]")
    published = {} if port else await _published(domain, transport, strict)
    transport = next(iter(published), transport or "udp")
    servers = published.get(transport, [(domain, port or SIP_PORTS[transport])])
    found = await asyncio.gather(*(_addresses(name, listening) for name, _ in servers))
    peers = [
        # The certificate must be the domain's: DNS could name anyone's server (RFC 5922).
        Peer(host, port, transport, domain if transport == "tls" else "")
        for (_, port), hosts in zip(servers, found, strict=True)
        for host in hosts
    ]
    if not peers:
        raise UnavailableError(f"cannot find the address of {domain}")
    return [*dict.fromkeys(peers)]


def own_host(listening: str, peer: Peer) -> str:
    """The address from which `peer` is reached."""
    if not ipaddress.ip_address(listening).is_unspecified:
        return listening
    with socket.socket(family_of(listening), socket.SOCK_DGRAM) as route:
        try:
            route.connect((peer.host, peer.port))  # which sends nothing
        except OSError as error:
            raise UnavailableError(f"cannot reach {peer.host}: {error.strerror}") from None
        return route.getsockname()[0]


def _is_a_domain(host: str) -> bool:
    with contextlib.suppress(ValueError):
        ipaddress.ip_address(host)
        return False
    return "." in host


async def _published(
    domain: str, only: Transport | None, strict: bool
) -> dict[Transport, list[_Server]]:
    if not _is_a_domain(domain):
        return {}
    transports = [only] if only else [*_SERVICES]
    names = [f"{_SERVICES[transport]}.{domain}" for transport in transports]
    found = await asyncio.gather(*map(_service_records, names))
    if strict and None in found:
        raise UnavailableError(f"DNS does not answer for {domain}")
    return {t: servers for t, servers in zip(transports, found, strict=True) if servers}


async def _service_records(name: str) -> list[_Server] | None:
    """By priority, and at random by weight. None if DNS has failed."""
    try:
        answer = await dns.asyncresolver.resolve(name, "SRV", lifetime=_SRV_SECONDS)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return []
    except dns.exception.DNSException:
        return None
    assert answer.rrset
    ordered = cast(list[SRV], answer.rrset.processing_order())
    records = [record for record in ordered if record.target != dns.name.root and record.port]
    return [(r.target.to_text(omit_final_dot=True), r.port) for r in records[:_MAX_SERVERS]]


async def _addresses(name: str, listening: str) -> list[str]:
    try:
        async with asyncio.timeout(_ADDRESS_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(
                name, None, family=family_of(listening), type=socket.SOCK_DGRAM
            )
    except (OSError, UnicodeError):
        return []
    return [str(address[0]) for *_, address in found]
