"""Certificates for both ends of gRPC and for HTTPS. A bad file is named before anything listens."""

import ssl
from pathlib import Path

import grpc

from ..core.errors import InvalidInputError
from ..core.settings import MeshTlsSettings, TlsSettings


def _authorities(path: Path, setting: str) -> bytes:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        reason = (
            "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        )
        raise InvalidInputError(f"{setting}: cannot use {path}: {reason}") from None
    return path.read_bytes()


def https_context(tls: TlsSettings, setting: str = "gateway.tls") -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(tls.cert, tls.key, password="")
    except OSError as error:
        mismatch = "they are not a PEM certificate and its unencrypted key"
        reason = mismatch if isinstance(error, ssl.SSLError) else error.strerror
        raise InvalidInputError(
            f"{setting}: cannot use {tls.cert} and {tls.key}: {reason}"
        ) from None
    return context


def _key_pair(tls: TlsSettings) -> tuple[bytes, bytes]:
    https_context(tls, "mesh_tls" if isinstance(tls, MeshTlsSettings) else "gateway.tls")
    return tls.key.read_bytes(), tls.cert.read_bytes()


def server_credentials(tls: TlsSettings) -> grpc.ServerCredentials:
    """Inside the mesh, a client must show a certificate from the same authority."""
    trusted = _authorities(tls.ca, "mesh_tls.ca") if isinstance(tls, MeshTlsSettings) else None
    return grpc.ssl_server_credentials([_key_pair(tls)], trusted, trusted is not None)


def mesh_credentials(tls: MeshTlsSettings) -> grpc.ChannelCredentials:
    return grpc.ssl_channel_credentials(_authorities(tls.ca, "mesh_tls.ca"), *_key_pair(tls))


def client_credentials(ca: Path | None) -> grpc.ChannelCredentials:
    """With no `ca`, the usual public authorities are trusted."""
    return grpc.ssl_channel_credentials(_authorities(ca, "ca") if ca else None)
