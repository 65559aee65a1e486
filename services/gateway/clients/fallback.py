"""Keeps what another engine needs to finish a reply, should the first fail in the middle of it."""

from collections.abc import AsyncIterable, AsyncIterator

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import Alignment, AudioChunk
from antiphon.voice.timing import delay

from .speech_listener import SpeechListener


class SharedText:
    """Text that outlives its reader: cancelling a read of the source itself would end it."""

    def __init__(self, source: AsyncIterable[str]) -> None:
        self._source = source
        self._unread: Outbox[str] = Outbox(capacity=1)
        self._read: list[str] = []

    async def fill(self) -> None:
        """Runs beside the readers."""
        async for delta in self._source:
            await self._unread.send(delta)
        self._unread.close()

    async def since(self, offset: int) -> AsyncIterator[str]:
        """From `offset` code points on."""
        if again := "".join(self._read)[offset:]:
            yield again
        async for delta in self._unread:
            self._read.append(delta)
            yield delta


class Handover:
    """A listener that makes two engines' speech into one: one clock, and each word once."""

    def __init__(self, to: SpeechListener, output: AudioFormat) -> None:
        self.clause_offset = 0  # in the text, of the clause being spoken
        self.sample_rate = 0  # of the audio so far
        self._to = to
        self._frame_bytes = output.frame_bytes
        self._seconds = 0.0  # of audio passed on
        self._last_word = -1  # its offset
        self._text_start = 0  # where the engine that is speaking began
        self._audio_start = 0.0

    def change_engine(self) -> int:
        """Returns where in the text the next one must begin."""
        self._text_start = self.clause_offset
        self._audio_start = self._seconds
        return self._text_start

    async def tokens(self, seconds: float, alignment: Alignment, text_read: int = 0) -> None:
        delay(alignment.words, alignment.visemes, self._audio_start)
        for word in alignment.words:
            word.offset += self._text_start
        words = [word for word in alignment.words if word.offset > self._last_word]
        if words:
            self._last_word = words[-1].offset
        new = Alignment(words=words, visemes=alignment.visemes)
        await self._to.tokens(seconds, new, text_read and text_read + self._text_start)

    def latents(self) -> None:
        self._to.latents()

    async def audio(self, chunk: AudioChunk) -> None:
        self.sample_rate = chunk.sample_rate
        self._seconds += len(chunk.data) / self._frame_bytes / chunk.sample_rate
        await self._to.audio(chunk)

    def fell_back(self, error: AntiphonError) -> None:
        self._to.fell_back(error)
