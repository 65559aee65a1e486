"""A cloned voice's checks and its export file. The SDK uses this, so it loads no model."""

import json
import re
from pathlib import Path

import numpy as np
from google.protobuf import json_format

from ...core.atomic import atomically
from ...core.errors import InvalidInputError, LimitError
from ...v1.voices_pb2 import ClonedVoice
from .frames import CHANNELS, RATE, Floats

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


def _check_version(version: object) -> None:
    if version != VERSION:
        raise InvalidInputError(f"the voice has format {version}; upgrade Antiphon to use it")


def check_voice(voice: ClonedVoice) -> None:
    _check_version(voice.version)
    check_name(voice.name)
    unpacked(voice.prompt)


def write_voice(path: Path, voice: ClonedVoice) -> None:
    fields = json_format.MessageToDict(voice, preserving_proto_field_name=True)
    with atomically(path) as partial:
        partial.write_text(json.dumps({"format": _FORMAT} | fields, indent=1) + "\n")


def read_voice(path: Path) -> ClonedVoice:
    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE)
    try:
        fields = json.loads(content)
        if not isinstance(fields, dict) or fields.pop("format", None) != _FORMAT:
            raise ValueError
        _check_version(fields.get("version"))
        voice = json_format.ParseDict(fields, ClonedVoice())
        check_voice(voice)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    except (ValueError, RecursionError, json_format.ParseError):
        raise InvalidInputError(f"{path} is not a file from `antiphon voice export`") from None
    return voice
