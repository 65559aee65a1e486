"""An uploaded audio file, which waits on disk and is decoded a block at a time."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing
from typing import IO

from aiohttp import web

from antiphon.audio.files import Downmix, channel_blocks
from antiphon.audio.pcm import ASR_RATE, Samples, encode
from antiphon.core.errors import InvalidInputError, LimitError

MAX_UPLOAD_BYTES = 25 << 20
_TOO_LARGE = f"the upload is larger than {MAX_UPLOAD_BYTES >> 20} MB"


async def _blocks(file: IO[bytes]) -> AsyncGenerator[Samples, None]:
    with closing(channel_blocks(file, "file")) as blocks:
        while True:
            step = asyncio.create_task(asyncio.to_thread(lambda: next(blocks, None)))
            try:
                block = await asyncio.shield(step)
            finally:
                await asyncio.wait([step])  # the file must outlast the thread that reads it
            if block is None:
                return
            yield block


class Upload:
    def __init__(self) -> None:
        self.fields: dict[str, str | list[str]] = {}  # those named like "this[]" are lists
        self._files: dict[str, IO[bytes]] = {}
        self._downmix = Downmix()

    async def receive(self, request: web.Request) -> None:
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise LimitError(_TOO_LARGE)
        try:
            form = await request.post()
        except web.HTTPRequestEntityTooLarge:
            raise LimitError(f"{_TOO_LARGE}, or has too many fields") from None
        except (ValueError, LookupError):
            raise InvalidInputError("the body must be a multipart form") from None
        for name, value in form.items():
            if isinstance(value, web.FileField):
                self._files.setdefault(name, value.file)
            elif name.endswith("[]"):
                self.fields[name[:-2]] = [v for v in form.getall(name) if isinstance(v, str)]
            elif isinstance(value, str):
                self.fields[name] = value
        if "file" not in self._files:
            raise InvalidInputError("file: an audio file is required")

    @property
    def seconds(self) -> float:
        """Known once `pcm` has begun to yield."""
        return self._downmix.samples / ASR_RATE

    async def pcm(self) -> AsyncGenerator[bytes, None]:
        """16 kHz mono PCM16, up to a second at a time. A bad file is refused before any of it."""
        async with aclosing(_blocks(self._files["file"])) as blocks:
            async for block in blocks:
                self._downmix.measure(block)
        async with aclosing(_blocks(self._files["file"])) as blocks:
            async for block in blocks:
                samples = self._downmix.mono(block)
                for start in range(0, len(samples), ASR_RATE):
                    yield encode(samples[start : start + ASR_RATE])

    def close(self) -> None:
        for file in self._files.values():
            file.close()
