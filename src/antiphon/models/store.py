"""The model cache. A conversion is locked and atomic, and once done it needs no network."""

import contextlib
import hashlib
import logging
import os
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from filelock import FileLock

from ..core.atomic import atomically
from ..core.errors import ModelError
from .adapter import TOOL_ADAPTER

Kind = Literal["whisper", "llama", "bert", "wav2vec2"]

SPEECH_ENCODER = "facebook/wav2vec2-base-960h"  # hears the recordings of taught words
VERIFIER_MODEL = "openai/whisper-base"  # and checks what is learned from them
DEFAULT_PIPER_VOICE = "en_US-ljspeech-medium"

# Our own weights and thresholds were fitted to these commits. Any other model comes from `main`.
REVISIONS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "ibm-granite/granite-4.0-350m": "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    "onnx-community/Kokoro-82M-v1.0-ONNX": "1939ad2a8e416c0acfeecc08a694d14ef25f2231",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}

# 1 unless listed; raised when the output changes, as it does with a revision.
_CONVERSIONS = {"bert": 2, "llama": 2, "whisper": 4}
_TEXT_FILES = ["config.json", "generation_config.json", "tokenizer_config.json", "tokenizer.json"]
_TEXT_FILES += ["preprocessor_config.json", "chat_template.jinja"]
# With no model.safetensors, the first of these that a repository has is enough: the shards, or a
# variant such as model.fp16.safetensors.
_OTHER_WEIGHTS = ("model-*.safetensors", "model*.safetensors")
_PIPER_REPOSITORY = "rhasspy/piper-voices"
_PIPER_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(\w+)")

log = logging.getLogger(__name__)


def cache_dir() -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("ANTIPHON_CACHE_DIR") or root / "antiphon")


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def _download(name: str, fetch: Callable[[], str]) -> Path:
    try:
        return Path(fetch())
    except Exception as error:  # the hub client raises whatever its HTTP library does
        raise ModelError(
            f"model {name!r} is not a folder and did not download: {first_line(error)}"
        ) from error


def _fetch(repository: str, file: str) -> str:
    """At the pinned revision. With no network, a copy that `main` left in the cache will do."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    from .progress import LoggedProgress

    revision = REVISIONS.get(repository)
    progress = None if sys.stderr.isatty() else LoggedProgress
    try:
        return hf_hub_download(repository, file, revision=revision, tqdm_class=progress)
    except LocalEntryNotFoundError:
        if isinstance(earlier := try_to_load_from_cache(repository, file), str):
            return earlier
        raise
    except RemoteEntryNotFoundError:
        if repository == _PIPER_REPOSITORY:  # a voice may be newer than the revision
            return hf_hub_download(repository, file)
        raise


def _snapshot(repository: str) -> str:
    """By the files' names where they are known, since a mirror of the hub may not list them."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import EntryNotFoundError

    with contextlib.suppress(EntryNotFoundError):
        folder = str(Path(_fetch(repository, "model.safetensors")).parent)
        for file in _TEXT_FILES:
            with contextlib.suppress(EntryNotFoundError):  # no model has them all
                _fetch(repository, file)
        return folder
    for weights in _OTHER_WEIGHTS:
        folder = snapshot_download(
            repository, revision=REVISIONS.get(repository), allow_patterns=[*_TEXT_FILES, weights]
        )
        if any(Path(folder).glob(weights)):
            break
    return folder


def checkpoint(name: str, reads_text: bool = True) -> Path:
    """The folder of a model given by folder or by Hugging Face name."""
    folder = Path(name) if Path(name).is_dir() else _download(name, lambda: _snapshot(name))
    for required in ("config.json", "tokenizer.json")[: 1 + reads_text]:
        if not (folder / required).is_file():
            raise ModelError(f"model {name!r} has no {required}")
    return folder


def cached(kind: str, name: str, convert: Callable[[Path, Path], None]) -> Path:
    """The cache folder that `convert(checkpoint, folder)` fills, the first time it is asked for."""
    identity = name
    if Path(name).is_dir():  # a folder's weights can change under the same name
        stamps = sorted(path.stat().st_mtime_ns for path in Path(name).glob("*.safetensors"))
        identity = f"{Path(name).resolve()} {stamps}"
    if kind == "llama":
        identity += f" {zlib.crc32(TOOL_ADAPTER.read_bytes())}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    target = cache_dir() / f"{kind}-v{_CONVERSIONS.get(kind, 1)}-{Path(name).name[:60]}-{digest}"
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                log.info("fetching %s (first run only)", name)
                source = checkpoint(name, reads_text=kind != "wav2vec2")
                log.info("converting %s", name)
                with atomically(target) as partial:
                    partial.mkdir()
                    convert(source, partial)
    return target


def converted(kind: Kind, name: str) -> Path:
    def convert(source: Path, target: Path) -> None:
        from . import bert, llama, wav2vec2, whisper  # these load onnx, which serving does not need

        kinds = {"bert": bert, "llama": llama, "wav2vec2": wav2vec2, "whisper": whisper}
        kinds[kind].convert(source, target)

    return cached(kind, name, convert)


def hub_file(repository: str, file: str, name: str = "") -> Path:
    """`name` is what an error calls the model, if not by its repository."""
    return _download(name or repository, lambda: _fetch(repository, file))


def is_piper_voice(name: str) -> bool:
    return name.endswith(".onnx") or bool(_PIPER_NAME.fullmatch(name))


def piper_voice(name: str) -> Path:
    """The `.onnx` file of a Piper voice given by path or by name, such as en_US-john-medium."""
    if Path(name).is_file():
        if not Path(f"{name}.json").is_file():
            raise ModelError(f"{name}.json must lie beside the Piper voice")
        return Path(name)
    if not (parts := _PIPER_NAME.fullmatch(name)):
        raise ModelError(f"{name!r} is neither a file nor a Piper name such as en_US-john-medium")
    locale, language, speaker, quality = parts.groups()
    file = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    hub_file(_PIPER_REPOSITORY, f"{file}.json", name)
    return hub_file(_PIPER_REPOSITORY, file, name)
