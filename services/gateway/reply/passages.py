"""A writer's text as passages, each spoken by one run of the speech stages."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

from antiphon.core.errors import AntiphonError

# Text deltas. None ends a passage, whose last words are then spoken without waiting for more.
Writer = AsyncGenerator[str | None, None]


class Passages:
    def __init__(self, writer: Writer) -> None:
        self.more = True
        self.failure: AntiphonError | None = None  # what was written before it is still said
        self._writer = writer
        self._opening: asyncio.Task[str] | None = None  # waits for a passage's first words
        self._gives_way = False
        self._news = asyncio.Event()

    def next(self) -> AsyncIterator[str]:
        self._gives_way = False
        self._news.clear()
        return self._passage()

    def give_way(self) -> None:
        """A passage that has no words yet ends empty, and its words come in the next."""
        self._gives_way = True
        self._news.set()

    def cancel(self) -> None:
        if self._opening and not self._opening.cancelling():
            self._opening.cancel()

    async def aclose(self) -> None:
        self.cancel()
        if self._opening:
            await asyncio.wait([self._opening])
        await self._writer.aclose()

    async def _passage(self) -> AsyncIterator[str]:
        if self._opening is None:
            self._opening = asyncio.create_task(self._first_words())
            self._opening.add_done_callback(lambda _: self._news.set())
        if not self._opening.done():
            await self._news.wait()
        if self._gives_way:
            return
        delta = self._opening.result()
        self._opening = None
        while delta:
            yield delta
            delta = await self._delta()

    async def _first_words(self) -> str:
        text = ""
        while self.more and not text.strip():
            text += await self._delta()
        return text if text.strip() else ""

    async def _delta(self) -> str:
        """Empty at the end of a passage."""
        try:
            async for delta in self._writer:
                if delta != "":
                    return delta or ""
        except AntiphonError as error:
            self.failure = error
        self.more = False
        return ""
