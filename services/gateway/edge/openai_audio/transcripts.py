"""A finished transcription in each of OpenAI's formats."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

from antiphon.core.spacing import joined
from antiphon.recognition.transcripts import main_language
from antiphon.v1.common_pb2 import Transcript

_SEEK_FRAMES_PER_SECOND = 100
_LEAST_CONFIDENCE = 1e-9  # JSON has no minus infinity


def whole_text(finals: Sequence[Transcript]) -> str:
    return joined(final.text for final in finals)


def subtitles(finals: Sequence[Transcript], srt: bool) -> str:
    def clock(seconds: float) -> str:
        whole, milliseconds = divmod(round(seconds * 1000), 1000)
        time = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
        return f"{time}{',' if srt else '.'}{milliseconds:03}"

    cues = [
        f"{number}\n{clock(final.start)} --> {clock(final.end)}\n{final.text}\n\n"
        for number, final in enumerate(finals, 1)
    ]
    return "".join(cues if srt else ["WEBVTT\n\n", *cues])


def _segment(number: int, final: Transcript) -> dict[str, Any]:
    text = final.text.encode()
    return {
        "id": number,
        "seek": int(final.start * _SEEK_FRAMES_PER_SECOND),
        "start": final.start,
        "end": final.end,
        "text": final.text,
        "avg_logprob": math.log(max(final.confidence, _LEAST_CONFIDENCE)),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        # Clients require these, and the asr service does not report them.
        "tokens": [],
        "temperature": 0.0,
        "no_speech_prob": 0.0,
    }


def verbose(
    finals: Sequence[Transcript], language: str, seconds: float, with_words: bool
) -> dict[str, Any]:
    """`language` is the tag that was asked for, or "auto"."""
    if language.strip().lower() == "auto":
        language = main_language(finals)
    result = {
        "task": "transcribe",
        "language": language,
        "duration": seconds,
        "text": whole_text(finals),
        "segments": [_segment(number, final) for number, final in enumerate(finals)],
    }
    if with_words:
        words = (word for final in finals for word in final.words)
        result["words"] = [{"word": w.text, "start": w.start, "end": w.end} for w in words]
    return result
