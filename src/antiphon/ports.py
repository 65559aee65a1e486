"""Re-exports antiphon.net.ports."""

from .net.ports import claim_port, host_port

__all__ = ["claim_port", "host_port"]
