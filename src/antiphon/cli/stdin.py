"""Standard input as it arrives, without blocking the event loop."""

import asyncio
import codecs
import os
import sys
import threading
from collections.abc import AsyncIterator

from ..core.errors import InvalidInputError, LimitError
from ..core.settings import MAX_TEXT_CHARS


async def stdin_text() -> AsyncIterator[str]:
    """Text as soon as it is written, without waiting for the end of a line."""
    loop, chunks = asyncio.get_running_loop(), asyncio.Queue[bytes]()
    wanted = threading.Semaphore()  # reads only as fast as the text is taken

    def read() -> None:
        data = b"-"
        while data and wanted.acquire():
            data = os.read(sys.stdin.fileno(), 4096)
            if not loop.is_closed():
                loop.call_soon_threadsafe(chunks.put_nowait, data)

    threading.Thread(target=read, daemon=True).start()
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    try:
        while data := await chunks.get():
            yield decoder.decode(data)
            wanted.release()
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        raise InvalidInputError("stdin is not UTF-8 text") from None


async def stdin_lines() -> AsyncIterator[str]:
    rest = ""
    async for text in stdin_text():
        *lines, rest = (rest + text).split("\n")
        for line in lines:
            yield line.removesuffix("\r")
        if len(rest) > MAX_TEXT_CHARS:
            raise LimitError(f"a line is longer than {MAX_TEXT_CHARS} characters")
    if rest:
        yield rest
