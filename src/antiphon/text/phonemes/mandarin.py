"""Chinese characters to the IPA that the other languages use, by way of pinyin."""

import functools
from typing import Any

TONES = "¹²³⁴"  # written before a syllable's vowels, as stress is. The neutral tone has none

_INITIALS = {"g": "ɡ", "h": "x", "j": "ʥ", "q": "ʨ", "x": "ɕ", "z": "ʣ", "c": "ʦ", "r": "ɻ"}
_INITIALS |= {"zh": "ʤ", "ch": "ʧ", "sh": "ʂ"}
_RHYMES = {"ai": "aɪ", "ao": "ɑʊ", "ang": "ɑŋ", "e": "ɤ", "ei": "eɪ", "en": "ən", "eng": "əŋ"}
_RHYMES |= {"er": "ɚ", "ing": "iŋ", "o": "ɔ", "ong": "ʊŋ", "ou": "oʊ", "v": "y", "vn": "yn"}
_RHYMES |= {"ie": "jɛ", "ian": "jɛn", "ve": "ɥɛ", "van": "ɥɛn"}
_GLIDES = {"i": "j", "u": "w"}
_SIBILANTS = ("z", "c", "s", "zh", "ch", "sh", "r")  # after which "i" is a buzz


def _rhyme(final: str) -> str:
    if final[0] in _GLIDES and final[1:2] in ("a", "e", "o") and final not in _RHYMES:
        return _GLIDES[final[0]] + _rhyme(final[1:])
    return _RHYMES.get(final, final)


@functools.cache
def _ipa(pinyin: str) -> str:
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    initial = to_initials(pinyin)
    final = to_finals(pinyin) or "en"  # 嗯 has no vowel
    rhyme = "ɨ" if final == "i" and initial in _SIBILANTS else _rhyme(final)
    tone = TONES[int(pinyin[-1]) - 1] if pinyin[-1] in "1234" else ""
    return _INITIALS.get(initial, initial) + tone + rhyme


def _blanks(other: str) -> Any:
    return [""] * len(other)


def syllables(text: str) -> list[str]:
    """One for each character, read with its neighbours (银行, 行走). Empty if it has none."""
    from pypinyin import Style, lazy_pinyin  # its dictionaries take 50 MB

    spelled = lazy_pinyin(text, Style.TONE3, errors=_blanks)
    return [pinyin and _ipa(pinyin) for pinyin in spelled]
