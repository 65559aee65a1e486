"""One-call helpers for scripts.

With no `server`, each uses the mesh that `antiphon up` is running, or else starts its own for the
call, which takes a few seconds.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from ..audio.files import read_audio, read_pcm
from ..audio.pcm import AudioFormat
from ..core.errors import ModelError, UnavailableError
from ..core.settings import SPEECH_STAGES, STAGES, load_settings
from ..core.spacing import joined
from ..recognition.expectation import Expect
from .client import Client
from .recording import Replay
from .results import Answer, Speech
from .tools import Caller, Tool

Result = TypeVar("Result")


def _gateway(server: str | None, stages: Sequence[str]) -> AbstractContextManager[str]:
    if server:
        return nullcontext(server)
    if find_spec("antiphon.mesh") is None:
        raise ModelError(
            'antiphon-client cannot start a mesh: pass server="HOST:PORT", '
            "or install the full antiphon package in its place"
        )
    from ..mesh.access import gateway_address

    return gateway_address(None, load_settings(), stages)


def _run(
    server: str | None, stages: Sequence[str], use: Callable[[Client], Awaitable[Result]]
) -> Result:
    async def connected(address: str) -> Result:
        async with Client(address) as client:
            return await use(client)

    with _gateway(server, stages) as address:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # as in a notebook, whose own loop is running
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, connected(address)).result()
        return asyncio.run(connected(address))


def ask(
    path: str | Path,
    *,
    server: str | None = None,
    fast: bool = False,
    system_prompt: str | None = None,
    tools: Sequence[Tool[..., Any]] = (),
    caller: Caller | None = None,
    language: str | None = None,
) -> list[Answer]:
    """Play a recording to the agent. Returns one answer per turn; none if there is no speech."""
    replay = Replay(read_audio(path), fast)
    options = {
        "system_prompt": system_prompt,
        "tools": tools,
        "caller": caller,
        "language": language,
    }
    answers = _run(server, STAGES, lambda client: replay.run(client, **options))
    for answer in answers:
        if answer.error:
            raise UnavailableError(answer.error)
    return answers


def transcribe(
    path: str | Path,
    *,
    server: str | None = None,
    vocabulary: Sequence[str] = (),
    language: str | None = None,
    expect: Expect | None = None,
) -> str:
    audio = read_pcm(path)

    async def finals(client: Client) -> str:
        heard = client.transcribe(audio, vocabulary=vocabulary, language=language, expect=expect)
        return joined([part.text async for part in heard if part.final and part.text])

    return _run(server, ["asr"], finals)


def say(
    text: str | Iterable[str],
    *,
    server: str | None = None,
    voice: str | None = None,
    speed: float | None = None,
    seed: int | None = None,
    sample_rate: int = 0,
    engine: str | None = None,
    language: str | None = None,
    steps: int | None = None,
) -> Speech:
    """A `sample_rate` of 0 means the voice's own."""
    output = AudioFormat(sample_rate)

    def speak(client: Client) -> Awaitable[Speech]:
        return Speech.collect(
            client.speak(
                text,
                output_format=output,
                voice=voice,
                speed=speed,
                seed=seed,
                engine=engine,
                language=language,
                steps=steps,
            )
        )

    return _run(server, SPEECH_STAGES, speak)
