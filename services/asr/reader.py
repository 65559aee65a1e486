"""One stream's audio to text, with Whisper and whatever the cue adds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from onnxruntime import RunOptions

from antiphon.recognition.choices import chosen
from antiphon.recognition.dictation import Dictation
from antiphon.recognition.features import Floats
from antiphon.recognition.whisper import Hypothesis, Whisper

from .cue import Cue


def read(
    whisper: Whisper,
    dictation: Dictation | None,
    vocabulary: Sequence[str],
    language: str,
    cue: Cue,
    audio: Floats,
    guess: Sequence[int],
    stop: RunOptions | None,
    timed: bool = False,
) -> Hypothesis:
    """A reading that can be stopped is Whisper's alone. A `timed` one has `words`."""
    prompt, expect = whisper.prompt(vocabulary, cue.prompt), cue.listening_for
    memory = whisper.encode(audio, stop)
    reading = whisper.decode(memory, prompt, guess, stop, language)
    if stop is not None:
        return reading
    if expect.choices:
        likelihood = partial(whisper.likelihood, memory, prompt=prompt, language=language)
        reading = chosen(reading, expect.choices, likelihood)
    elif dictation:
        reading = dictation.corrected(audio, memory, reading, expect)
    if timed:
        reading = replace(reading, words=whisper.align(audio, memory, reading.text, language))
    return reading
