"""The training config file (TOML)."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, PositiveInt

from ..voice.shape import Shape


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CorpusConfig(_Section):
    sentences: PositiveInt = 30_000  # the text is read again, at other speeds, if it has fewer
    latent_noise: NonNegativeFloat = 0.5  # below Piper's 0.667: cleaner targets train faster
    duration_noise: NonNegativeFloat = 0.333
    pause_frames: PositiveInt = 16  # silence after each sentence


class Schedule(_Section):
    steps: PositiveInt
    batch_tokens: PositiveInt
    learning_rate: PositiveFloat


class TrainConfig(_Section):
    version: Literal[1] = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt = 2
    seed: int = 0
    start_from: str | None = None  # a voice whose weights the networks start with
    shape: Shape = Shape()
    corpus: CorpusConfig = CorpusConfig()
    tokenizer: Schedule = Schedule(steps=1500, batch_tokens=1024, learning_rate=4e-3)
    lm: Schedule = Schedule(steps=4000, batch_tokens=4096, learning_rate=4e-3)
    drafts: Schedule = Schedule(steps=1500, batch_tokens=2048, learning_rate=4e-3)
    flow: Schedule = Schedule(steps=7000, batch_tokens=4096, learning_rate=4e-3)
    meanflow: Schedule = Schedule(steps=1200, batch_tokens=2048, learning_rate=8e-4)
    vocoder: Schedule | None = None  # its tokens are frames; unset keeps only the teacher's
    polish: Schedule = Schedule(steps=1500, batch_tokens=256, learning_rate=5e-4)  # of that vocoder
