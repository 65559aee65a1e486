"""A stand-in for /models that holds converted models and nothing else."""

from support import SMALL_LLM

from antiphon.core.asr_settings import AsrSettings
from antiphon.models.store import SPEECH_ENCODER, converted
from antiphon.tools.classifier import ENCODER


class ModelVolume:
    def __init__(self, folder):
        self.folder = folder
        models = [
            converted("whisper", AsrSettings().model),
            converted("whisper", AsrSettings().model_for("en")),
            converted("bert", ENCODER),
            converted("wav2vec2", SPEECH_ENCODER),
            converted("llama", SMALL_LLM),
        ]
        for model in models:
            (folder / model.name).mkdir()
            for file in model.iterdir():
                (folder / model.name / file.name).symlink_to(file)
        self._as_filled = self._stamps()

    def _stamps(self):
        return {path: path.stat().st_mtime_ns for path in (self.folder, *self.folder.rglob("*"))}

    def assert_only_read(self):
        """File modes would not stop root, whom tests often run as."""
        assert self._stamps() == self._as_filled
