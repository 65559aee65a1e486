"""Ports and certificates, for tests of SIP over TCP and TLS."""

import functools
import tempfile
from pathlib import Path

from antiphon.net.ports import claim_port
from antiphon.testing.certificates import self_signed

_FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def certificate(name, domain=""):
    return self_signed(Path(_FOLDER.name), name, domain)


def free_port():
    with claim_port("127.0.0.1", 0) as free:
        return free.getsockname()[1]
