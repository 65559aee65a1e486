"""One pass of Whisper over some audio, with whatever the cue adds. It runs on a model thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from onnxruntime import RunOptions

from antiphon.core.arrays import Floats
from antiphon.recognition.dictation.choices import chosen
from antiphon.recognition.dictation.decoder import Dictation
from antiphon.recognition.whisper.encoder import BlockCache
from antiphon.recognition.whisper.language_detection import HeldLanguage
from antiphon.recognition.whisper.languages import style_prompt
from antiphon.recognition.whisper.model import Hypothesis, Whisper

from .cue import Cue


@dataclass(frozen=True)
class DecodeOptions:
    language: str | HeldLanguage  # a tag, or what is held of one that is detected
    cue: Cue
    vocabulary: Sequence[str] = ()
    beams: int = 1
    timed: bool = False  # the hypothesis has `words`


@dataclass(frozen=True)
class Earlier:
    """What passes over the start of the same audio have left."""

    tokens: Sequence[int] = ()  # a guess, which only saves time
    blocks: BlockCache | None = None  # with none, the audio is encoded whole


def decode(
    whisper: Whisper,
    dictation: Mapping[str, Dictation],
    options: DecodeOptions,
    audio: Floats,
    earlier: Earlier,
    stop: RunOptions | None,
) -> Hypothesis:
    """A pass that can be stopped is greedy, and Whisper's alone. `dictation` is by language."""
    language = options.language
    cue = options.cue
    phrases = None if cue.listening_for.kind else cue.phrases  # dictation has no words

    def prompt_in(code: str) -> list[int]:
        if isinstance(language, str):
            return whisper.prompt(options.vocabulary, style_prompt(language) + cue.prompt)
        # After a question in one language, Whisper would translate an answer in another.
        asked = cue.prompt if code == language.code else ""
        return whisper.prompt(options.vocabulary, style_prompt(language.tag(code)) + asked)

    def decode_as(code: str) -> Hypothesis:
        return whisper.decode(encoded, prompt_in(code), earlier.tokens, stop, code, phrases)

    # The dictation head was trained on audio that is encoded whole, and its turns wait longest.
    encoded = whisper.encode(
        audio, stop, None if cue.listening_for.kind and not stop else earlier.blocks
    )
    if isinstance(language, str):
        plain = decode_as(language)
    else:
        plain = language.detect(whisper.language_odds(encoded, stop), decode_as)
    if stop is not None:
        return plain
    if options.beams > 1 and plain.text:
        plain = whisper.reconsidered(encoded, plain, prompt_in(plain.language), options.beams)
    best = plain
    code = plain.language
    expect = cue.listening_for
    if expect.choices:
        likelihood = partial(whisper.likelihood, encoded, prompt=prompt_in(code), language=code)
        best = chosen(best, expect.choices, likelihood)
    elif code in dictation and (expect.kind or code == "en"):
        best = dictation[code].corrected(audio, encoded, best, expect)
    words = whisper.align(audio, encoded, best.text, code) if options.timed else ()
    return replace(plain, text=best.text, confidence=best.confidence, words=words)
