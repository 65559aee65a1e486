"""The `[asr]` section."""

from typing import Annotated, Literal

from pydantic import Field

from .section import Positive, Section

MIN_PATIENCE, MAX_PATIENCE = 0.25, 4.0


class AsrSettings(Section):
    model: str = "openai/whisper-base"
    language: str = "en"
    threads: Positive = 2
    vocabulary: tuple[str, ...] = ()
    partial_interval_ms: Positive = 400
    end_of_turn: Literal["learned", "fixed"] = "learned"
    patience: Annotated[float, Field(ge=MIN_PATIENCE, le=MAX_PATIENCE)] = 1.0  # times every wait
    ignore_distant_talk: bool = True
    # The fixed waits, by the kind of sentence. One that is changed overrules the learned model.
    question_silence_ms: Positive = 440
    request_silence_ms: Positive = 600
    statement_silence_ms: Positive = 1050
    unfinished_silence_ms: Positive = 1500
