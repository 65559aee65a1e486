"""Has the teacher speak the text, in resumable shards of phonemes, durations and latents."""

import functools
import itertools
import multiprocessing
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from ...core.atomic import atomically
from ...core.errors import InvalidInputError
from ...text.phonemes.frontend import FrontEnd, PhonemizedWord
from ...voice.tracks import FRAMES_PER_TOKEN
from ..config import TrainConfig
from ..teacher import Teacher

SHARD_SENTENCES = 250
_MAX_PHONEMES = 250  # beyond the clips that teachers are trained on
_PCA_SENTENCES = 200
_FRAGMENT_SHARE = 0.04  # lines cut to a word or two, since replies such as "Sure." are common
_NORMAL_SPEED_SHARE = 0.55
_LENGTH_SCALES = (0.33, 2.4)  # gives speeds from 0.5 to 2

Sentence = list[list[int]]  # phoneme ids, word by word


def _split_sentences(words: list[PhonemizedWord]) -> Iterator[Sentence]:
    sentence: Sentence = []
    for word in words:
        if word.phonemes:
            sentence.append(list(word.phonemes))
        if word.ends_sentence:
            yield sentence
            sentence = []


def _sentences(lines: list[str], teacher: Teacher, seed: int) -> Iterator[Sentence]:
    """An endless shuffled stream, phonemized by the same front end that serves."""
    rng = random.Random(seed)
    while True:
        found = False
        for line in rng.sample(lines, len(lines)):
            if rng.random() < _FRAGMENT_SHARE:
                line = " ".join(line.split()[: rng.randint(1, 2)]).rstrip(",;:")
            front_end = FrontEnd(teacher.phoneme_ids, teacher.espeak_voice)
            for sentence in _split_sentences(front_end.push(line) + front_end.finish()):
                if 3 < sum(map(len, sentence)) <= _MAX_PHONEMES:
                    found = True
                    yield sentence
        if not found:
            raise InvalidInputError("the text files hold no sentence that the teacher can say")


@functools.cache
def _worker_teacher(model: Path) -> Teacher:
    return Teacher(model)


def _fit_basis(teacher: Teacher, sentences: list[Sentence], config: TrainConfig, out: Path) -> None:
    """Principal components of the vocoder's input. Past the first 20 or so there is only noise."""
    noise = config.corpus.latent_noise, config.corpus.duration_noise
    spoken = [teacher.say(list(itertools.chain(*s)), 1.0, noise, 0)[0] for s in sentences]
    latents = np.concatenate(spoken)
    variance, axes = np.linalg.eigh(np.cov(latents.T))
    with atomically(out) as partial:
        np.savez(partial, mean=latents.mean(0), variance=variance[::-1], axes=axes[:, ::-1].T)


def _speak_shard(model: Path, config: TrainConfig, out: Path, sentences: list[Sentence]) -> None:
    teacher = _worker_teacher(model)
    basis = np.load(out.parent / "basis.npz")
    mean, axes = basis["mean"], basis["axes"][: config.shape.latent_dim].astype(np.float32)
    rng = random.Random(f"{config.seed} {out.name}")
    noise = config.corpus.latent_noise, config.corpus.duration_noise
    all_latents, all_durations, speeds = [], [], []
    for sentence in sentences:
        scale = 1.0
        if rng.random() > _NORMAL_SPEED_SHARE:
            scale = float(np.clip(rng.lognormvariate(0, 0.45), *_LENGTH_SCALES))
        pause = round(config.corpus.pause_frames * scale) + FRAMES_PER_TOKEN
        phonemes = list(itertools.chain(*sentence))
        latents, durations, speed = teacher.say(phonemes, scale, noise, pause)
        durations[-1] -= len(latents) % FRAMES_PER_TOKEN  # a sentence is whole tokens
        all_latents.append(np.einsum("fc,dc->fd", latents[: durations.sum()] - mean, axes))
        all_durations.append(durations)
        speeds.append(speed)
    with atomically(out) as partial:
        np.savez(
            partial,
            phonemes=np.array([p for s in sentences for word in s for p in word], np.int16),
            word_lengths=np.array([len(word) for s in sentences for word in s], np.int16),
            sentence_words=np.array([len(s) for s in sentences], np.int16),
            durations=np.concatenate(all_durations).astype(np.int16),
            latents=np.concatenate(all_latents).astype(np.float16),
            speeds=np.array(speeds, np.float32),
        )


def build_corpus(
    model: Path,
    lines: list[str],
    config: TrainConfig,
    folder: Path,
    report: Callable[[int, int, str], None],
) -> None:
    """Write the shards that `folder` lacks."""
    total = config.corpus.sentences
    shards = {
        folder / f"shard-{start:07}.npz": slice(start, start + SHARD_SENTENCES)
        for start in range(0, total, SHARD_SENTENCES)
    }
    missing = [path for path in shards if not path.exists()]
    if not missing:
        return
    teacher = Teacher(model, config.threads)
    sentences = list(itertools.islice(_sentences(lines, teacher, config.seed), total))
    if not (folder / "basis.npz").exists():
        _fit_basis(teacher, sentences[:_PCA_SENTENCES], config, folder / "basis.npz")
    speak = functools.partial(_speak_shard, model, config)
    pool = ProcessPoolExecutor(config.threads, multiprocessing.get_context("spawn"))
    try:
        finished = pool.map(speak, missing, [sentences[shards[path]] for path in missing])
        for done, _ in enumerate(finished, len(shards) - len(missing) + 1):
            report(done, len(shards), "")
    finally:
        pool.shutdown(cancel_futures=True)
