"""The gateway's entry point, named as every service's is."""

from .edge.grpc import GatewayService

__all__ = ["GatewayService"]
