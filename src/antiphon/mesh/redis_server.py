"""The mesh's Redis: the one configured, or a private redis-server in the data folder."""

import logging
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import redis

from ..core.errors import InvalidInputError
from ..core.settings import Settings
from ..net.ports import claim_port
from .supervisor import LOOPBACK, stop_process

FOLDER = "redis"  # in the data folder
_START_SECONDS = 10
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.25, 10.0
_OFF = "%s, so the cache, cloned voices and the pronunciation memory are off"

log = logging.getLogger(__name__)


def _answers(url: str) -> bool:
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=1, socket_timeout=1) as client:
            return bool(client.ping())
    except ValueError as error:
        raise InvalidInputError(f"redis: {error}") from None
    except redis.RedisError:
        return False


def _write_config(folder: Path) -> str:
    """Returns the URL. The password keeps other users of the machine out."""
    with claim_port(LOOPBACK, 0) as probe:
        port, password = probe.getsockname()[1], secrets.token_hex(16)
    folder.mkdir(mode=0o700, exist_ok=True)
    lines = [f"bind {LOOPBACK}", f"port {port}", f"requirepass {password}", "logfile redis.log"]
    lines += ["appendonly yes", "appendfsync always", 'save ""']
    (folder / "redis.conf").write_text("\n".join(lines) + "\n")
    return f"redis://:{password}@{LOOPBACK}:{port}"


class _Server:
    """Restarted whenever it dies, on the same port, with backoff."""

    def __init__(self, program: str, folder: Path, lock: int) -> None:
        tether = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py"))]
        self._command, self._folder, self._lock = [*tether, program, "redis.conf"], folder, lock
        self._stopping = threading.Event()
        self._keeper = threading.Thread(target=self._keep_running, daemon=True)
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self._command,
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
            pass_fds=[self._lock],
            start_new_session=True,
        )

    def _end(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        stop_process(self.process)

    def _keep_running(self) -> None:
        backoff = _FIRST_BACKOFF
        while not self._stopping.wait(backoff):
            if self.process.poll() is None:
                backoff = max(_FIRST_BACKOFF, backoff / 2)
                continue
            log.warning("redis-server exited; restarting it")
            self._end()
            self._start()
            backoff = min(_LONGEST_BACKOFF, 2 * backoff)

    def keep(self) -> None:
        self._keeper.start()

    def close(self) -> None:
        self._stopping.set()
        if self._keeper.is_alive():
            self._keeper.join()
        self._end()


@contextmanager
def redis_url(settings: Settings, lock: int) -> Iterator[str | None]:
    """A private server also holds `lock`, so that two never write the same files."""
    program = shutil.which("redis-server") or shutil.which("redis-server", path=f"{sys.prefix}/bin")
    if settings.redis or not program:
        if not settings.redis:
            log.warning(_OFF, "redis-server is not installed (apt or brew can install it)")
        elif not _answers(settings.redis):
            log.warning(_OFF, "the configured Redis does not answer yet")
        yield settings.redis
        return
    folder = settings.data_dir / FOLDER
    url = _write_config(folder)
    with closing(_Server(program, folder, lock)) as server:
        deadline = time.monotonic() + _START_SECONDS
        while server.process.poll() is None and not _answers(url) and time.monotonic() < deadline:
            time.sleep(0.02)
        if running := server.process.poll() is None:  # it may still be reading a large file
            server.keep()
        else:
            log.warning(_OFF, f"redis-server did not start (see {folder / 'redis.log'})")
        yield url if running else None
