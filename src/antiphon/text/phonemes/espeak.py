"""The only module that imports piper-tts and espeak-ng (GPL-3.0). The SDK never loads it."""

import ctypes
import functools
import re
import threading
import unicodedata
from pathlib import Path
from typing import Any

import piper
from piper import espeakbridge

from ...core.errors import ModelError

_LANGUAGE_SWITCH = re.compile(r"\([^)]+\)")
_UTF8 = 1
_IPA_WITH_TIES = 0x02 | 0x80 | ord("^") << 8  # a mode of espeak_TextToPhonemes
_lock = threading.Lock()  # espeak-ng keeps its voice and its text in globals
_selected: str | None = None


def _select(voice: str) -> None:
    global _selected
    if _selected is None:
        espeakbridge.initialize(str(Path(piper.__file__).parent / "espeak-ng-data"))
    if voice != _selected:  # selecting reloads the dictionary, which costs more than a word
        try:
            espeakbridge.set_voice(voice)
        except RuntimeError as error:
            raise ModelError(f"espeak-ng has no voice {voice!r}") from error
        _selected = voice


def _clauses(text: str, voice: str) -> list[tuple[str, str]]:
    """(IPA, closing mark)."""
    with _lock:
        _select(voice)
        clauses = espeakbridge.get_phonemes(text)
    return [
        (unicodedata.normalize("NFD", _LANGUAGE_SWITCH.sub("", ipa)), mark)
        for ipa, mark, _ in clauses
    ]


def phonemize(text: str, voice: str) -> list[str]:
    """IPA without punctuation, one string per word. espeak-ng joins a few pairs ("of the")."""
    return [word for ipa, _ in _clauses(text, voice) for word in ipa.split()]


def phonemize_with_marks(text: str, voice: str) -> str:
    """As Piper's own front end gives it."""
    return " ".join(ipa + mark for ipa, mark in _clauses(text, voice))


@functools.cache
def _text_to_phonemes() -> Any:
    """Piper's bridge has no option for ties, so this calls the espeak-ng that is inside it."""
    function = ctypes.CDLL(espeakbridge.__file__).espeak_TextToPhonemes
    function.argtypes = [ctypes.POINTER(ctypes.c_char_p), ctypes.c_int, ctypes.c_int]
    function.restype = ctypes.c_char_p
    return function


def phonemize_tied(text: str, voice: str) -> str:
    """IPA without punctuation, with "^" between the symbols of one phoneme: "t^ʃ"."""
    data = text.encode(errors="replace")
    rest = ctypes.c_char_p(data)  # each call moves it past a clause
    clauses = []
    with _lock:
        _select(voice)
        while rest.value is not None:
            clauses.append(_text_to_phonemes()(ctypes.byref(rest), _UTF8, _IPA_WITH_TIES) or b"")
    return " ".join(_LANGUAGE_SWITCH.sub("", b" ".join(clauses).decode(errors="replace")).split())


def load_piper(model: Path, session: object) -> piper.PiperVoice:
    """Stock Piper on a given ONNX Runtime session: the baseline of the voice benchmark."""
    global _selected
    voice = piper.PiperVoice.load(model)
    voice.session = session
    with _lock:
        _selected = None  # Piper initialises espeak-ng again
    return voice
