"""The speculation benchmark's requests, with their labels and their recordings."""

import hashlib
import random
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from ...audio.files import write_wav
from ...audio.pcm import encode
from ...core.errors import InvalidInputError
from ...models.onnx_runtime import open_session, session_options
from ...models.store import piper_voice
from ...text.phonemes.espeak import load_piper
from ...tools.intents import read_intents, read_rows
from ...tools.topics import TOPICS

# They are model-written and model-labelled.
OWN_REQUESTS = resources.files("antiphon.bench") / "requests.tsv"
_PUBLIC_WITH_LOOKUP, _PUBLIC_WITHOUT = 50, 20
_SPEAKERS = "en_US-john-medium", "en_US-ljspeech-medium"


@dataclass(frozen=True)
class Need:
    topic: str
    keyword: str = ""  # in any right query; empty if the whole request is the look-up


@dataclass(frozen=True)
class Request:
    kind: str
    text: str
    needs: tuple[Need, ...]
    stale: str = ""  # a word that the speaker took back

    @property
    def id(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]


def own_requests(path: Traversable) -> list[Request]:
    requests = []
    for line, row in enumerate(read_rows(path), 2):
        if not (row.get("kind") and row.get("text")):
            raise InvalidInputError(f"{path}, line {line}: kind and text are required")
        listed = filter(None, row.get("needs", "").split(";"))
        needs = tuple(Need(*need.strip().split(":")[:2]) for need in listed)
        if unknown := [need.topic for need in needs if need.topic not in TOPICS]:
            raise InvalidInputError(f"{path}, line {line}: there is no topic {unknown[0]!r}")
        requests.append(Request(row["kind"], row["text"], needs, row.get("stale", "")))
    return requests


def public_requests(intents: Path, seed: int) -> list[Request]:
    """A sample, unchanged, of the requests that the predictor was not trained on."""
    held_out = sorted({(r.text, r.topic) for r in read_intents(intents)[1]})
    random.Random(seed).shuffle(held_out)
    needing = [Request("public", text, (Need(t),)) for text, t in held_out if t != "none"]
    others = [Request("public", text, ()) for text, topic in held_out if topic == "none"]
    return needing[:_PUBLIC_WITH_LOOKUP] + others[:_PUBLIC_WITHOUT]


def record(requests: list[Request], folder: Path) -> dict[str, Path]:
    """By request id. Each is synthesised once, so that every arm hears the same audio."""
    files = {request.id: folder / f"{request.id}.wav" for request in requests}
    for number, name in enumerate(_SPEAKERS):
        own = [r for r in requests[number :: len(_SPEAKERS)] if not files[r.id].exists()]
        if not own:
            continue
        model = piper_voice(name)
        voice = load_piper(model, open_session(model, session_options(2)))
        for request in own:
            audio = np.concatenate([c.audio_float_array for c in voice.synthesize(request.text)])
            write_wav(files[request.id], encode(0.7 * audio), voice.config.sample_rate)
    return files
