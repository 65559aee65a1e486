"""UDP sockets, and the addresses to give out for them."""

import asyncio
import contextlib
import ipaddress
import random
import socket

from antiphon.core.errors import BusyError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings

from .endpoint import Peer

_ANY_PORTS = 16_384, 32_767  # RTP's usual range, below the ports that Linux hands out
_MOST_TRIES = 512
_DNS_SECONDS = 5


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def media_sockets(host: str, ports: tuple[int, int] | None) -> tuple[socket.socket, socket.socket]:
    """For RTP, on an even port that is hard to guess, and for RTCP on the next."""
    first, last = ports or _ANY_PORTS
    even = range(first + first % 2, last, 2)
    for port in random.SystemRandom().sample(even, min(len(even), _MOST_TRIES)):
        with contextlib.suppress(OSError), contextlib.ExitStack() as unless_both_bind:
            rtp = unless_both_bind.enter_context(socket.socket(_family(host), socket.SOCK_DGRAM))
            rtcp = unless_both_bind.enter_context(socket.socket(_family(host), socket.SOCK_DGRAM))
            rtp.bind((host, port))
            rtcp.bind((host, port + 1))
            unless_both_bind.pop_all()
            return rtp, rtcp
    raise BusyError("every port of phone.rtp_ports is in use")


def advertised_host(listening: str, peer: Peer, settings: PhoneSettings) -> str:
    if settings.public_host:
        return settings.public_host
    if not ipaddress.ip_address(listening).is_unspecified:
        return listening
    with socket.socket(_family(listening), socket.SOCK_DGRAM) as route:
        try:
            route.connect(peer)  # which sends nothing
        except OSError as error:
            raise UnavailableError(f"cannot reach {peer[0]}: {error.strerror}") from None
        return route.getsockname()[0]


async def resolve(host: str, listening: str) -> list[str]:
    """Its addresses that a socket on `listening` can reach."""
    try:
        async with asyncio.timeout(_DNS_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(
                host.strip("[]"), None, family=_family(listening), type=socket.SOCK_DGRAM
            )
    except (OSError, UnicodeError):
        raise UnavailableError(f"cannot find the address of {host}") from None
    return [str(address[0]) for *_, address in found]
