"""Gathers the corpus in resumable shards: users' recordings, and the teachers' speakers."""

import functools
import itertools
import multiprocessing
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ...audio.files import read_audio
from ...audio.pcm import Samples
from ...core.errors import LimitError
from ...text.joining import spoken_text
from ...text.reader import Reader
from ...voice.cloning.analysis import analyse
from ...voice.cloning.frames import RATE
from ..speakers import piper_speaker
from ..stages import finish_stage
from ..trainer import fit
from .config import CloningConfig
from .kokoro_teacher import KokoroTeacher
from .recordings import Recording
from .script import Texts, any_line, passage
from .shortcut import Shortcut, read_example, shortcut_loss, write_example
from .utterances import CloningUtterance, phonemized, write_shard

Progress = Callable[[str, int, int, str], None]  # (stage, done, total, note)
Job = Callable[[Path], None]  # writes that file

_SHARD_RECORDINGS = 50
_LONGEST_RECORDING = 60  # seconds; aligning one takes memory as the square of its length
_PIPER_LINES, _KOKORO_PASSAGES = 12, 3  # for each speaker

_texts: Texts = {}  # in a worker
_kokoro = functools.cache(KokoroTeacher)
_piper = functools.cache(piper_speaker)


def _start_worker(texts: Texts) -> None:
    global _texts
    _texts = texts
    threadpool_limits(1)


def _analyse_recordings(recordings: Sequence[Recording], out: Path) -> None:
    utterances = []
    for recording in recordings:
        audio = read_audio(recording.file)
        if len(audio) > _LONGEST_RECORDING * RATE:
            raise LimitError(f"{recording.file} is over {_LONGEST_RECORDING} s long: split it")
        if len(audio):
            labels = recording.speaker, recording.language, recording.transcript
            utterances.append(_utterance(*labels, audio))
    write_shard(out, utterances)


def _utterance(speaker: str, language: str, text: str, audio: Samples) -> CloningUtterance:
    return CloningUtterance(
        speaker, language, phonemized(text, language), analyse(audio).astype("f2")
    )


def _speak_as_piper(config: CloningConfig, voice: str, out: Path) -> None:
    rng = random.Random(f"{config.seed} {out.name}")
    utterances = []
    for _ in range(_PIPER_LINES):
        text = any_line(_texts, "en", rng)
        reader = Reader()
        spoken = spoken_text(reader.push(text) + reader.finish(), "en")
        if any(map(str.isalpha, spoken)):
            audio = np.pad(_piper(voice)(spoken, rng), RATE // 8)
            utterances.append(_utterance(out.stem, "en", text, audio))
    write_shard(out, utterances)


def _make_example(config: CloningConfig, language: str, out: Path) -> None:
    rng = random.Random(f"{config.seed} {out.name}")
    teacher = _kokoro(config.device)
    given, audio = teacher.example(passage(_texts, language, rng)[1], teacher.blend(language, rng))
    write_example(out, given, analyse(audio))


def _speak_as_kokoro(config: CloningConfig, shortcut: Shortcut, language: str, out: Path) -> None:
    rng = random.Random(f"{config.seed} {out.name}")
    teacher = _kokoro(config.device)
    blend = teacher.blend(language, rng)
    utterances = []
    for _ in range(_KOKORO_PASSAGES):
        text, symbols = passage(_texts, language, rng)
        frames = shortcut.frames(teacher.vocoder_input(symbols, blend)).astype("f2")
        utterances.append(CloningUtterance(out.stem, language, phonemized(text, language), frames))
    write_shard(out, utterances)


class Corpus:
    def __init__(
        self, folder: Path, config: CloningConfig, texts: Texts, progress: Progress
    ) -> None:
        self._folder = folder
        self._config = config
        self._texts = texts
        self._progress = progress

    def _make(self, stage: str, jobs: dict[Path, Job]) -> list[Path]:
        """Runs the jobs whose files are missing."""
        missing = [path for path in jobs if not path.exists()]
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(self._config.threads, context, _start_worker, (self._texts,))
        try:
            running = [pool.submit(jobs[path], path) for path in missing]
            for done, job in enumerate(as_completed(running), len(jobs) - len(missing) + 1):
                job.result()
                self._progress(stage, done, len(jobs), "")
        finally:
            pool.shutdown(cancel_futures=True)
        return list(jobs)

    def recorded(self, recordings: Sequence[Recording]) -> list[Path]:
        jobs: dict[Path, Job] = {}
        for start in range(0, len(recordings), _SHARD_RECORDINGS):
            part = recordings[start : start + _SHARD_RECORDINGS]
            path = self._folder / f"recorded-{start:07}.npz"
            jobs[path] = functools.partial(_analyse_recordings, part)
        return self._make("recordings", jobs)

    def from_piper(self) -> list[Path]:
        voices = self._config.piper_voices
        count = self._config.piper_speakers if voices and "en" in self._texts else 0
        jobs: dict[Path, Job] = {}
        for number in range(count):
            speak = functools.partial(_speak_as_piper, self._config, voices[number % len(voices)])
            jobs[self._folder / f"piper-{number:05}.npz"] = speak
        return self._make("piper", jobs)

    def _shortcut(self, languages: Sequence[str]) -> Shortcut:
        """Its examples are in each of `languages` in turn."""
        config, shortcut = self._config, Shortcut()

        def learn(checkpoint: Path) -> float:
            jobs: dict[Path, Job] = {}
            for number, tag in zip(range(config.shortcut_passages), itertools.cycle(languages)):
                path = self._folder / f"example-{number:05}.npz"
                jobs[path] = functools.partial(_make_example, config, tag)
            loss = shortcut_loss(shortcut, list(map(read_example, self._make("examples", jobs))))
            report = functools.partial(self._progress, "shortcut")
            return fit(shortcut, loss, config.shortcut, checkpoint, report, config.held_out_tokens)

        finish_stage(self._folder, "shortcut", shortcut, learn)
        return shortcut

    def from_kokoro(self) -> list[Path]:
        counts = {tag: self._config.kokoro_speakers.get(tag, 0) for tag in self._texts}
        speakers = [(language, number) for language in counts for number in range(counts[language])]
        speakers.sort(key=lambda speaker: speaker[1] / counts[speaker[0]])  # languages in step
        if not speakers:
            return []
        shortcut = self._shortcut([language for language, _ in speakers])
        jobs: dict[Path, Job] = {}
        for language, number in speakers:
            speak = functools.partial(_speak_as_kokoro, self._config, shortcut, language)
            jobs[self._folder / f"kokoro-{language}-{number:05}.npz"] = speak
        return self._make("kokoro", jobs)
