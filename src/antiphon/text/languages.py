"""Language tags."""

import importlib.util
import re

_JAPANESE_MODULES = ("misaki", "fugashi", "jaconv", "mojimoji", "unidic_lite")


def primary_language(tag: str) -> str:
    """ "pt" for "pt-BR" or "pt_BR"; empty for no tag."""
    return re.split("[-_]", tag.strip().lower())[0][:20]


def has_japanese() -> bool:
    """Whether the dictionary that reads kanji is installed."""
    return all(map(importlib.util.find_spec, _JAPANESE_MODULES))
