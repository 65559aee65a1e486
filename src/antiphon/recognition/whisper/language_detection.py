"""Which language a caller speaks. No model runs here.

From a word or two, Whisper names the language wrongly about half the time, and is often sure. So
its verdict only proposes a change, and the words that it then decodes must bear it out.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import regex

from ...core.spacing import word_count
from ...text.lexicon import WORD, Phrases, lexicon_of
from ..dictation.symbols import DIGIT_NAMES
from .languages import whisper_code
from .model import Hypothesis

# Log odds for another language over the one that is held. Below the first there is no change, and
# below the second the audio is decoded in both.
_LEAST_LEAD, _CLEAR_LEAD = 1.0, 5.0
_CONFIDENCE_WEIGHT = 8  # times the log of the ratio of those hypotheses' confidences, added to it
_LIKELY = math.log(0.6)
_CONFIDENT = 0.5  # a hypothesis's confidence
_LEAD_IF_UNSURE = 3.0  # a strong accent is hard to decode in either language
# Where Whisper cannot tell Hindi from Urdu, or Spanish from Galician, more callers speak the first.
_WIDELY_SPOKEN = frozenset("ar de en es fr hi it ja ko pt ru zh".split())
_RARITY = 1.0  # log odds against any other that is neither held nor listed
_TELLING_WORDS = 3
_SAID_ANYWHERE = Phrases(["ok", "okay", "no", "oh", "ah", "uh", "um", "mm", "hmm", "mhm"])
_ENGLISH_ANSWERS = Phrases(
    [*"yes yeah sure please thanks sorry hello hi bye double".split(), "thank you", *DIGIT_NAMES]
)
_PLAINLY_ENGLISH = Phrases("the and of is you it that this my your have with what are can".split())
_NAME = regex.compile(r"\p{Lu}|\p{Script_Extensions=Katakana}")


def _plain_words(text: str) -> list[str]:
    """In lower case, and with no names, spelling or digits, which belong to no language."""
    words = [word for word in WORD.findall(text) if not word.endswith("'")]  # "it's" is one
    words = ["i" if word == "I" else word for word in words]
    starts_with_name = len(words) > 1 and bool(_NAME.match(words[1]))
    return [
        word.casefold()
        for at, word in enumerate(words)
        if word[0].isalpha() and (not _NAME.match(word) or not (at or starts_with_name))
    ]


def is_telling(text: str, code: str) -> bool:
    """Whether it is more than a caller might say in passing, in a language not their own."""
    lexicon = lexicon_of(code)
    short = _ENGLISH_ANSWERS if code == "en" else lexicon.answers | lexicon.assents
    words = _plain_words(text)
    others = (short | _SAID_ANYWHERE).others(words)
    return word_count(" ".join(words[at] for at in others)) >= _TELLING_WORDS


def _is_accented_english(hypothesis: Hypothesis) -> bool:
    """Whisper takes the accent for the language, but still writes the English words."""
    return (
        hypothesis.language != "en"
        and len(_PLAINLY_ENGLISH.spans(_plain_words(hypothesis.text))) > 1
    )


def _confidence_lead(rival: Hypothesis, held: Hypothesis) -> float:
    """As log odds."""
    if not held.text:
        return math.inf
    return _CONFIDENCE_WEIGHT * math.log(rival.confidence / held.confidence)


@dataclass(frozen=True)
class HeldLanguage:
    code: str = "en"
    heard: bool = False  # from the caller; until then it is only assumed
    candidates: tuple[str, ...] = ()  # tags; empty allows any

    def tag(self, code: str) -> str:
        """With the region or script that the candidates give it."""
        return next((tag for tag in self.candidates if whisper_code(tag) == code), code)

    def among(self, candidates: tuple[str, ...]) -> "HeldLanguage":
        codes = [whisper_code(tag) for tag in candidates]
        if self.heard and (self.code in codes or not codes):
            return replace(self, candidates=candidates)
        return HeldLanguage(codes[0] if codes else "en", False, candidates)

    def after(self, final: Hypothesis) -> "HeldLanguage":
        if final.text and not final.language_guessed:
            return replace(self, code=final.language, heard=True)
        return self

    def detect(self, odds: Mapping[str, float], decode: Callable[[str], Hypothesis]) -> Hypothesis:
        """`odds` has each language's log probability, and `decode` decodes as one of them."""
        odds = self._weighed(odds)
        best = max(odds, key=odds.__getitem__)
        chance = odds[best] - math.log(sum(map(math.exp, odds.values())))
        lead = odds[best] - odds[self.code]
        if lead < _LEAST_LEAD:
            held = decode(self.code)
            shown = best == self.code and (self.heard or self._shows(held, chance))
            return replace(held, language_guessed=not shown)
        rival = decode(best)
        shown = self._shows(rival, chance)
        if shown and lead >= _CLEAR_LEAD:
            return rival
        held = decode(self.code)
        doubted = (self.heard and chance < _LIKELY) or _is_accented_english(rival)
        needed = _LEAST_LEAD if rival.confidence >= _CONFIDENT else _LEAD_IF_UNSURE
        if shown and not doubted and lead + _confidence_lead(rival, held) >= needed:
            return rival
        return replace(held, language_guessed=True)

    def _weighed(self, odds: Mapping[str, float]) -> dict[str, float]:
        if self.candidates:
            return {code: odds[code] for code in map(whisper_code, self.candidates)}
        usual = _WIDELY_SPOKEN | {self.code}
        return {code: value - _RARITY * (code not in usual) for code, value in odds.items()}

    def _shows(self, hypothesis: Hypothesis, chance: float) -> bool:
        """With nothing to hold yet, a clear "hola" is enough."""
        if is_telling(hypothesis.text, hypothesis.language):
            return True
        has_words = bool(_SAID_ANYWHERE.others(_plain_words(hypothesis.text)))
        return not self.heard and chance >= _LIKELY and has_words
