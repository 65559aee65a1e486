"""Which engine and voice speak a language, told from the settings alone."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from ..core.errors import InvalidInputError
from ..core.voice_settings import VoiceSettings
from ..text.languages import has_japanese, primary_language
from ..voice.cloning import shipped
from . import kokoro_voices

Candidate = TypeVar("Candidate")

OPENAI_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()

_PIPER_LOCALE = re.compile(r"[a-z]{2,3}_[A-Z]{2}-")  # as in de_DE-thorsten-medium
_BY_PREFERENCE = ("antiphon", "piper", "kokoro", "remote", "supertonic")


def _subtags(tag: str) -> set[str]:
    return set(re.split("[-_]", tag.strip().lower())[1:])


def best_for(tag: str, candidates: Iterable[tuple[str, Candidate]]) -> Candidate | None:
    """Of (tag, candidate): the first of `tag`'s region, or else of its language. "" fits all."""
    language = primary_language(tag)
    fitting = [pair for pair in candidates if language in ("", primary_language(pair[0]))]
    regional = [pair for pair in fitting if _subtags(pair[0]) & _subtags(tag)]
    return (regional or fitting)[0][1] if fitting else None


def reading_tag(asked: str, own: str) -> str:
    """The request's tag if it is more than a language, or else the voice's."""
    return asked if _subtags(asked) else own


def cannot_speak(who: str, language: str, settings: VoiceSettings | None = None) -> Exception:
    """With `settings`, it says what to set."""
    message = f"{who} cannot speak language {language!r}"
    if settings is None:
        return InvalidInputError(message)
    if language not in kokoro_voices.SPOKEN:
        remedy = "add a voice that can to voice.piper, or set voice.remote"
    elif settings.kokoro:
        remedy = "name no voice or engine, or one of Kokoro's"
    else:
        remedy = "set voice.kokoro = true, or add a voice that can to voice.piper"
    return InvalidInputError(f"{message}; {remedy}")


def _piper_names(settings: VoiceSettings) -> list[str]:
    return [Path(name).name.removesuffix(".onnx") for name in settings.piper]


def _is_small_voice(voice: str, settings: VoiceSettings) -> bool:
    own = (settings.default, *settings.others)
    return voice in own or voice in [Path(folder).name for folder in own]


def is_taken(name: str, settings: VoiceSettings) -> bool:
    """Whether a clone of that name could be mistaken for another voice."""
    return any(
        spelling in (*OPENAI_VOICES, *shipped.STOCK_VOICES, *_piper_names(settings))
        or _is_small_voice(spelling, settings)
        or kokoro_voices.is_kokoro_voice(spelling)
        or _PIPER_LOCALE.match(spelling)
        for spelling in (name, name.lower())
    )


def _cloning_model_speaks(language: str, settings: VoiceSettings) -> bool:
    """Only the lm service can tell for an operator's own model."""
    if settings.cloning_model:
        return True
    return language in shipped.LANGUAGES and (language != "ja" or has_japanese())


def _owner(voice: str, settings: VoiceSettings) -> str | None:
    if voice in settings.piper or voice in _piper_names(settings):
        return "piper"
    if _is_small_voice(voice, settings):
        return "antiphon"
    if kokoro_voices.is_kokoro_voice(voice):  # a remote server may be Kokoro too
        return "kokoro" if settings.engine != "remote" or settings.kokoro else None
    if voice and settings.engine in ("kokoro", "piper") and not _PIPER_LOCALE.match(voice):
        return "antiphon"  # a clone; other engines' voices may have any name
    return None


def _speaks(engine: str, language: str, settings: VoiceSettings) -> bool | None:
    """None if only the engine can tell."""
    if engine == "antiphon":
        return language == "en"
    if engine == "kokoro":
        return language in kokoro_voices.SPOKEN
    if engine == "remote" and settings.remote:
        listed = [primary_language(tag) for tag in settings.remote.languages]
        return not listed or language in listed
    if engine == "piper":
        names = _piper_names(settings)
        if language in map(primary_language, names):
            return True
        return False if all(map(_PIPER_LOCALE.match, names)) else None
    return None


def _speaker_of(language: str, engines: Iterable[str], settings: VoiceSettings) -> str | None:
    """The default engine keeps any language that it may speak. Our cloning model comes last."""
    answers = {engine: _speaks(engine, language, settings) for engine in engines}
    if answers.get(settings.engine, False) is not False:
        return settings.engine
    sure = [name for name in _BY_PREFERENCE if answers.get(name)]
    perhaps = [name for name in reversed(answers) if answers[name] is None]
    ours = ["antiphon"] if _cloning_model_speaks(language, settings) else []
    return next(iter(sure + perhaps + ours), None)


def engine_for(voice: str, tag: str, settings: VoiceSettings) -> str:
    language = primary_language(tag)
    if settings.default_clone and not voice and _cloning_model_speaks(language or "en", settings):
        return "antiphon"
    if voice or not language:
        return _owner(voice, settings) or settings.engine
    if engine := _speaker_of(language, settings.engines, settings):
        return engine
    raise cannot_speak("this server", language, settings)


def can_speak(voice: str, engine: str, tag: str, settings: VoiceSettings) -> bool:
    """False only if the voice or the engine that is named is known not to."""
    language = primary_language(tag)
    engine = engine or engine_for(voice, "", settings)
    if engine == "kokoro" and kokoro_voices.is_kokoro_voice(voice):
        return primary_language(kokoro_voices.language_of(voice).tag) == language
    if engine == "piper" and _PIPER_LOCALE.match(name := Path(voice).name):
        return primary_language(name) == language
    has_prompt = voice in shipped.STOCK_VOICES or not _is_small_voice(voice, settings)
    if engine == "antiphon" and has_prompt and _cloning_model_speaks(language, settings):
        return True
    return _speaks(engine, language, settings) is not False


def own_language(voice: str, engine: str, settings: VoiceSettings) -> str:
    """What an engine speaks when a request names no language. English if there is no telling."""
    if engine == "remote" and settings.remote:
        return settings.remote.language
    if engine == "kokoro":
        names = [voice, *(settings.kokoro.voices if settings.kokoro else ())]
        name = next(filter(kokoro_voices.is_kokoro_voice, names), "")
        return kokoro_voices.language_of(name).tag if name else "en"
    if engine == "piper":
        name = Path(voice).name or next(iter(_piper_names(settings)), "")
        return primary_language(name) if _PIPER_LOCALE.match(name) else "en"
    return "en"


def stand_in(engine: str, tag: str, settings: VoiceSettings) -> str | None:
    """The local engine that takes over when `engine` fails. Those that are local have none."""
    local = [name for name in settings.engines if name in _BY_PREFERENCE and name != "remote"]
    if engine in _BY_PREFERENCE and engine != "remote":
        return None
    if engine == "remote" and settings.remote:
        tag = tag or settings.remote.language
    return _speaker_of(primary_language(tag) or "en", local, settings)
