"""A caller's arguments as they go on the wire."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence
from typing import Any, TypeVar

from ..core.errors import InvalidInputError, LimitError
from ..core.settings import MAX_TEXT_CHARS
from ..core.voice_settings import MAX_STEPS
from ..recognition.expectation import Expect
from ..v1 import tools_pb2
from ..v1.common_pb2 import ListenOptions, SpeechOptions
from .tools import Tool

Element = TypeVar("Element")

_PACKET_BYTES = 32_000


def speech_options(
    voice: str | None,
    speed: float | None,
    seed: int | None,
    engine: str | None,
    language: str | None,
    steps: int | None,
) -> SpeechOptions:
    if seed is not None and not 0 <= seed < 2**64:
        raise InvalidInputError(f"seed must be from 0 to 2**64 - 1, not {seed}")
    if steps is not None and not 1 <= steps <= MAX_STEPS:
        raise InvalidInputError(f"steps must be from 1 to {MAX_STEPS}, not {steps}")
    return SpeechOptions(
        voice=voice, speed=speed, seed=seed, engine=engine, language=language, steps=steps
    )


def sendable(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise LimitError(f"text is longer than {MAX_TEXT_CHARS} characters")
    return text.encode(errors="replace").decode()  # protobuf refuses lone surrogates


def terms(vocabulary: Sequence[str]) -> Sequence[str]:
    return [vocabulary] if isinstance(vocabulary, str) else vocabulary


def listen_options(
    vocabulary: Sequence[str],
    language: str | None,
    expect: Expect | None,
    push_to_talk: bool = False,
    patience: float | None = None,
    languages: Sequence[str] = (),
) -> ListenOptions:
    return ListenOptions(
        vocabulary=terms(vocabulary),
        language=language,
        languages=terms(languages),
        push_to_talk=push_to_talk,
        patience=patience,
        expect=expect.to_proto() if expect else None,
    )


def tool_specs(tools: Sequence[Tool[..., Any]]) -> list[tools_pb2.ToolSpec]:
    if plain := [tool for tool in tools if not isinstance(tool, Tool)]:
        raise InvalidInputError(f"{plain[0]!r} is not a tool: decorate it with @antiphon.tool")
    return [tool.spec for tool in tools]


def packets(audio: bytes) -> Iterable[bytes]:
    return (audio[start : start + _PACKET_BYTES] for start in range(0, len(audio), _PACKET_BYTES))


async def each(items: Iterable[Element] | AsyncIterable[Element]) -> AsyncIterator[Element]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item
            await asyncio.sleep(0)
