"""What a synthesis gives its output to."""

from typing import Protocol

from antiphon.core.errors import AntiphonError
from antiphon.v1.gateway_pb2 import Alignment, AudioChunk


class SpeechListener(Protocol):
    """Takes a synthesis's output. Waiting in any of these holds the stages back.

    A subclass needs only `audio`: the others do nothing by default.
    """

    async def tokens(self, seconds: float, alignment: Alignment, text_read: int = 0) -> None:
        """`seconds` more speech is about to be rendered, from `text_read` code points so far."""
        return

    def latents(self) -> None:
        return

    async def audio(self, chunk: AudioChunk) -> None: ...

    def fell_back(self, error: AntiphonError) -> None:
        """A remote engine has failed, and the speech goes on in a local voice."""
        return
