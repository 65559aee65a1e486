"""The redis-server that `up` starts: what stays in its files, and what is said when it ends."""

import contextlib
from pathlib import Path

import pytest
import redis
from support import eventually

from antiphon import InvalidInputError
from antiphon.core.settings import load_settings
from antiphon.mesh.data_dir import hold
from antiphon.mesh.redis_server import redis_url

FULL_DISK = Path("/dev/full")
needs_full_disk = pytest.mark.skipif(not FULL_DISK.exists(), reason="there is no /dev/full")


@contextlib.contextmanager
def started(folder, **settings):
    with (
        hold(folder) as lock,
        redis_url(load_settings(data_dir=folder, **settings), lock) as url,
        redis.Redis.from_url(url) if url else contextlib.nullcontext() as client,
    ):
        yield client


def on_disk(folder):
    while True:
        with contextlib.suppress(FileNotFoundError):  # a rewrite has just replaced it
            return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def test_what_the_last_run_left_goes_from_the_file_once_it_has_expired(tmp_path):
    with started(tmp_path) as client:
        client.set("voice", "kept")
        client.set("resumable", "marzipan", ex=600)
        client.set("over", "swordfish", px=1)
    assert b"swordfish" in on_disk(tmp_path)
    with started(tmp_path, gateway={"resume_s": 2}) as client:
        assert client.getex("resumable", px=1500) == b"marzipan"
        await eventually(lambda: b"swordfish" not in on_disk(tmp_path))
        await eventually(lambda: b"marzipan" not in on_disk(tmp_path))
    with started(tmp_path) as client:
        assert client.get("voice") == b"kept"


@needs_full_disk
async def test_the_log_says_that_the_disk_is_full(tmp_path, caplog):
    with started(tmp_path):
        pass
    [appended] = [*tmp_path.rglob("*.incr.aof"), *tmp_path.rglob("appendonly.aof")]
    appended.unlink()
    appended.symlink_to(FULL_DISK)
    with started(tmp_path) as client:
        with pytest.raises(redis.ConnectionError):
            client.set("voice", "lost")
        await eventually(lambda: "restarting it" in caplog.text)
    assert "No space left on device" in caplog.text


@needs_full_disk
def test_a_disk_that_is_full_at_start_is_named(tmp_path):
    (tmp_path / "redis").mkdir()
    (tmp_path / "redis" / "redis.conf").symlink_to(FULL_DISK)
    with pytest.raises(InvalidInputError, match="No space left on device"), started(tmp_path):
        pass


def test_the_log_says_why_it_did_not_start(tmp_path, caplog):
    with started(tmp_path):
        pass
    [appended] = [*tmp_path.rglob("*.incr.aof"), *tmp_path.rglob("appendonly.aof")]
    appended.write_text("not a command\n")
    with started(tmp_path) as client:
        assert client is None
    assert "Bad file format" in caplog.text
