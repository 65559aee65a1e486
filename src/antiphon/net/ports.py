"""Listening addresses."""

import errno
import socket

from ..core.errors import InvalidInputError


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def claim_port(host: str, port: int) -> socket.socket:
    """A listening socket, or an error that says why there cannot be one. Port 0 takes any."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InvalidInputError(f"port {port} is already in use") from None
        raise InvalidInputError(
            f"cannot listen on {host_port(host, port)}: {error.strerror}"
        ) from None
