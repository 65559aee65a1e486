"""Engines side by side, in one language: first sound, CPU time, error rate and DNSMOS."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from ...audio.pcm import Samples
from ...core.errors import InvalidInputError
from ...core.settings import SPEECH_STAGES, Settings, changed
from ...core.voice_settings import ENGINES
from ...mesh.access import private_mesh
from ...mesh.supervisor import Mesh
from ...models.store import DEFAULT_PIPER_VOICE
from ...sdk.results import Speech
from ...text.languages import primary_language
from ...tts.choice import engine_for
from ..figures import cpu_seconds, percentiles
from .against_teacher import TOKENS_PER_SECOND, at_asr_rate, speak_paced, tokenized

_JUDGE = "openai/whisper-small"

log = logging.getLogger(__name__)


def _only(engine: str, language: str, voice: str | None, settings: Settings) -> Settings:
    """With that engine on, and the others off, so that they cost nothing."""
    engines = (*ENGINES, *settings.voice.plugins)
    if engine not in engines:
        raise InvalidInputError(f"no engine {engine!r}: choose from {', '.join(engines)}")
    given = settings.voice
    others: dict[str, Any] = {"piper": (), "supertonic": None, "kokoro": None, "remote": None}
    others.pop(engine, None)
    own: dict[str, dict[str, Any]] = {
        "piper": {"piper": [voice] if voice else given.piper or [DEFAULT_PIPER_VOICE]},
        "supertonic": {"supertonic": {}},
        "kokoro": {"kokoro": {"preload": [language]}},
    }
    return changed(settings, voice={"engine": engine, **others, **own.get(engine, {})})


def timed_speech(
    mesh: Mesh, sentences: Sequence[str], *options: dict[str, Any]
) -> tuple[dict[str, Any], list[Speech]]:
    """The sentences are dealt out among `options`, and the speech is in the order of those."""
    tokens = tokenized(sentences)
    asyncio.run(speak_paced(mesh.address, tokens[:1], 0, **options[0]))  # a warm-up
    before = sum(cpu_seconds(mesh).values())
    made = []
    for first, own in enumerate(options):
        share = tokens[first :: len(options)]
        made += asyncio.run(speak_paced(mesh.address, share, 1 / TOKENS_PER_SECOND, **own))
    used = sum(cpu_seconds(mesh).values()) - before
    speeches = [speech for _, speech in made]
    waits = [1000 * (speech.audible_at - start) for start, speech in made if speech.audible_at]
    if not waits:
        raise InvalidInputError(f"{options[0]['engine']} made no sound: is the language right?")
    figures = {
        "first_audible_ms": percentiles(waits),
        "ran_dry": sum(speech.dry_seconds > 0 for speech in speeches),
        "cpu_per_audio_second": round(used / sum(speech.seconds for speech in speeches), 3),
    }
    return figures, speeches


def judged_clips(
    sentences: Sequence[str], clips: Sequence[Samples], language: str
) -> dict[str, float]:
    from ..judge import Judge, counts_characters, error_percent
    from .clarity import mean_opinion

    judge = Judge(_JUDGE, beams=1)
    heard = [judge.hear(clip, primary_language(language)) for clip in clips]
    name = "cer" if counts_characters(language) else "wer"
    return {
        name: error_percent(sentences, heard, language),
        "dnsmos": round(mean_opinion(clip for clip in clips if len(clip)), 2),
    }


def measure(
    settings: Settings,
    sentences: Sequence[str],
    engines: Sequence[str],
    language: str | None = None,
    voice: str | None = None,
    judged: bool = True,
) -> Iterator[dict[str, Any]]:
    """A report for each engine. The figures for time, errors and DNSMOS are of the same clips."""
    language = language or "en"
    engines = engines or [engine_for(voice or "", language, settings.voice)]
    chosen = {engine: _only(engine, language, voice, settings) for engine in engines}
    for engine, own in chosen.items():
        log.info("%s reads %d sentences", engine, len(sentences))
        options = {"engine": engine, "language": language, "voice": voice}
        # With no local stages, a remote engine that fails is an error, and not another voice.
        with private_mesh(own, SPEECH_STAGES if engine == "antiphon" else ["tts"]) as mesh:
            figures, speeches = timed_speech(mesh, sentences, options)
        if judged:
            figures |= judged_clips(sentences, list(map(at_asr_rate, speeches)), language)
        yield {"engine": engine, "language": language, "sentences": len(sentences), **figures}
