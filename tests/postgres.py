"""A PostgreSQL server of the tests' own, on loopback."""

import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from antiphon.net.ports import claim_port

_INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
)
needs_postgres = pytest.mark.skipif(
    not _INITDB and not os.environ.get("CI"), reason="needs PostgreSQL"
)


class Postgres:
    def __init__(self, folder):
        self.folder = Path(folder)
        self._user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        with claim_port("127.0.0.1", 0) as free:
            self._port = free.getsockname()[1]
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--username=tests", "--no-sync", "--encoding=UTF8")

    def _run(self, program, *arguments):
        command = [Path(_INITDB).resolve().with_name(program), "-D", self.folder / "data"]
        subprocess.run(
            [*command, *arguments],
            user=self._user,
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k '' -F"
        self._run("pg_ctl", "-l", self.folder / "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        """Returns its URL."""
        server, name = f"postgresql://tests@127.0.0.1:{self._port}", f"d{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@contextlib.contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="antiphon-postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
