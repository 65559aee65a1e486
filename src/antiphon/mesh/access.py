"""Finds a gateway for a client: the one named, the one running, or a private one."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.phone_settings import PhoneSettings
from ..core.settings import Settings
from .data_dir import hold, running_mesh
from .redis_server import FOLDER, has_stored, redis_url
from .supervisor import LOOPBACK, Mesh

_PATIENCE_SECONDS = 120  # for another command that is changing the memory

log = logging.getLogger(__name__)


def private_mesh(
    settings: Settings,
    stages: Sequence[str],
    page: bool = False,
    phone: PhoneSettings | None = None,
    agents: Path | None = None,
) -> Mesh:
    """On loopback, with no TLS. It keeps the API keys only for the user's tenant or for Twilio."""
    needs_keys = os.environ.get("ANTIPHON_API_KEY") or (phone and phone.twilio)
    keys = settings.gateway.api_keys if needs_keys else {}
    gateway = settings.gateway.model_copy(
        update={"page": page, "http_port": 0, "tls": None, "api_keys": keys, "agents": agents}
    )
    update = {"host": LOOPBACK, "port": 0, "metrics_port": 0, "health_port": None}
    own = {"gateway": gateway, "phone": phone or PhoneSettings()}  # not the real server's phone
    return Mesh(settings.model_copy(update=update | own), stages)


@contextmanager
def _memory(settings: Settings, stages: Sequence[str], stores: bool) -> Iterator[str | None]:
    """The data folder's Redis, to change it; to speak, a copy, so that commands can overlap."""
    stored = settings.data_dir / FOLDER
    changes = stores or "pronunciation" in stages
    speaks = "lm" in stages or "tts" in stages
    if settings.redis or not (changes or (speaks and has_stored(stored))):
        yield settings.redis
        return
    with ExitStack() as stack:
        if not changes:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="antiphon-")))
            shutil.copytree(
                stored, copy / FOLDER, ignore=shutil.ignore_patterns("redis.*", "temp*")
            )
            settings = settings.model_copy(update={"data_dir": copy})
        lock = stack.enter_context(hold(settings.data_dir, _PATIENCE_SECONDS))
        yield stack.enter_context(redis_url(settings, lock))


@contextmanager
def gateway_address(
    server: str | None,
    settings: Settings,
    stages: Sequence[str],
    reuse: bool = True,
    stores: bool = False,
) -> Iterator[str]:
    """Pass `reuse=False` when the caller asks for models that a running mesh may not have,
    and `stores` when it changes what Redis keeps.
    """
    if server:
        yield server
    elif reuse and (note := running_mesh(settings.data_dir)):
        log.info("using the mesh at %s", note["address"])
        yield note["address"]
    else:
        log.info("starting a private mesh (`antiphon up` keeps one warm)")
        with (
            _memory(settings, stages, stores) as redis,
            private_mesh(settings.model_copy(update={"redis": redis}), stages) as mesh,
        ):
            yield mesh.address
