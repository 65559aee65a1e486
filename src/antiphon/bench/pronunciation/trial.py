"""Teaches words through the services, and has an outside recogniser judge how they are said."""

import asyncio
import contextlib
import logging
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.pcm import decode
from ...core.errors import InvalidInputError
from ...core.settings import SPEECH_STAGES, Settings
from ...pronunciation.corrector import Corrector
from ...pronunciation.endings import said_ending
from ...pronunciation.entries import FORMAT_VERSION
from ...pronunciation.export_file import read_export, write_export
from ...pronunciation.memory import Memory, Pattern
from ...pronunciation.phones import edit_distance
from ...sdk.client import Client
from ...sdk.results import Speech
from ...text.reader import Reading
from ...v1.pronunciation_pb2 import Lesson, PronunciationEntry
from ...voice.folder import VoiceFolder
from ..figures import percentiles
from ..meshes import client_of, with_own_redis
from .phone_judge import PhoneJudge, arpabet
from .taught_forms import look_alikes, recalled_forms
from .taught_words import Case

# None is a sentence that the learner rehearses in.
_SENTENCES = ("She said {} twice.", "Look for {} first.", "My guess was {}.", "Maybe {} knows.")
_INFLECTED = ("We took {}'s car.", "Both {}s left early.")
_SETTLE_SECONDS = 1  # for every replica to have a change
_OTHER_ENTRIES, _MANY_ENTRIES = 500, 10_000

log = logging.getLogger(__name__)
_judge = cache(PhoneJudge)


def _error(slots: str, speech: Speech, word: str) -> float:
    said = next(timing for timing in speech.words if timing.text.startswith(word))
    return _judge().error(
        slots, decode(bytes(speech.pcm)), speech.sample_rate, said.start, said.end
    )


def plain_entry(word: str, slots: str) -> PronunciationEntry:
    lesson = Lesson(word=word, ipa=slots)
    return PronunciationEntry(version=FORMAT_VERSION, lesson=lesson, phonemes=slots)


class Trial:
    def __init__(self, client: Client, folder: Path, judges: ProcessPoolExecutor | None) -> None:
        self.client, self._file, self._judges = client, folder / "entries.json", judges
        self.errors: dict[str, dict[str, list[float]]] = defaultdict(dict)  # by group, then arm

    async def remember(self, entries: Sequence[PronunciationEntry]) -> None:
        write_export(self._file, entries)
        await self.client.pronunciations.import_(self._file)
        await self.settle()

    @staticmethod
    async def settle() -> None:
        await asyncio.sleep(_SETTLE_SECONDS)

    async def learned(self) -> list[PronunciationEntry]:
        await self.client.pronunciations.export(self._file)
        return read_export(self._file)

    async def speak(self, text: str, seed: int) -> Speech:
        return await Speech.collect(self.client.speak(text, seed=seed))

    async def judge(self, arm: str, groups: Mapping[str, Sequence[Case]]) -> None:
        """Each case's mean error over its sentences."""
        loop = asyncio.get_running_loop()
        for group, cases in groups.items():
            log.info("judging %s: %s", group, arm)
            inflected, pending = group == "inflected", []
            for case in cases:
                slots = case.truth + said_ending("s" * inflected, case.truth)
                for seed, sentence in enumerate(_INFLECTED if inflected else _SENTENCES):
                    speech = await self.speak(sentence.format(case.word), seed)
                    pending.append(
                        loop.run_in_executor(self._judges, _error, slots, speech, case.word)
                    )
            errors = np.reshape(await asyncio.gather(*pending), (len(cases), -1))
            self.errors[group][arm] = errors.mean(1).tolist()

    async def teach(self, cases: Sequence[Case]) -> tuple[list[float], dict[str, str]]:
        """The seconds that each took, and the reasons for any refusals."""
        seconds, refused = [], {}
        for number, case in enumerate(cases, 1):
            started = time.monotonic()
            try:
                await self.client.pronunciations.add(
                    case.word, case.recording, sentence=case.sentence
                )
            except InvalidInputError as error:
                refused[case.word] = str(error)
            seconds.append(time.monotonic() - started)
            log.info("%d/%d %s: %.1f s", number, len(cases), case.word, seconds[-1])
        await self.settle()
        return seconds, refused


@contextlib.asynccontextmanager
async def open_trial(
    settings: Settings, judges: ProcessPoolExecutor | None = None
) -> AsyncIterator[Trial]:
    """On a mesh with one voice, so that no other learns in the background."""
    stages = (*SPEECH_STAGES, "pronunciation")
    with tempfile.TemporaryDirectory() as work, with_own_redis(settings, Path(work)) as private:
        async with client_of(private, stages, voice={"others": ()}) as client:
            yield Trial(client, Path(work), judges)


