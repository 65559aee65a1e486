"""Debian's Kamailio on loopback: a registrar and proxy, by TLS alone and with logins."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket

import pytest
from sip_support import free_port
from support import eventually

PROGRAM = shutil.which("kamailio", path=f"{os.environ['PATH']}:/usr/sbin")
needs_kamailio = pytest.mark.skipif(
    not PROGRAM and not os.environ.get("CI"), reason="needs Kamailio"
)
PASSWORD = "for-tests"

_MODULES = "tls tm sl rr pv xlog textops siputils usrloc registrar auth nathelper".split()
# Only baresip gets help with NAT: the agent's Contact must lead back to its connection by itself.
_CONFIG = """\
listen=tls:127.0.0.1:{port}
enable_tls=yes
children=1
tcp_children=1
auto_aliases=no
dns=no
rev_dns=no
{modules}
modparam("tls", "certificate", "{cert}")
modparam("tls", "private_key", "{key}")
modparam("tls", "tls_method", "TLSv1.2+")
request_route {{
    if ($ua =~ "baresip") set_contact_alias();
    if (has_totag()) {{
        if (loose_route()) {{
            handle_ruri_alias();
            t_relay();
        }}
        exit;
    }}
    if (is_method("OPTIONS")) {{
        sl_send_reply("200", "OK");
        exit;
    }}
    if (!pv_auth_check("$fd", "{password}", "0", "0")) {{
        auth_challenge("$fd", "1");
        exit;
    }}
    if (is_method("REGISTER")) {{
        save("location");
        xlog("L_WARN", "registered $fU\\n");
        exit;
    }}
    if (!lookup("location")) {{
        sl_send_reply("404", "Not Found");
        exit;
    }}
    handle_ruri_alias();
    record_route();
    t_relay();
}}
reply_route {{
    if ($hdr(Server) =~ "baresip" && is_present_hf("Contact")) set_contact_alias();
}}
"""


class Kamailio:
    def __init__(self, folder):
        self.port = free_port()
        self.log = folder / "kamailio.log"

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    async def has_registered(self, user):
        await eventually(lambda: f"registered {user}" in self.log.read_text())


@contextlib.asynccontextmanager
async def kamailio(folder, certificate):
    proxy, config = Kamailio(folder), folder / "kamailio.cfg"
    modules = "\n".join(f'loadmodule "{name}.so"' for name in _MODULES)
    values = {"port": proxy.port, "modules": modules, "password": PASSWORD, **certificate.files}
    config.write_text(_CONFIG.format(**values))
    with proxy.log.open("w") as output:
        arguments = "-f", config, "-DD", "-E", "-Y", folder
        process = await asyncio.create_subprocess_exec(
            PROGRAM, *arguments, stdout=output, stderr=output, start_new_session=True
        )
    try:
        await eventually(proxy.is_listening)
        yield proxy
    finally:
        os.killpg(process.pid, signal.SIGKILL)  # with its workers
        await process.wait()
