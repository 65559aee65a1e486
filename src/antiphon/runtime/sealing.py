"""Encrypts a value so that only whoever knows its secret can read or change it."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_HEADER = b"\x00\x01"  # a byte that starts no protobuf message, and this format's version
_NONCE_BYTES = 12


def is_sealed(data: bytes) -> bool:
    return data.startswith(_HEADER[:1])


class Seal:
    def __init__(self, secret: bytes, purpose: str) -> None:
        """The key is unrelated to a plain hash of `secret`, so such a hash may name the value."""
        key = HKDF(SHA256(), length=32, salt=None, info=purpose.encode()).derive(secret)
        self._cipher = AESGCM(key)

    def close(self, plain: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return _HEADER + nonce + self._cipher.encrypt(nonce, plain, _HEADER)

    def open(self, sealed: bytes) -> bytes | None:
        """None if it is damaged, or has another secret or a later format."""
        start = len(_HEADER) + _NONCE_BYTES
        header = sealed[: len(_HEADER)]
        nonce = sealed[len(_HEADER) : start]
        try:
            return self._cipher.decrypt(nonce, sealed[start:], header)
        except (InvalidTag, ValueError):
            return None
