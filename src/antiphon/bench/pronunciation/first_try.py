"""Whether one recording is enough, to Whisper small, which takes no part in learning."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ...audio.pcm import ASR_RATE, Resampler, Samples, decode, encode
from ...core.errors import InvalidInputError
from ...core.settings import Settings
from ...pronunciation.audible import WEAK_BLOCKS, sounding
from ...pronunciation.spelling import folded
from ...pronunciation.verifier import WhisperVerifier, apart
from ...sdk.results import Speech
from ..figures import percentiles
from .foreign_names import ForeignName
from .ordinary_words import Recorded
from .taught_words import Case
from .trial import Trial, open_trial, plain_entry

_JUDGE = "openai/whisper-small"
# None hints at its word, and the learner rehearses in none.
_SENTENCES = ("The next word is {}.", "Please write {} again.", "My answer was {}.")
_WITH_PAUSES = ("Welcome, {}.", "Thank you, {}.", "Good evening, {}.", "Over to you, {}.")
_EARLY_SECONDS = 0.05  # by which a word may sound before its time

log = logging.getLogger(__name__)


def _audio(speech: Speech) -> Samples:
    return Resampler(speech.sample_rate, ASR_RATE).push(decode(bytes(speech.pcm)), last=True)


def _writes(judge: WhisperVerifier, audio: Samples, word: str) -> bool:
    return word in folded(judge.whisper.transcribe(np.pad(audio, ASR_RATE // 4)).text)


async def _understood(
    trial: Trial, judge: WhisperVerifier, words: Sequence[Recorded]
) -> list[bool]:
    return [
        _writes(judge, _audio(await trial.speak(_SENTENCES[n % 3].format(w.spelling), n)), w.word)
        for n, w in enumerate(words)
    ]


async def _distances(
    trial: Trial, judge: WhisperVerifier, names: Sequence[ForeignName]
) -> list[float]:
    """From another native speaker's recording of each."""
    means = []
    for name in names:
        reference, own = judge.states(sounding(name.reference, WEAK_BLOCKS)), []
        for seed, sentence in enumerate(_WITH_PAUSES):
            speech = await trial.speak(sentence.format(name.word), seed)
            start = round((speech.words[-1].start - _EARLY_SECONDS) * ASR_RATE)
            own.append(
                apart(judge.states(sounding(_audio(speech)[start:], WEAK_BLOCKS)), reference)
            )
        means.append(float(np.mean(own)))
    return means


def _percent(outcomes: Sequence[bool]) -> int:
    return round(100 * sum(outcomes) / max(1, len(outcomes)))


def _until_enough(
    judge: WhisperVerifier, recordings: Iterable[Recorded], count: int
) -> tuple[list[Recorded], list[bool]]:
    """As many as it takes for `count` to be clear: the judge writes the word from the recording."""
    words, clear = [], list[bool]()
    for word in recordings:
        words.append(word)
        clear.append(_writes(judge, decode(word.recording), word.word))
        if sum(clear) == count:
            break
    return words, clear


async def _ordinary(
    trial: Trial, judge: WhisperVerifier, words: Sequence[Recorded], clear: Sequence[bool]
) -> dict[str, Any]:
    seconds, refused = await trial.teach([Case(w.spelling, "", w.recording, "") for w in words])
    right = {"taught": await _understood(trial, judge, words)}
    entries = {entry.lesson.word: entry for entry in await trial.learned()}
    own = [entries.get(word.spelling) for word in words]
    for word in words:
        await trial.client.pronunciations.add(word.spelling, respelling=word.word)
    await trial.settle()
    right["respelling"] = await _understood(trial, judge, words)
    outcomes = list(zip(words, own, right["taught"], strict=True))
    wrong = [(word, entry) for word, entry, is_right in outcomes if not is_right]
    return {
        "clear_of_all": [sum(clear), len(words)],
        "clear_percent": {arm: _percent([*compress(own, clear)]) for arm, own in right.items()},
        "all_percent": {arm: _percent(own) for arm, own in right.items()},
        "unsure_percent": _percent([bool(entry and entry.choices) for entry in own]),
        "unsure_of_the_wrong_percent": _percent([bool(e and e.choices) for _, e in wrong]),
        "wrong": {word.word: entry.phonemes if entry else "refused" for word, entry in wrong},
        "refused": len(refused),
        "learning_seconds": percentiles(seconds[1:] or seconds),
        "first_word_seconds": round(seconds[0], 1),
    }


async def _foreign(
    trial: Trial, judge: WhisperVerifier, names: Sequence[ForeignName]
) -> dict[str, Any]:
    """The range holds the middle 95% of 1,000 resamplings of the names."""
    distances = {"default": await _distances(trial, judge, names)}
    seconds, refused = await trial.teach([Case(n.word, "", encode(n.taught), "") for n in names])
    distances["optimised"] = await _distances(trial, judge, names)
    own = [e for e in await trial.learned() if e.lesson.word in {name.word for name in names}]
    await trial.remember([plain_entry(entry.lesson.word, entry.phonemes) for entry in own])
    distances["phonemes alone"] = await _distances(trial, judge, names)
    gains = np.subtract(distances["phonemes alone"], distances["optimised"])
    resampled = np.random.default_rng(0).choice(gains, (1000, len(gains))).mean(1)
    return {
        "names": len(names),
        "distance": {arm: round(float(np.mean(values)), 3) for arm, values in distances.items()},
        "gain_from_optimising": round(float(gains.mean()), 3),
        "range": np.percentile(resampled, (2.5, 97.5)).round(3).tolist(),
        "perturbations_kept": sum(any(v.acoustic for v in e.voices.values()) for e in own),
        "nearer_and_farther": [int((gains > 0).sum()), int((gains < 0).sum())],
        "refused": len(refused),
        "learning_seconds": percentiles(seconds[1:] or seconds),
    }


async def measure(
    settings: Settings,
    groups: Mapping[str, tuple[Iterable[Recorded], int]],
    names: Sequence[ForeignName],
) -> dict[str, Any]:
    """Each group has its recordings, and the number of clear ones wanted. A refusal is wrong."""
    report: dict[str, Any] = {}
    if not (groups or names):
        return report
    judge = WhisperVerifier(_JUDGE, threads=2)
    chosen = {group: _until_enough(judge, *wanted) for group, wanted in groups.items()}
    if empty := [group for group, (words, _) in chosen.items() if not words]:
        raise InvalidInputError(f"the input has no word that is fit to be a {empty[0]} one")
    async with open_trial(settings) as trial:
        for group, (words, clear) in chosen.items():
            report[group] = await _ordinary(trial, judge, words, clear)
            log.info("%s: %s", group, report[group]["clear_percent"])
        if names:
            report["foreign"] = await _foreign(trial, judge, names)
    return report
