"""Two lines that hear each other, with no conversation between them."""

import asyncio
import contextlib
from collections.abc import Callable

from antiphon.audio.pcm import PcmResampler
from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import meanwhile

from .line import PhoneLine

_MOST_DELAY_SECONDS = 0.3  # audio past this is dropped, as when one end's clock runs fast


def _relay(source: PhoneLine, target: PhoneLine) -> Callable[[bytes], None]:
    resampler = PcmResampler(source.rate, target.rate)
    most_bytes = round(_MOST_DELAY_SECONDS * target.speaker.bytes_per_second)

    def relay(pcm: bytes) -> None:
        if (converted := resampler.push(pcm)) and not target.speaker.has(most_bytes):
            target.speaker.add_sound(converted)

    return relay


async def _relay_keys(source: PhoneLine, target: PhoneLine) -> None:
    async for event in source.events:
        if event.digit:
            with contextlib.suppress(AntiphonError):  # it is on hold
                await target.press(event.digit)


class Bridge:
    def __init__(self, caller: PhoneLine, desk: PhoneLine) -> None:
        """Their audio crosses from now on."""
        self._directions = (caller, desk), (desk, caller)
        for source, target in self._directions:
            source.is_joined = True
            source.diverted = _relay(source, target)
        caller.reason = "transferred"

    async def run(self) -> None:
        """Until either hangs up, and then it hangs up on the other."""
        endings = [asyncio.create_task(line.ended.wait()) for line, _ in self._directions]
        try:
            async with meanwhile(*(_relay_keys(*pair) for pair in self._directions)):
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for line, _ in self._directions:
                line.end()
