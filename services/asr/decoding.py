"""One stream's audio to text, with Whisper and whatever the cue adds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from onnxruntime import RunOptions

from antiphon.core.arrays import Floats
from antiphon.recognition.choices import chosen
from antiphon.recognition.detection import HeldLanguage
from antiphon.recognition.dictation import Dictation
from antiphon.recognition.languages import style_prompt
from antiphon.recognition.whisper import Hypothesis, Whisper

from .cue import Cue


def read(
    whisper: Whisper,
    dictation: Dictation | None,
    vocabulary: Sequence[str],
    language: str | HeldLanguage,
    cue: Cue,
    audio: Floats,
    guess: Sequence[int],
    stop: RunOptions | None,
    timed: bool = False,
    beams: int = 1,
) -> Hypothesis:
    """`language` is a tag, or what is held of one that is detected.

    A reading that can be stopped is Whisper's alone. A `timed` one has `words`.
    """

    def prompt_in(code: str) -> list[int]:
        if isinstance(language, str):
            return whisper.prompt(vocabulary, style_prompt(language) + cue.prompt)
        # After a question in one language, Whisper would translate an answer in another.
        asked = cue.prompt if code == language.code else ""
        return whisper.prompt(vocabulary, style_prompt(language.tag(code)) + asked)

    def decode(code: str) -> Hypothesis:
        return whisper.decode(memory, prompt_in(code), guess, stop, code)

    memory = whisper.encode(audio, stop)
    if isinstance(language, str):
        plain = decode(language)
    else:
        plain = language.read(whisper.language_odds(memory, stop), decode)
    if stop is not None:
        return plain
    if beams > 1 and plain.text:
        plain = whisper.reconsidered(memory, plain, prompt_in(plain.language), beams)
    reading, code, expect = plain, plain.language, cue.listening_for
    if expect.choices:
        likelihood = partial(whisper.likelihood, memory, prompt=prompt_in(code), language=code)
        reading = chosen(reading, expect.choices, likelihood)
    elif dictation and code == "en":
        reading = dictation.corrected(audio, memory, reading, expect)
    words = whisper.align(audio, memory, reading.text, code) if timed else ()
    return replace(plain, text=reading.text, confidence=reading.confidence, words=words)
