"""Loads the engines that the settings name. Each imports its libraries only if it is wanted."""

from importlib.metadata import entry_points
from typing import Any

from ..core.errors import ModelError
from ..core.settings import Settings
from ..v1.common_pb2 import SpeechOptions
from .clauses import ClauseCutter
from .engine import ENTRY_POINTS, ClauseEngine


def _warmed(engine: ClauseEngine) -> ClauseEngine:
    speaker = engine.speaker(SpeechOptions(), 1)
    speaker.say(*ClauseCutter(speaker.language).push("Warm up. "))
    return engine


def _plugin(name: str, options: dict[str, Any]) -> ClauseEngine:
    points = entry_points(group=ENTRY_POINTS)
    if name not in points.names:
        raise ModelError(
            f"voice.plugins.{name}: install the package that has the {ENTRY_POINTS} entry point "
            f"{name!r}; those installed are: {', '.join(sorted(points.names)) or 'none'}"
        )
    try:
        return points[name].load()(options)
    except Exception as error:  # whatever another package raises
        raise ModelError(f"voice.plugins.{name} did not load: {error!r}") from error


def load_engine(name: str, settings: Settings) -> ClauseEngine:
    voice = settings.voice
    if name == "piper":
        from .piper_engine import PiperEngine

        return _warmed(PiperEngine(voice.piper, voice.threads, settings.device))
    if name == "supertonic" and voice.supertonic:
        from .supertonic_engine import SupertonicEngine

        return _warmed(SupertonicEngine(voice.supertonic, voice.threads))
    if name == "kokoro" and voice.kokoro:
        from .kokoro_engine import KokoroEngine

        return KokoroEngine(voice.kokoro, settings.device)
    if name == "remote" and voice.remote:
        from .remote_engine import RemoteEngine

        return RemoteEngine(voice.remote)
    return _plugin(name, voice.plugins[name])
