"""A cloned voice's checks and its export file. The SDK uses this, so it loads no model."""

import re
from pathlib import Path

import numpy as np
from google.protobuf import json_format

from ...core.arrays import Floats
from ...core.errors import InvalidInputError, LimitError
from ...core.exports import check_unix_time, parsed, read_document, write_document
from ...v1.voices_pb2 import ClonedVoice
from .frames import CHANNELS, RATE

VERSION = 1
PROMPT_CHANNELS = CHANNELS + 1
MOST_FRAMES = 1200
LONGEST_RECORDING = 60  # seconds

_NAME = re.compile(r"[^\W_][\w-]{0,63}")
_FORMAT = "antiphon-voice"
_LARGEST_VALUE = 100  # a prompt holds logarithms, shares and syllables a second
_LARGEST_FILE = 1 << 20


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def check_name(name: str) -> None:
    if not is_name(name):
        raise InvalidInputError(
            f"{name[:80]!r} cannot name a voice: use up to 64 letters, digits, - and _"
        )


def check_recording(pcm16: bytes) -> None:
    if len(pcm16) % 2:
        raise InvalidInputError("the recording must be whole samples of 16 kHz mono PCM16")
    if len(pcm16) > 2 * RATE * LONGEST_RECORDING:
        raise LimitError(f"the recording is over {LONGEST_RECORDING} s long; 6 to 15 s is enough")


def packed(prompt: Floats) -> bytes:
    return prompt.astype("<f2").tobytes()


def unpacked(prompt: bytes) -> Floats:
    frames, rest = divmod(len(prompt), 2 * PROMPT_CHANNELS)
    if 0 < frames <= MOST_FRAMES and not rest:
        values = np.frombuffer(prompt, "<f2").astype(np.float32)
        if (np.abs(values) < _LARGEST_VALUE).all():
            return values.reshape(frames, PROMPT_CHANNELS)
    raise InvalidInputError("the voice's prompt is damaged")


def is_length(seconds: float) -> bool:
    return 0 <= seconds <= LONGEST_RECORDING


def check_voice(voice: ClonedVoice) -> None:
    if voice.version != VERSION:
        raise InvalidInputError(f"the voice has format {voice.version}; upgrade Antiphon to use it")
    check_name(voice.name)
    check_unix_time("cloned_at", voice.cloned_at)
    if not is_length(voice.seconds):
        raise InvalidInputError(
            f"seconds must be from 0 to {LONGEST_RECORDING}, not {voice.seconds:g}"
        )
    unpacked(voice.prompt)


def write_voice(path: Path, voice: ClonedVoice) -> None:
    fields = json_format.MessageToDict(voice, preserving_proto_field_name=True)
    write_document(path, {"format": _FORMAT} | fields)


def read_voice(path: Path) -> ClonedVoice:
    fields = read_document(path, _FORMAT, VERSION, _LARGEST_FILE)
    try:
        voice = parsed(fields, ClonedVoice())
        check_voice(voice)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    return voice
