"""Writes an e-mail address from what Whisper and the dictation head each made of it.

Whisper knows the words, but runs them into "at" and "dot" and guesses at letters. The head knows
the letters and marks, and only that a word was said. So each gives what it knows.
"""

import difflib
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from wordfreq import top_n_list

from ...core.accents import without_accents
from .alphabets import spelled_in_alphabet, without_links
from .matching import matched
from .symbols import MARKS, WORD, spoken_in
from .writing import groups, with_digits

_HOSTS = (
    "gmail.com yahoo.com hotmail.com outlook.com icloud.com aol.com live.com msn.com me.com "
    "mail.com email.com ymail.com proton.me protonmail.com comcast.net gmx.com example.com "
    "yahoo.co.uk hotmail.co.uk yahoo.es hotmail.es outlook.es orange.fr free.fr sfr.fr "
    "laposte.net wanadoo.fr yahoo.fr hotmail.fr outlook.fr"
).split()
_ENDINGS = {
    "calm": "com",
    "come": "com",
    "comme": "com",
    "con": "com",
    "kom": "com",
    "orgue": "org",
}
_HOSTS_ALIKE = 0.88
_REPEATED = 0.7  # how like a word the letters after it are, if they spell it
_LONGEST = 100  # characters, or symbols
_SPELLED_BEFORE_AT = 3
_KNOWN_WORDS, _LONGEST_WORD = 30_000, 14
# Log odds, beside 1 for each edit between the two.
_WHISPER_WEIGHT, _HEAD_WEIGHT = 0.6, 0.8
_WHISPER_ALONE = -0.6  # where they differ, the head is more often right
_KNOWN_HOST, _LETTER_IN_NO_WORD = 2.0, -0.35

_ADDRESS = re.compile(r"[._ -]*([^@]+?)[. ]*@[. ]*((?:[^.@]+\.)+) ?((?:\w(?: |$)){2,3}|\w+)([^@]*)")
_MENTION = re.compile(r"(?i)\be-?mail|\bcorreo|\bcourriel")
_OPENING = re.compile(r"(?i)[\w' ,-]*?\b(?:is|it's|es|est|reach me (?:at|on)|to)[,:]? (?=.*\w)")
_WORD_THEN_LETTERS = re.compile(r"([A-Z][A-Z ]{3,})([a-z]{4,})")


def is_dictated_address(text: str, symbols: Sequence[str]) -> bool:
    """Where none was asked for. "Look at example dot com" is none."""
    if "@" not in symbols or "." not in symbols[(at := symbols.index("@")) :]:
        return False
    spelled = at >= _SPELLED_BEFORE_AT and WORD not in symbols[at - _SPELLED_BEFORE_AT : at]
    return spelled or bool(_MENTION.search(text))


def _split_lead_in(text: str, language: str) -> tuple[str, str]:
    """ "Sure, my email is ", and the rest."""
    lead_ins = "|".join(sorted(spoken_in(language).lead_ins, key=len, reverse=True))
    end = opening.end() if (opening := _OPENING.match(text)) else 0
    while more := re.match(rf"(?i)(?:{lead_ins})[,:!?]?\.?\s+", text[end:]):
        end += more.end()
    return text[:end], text[end:]


def _flat(text: str, language: str) -> str:
    """In lower case, with marks for their names: "Ann Dash Lee at x.org" is "ann-lee@x.org"."""
    text = without_accents(with_digits(without_links(text, language), language)).lower()
    text = re.sub(r"(?<=\b\w)-(?=\w\b)|[,!?¿']|\.$", " ", text)  # as in "k-i-m"
    text = re.sub("under ?score", " underscore ", text)
    names = spoken_in(language).names
    named = {name: mark for mark in MARKS for name in names.get(mark, ())}
    for name in sorted(named, key=len, reverse=True):
        text = re.sub(rf"[ .-]*\b{name}\b[ .-]*", named[name], text)
    name, at, host = " ".join(text.split()).rpartition("@")
    spelled = spelled_in_alphabet(name, "", language).replace("-", " ").lower()
    return (spelled or name) + at + host


def _pattern(symbols: Sequence[str], has_lead_in: bool, language: str) -> Iterator[list[str]]:
    """Characters, and WORD for each run of words. The first words may be only the lead-in."""
    pattern: list[str] = []
    for is_word, run in itertools.groupby(symbols, WORD.__eq__):
        written = "".join(groups([*run], "", language))
        pattern += [WORD] if is_word else without_accents(written).lower()
    yield pattern
    if has_lead_in and pattern[:1] == [WORD]:
        yield pattern[1:]


def _without_repeat(found: re.Match[str]) -> str:
    """As in "Smith, S M I T H"."""
    is_repeat = difflib.SequenceMatcher(a=found[1].lower(), b=found[2]).ratio() >= _REPEATED
    return found[2] if is_repeat else found[0]


def _host(heard: str) -> str:
    name, _, ending = heard.rpartition(".")
    host = f"{name}.{_ENDINGS.get(ending, ending)}"
    return next(iter(difflib.get_close_matches(host, _HOSTS, 1, _HOSTS_ALIKE)), host)


@functools.cache
def known_words(language: str) -> frozenset[str]:
    words = map(without_accents, top_n_list(language, _KNOWN_WORDS, "small"))
    return frozenset(word for word in words if len(word) > 2)


def _letters_in_no_word(text: str, language: str) -> int:
    fewest = [0]  # for each start of the text
    for end in range(1, len(text) + 1):
        starts = range(max(0, end - _LONGEST_WORD), end)
        known = (fewest[at] for at in starts if text[at:end] in known_words(language))
        fewest.append(min([fewest[-1] + text[end - 1].isalpha(), *known]))
    return fewest[-1]


def _readings(
    texts: Mapping[str, float], heard: Mapping[tuple[str, ...], float], language: str
) -> Iterator[tuple[float, str, str]]:
    """(log odds, lead-in, the rest)."""
    seen = set()
    for text in sorted(texts, key=texts.__getitem__, reverse=True):
        lead_in, said = _split_lead_in(text, language)
        if len(flat := _flat(said, language)) > _LONGEST or flat in seen:
            continue
        seen.add(flat)
        for symbols in (symbols for symbols in heard if len(symbols) <= _LONGEST):
            for pattern in _pattern(symbols, bool(lead_in), language):
                cost, merged = matched(pattern, flat, language)
                odds = _WHISPER_WEIGHT * texts[text] + _HEAD_WEIGHT * heard[symbols] - cost
                yield odds, lead_in, _WORD_THEN_LETTERS.sub(_without_repeat, merged).lower()
                yield odds + _WHISPER_ALONE, lead_in, flat


def with_address(
    texts: Mapping[str, float], heard: Mapping[tuple[str, ...], float], language: str
) -> dict[str, float]:
    """Texts that hold a whole address, with log odds, from Whisper's and the head's hypotheses."""
    found: dict[str, float] = {}
    for odds, lead_in, reading in _readings(texts, heard, language):
        if parts := _ADDRESS.fullmatch(reading):
            name = parts[1].replace(" ", "")
            host = _host((parts[2] + parts[3]).replace(" ", ""))
            odds += _KNOWN_HOST * (host in _HOSTS)
            unlisted = name if host in _HOSTS else f"{name} {host.partition('.')[0]}"
            odds += _LETTER_IN_NO_WORD * _letters_in_no_word(unlisted, language)
            text = f"{lead_in}{name}@{host} {parts[4].strip(' .')}".strip()
            found[text] = max(odds, found.get(text, odds))
    return found
