"""Words as they are typed without their accents."""

import re
import unicodedata

_ACCENT = re.compile("[\u0300-\u036f]")


def without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
