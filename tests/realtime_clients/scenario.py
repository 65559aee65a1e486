"""The caller that each client is given. It asks, and talks over the answer with a new question.

Each client runs in its own environment, so this needs only the standard library.
Arguments: the server's HOST:PORT, and a folder with the two questions as 24 kHz PCM.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

ADDRESS, FOLDER = sys.argv[1], Path(sys.argv[2])
RATE, FRAME_BYTES = 24_000, 960
INSTRUCTIONS = "You are a weather line."
LAST_WORDS = "Paris."


class Caller:
    def __init__(self):
        self.report = {"transcripts": [], "cities": [], "interruptions": 0, "errors": []}
        self.answered = asyncio.Event()
        self._to_say = bytearray((FOLDER / "first.pcm").read_bytes())
        self._interrupts_at = None
        self._last_reply = bytearray()

    def weather(self, city):
        self.report["cities"].append(city)
        return "It is raining"

    def hear(self, pcm):
        self._interrupts_at = self._interrupts_at or time.monotonic() + 1
        if self.report["interruptions"]:
            self._last_reply += pcm

    def stop_playing(self):
        if self._interrupts_at and not self._last_reply:
            self.report["interruptions"] = 1

    def read(self, reply):
        if reply.strip().endswith(LAST_WORDS):
            self.answered.set()

    async def microphone(self):
        due, interrupted = time.monotonic(), False
        while not self.answered.is_set():
            if self._interrupts_at and due > self._interrupts_at and not interrupted:
                interrupted = True
                self._to_say += (FOLDER / "second.pcm").read_bytes()
            yield bytes(self._to_say[:FRAME_BYTES]).ljust(FRAME_BYTES, b"\0")
            del self._to_say[:FRAME_BYTES]
            due += FRAME_BYTES / 2 / RATE
            await asyncio.sleep(due - time.monotonic())

    def run(self, client):
        async def limited():
            async with asyncio.timeout(60):
                await client(self)

        try:
            asyncio.run(limited())
        finally:
            (FOLDER / "reply.pcm").write_bytes(self._last_reply)
            print(json.dumps(self.report))