def _scores(errors: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    """The range holds the middle 90% of 1,000 resamplings of the words."""
    count = len(errors["default"])
    samples = np.vstack(
        [np.arange(count), np.random.default_rng(0).integers(count, size=(1000, count))]
    )
    means = {arm: np.array(values)[samples].mean(1) for arm, values in errors.items()}
    scores: dict[str, Any] = {"words": count}
    scores["phoneme_error_percent"] = {arm: round(100 * mean[0], 1) for arm, mean in means.items()}
    gap = np.maximum(means["default"] - means["true phonemes"], 1e-6)
    closed = {
        arm: 100 * (means["default"] - means[arm]) / gap for arm in ("zero steps", "optimised")
    }
    closed["gain from optimising"] = closed["optimised"] - closed["zero steps"]
    scores["gap_closed_percent"] = {arm: round(share[0]) for arm, share in closed.items()}
    scores["range"] = {a: np.percentile(s[1:], (5, 95)).round().tolist() for a, s in closed.items()}
    return scores


def retrieval(known: Mapping[str, str], voice: VoiceFolder) -> dict[str, Any]:
    """Taught words must find their own entry, and the same words with one letter changed none."""
    rng, report = random.Random(0), {}
    pool = list({name.casefold(): name for name in known}.values())
    pool += [f"{name}{rng.choice(pool).lower()}" for name in rng.choices(pool, k=_MANY_ENTRIES)]
    for size in (_OTHER_ENTRIES, _MANY_ENTRIES):
        taught = {name: known.get(name, "ɐ" + known[pool[0]]) for name in pool[:size]}
        patterns = {name: Pattern.of(plain_entry(name, slots)) for name, slots in taught.items()}
        memory, right, times = Memory(patterns.values()), 0, []
        asked = rng.sample(sorted(taught), min(len(taught), _OTHER_ENTRIES))
        alike = [name for name in (f"{name[:-1]}q" for name in asked) if name not in taught]
        for word in asked + alike:
            used: list[str] = []
            corrector, started = Corrector(memory, voice, used.append), time.perf_counter()
            corrector.push([Reading(f"{word}'s", 0, word, "")], last=True)
            times.append(1000 * (time.perf_counter() - started))
            right += used == ([patterns[word].id] if word in patterns else [])
        slow = np.percentile(times, (50, 99)).round(2).tolist()
        report[str(len(memory))] = {"right": [right, len(times)], "ms_p50_p99": slow}
    return report


async def measure(
    settings: Settings,
    names: Sequence[Case],
    human: Sequence[Case],
    known: Mapping[str, str],
    sentences: Sequence[str],
) -> dict[str, Any]:
    cases = [*names, *human]
    groups = {n: c for n, c in (("names", names), ("inflected", names), ("human", human)) if c}
    with ProcessPoolExecutor(2, get_context("spawn")) as judges:
        async with open_trial(settings, judges) as trial:
            plain = [(await trial.speak(text, seed)).pcm for seed, text in enumerate(sentences)]
            await trial.judge("default", groups)
            seconds, refused = await trial.teach(cases)  # a refused word keeps its default reading
            await trial.judge("optimised", groups)
            learned = await trial.learned()
            alike = look_alikes(sentences, known.keys() - {case.word for case in cases})
            others = random.Random(0).sample(alike, min(len(alike), _OTHER_ENTRIES - len(learned)))
            await trial.remember([plain_entry(name, known[name]) for name in others])
            held = len(await trial.client.pronunciations.list())
            again = [(await trial.speak(text, seed)).pcm for seed, text in enumerate(sentences)]
            await trial.remember(
                [plain_entry(entry.lesson.word, entry.phonemes) for entry in learned]
            )
            await trial.judge("zero steps", groups)
            await trial.remember([plain_entry(case.word, case.truth) for case in cases])
            await trial.judge("true phonemes", groups)
    report = {group: _scores(errors) for group, errors in trial.errors.items()}
    heard = {entry.lesson.word: arpabet(entry.phonemes) for entry in learned}
    for group, own in groups.items():
        pairs = [(arpabet(case.truth), heard[case.word]) for case in own if case.word in heard]
        wrong = sum(edit_distance(*pair) for pair in pairs) / max(1, sum(len(p[0]) for p in pairs))
        report[group]["listener_error_percent"] = round(100 * wrong, 1)
    identical = sum(before == after for before, after in zip(plain, again, strict=True))
    return report | {
        "refused": refused,
        # The first word also loads torch and the listener.
        "learning_seconds": percentiles(seconds[1:]) | {"max": round(max(seconds[1:] or [0]), 1)},
        "first_word_seconds": {"cold": round(seconds[0], 1)},
        "untaught_sentences": {"entries": held, "bit_identical": [identical, len(sentences)]},
        "recalled_forms": recalled_forms(sorted(known)),
        "retrieval": retrieval(known, VoiceFolder(settings.voice.default)),
    }
