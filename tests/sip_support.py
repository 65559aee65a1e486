"""For tests of SIP over TLS: ports, and certificates that are each their own authority."""

import functools
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from antiphon.net.ports import claim_port

_FOLDER = tempfile.TemporaryDirectory()


@dataclass(frozen=True)
class Certificate:
    cert: Path
    key: Path

    @property
    def files(self):
        return {"cert": self.cert, "key": self.key}

    def serving(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        return context

    def trusting(self):
        return ssl.create_default_context(cafile=self.cert)


@functools.cache
def certificate(name, subject="IP:127.0.0.1"):
    made = Certificate(*(Path(_FOLDER.name, f"{name}.{kind}") for kind in ("crt", "key")))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"]
    subprocess.run(
        [*command, "-keyout", made.key, "-out", made.cert], check=True, capture_output=True
    )
    return made


def free_port():
    with claim_port("127.0.0.1", 0) as free:
        return free.getsockname()[1]
