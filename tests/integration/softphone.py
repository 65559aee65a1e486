"""Debian's baresip on loopback, and a bad network to put in its way."""

import asyncio
import contextlib
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
import soundfile
import soxr
from sip_support import free_port
from support import RATE, eventually, join

from antiphon.audio.files import read_audio
from antiphon.services.gateway.edge.phone.sip.media.ports import media_sockets

PROGRAM = shutil.which("baresip")
needs_baresip = pytest.mark.skipif(not PROGRAM and not os.environ.get("CI"), reason="needs baresip")

_CODECS = {"G722": ("G722/16000/1", 16_000), "opus": ("opus/48000/1", 48_000)}
_CONFIG = """\
sip_listen 127.0.0.1:0
net_interface 127.0.0.1
ctrl_tcp_listen 127.0.0.1:{control}
module_path {modules}
audio_source aufile,{folder}/microphone.wav
audio_player aubridge,speaker
audio_alert aubridge,ringer
jitter_buffer_delay 5-10
snd_path {folder}
opus_stereo no
opus_sprop_stereo no
{trust}
module g711.so
module g722.so
module opus.so
module srtp.so
module aufile.so
module aubridge.so
module sndfile.so
module plc.so
module_tmp account.so
module_app menu.so
module_app ctrl_tcp.so
"""


class Baresip:
    def __init__(self, folder, reader, writer):
        self.folder, self.events = folder, []
        self.log = folder / "baresip.log"
        self._reader, self._writer = reader, writer

    def command(self, name, parameters=""):
        text = json.dumps({"command": name, "params": parameters})
        self._writer.write(f"{len(text)}:{text},".encode())

    async def next(self, kind):
        async with asyncio.timeout(60):
            while True:
                length = int((await self._reader.readuntil(b":"))[:-1])
                self.events.append(json.loads((await self._reader.readexactly(length + 1))[:-1]))
                if self.events[-1].get("type") == kind:
                    return self.events[-1]

    def heard(self):
        """In its first call, once that is over."""
        return read_audio(min(self.folder.glob("dump-*-dec.wav")))


@contextlib.asynccontextmanager
async def baresip(folder, *speech, codec="PCMU", account="", ca=None):
    """It says `speech` in each call. It would hang up at the end of its file, so that is long.

    `account` has parameters for its account's line. `ca` is the certificate that it trusts.
    """
    control = free_port()
    modules = Path(PROGRAM).resolve().parents[1] / "lib/baresip/modules"
    values = {"control": control, "modules": modules, "trust": f"sip_cafile {ca}" if ca else ""}
    (folder / "config").write_text(_CONFIG.format(folder=folder, **values))
    codec, rate = _CODECS.get(codec, (codec, 8000))
    parameters = filter(None, [account, "regint=0", f"audio_codecs={codec}"])  # the first counts
    (folder / "accounts").write_text(f"<sip:+15550100@127.0.0.1>;{';'.join(parameters)}\n")
    microphone = soxr.resample(join(*speech, 90), RATE, rate)
    soundfile.write(folder / "microphone.wav", microphone, rate, "PCM_16")
    log = folder / "baresip.log"
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            PROGRAM, "-f", folder, stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        await eventually(lambda: "baresip is ready" in log.read_text())
        reader, writer = await asyncio.open_connection("127.0.0.1", control)
        with contextlib.closing(writer):
            yield Baresip(folder, reader, writer)
    finally:
        process.kill()
        await process.wait()


class _Relay(asyncio.DatagramProtocol):
    """Between a server and whoever else writes to it."""

    def __init__(self, server, carry):
        self.server, self._client, self._carry = server, None, carry

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, source):
        if source != self.server:
            self._client = source
        if target := self._client if source == self.server else self.server:
            self._carry(data, lambda changed: self._send(changed, target))

    def _send(self, data, target):
        if not self.transport.is_closing():
            self.transport.sendto(data, target)


@contextlib.asynccontextmanager
async def bad_network(server, loss, jitter_s):
    """Yields an address to call in place of `server`, and the packets that were lost."""
    loop, rng, lost = asyncio.get_running_loop(), random.Random(0), []
    rtp, rtcp = media_sockets("127.0.0.1", None)

    def spoil(data, send):
        if rng.random() < loss:
            lost.append(data)
        else:
            loop.call_later(rng.uniform(0, jitter_s), send, data)

    def divert(data, send):
        if data.startswith(b"SIP/2.0 200") and (port := re.search(rb"m=audio (\d+)", data)):
            media.server = "127.0.0.1", int(port[1])
            data = data.replace(port[0], b"m=audio %d" % rtp.getsockname()[1])
        send(data)

    _, media = await loop.create_datagram_endpoint(lambda: _Relay(None, spoil), sock=rtp)
    sip, _ = await loop.create_datagram_endpoint(lambda: _Relay(server, divert), ("127.0.0.1", 0))
    with rtcp, contextlib.closing(media.transport), contextlib.closing(sip):
        yield "sip:agent@127.0.0.1:{1}".format(*sip.get_extra_info("sockname")), lost
