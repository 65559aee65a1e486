"""The progress of the speech encoder's download, which the first recording has to wait for."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from huggingface_hub import constants

from antiphon.models.store import SPEECH_ENCODER
from antiphon.v1.pronunciation_pb2 import LearningProgress

Report = Callable[[LearningProgress], Awaitable[None]]

_ENCODER_BYTES = 378_000_000
_POLL_SECONDS = 0.25


def _bytes_so_far() -> int:
    """In the hub's cache, so it counts whichever process or thread is fetching them."""
    repository = "models--" + SPEECH_ENCODER.replace("/", "--")
    total = 0
    for blob in Path(constants.HF_HUB_CACHE, repository, "blobs").glob("*"):
        with contextlib.suppress(FileNotFoundError):  # it was renamed on completion
            total += blob.stat().st_size
    return total


async def _watch(report: Report, reported: int) -> None:
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        if (size := _bytes_so_far()) != reported:
            reported = size
            await report(LearningProgress(stage="downloading", share=min(1, size / _ENCODER_BYTES)))


@contextlib.contextmanager
def reporting_download(report: Report) -> Iterator[None]:
    """Reports nothing if nothing is fetched meanwhile."""
    watching = asyncio.create_task(_watch(report, _bytes_so_far()))
    try:
        yield
    finally:
        watching.cancel()
