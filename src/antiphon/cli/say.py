"""`say`."""

import asyncio
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..audio.pcm import AudioFormat
from ..core.errors import AntiphonError
from ..core.settings import SPEECH_STAGES
from ..core.voice_settings import ENGINES
from ..models.store import DEFAULT_PIPER_VOICE, is_piper_voice
from ..sdk.client import Client
from ..sdk.results import Speech
from ..tts.kokoro_voices import is_kokoro_voice, language_of
from ..voice.cloning.clones import is_name
from .options import (
    Config,
    DataDir,
    Json,
    Language,
    Server,
    VoiceName,
    check_choices,
    check_writable,
    connect,
    print_json,
    settings_from,
    with_client,
)
from .stdin import stdin_text


def _summary(speech: Speech, started: float) -> dict[str, Any]:
    first, last = speech.first_packet_at, speech.last_packet_at
    return {
        "spoken": speech.spoken,
        "first_packet_ms": round((first - started) * 1000, 1) if first else None,
        "seconds": round(speech.seconds, 3),
        "rtf": round((last - started) / speech.seconds, 4) if last else None,
        "words": [
            {"text": w.text, "start": round(w.start, 3), "end": round(w.end, 3)}
            for w in speech.words
        ],
        "visemes": [
            {"viseme": v.name, "start": round(v.start, 3), "end": round(v.end, 3)}
            for v in speech.visemes
        ],
    }


def _models_needed(
    voice: str | None, engine: str | None, language: str | None, config: Path | None
) -> dict[str, Any]:
    """Voice settings for a private mesh, if the flags ask for what a running one may not have."""
    if (
        voice
        and Path(voice).is_dir()
        and (not is_name(voice) or Path(voice, "voice.json").exists())
    ):
        return {"default": voice}
    if engine == "supertonic":
        return {"supertonic": {}}
    if engine == "kokoro" or (voice and not engine and is_kokoro_voice(voice)):
        return {"kokoro": {"preload": _kokoro_language(voice, language)}}
    if engine == "piper" or (voice and not engine and is_piper_voice(voice)):
        names = [voice] if voice else settings_from(config).voice.piper or [DEFAULT_PIPER_VOICE]
        return {"piper": names}
    return {}


def _kokoro_language(voice: str | None, language: str | None) -> list[str]:
    """The one whose phonemiser is worth loading at start-up."""
    if voice and is_kokoro_voice(voice):
        return [language_of(voice).tag]
    return [language if language and language != "auto" else ""]  # "" is the default voice's


async def _has_kokoro(address: str) -> bool:
    async with Client(address) as client:
        try:
            await Speech.collect(client.speak("", engine="kokoro"))
        except AntiphonError:
            return False
    return True


def _gateway(
    server: str | None, needs: dict[str, Any], config: Path | None, data_dir: Path | None
) -> AbstractContextManager[str]:
    if server or not needs:
        return connect(server, SPEECH_STAGES, config, data_dir)
    if "kokoro" not in needs:
        return connect(None, SPEECH_STAGES, config, data_dir, voice=needs)
    from ..mesh.data_dir import running_mesh

    note = running_mesh(settings_from(config, data_dir=data_dir).data_dir)
    if note and asyncio.run(_has_kokoro(note["address"])):  # it takes seconds to load again
        return nullcontext(note["address"])
    return connect(None, ["tts"], config, data_dir, voice=needs)


def say(
    text: Annotated[str, Argument(help="The text, or - to stream it from stdin.")],
    output: Annotated[Path, Option("--output", "-o", help="The WAV file to write.")],
    voice: VoiceName = None,
    engine: Annotated[str | None, Option(metavar="E", help=", ".join(ENGINES))] = None,
    language: Language = None,
    steps: Annotated[int | None, Option(metavar="N", help="Of the flow model.")] = None,
    speed: Annotated[float | None, Option(metavar="X", help="From 0.5 to 2.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes the speech repeatable.")] = None,
    rate: Annotated[int, Option(metavar="HZ", help="Default: the voice's own.")] = 0,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Turn text into speech."""
    if engine is not None and engine not in ENGINES and not server:
        check_choices("engine", [engine], (*ENGINES, *settings_from(config).voice.plugins))
    check_writable(output)
    options: dict[str, Any] = {"voice": voice, "speed": speed, "seed": seed, "steps": steps}
    options |= {"engine": engine, "language": language}
    options["output_format"] = AudioFormat(rate)
    needs = {} if server else _models_needed(voice, engine, language, config)

    async def speak(client: Client) -> dict[str, Any]:
        started = time.monotonic()
        speech = await Speech.collect(
            client.speak(stdin_text() if text == "-" else text, **options)
        )
        speech.save(output)
        return _summary(speech, started)

    summary = with_client(_gateway(server, needs, config, data_dir), speak)
    if as_json:
        print_json(summary)
    elif summary["seconds"]:
        seconds, first = summary["seconds"], summary["first_packet_ms"]
        print(f"wrote {output}: {seconds:.1f} s, first packet after {first:.0f} ms")
    else:
        print(f"wrote {output}: the text has nothing to say")
