"""Re-exports antiphon.net.tls."""

from .net.tls import client_credentials, https_context, mesh_credentials, server_credentials

__all__ = ["client_credentials", "https_context", "mesh_credentials", "server_credentials"]
