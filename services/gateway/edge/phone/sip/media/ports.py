"""A call's pair of UDP ports."""

import contextlib
import random
import socket

from antiphon.core.errors import BusyError

from ..signalling.locate import family_of

_ANY_PORTS = 16_384, 32_767  # RTP's usual range, below the ports that Linux hands out
_MOST_TRIES = 512


def media_sockets(host: str, ports: tuple[int, int] | None) -> tuple[socket.socket, socket.socket]:
    """For RTP, on an even port that is hard to guess, and for RTCP on the next."""
    first, last = ports or _ANY_PORTS
    even = range(first + first % 2, last, 2)
    family = family_of(host)
    for port in random.SystemRandom().sample(even, min(len(even), _MOST_TRIES)):
        with contextlib.suppress(OSError), contextlib.ExitStack() as unless_both_bind:
            rtp = unless_both_bind.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            rtcp = unless_both_bind.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            rtp.bind((host, port))
            rtcp.bind((host, port + 1))
            unless_both_bind.pop_all()
            return rtp, rtcp
    raise BusyError("every port of phone.rtp_ports is in use")
