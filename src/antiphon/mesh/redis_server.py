"""The mesh's Redis: the one configured, or a private redis-server in the data folder."""

import logging
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import redis

from ..core.errors import InvalidInputError
from ..core.settings import Settings
from ..net.ports import claim_port
from ..runtime.lasting import connect
from .supervisor import LOOPBACK, stop_process

FOLDER = "redis"  # in the data folder
_START_SECONDS = 10
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.25, 10.0
_WARNINGS_KEPT = 3  # of Redis's log; the last ones say why it ended
_FULL_BYTES = 1 << 20  # free on a disk
_OFF = "%s, so the cache, cloned voices and the pronunciation memory are off"

log = logging.getLogger(__name__)


def _answers(url: str) -> bool:
    try:
        with connect(url, timeout_s=1) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


def has_stored(folder: Path) -> bool:
    """Redis writes its files as it starts, and these two are empty until something is stored."""
    logs = [*folder.glob("appendonlydir/*.incr.aof"), *folder.glob("appendonly.aof")]
    rewritten = any(".1.base" not in path.name for path in folder.glob("appendonlydir/*.base.*"))
    return rewritten or any(path.stat().st_size for path in logs)


def _rewrite(url: str) -> bool:
    """Starts a rewrite of the append-only file, which holds every value that was ever written."""
    try:
        with connect(url, timeout_s=1) as client:
            # 0.1 cached results unsealed. Scanning also removes the keys that have expired.
            for key in client.scan_iter("antiphon:v1:*:tool:*", count=1000):
                client.delete(key)
            client.bgrewriteaof()
    except redis.RedisError:
        return False
    return True


def _write_config(folder: Path) -> str:
    """Returns the URL. The password keeps other users of the machine out."""
    with claim_port(LOOPBACK, 0) as probe:
        port, password = probe.getsockname()[1], secrets.token_hex(16)
    lines = [f"bind {LOOPBACK}", f"port {port}", f"requirepass {password}"]
    lines += ["appendonly yes", "appendfsync always", 'save ""']
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "redis.conf").write_text("\n".join(lines) + "\n")
    except OSError as error:
        raise InvalidInputError(f"cannot write to {folder}: {error.strerror}") from None
    return f"redis://:{password}@{LOOPBACK}:{port}"


class _Server:
    """Restarted whenever it dies, on the same port, with backoff."""

    def __init__(self, program: str, folder: Path, lock: int) -> None:
        self.url = _write_config(folder)
        tether = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py"))]
        self._command, self._folder, self._lock = [*tether, program, "redis.conf"], folder, lock
        self._stopping = threading.Event()
        self._keeper: threading.Thread | None = None
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self._command,
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,  # its log, which a file on a full disk would lose
            text=True,
            errors="replace",
            pass_fds=[self._lock],
            start_new_session=True,
        )
        self._warnings: deque[str] = deque(maxlen=_WARNINGS_KEPT)
        self._reader = threading.Thread(
            target=self._read_log, args=[self.process.stdout, self._warnings], daemon=True
        )
        self._reader.start()

    @staticmethod
    def _read_log(lines: IO[str], warnings: deque[str]) -> None:
        with lines:
            for line in lines:
                _, is_warning, text = line.strip().partition(" # ")
                if "Server initialized" in line or "Ready to accept connections" in line:
                    warnings.clear()  # of the lines that every start has
                elif "rewrite terminated with error" in line:
                    log.warning("redis-server could not rewrite its file: %s", " ".join(warnings))
                elif is_warning and not text.startswith("WARNING"):  # that is advice on tuning
                    warnings.append(text)

    def why_it_ended(self) -> str:
        self._reader.join(1)  # a child that it forked may hold the pipe
        reasons = [*self._warnings] or [f"exit code {self.process.returncode}"]
        with suppress(OSError):
            if shutil.disk_usage(self._folder).free < _FULL_BYTES:
                reasons.insert(0, f"the disk that holds {self._folder} is full")
        return "; ".join(reasons)

    def _end(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        stop_process(self.process)

    def _keep_running(self, rewrites: list[float]) -> None:
        backoff = _FIRST_BACKOFF
        while not self._stopping.wait(backoff):
            if self.process.poll() is None:
                backoff = max(_FIRST_BACKOFF, backoff / 2)
                if rewrites and rewrites[0] <= time.monotonic() and _rewrite(self.url):
                    rewrites.pop(0)
                continue
            log.warning("redis-server exited (%s); restarting it", self.why_it_ended())
            self._end()
            self._start()
            backoff = min(_LONGEST_BACKOFF, 2 * backoff)

    def keep(self, rewrite_after: list[float]) -> None:
        """Its file is rewritten after each of these numbers of seconds."""
        rewrites = [time.monotonic() + seconds for seconds in rewrite_after]
        self._keeper = threading.Thread(target=self._keep_running, args=[rewrites], daemon=True)
        self._keeper.start()

    def close(self) -> None:
        self._stopping.set()
        if self._keeper:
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
    # Now, and once the calls of the last run can no longer be resumed.
    rewrite_after = [0, settings.gateway.resume_s] if has_stored(folder) else []
    with closing(_Server(program, folder, lock)) as server:
        url = server.url
        deadline = time.monotonic() + _START_SECONDS
        while server.process.poll() is None and not _answers(url) and time.monotonic() < deadline:
            time.sleep(0.02)
        if running := server.process.poll() is None:  # it may still be reading a large file
            server.keep(rewrite_after)
        else:
            log.warning(_OFF, f"redis-server did not start ({server.why_it_ended()})")
        yield url if running else None
