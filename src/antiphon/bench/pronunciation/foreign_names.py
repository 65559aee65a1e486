"""What optimising adds, for names with sounds, stress or length that English lacks."""

import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnxruntime

from ...audio.pcm import ASR_RATE, Resampler, Samples, decode, encode
from ...core.settings import Settings
from ...core.voice_settings import KokoroSettings
from ...models.kokoro import kokoro_files
from ...pronunciation.audible import WEAK_BLOCKS, sounding
from ...pronunciation.verifier import WhisperVerifier, apart
from ...sdk.results import Speech
from ...training.speakers import trimmed
from ...tts.kokoro_model import RATE, KokoroModel, load_styles
from ...tts.kokoro_phonemes import phonemizer
from ...tts.kokoro_voices import language_of
from ..figures import percentiles
from .cases import Take
from .trial import Trial, open_trial, plain_entry

_JUDGE = "openai/whisper-small"  # which takes no part in learning
_WITH_PAUSES = ("Welcome, {}.", "Thank you, {}.", "Good evening, {}.", "Over to you, {}.")
_EARLY_SECONDS = 0.05  # by which a word may sound before its time
_NAMES = {
    ("ef_dora", "em_alex"): """Joaquín Jorge Ximena Guillermo Ramón Iñaki Rocío Jiménez Nicolás
        Ángel Begoña Gerardo Julián Yolanda Zaragoza Córdoba Jerez Málaga Logroño Guerrero Ibáñez
        Mérida Bogotá Rodrigo Eugenio Araceli""",
    ("if_sara", "im_nicola"): """Giuseppe Chiara Guglielmo Ignazio Raffaele Giacomo Beatrice Davide
        Michele Gabriele Agnese Cagliari Taranto Bologna Modena Brindisi Perugia Niccolò Ettore
        Alessio Graziella Cesare Ruggero Otranto Lecce Ischia""",
    ("pf_dora", "pm_alex"): """João Guilherme Conceição Rafael Simões Thiago Gonçalo Magalhães
        Renata Sebastião Carvalho Niterói Recife Belém Maceió Cuiabá Coelho Henrique Nogueira
        Ribeiro Assunção Goiânia Jacareí Rogério Tadeu Joaquim""",
}


@dataclass(frozen=True)
class ForeignName:
    word: str
    taught: Samples = field(repr=False)
    reference: Samples = field(repr=False)  # by the other voice, which the learner never hears


def foreign_names(seed: int) -> Iterator[ForeignName]:
    """Spanish, Italian and Portuguese, by Kokoro."""
    rng, files = random.Random(seed), kokoro_files(KokoroSettings(quantized=False))
    model = KokoroModel(files.graph, files.tokenizer, 1, "cpu")
    styles = {file.stem: file for file in files.voices}

    def said(name: str, voice: str) -> Samples:
        symbols = model.known(phonemizer(language_of(voice))(f"{name}."))
        audio, _ = model.say(symbols, load_styles(styles[voice]), 1, onnxruntime.RunOptions())
        return trimmed(audio, RATE)

    every = [(name, voices) for voices, names in _NAMES.items() for name in names.split()]
    for name, voices in rng.sample(every, len(every)):
        if zlib.crc32(name.encode()) % 2 == 0:  # optimising was tuned on the other half
            yield ForeignName(name, *(said(name, voice) for voice in rng.sample(voices, 2)))


def _audio(speech: Speech) -> Samples:
    return Resampler(speech.sample_rate, ASR_RATE).push(decode(bytes(speech.pcm)), last=True)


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


async def measure(settings: Settings, names: Sequence[ForeignName]) -> dict[str, Any]:
    """The range holds the middle 95% of 1,000 resamplings of the names."""
    judge = WhisperVerifier(_JUDGE, threads=2)
    async with open_trial(settings) as trial:
        distances = {"default": await _distances(trial, judge, names)}
        for name in names:
            await trial.teach(name.word, Take(encode(name.taught)))
        await trial.settle()
        distances["optimised"] = await _distances(trial, judge, names)
        learned = await trial.client.pronunciations.list()
        await trial.remember([plain_entry(entry.word, entry.phonemes) for entry in learned])
        distances["phonemes alone"] = await _distances(trial, judge, names)
    gains = np.subtract(distances["phonemes alone"], distances["optimised"])
    resampled = np.random.default_rng(0).choice(gains, (1000, len(gains))).mean(1)
    return {
        "names": len(names),
        "distance": {arm: round(float(np.mean(values)), 3) for arm, values in distances.items()},
        "gain_from_optimising": round(float(gains.mean()), 3),
        "range": np.percentile(resampled, (2.5, 97.5)).round(3).tolist(),
        "learning_seconds": percentiles(trial.seconds[1:]),
    }
