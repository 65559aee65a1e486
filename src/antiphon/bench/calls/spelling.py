"""Names, numbers and addresses as 8 kHz mu-law, after the agent has asked for them."""

import logging
import random
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from num2words import num2words

from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Samples
from ...recognition.dictation.symbols import LETTERS, WORD, spoken_in
from ...recognition.dictation.writing import groups
from ...recognition.expectation import characters
from ...sdk.client import Client
from ...sdk.events import Transcript, TurnEnded
from ...training.dictation.corpus import recordings
from ...training.rooms import PHONE, as_phone_bytes
from . import scripts

Say = Callable[[int, Sequence[str]], Samples]  # (the case's number, symbols or words) -> speech
Case = tuple[str, Samples]  # what is to be written, and how it was said

_SURE = 0.8

log = logging.getLogger(__name__)


async def heard_in_a_call(
    client: Client, language: str, question: str, speech: Samples
) -> tuple[str, float]:
    """The application says nothing of what it expects."""
    options: dict[str, Any] = {"client_llm": True, "barge_in": False, "language": language}
    async with client.converse(input_format=PHONE, greeting=question, **options) as call:
        finals = []
        async for event in call:
            if isinstance(event, TurnEnded):
                await call.send_audio(as_phone_bytes(np.pad(speech, ASR_RATE // 2)))
                await call.end()
            elif isinstance(event, Transcript) and event.final:
                finals.append(event)
    confidence = min((final.confidence for final in finals), default=0.0)
    return " ".join(final.text for final in finals), confidence


def _is_right(truth: str, text: str) -> bool:
    return truth in text.split() if "@" in truth else characters(text) == characters(truth)


async def _scores(address: str, language: str, kind: str, cases: Sequence[Case]) -> dict[str, int]:
    results = []
    async with Client(address) as client:
        for truth, speech in cases:
            question = scripts.ASKING_FOR[language][kind]
            text, confidence = await heard_in_a_call(client, language, question, speech)
            results.append((_is_right(truth, text), confidence >= _SURE))
            if not results[-1][0]:
                log.info("%s was heard as %r, with confidence %.2f", truth, text, confidence)
    return {
        "said": len(results),
        "right": sum(right for right, _ in results),
        "sure": sum(sure for _, sure in results),
        "sure_and_right": sum(right and sure for right, sure in results),
    }


async def by_people(address: str, table: Path) -> dict[str, Any]:
    """Every recording of only letters, or only numbers, by the speakers who are held out."""
    cases: dict[str, list[Case]] = {"letters": [], "digits": []}
    speakers = recordings(table, held_out=True)
    for recording in (recording for said in speakers.values() for recording in said):
        symbols = recording.symbols
        kind = "letters" if "OH" not in recording.transcript and symbols[0] in LETTERS else "digits"
        truth = "".join(groups(symbols, kind, "en"))
        if WORD not in symbols and (truth.isalpha() if kind == "letters" else truth.isdecimal()):
            cases[kind].append((truth, read_audio(recording.file)))
    scores = {kind: await _scores(address, "en", kind, said) for kind, said in cases.items()}
    return {"people": len(speakers), **scores}


def _phone_number(rng: random.Random, language: str) -> tuple[str, list[str]]:
    """In French it is said in twos."""
    number = "".join(rng.choices(string.digits, k=10))
    if language != "fr":
        return number, list(number)
    pairs = [number[at : at + 2] for at in range(0, len(number), 2)]
    return number, [part for pair in pairs for part in (pair if pair[0] == "0" else [pair])]


async def plain(address: str, say: Say, language: str) -> dict[str, Any]:
    rng = random.Random(0)
    names = scripts.SURNAMES[language].upper().split()
    spelled = [(name, say(n, list(name))) for n, name in enumerate(names)]
    numbers = [_phone_number(rng, language) for _ in names]
    read_out = [(number, say(n, parts)) for n, (number, parts) in enumerate(numbers)]
    return {
        "surnames": await _scores(address, language, "letters", spelled),
        "numbers": await _scores(address, language, "digits", read_out),
    }


async def with_words(address: str, say: Say) -> dict[str, Any]:
    """Spelling alphabets, and e-mail addresses."""
    scores = {}
    for name, kind, lines in (
        ("alphabets", "letters", scripts.SPELLED_WITH_WORDS),
        ("addresses", "email", scripts.ADDRESSES),
    ):
        cases = [(truth, say(n, said.split(", "))) for n, (truth, said) in enumerate(lines)]
        scores[name] = await _scores(address, "en", kind, cases)
    return scores


def as_text(parts: Sequence[str], language: str) -> str:
    """For a synthetic voice to say."""
    names = spoken_in(language).names
    said = (num2words(p, lang=language) if p.isdecimal() else names.get(p, [p])[0] for p in parts)
    return f"{', '.join(said)}."
