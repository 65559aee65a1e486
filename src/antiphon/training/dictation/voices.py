"""Who speaks in the dictation head's corpus, and how much each says."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...recognition.dictation.symbols import LANGUAGES
from ...tts.kokoro_voices import LANGUAGES as KOKORO_LANGUAGES
from ..speakers import (
    PIPER_VOICES,
    TEST_KOKORO_VOICES,
    Speaker,
    espeak_speaker,
    kokoro_speaker,
    piper_speaker,
)
from .corpus import LabelledSpeech, Recording, piece, recordings
from .scripts import ScriptWriter

# (pieces, their size, clips made of them). Kokoro costs ten times as much, so it is reused more.
Share = tuple[int, range, int]
_PIPER_SHARE = 260, range(1, 8), 200
_ESPEAK_SHARE = 30, range(1, 8), 24
_KOKORO_SHARE = 7, range(5, 10), 18
_NATIVE_SHARE = 50, range(3, 9), 130  # for Kokoro's few Spanish and French voices
_ESPEAK_VOICES = 20  # in each language
_CLIPS_A_RECORDING = 4


class Voice(NamedTuple):
    name: str
    language: str
    pieces: Callable[[], list[LabelledSpeech]]
    clips: int


def _labelled(said: Sequence[Recording]) -> list[LabelledSpeech]:
    return [recording.labelled() for recording in said]


def voices(
    names: Sequence[str],
    sentences: Mapping[str, Sequence[str]],
    kokoro: Sequence[Path],
    people: Path | None,
) -> Iterator[Voice]:
    """`sentences` are by language, and `people` is a table of English recordings."""

    def synthetic(name: str, language: str, load: Callable[[], Speaker], share: Share) -> Voice:
        count, size, clips = share

        def pieces() -> list[LabelledSpeech]:
            rng = random.Random(f"{name} {language}")
            writer = ScriptWriter(language, names, sentences[language], rng)
            say = load()
            return [piece(say, writer, size, rng) for _ in range(count)]

        return Voice(f"{name}-{language}", language, pieces, clips)

    for speaker, said in (recordings(people, held_out=False) if people else {}).items():
        yield Voice(speaker, "en", partial(_labelled, said), _CLIPS_A_RECORDING * len(said))
    for name in PIPER_VOICES:
        yield synthetic(name, "en", partial(piper_speaker, name), _PIPER_SHARE)
    for language in LANGUAGES[1:]:
        for number in range(_ESPEAK_VOICES):
            load = partial(espeak_speaker, language, number)
            yield synthetic(f"espeak{number}", language, load, _ESPEAK_SHARE)
    for file in kokoro:
        for language in LANGUAGES if file.stem not in TEST_KOKORO_VOICES else ():
            is_native = KOKORO_LANGUAGES[file.stem[0]].tag == language
            share = _NATIVE_SHARE if is_native else _KOKORO_SHARE
            yield synthetic(file.stem, language, partial(kokoro_speaker, file, language), share)
