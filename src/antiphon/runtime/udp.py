"""A UDP address to listen on."""

import errno
import socket

from ..core.errors import InvalidInputError
from ..net.ports import host_port


def claim_udp_port(host: str, port: int) -> tuple[str, int]:
    """The address as it would be bound, or an error that says why it cannot be. 0 takes any."""
    with socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM
    ) as udp:
        try:
            udp.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise InvalidInputError(f"UDP port {port} is already in use") from None
            address = host_port(host, port)
            raise InvalidInputError(f"cannot listen on UDP {address}: {error.strerror}") from None
        return udp.getsockname()[:2]
