"""English as misaki gives it to Kokoro: from its dictionaries, and else from espeak-ng.

misaki tags parts of speech with a spaCy model that is not on PyPI. Our own homograph rules and
a few fixed tags stand in for it.
"""

import importlib
import re
import sys
from types import ModuleType
from typing import Any

from ..text.phonemes.espeak import phonemize_tied
from ..text.phonemes.homographs import homograph_sound

_TOKEN = re.compile(r"[.,;:!?](?= |$)|[^\s.,;:!?]+(?:[.,;:!?][^\s.,;:!?]+)*")
_MARKS = ".,;:!?"
_TAGS = {"a": "DT", "I": "PRP", "in": "IN", "In": "IN", "used": "VBD"}
# From espeak-ng's IPA, with no ties, to misaki's symbols. Each is applied in this order.
_BOTH = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "dʒ": "ʤ", "tʃ": "ʧ", "ɚ": "əɹ", "r": "ɹ"}
_BOTH |= {"n̩": "ᵊn", "l̩": "ᵊl", "ɐ": "ə", "x": "k", "ç": "k", "ɬ": "l", "ʲ": "", "̃": ""}
_AMERICAN = {"oʊ": "O", "əʊ": "O", "ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ɪə": "iə", "ː": ""}
_BRITISH = {"oʊ": "Q", "əʊ": "Q", "eə": "ɛː", "iə": "ɪə", "æ": "a"}
_LAST = {"e": "A", "o": "ɔ", "ɾ": "T", "ʔ": "t"}


def from_espeak(ipa: str, british: bool = False) -> str:
    ipa = ipa.replace("ə^l", "ᵊl").replace("^", "")
    for old, new in (_BOTH | (_BRITISH if british else _AMERICAN) | _LAST).items():
        ipa = ipa.replace(old, new)
    return ipa


def _import_without_spacy() -> Any:
    """Only the tagger uses spaCy, which would add seconds and, where it is installed, torch."""
    blank = ModuleType("spacy")
    is_ours = sys.modules.setdefault("spacy", blank) is blank
    try:
        return importlib.import_module("misaki.en")
    finally:
        if is_ours:
            del sys.modules["spacy"]


class English:
    def __init__(self, british: bool) -> None:
        self._misaki = _import_without_spacy()
        self._lexicon = self._misaki.Lexicon(british)
        self._british = british
        self._espeak_voice = "en" if british else "en-us"

    def __call__(self, text: str) -> str:
        """From the last word to the first, since a weak form depends on the next sound."""
        words = _TOKEN.findall(text)
        context = self._misaki.TokenContext()
        sounds = []
        for at in reversed(range(len(words))):
            token = self._token(words[at], opens=at == 0 and len(words) > 1)
            if token.text in _MARKS:
                sound = token.text
            else:
                before = [word.lower() for word in words[:at]]
                homograph = homograph_sound(token.text, before, self._espeak_voice)
                sound = " " + (from_espeak(homograph, self._british) or self._word(token, context))
            context = self._misaki.G2P.token_context(context, sound, token)
            sounds.append(sound)
        return "".join(reversed(sounds)).strip()

    def _token(self, word: str, opens: bool = False) -> Any:
        tag = "DT" if opens and word == "A" else _TAGS.get(word, "NNP" if word.isupper() else "NN")
        kind = self._misaki.MToken
        return kind(word, tag, "", _=kind.Underscore(is_head=True, num_flags=""))

    def _word(self, token: Any, context: Any) -> str:
        sound, _ = self._lexicon(token, context)
        if sound is not None:
            return sound.replace("ɾ", "T").replace("ʔ", "t")
        if "-" in token.text:
            parts = filter(None, token.text.split("-"))
            return "".join(self._word(self._token(part), context) for part in parts)
        return from_espeak(phonemize_tied(token.text, self._espeak_voice), self._british)
