"""Kokoro's languages, and how its voices are named. The gateway uses this, so it loads no model."""

import re
from dataclasses import dataclass

from ..text.languages import primary_language

_NAME = re.compile(r"[abefhijpz][fm]_[a-z0-9]+")  # the language, female or male, and a name


@dataclass(frozen=True)
class KokoroLanguage:
    tag: str
    voice: str  # the default
    espeak_voice: str = ""  # if that is its phonemiser
    extra: str = ""  # of Antiphon's, which installs its phonemiser
    modules: tuple[str, ...] = ()  # that the extra brings


LANGUAGES = {
    language.voice[0]: language
    for language in (
        KokoroLanguage("en-US", "af_heart", extra="kokoro", modules=("misaki",)),
        KokoroLanguage("en-GB", "bf_emma", extra="kokoro", modules=("misaki",)),
        KokoroLanguage("es", "ef_dora", "es"),
        KokoroLanguage("fr", "ff_siwis", "fr"),
        KokoroLanguage("hi", "hf_alpha", "hi"),
        KokoroLanguage("it", "if_sara", "it"),
        KokoroLanguage("pt-BR", "pf_dora", "pt-br"),
        KokoroLanguage(
            "zh",
            "zf_xiaoxiao",
            extra="kokoro-zh",
            modules=("misaki", "cn2an", "jieba", "ordered_set", "pypinyin"),
        ),
        KokoroLanguage(
            "ja",
            "jf_alpha",
            extra="kokoro-ja",
            modules=("misaki", "fugashi", "jaconv", "mojimoji", "unidic_lite"),
        ),
    )
}
SPOKEN = tuple(dict.fromkeys(primary_language(language.tag) for language in LANGUAGES.values()))


def is_kokoro_voice(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def language_of(voice: str) -> KokoroLanguage:
    return LANGUAGES[voice[0]]
