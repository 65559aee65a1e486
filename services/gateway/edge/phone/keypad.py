"""A phone's keys."""

import numpy as np

from antiphon.audio.pcm import encode
from antiphon.core.errors import InvalidInputError

KEYS = "123A456B789C*0#D"  # as on the pad, row by row
WAIT, WAIT_SECONDS = ",", 0.5
KEY_SECONDS, GAP_SECONDS = 0.1, 0.08
MAX_KEYS = 64
_ROW_HZ, _COLUMN_HZ = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_LEVEL = 0.25  # of each of a key's two tones


def checked_keys(digits: str) -> str:
    if not 0 < len(digits) <= MAX_KEYS or {*digits.upper()} - {*KEYS, WAIT}:
        raise InvalidInputError(f"digits are 1 to {MAX_KEYS} of 0 to 9, *, #, A to D and a comma")
    return digits.upper()


def _tone(key: str, rate: int) -> bytes:
    if key == WAIT:
        return bytes(2 * round(WAIT_SECONDS * rate))
    row, column = divmod(KEYS.index(key), len(_COLUMN_HZ))
    phase = 2 * np.pi * np.arange(round(KEY_SECONDS * rate)) / rate
    samples = _LEVEL * (np.sin(_ROW_HZ[row] * phase) + np.sin(_COLUMN_HZ[column] * phase))
    return encode(samples) + bytes(2 * round(GAP_SECONDS * rate))


def tones(keys: str, rate: int) -> bytes:
    """PCM16, for a line that has no other way to carry keys."""
    return b"".join(_tone(key, rate) for key in keys)
