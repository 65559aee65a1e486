"""A stand-in for an OpenAI-compatible `/audio/speech` server."""

import asyncio
import contextlib
import struct

import numpy as np
from aiohttp import web

from antiphon.audio.pcm import encode
from antiphon.testing.loopback import serving

RATE = 24_000
LEVEL = 0.25


def wav_header(rate, channels=1, length=0xFFFFFFFF):
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    size = struct.pack("<I", length)
    return b"RIFF" + size + b"WAVEfmt " + layout + b"LIST\2\0\0\0..data" + size


class SpeechServer:
    """Each clause is a second at one level. Words in it such as "Refuse" choose a failure."""

    def __init__(self):
        self.requests, self.keys, self.peers = [], [], []
        self.abandoned = asyncio.Event()

    async def _speech(self, request):
        body = await request.json()
        self.requests.append(body)
        self.keys.append(request.headers["Authorization"])
        self.peers.append(request.transport.get_extra_info("peername"))
        text = body["input"]
        if "Refuse" in text:
            return web.json_response({"error": {"message": f"bad {self.keys[-1]}"}}, status=401)
        if "Mpeg" in text:
            return web.Response(body=bytes(999), content_type="audio/mpeg")
        response = web.StreamResponse(headers={"Content-Type": "audio/pcm"})
        await response.prepare(request)
        if "Empty" in text:
            return response
        half = encode(np.full(RATE // 2, LEVEL, np.float32))
        await response.write(half)
        while "Endless" in text:
            await response.write(half)
            await asyncio.sleep(0)
        if "Stall" in text:
            try:
                await asyncio.Event().wait()
            finally:
                self.abandoned.set()
        if "Break" in text:
            await asyncio.sleep(0.1)
            request.transport.close()
            return response
        await response.write(half)
        return response

    @contextlib.asynccontextmanager
    async def serving(self):
        async with serving("/v1/audio/speech", self._speech) as url:
            self.url = f"{url}/v1"
            yield self
