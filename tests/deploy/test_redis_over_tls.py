"""Both of our clients of Redis, with the URL that docs/operations.md gives."""

import socket

import pytest
from programs import Processes, free_port, output

from antiphon import UnavailableError
from antiphon.runtime.redis_scripts import RedisScripts
from antiphon.voice.cloning.store import CloneStore


async def test_rediss_trusts_the_authority_that_its_url_names_and_no_other(tmp_path):
    names = "-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"
    files = "-keyout", "key", "-out", "crt"
    output("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files, cwd=tmp_path)
    port = free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    options += " --tls-cert-file crt --tls-key-file key --requirepass secret"
    untrusted = f"rediss://:secret@127.0.0.1:{port}"
    trusted = f"{untrusted}?ssl_ca_certs={tmp_path / 'crt'}"

    with Processes(tmp_path) as processes:
        processes.start("redis", ["redis-server", *options.split()])
        processes.until(lambda: socket.create_connection(("127.0.0.1", port)).close())
        assert CloneStore(trusted).all("a") == []
        scripts = RedisScripts(trusted, "the test fails")
        assert await scripts.run("return 7", [], [], 10) == 7
        await scripts.close()
        with pytest.raises(UnavailableError):
            CloneStore(untrusted).all("a")
