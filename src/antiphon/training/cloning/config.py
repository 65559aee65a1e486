"""The cloning recipe's config file (TOML)."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

from ...voice.shape import Shape
from ..config import Schedule
from ..speakers import PIPER_VOICES

SHAPE = Shape(latent_dim=48, codes=32, encoder_layers=5)


class CloningConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt = 2
    seed: int = 0
    start_from: str | None = None  # a cloning model whose weights the networks start with
    shape: Shape = SHAPE
    piper_voices: tuple[str, ...] = PIPER_VOICES[:5]  # they say the English text
    piper_speakers: NonNegativeInt = 90  # each is one of those voices for about 40 s
    # In each language that has a text. Each is a blend of its voices, and speaks for about 25 s.
    kokoro_speakers: dict[str, NonNegativeInt] = {
        "en": 200,
        "es": 40,
        "fr": 90,
        "ja": 90,
        "zh": 126,
    }
    # Kokoro's vocoder runs only on these passages, from which a shortcut to its frames is learned.
    shortcut_passages: PositiveInt = 50
    shortcut: Schedule = Schedule(steps=400, batch_tokens=1024, learning_rate=3e-3)
    recording_weight: PositiveFloat = 3  # of each recorded speaker's first minute
    held_out_tokens: PositiveInt = 4096  # on which the loss is measured, once a minute
    aligner: Schedule = Schedule(steps=250, batch_tokens=1024, learning_rate=4e-3)  # each round
    lm: Schedule = Schedule(steps=1000, batch_tokens=2048, learning_rate=3e-3)
    drafts: Schedule = Schedule(steps=300, batch_tokens=1024, learning_rate=4e-3)
    flow: Schedule = Schedule(steps=3600, batch_tokens=3072, learning_rate=3.5e-3)
    meanflow: Schedule = Schedule(steps=300, batch_tokens=1024, learning_rate=5e-4)
