"""Names with sounds, stress or length that English lacks, each said by two native voices."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field

import onnxruntime

from ...audio.pcm import Samples
from ...core.voice_settings import KokoroSettings
from ...models.kokoro import kokoro_files
from ...training.speakers import trimmed
from ...tts.kokoro_model import RATE, KokoroModel, load_styles
from ...tts.kokoro_phonemes import phonemizer
from ...tts.kokoro_voices import language_of
from .taught_words import is_held_out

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
        if is_held_out(name):
            yield ForeignName(name, *(said(name, voice) for voice in rng.sample(voices, 2)))
