"""A taught word's British phones, for a voice that learned its English in American ones."""

import re

# The last two have an r in every American word, whatever its spelling.
_AMERICAN = {"a": "æ", "ɒ": "ɑː", "əʊ": "oʊ", "eə": "ɛɹ", "ʊə": "ʊɹ"}
_WITH_R = {"ɑː": "ɑːɹ", "ɔː": "ɔːɹ", "ə": "ɚ", "iə": "ɪɹ", "ɜː": "ɜː", "eə": "ɛɹ", "ʊə": "ʊɹ"}
_VOWEL = re.compile("(aɪ|aʊ|oʊ|əʊ|eə|iə|ʊə|ɑː|ɔː|ɜː|[aɒə])(ɹ(?![ˈˌ]?[aeiouæɐɑɒɔəɛɜɪʊʌ]))?")
_SILENT_R = re.compile("(?<=[aeiouy])r+(?![aiouyr]|e(?!s?$))")
_FURTHEST_R = 0.3  # from its vowel, as a share of the word


def as_american(slots: str, spelling: str) -> str:
    """An r that `spelling` has, and a British speaker drops, goes back after the nearest vowel."""
    vowels = [found for found in _VOWEL.finditer(slots) if found[1] in _WITH_R]
    coloured = {found.start() for found in vowels if found[2]}
    for r in _SILENT_R.finditer(spelling.casefold()):
        gaps = {v.start(): abs(v.end() / len(slots) - r.end() / len(spelling)) for v in vowels}
        if gaps and min(gaps.values()) < _FURTHEST_R:
            coloured.add(min(gaps, key=gaps.__getitem__))

    def american(found: re.Match[str]) -> str:
        if found.start() in coloured:
            vowel = _WITH_R[found[1]]
        else:
            vowel = _AMERICAN.get(found[1], found[1]) + (found[2] or "")
        return vowel.removesuffix("ɹ") if slots[found.end() :].startswith("ɹ") else vowel

    return _VOWEL.sub(american, slots)
