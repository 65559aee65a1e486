"""The voices that a stage has loaded. Clients choose among them and cannot name other paths."""

from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from ..core.errors import InvalidInputError
from ..core.settings import Device, Settings
from ..core.voice_settings import MAX_SPEED, MIN_SPEED, VoiceSettings
from ..text.languages import primary_language
from ..v1.common_pb2 import SpeechOptions
from .folder import CloningFolder, VoiceFolder

Model = TypeVar("Model")


class VoiceLibrary(Generic[Model]):
    def __init__(self, settings: Settings, load: Callable[[VoiceFolder, Device], Model]) -> None:
        self._default = settings.voice.default
        self._models: dict[str, Model] = {}
        for name in dict.fromkeys((self._default, *settings.voice.others)):
            voice = VoiceFolder(name, settings.voice.threads)
            self._models[name] = model = load(voice, settings.device)
            self._models.setdefault(voice.folder.resolve().name, model)

    def all(self) -> list[Model]:
        return list({id(model): model for model in self._models.values()}.values())

    def has(self, name: str) -> bool:
        return name in self._models

    def needs_prompt(self, options: SpeechOptions) -> bool:
        """Whether it is for the cloning model. Every stage comes to the same answer."""
        is_english = primary_language(options.language) in ("", "en")
        return not (is_english and self.has(options.voice or self._default))

    def choose(self, options: SpeechOptions) -> Model:
        name = options.voice or self._default
        if name not in self._models:
            loaded = ", ".join(sorted(name for name in self._models if "/" not in name))
            raise InvalidInputError(f"voice {name[:80]!r} is not loaded; the server has {loaded}")
        if (language := primary_language(options.language)) not in ("", "en"):
            raise InvalidInputError(
                f"voice {Path(name).name} cannot speak language {language!r}; "
                "name no voice or engine, and set voice.kokoro, voice.piper or voice.remote"
            )
        return self._models[name]


def cloning_voice(settings: Settings) -> CloningFolder:
    return CloningFolder(settings.voice.cloning_model, settings.voice.threads)


def speed_of(options: SpeechOptions, settings: VoiceSettings) -> float:
    speed = options.speed if options.HasField("speed") else settings.speed
    if not MIN_SPEED <= speed <= MAX_SPEED:
        raise InvalidInputError(f"speed must be from {MIN_SPEED} to {MAX_SPEED}, not {speed:g}")
    return speed


def seed_of(options: SpeechOptions) -> int | None:
    return options.seed if options.HasField("seed") else None
