"""Where SIP messages go."""

from dataclasses import dataclass, replace

from antiphon.core.phone_settings import SIP_PORTS, Transport
from antiphon.net.ports import host_port


@dataclass(frozen=True)
class Peer:
    """Everything goes back to the host that its peer's messages come from, whatever their headers
    say. That gets through NAT, and keeps us from being aimed at someone else.
    """

    host: str  # an IP address
    port: int  # where it listens
    transport: Transport = "udp"
    name: str = ""  # that its certificate must have, if we open a TLS connection to it
    flow: int = 0  # the number of a connection that it opened, which is used while it lasts

    def listening_at(self, name: str, port: int | None) -> "Peer":
        """As a header of its own says. The address stays, whatever the name."""
        port = port or SIP_PORTS[self.transport]
        name = (name.strip("[]") or self.host) if self.transport == "tls" else ""
        return replace(self, port=port if 0 < port < 2**16 else self.port, name=name)

    def __str__(self) -> str:
        return f"{self.transport.upper()} {host_port(self.host, self.port)}"
