"""Words whose sound depends on their part of speech, which the words before them show."""

import functools
import itertools
import re
from collections.abc import Sequence

from ..context import word_set
from .espeak import phonemize

# "Noun" stands for an adjective too.
_HOMOGRAPHS = word_set(
    "abuse advocate alternate appropriate approximate associate attribute bow "
    "compound conduct conflict console construct content contest contract contrast "
    "convict coordinate decrease defect delegate deliberate desert discount duplicate elaborate "
    "entrance escort estimate excuse export extract graduate house import increase insult "
    "moderate object perfect permit present progress project protest rebel record refill "
    "refund reject rewrite separate subject survey suspect tear transfer transport update upgrade "
    "use wind close convert digest insert live produce recall refuse reset"
)
# At the start of a sentence these are commands. Others are more often nouns there: "Wind is".
_COMMANDS = word_set(
    "close conduct construct convert coordinate decrease delegate estimate excuse export extract "
    "import increase insert permit present produce recall record refill refund refuse reject reset "
    "rewrite tear transfer update upgrade use"
)
_USUALLY_VERBS = word_set("convert insert live produce recall refuse reject reset use")
_ADJECTIVES = word_set(
    "alternate appropriate approximate close deliberate duplicate elaborate live "
    "moderate perfect present separate subject"
)
_PASTS = {"read": "red", "reread": "re-red", "misread": "miss-red", "wound": "wowned"}
_OF_METAL = word_set("contain containing contains made traces")  # "made of lead"

_ADVERBS = word_set(
    "all already also always both even ever first just never not now often once only quite "
    "sometimes soon still then too very yet"
)
_SUBJECTS = word_set("i we you they who people")
_THIRD_PERSONS = word_set("he she it nobody everybody everyone somebody someone")
_MODALS = word_set(
    "can can't cannot could couldn't did didn't do does doesn't don't let's may might must please "
    "shall should shouldn't to will won't would wouldn't"
)
_HAVE = word_set("had hadn't has hasn't have haven't having")
_BE = word_set(
    "am are aren't be been being get gets getting go goes going got he's i'm is isn't it's look "
    "looks seem seems she's stay that's they're was wasn't we're went were weren't you're"
)
_DETERMINERS = word_set(
    "a an another any each every her his its many my no our several some the their these "
    "those whose your"
)
_QUALIFIERS = word_set("fresh full hard human local organic password save saved saves whole")
_PREPOSITIONS = word_set("about at by for from in into of on per under with without")
_OBJECTS = word_set("her him it me them us you")
_TAKES_BARE_VERB = word_set("help helps let lets make makes")
_BEFORE_TO_A_NOUN = word_set("access according back close due next prior subject thanks")
_PAST_TIME = word_set("ago earlier last yesterday")
_IRREGULAR_PLURALS = word_set("children men staff women")
_VOWELS = "aeiouæɐɑɒɔəɛɜɪʊʌᵻ"


def _stem(word: str) -> str:
    """The homograph that `word` is, or is the -s form of; else empty."""
    return next((form for form in (word, word.removesuffix("s")) if form in _HOMOGRAPHS), "")


def _is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and word not in ("family", "daily", "monthly"))


def _is_past(word: str, clause: Sequence[str]) -> bool:
    """For "read" and "wound"."""
    earlier, previous = ["", "", *clause][-2:]
    has_subject = previous in _SUBJECTS | _THIRD_PERSONS
    helper = earlier if has_subject and earlier in _MODALS | _HAVE | _BE else previous
    if helper in _MODALS or helper.endswith("'ll") or earlier in _TAKES_BARE_VERB:
        return False
    if word == "wound" and helper.endswith("'s") and helper not in _BE:  # "the dog's wound"
        return False
    if helper in _HAVE | _BE or helper.endswith(("'ve", "'s")):
        return True
    if word == "wound" or previous in _THIRD_PERSONS:
        return has_subject
    if has_subject:
        return bool(_PAST_TIME.intersection(clause))
    is_joined = previous in ("and", "or") and bool(_HAVE.intersection(clause))
    return previous == "as" or (is_joined and not _MODALS.intersection(clause))


def _is_plural(word: str) -> bool:
    return word in _IRREGULAR_PLURALS or (word.endswith("s") and not word.endswith(("ss", "us")))


def _is_verb_after_pronoun(is_inflected: bool, previous: str, earlier: str) -> bool:
    if earlier in _BE:  # "are you close"
        return False
    if previous in _SUBJECTS:
        return not is_inflected  # but "send you updates"
    if previous in _THIRD_PERSONS:
        return is_inflected or earlier in _MODALS - {"to"}  # "will it close"
    return is_inflected or (previous != "this" and _is_plural(earlier))  # "devices that use"


def _is_verb_after_conjunction(word: str, clause: Sequence[str]) -> bool:
    if word in ("close", "use") or not _DETERMINERS.intersection(clause[-3:]):
        return word in _COMMANDS
    joins_verbs = bool(_MODALS.intersection(clause)) or clause[0] in _COMMANDS
    return word in _COMMANDS and joins_verbs and clause[-3:-2] not in (["a"], ["an"])


def _is_verb_after_other_word(word: str, clause: Sequence[str]) -> bool:
    """That word is a subject, as in "stores close", or an adjective, as in "a new record"."""
    stem, is_plural = _stem(word), _is_plural(clause[-1])
    if word != stem:
        return stem in _USUALLY_VERBS | {"close"} and not is_plural
    if is_plural:
        return stem in _COMMANDS | _USUALLY_VERBS
    pairs = itertools.pairwise(clause)
    if any(first in _MODALS - {"to"} and second in _DETERMINERS for first, second in pairs):
        return stem in _USUALLY_VERBS | {"close"}  # "when does the shop close"
    return stem in _USUALLY_VERBS - {"use", "live"} and not _DETERMINERS.intersection(clause[-2:])


def _is_verb(word: str, clause: Sequence[str]) -> bool:
    stem = _stem(word)
    earlier, previous = ["", "", *clause][-2:]
    if not previous:
        return word in _COMMANDS
    if earlier in _TAKES_BARE_VERB and previous in _OBJECTS:
        return not (earlier.startswith("make") and stem in _ADJECTIVES)
    if previous == "to":
        return word == stem and earlier not in _BEFORE_TO_A_NOUN
    if previous in _MODALS or previous.endswith(("'ll", "'d")):
        return True
    if previous in _BE:
        return word == "content"  # the adjective sounds like the verb
    if previous in _DETERMINERS | _QUALIFIERS | _PREPOSITIONS | _HAVE or previous.endswith("'s"):
        return False
    if previous in _SUBJECTS | _THIRD_PERSONS | {"that", "this", "which"}:
        return _is_verb_after_pronoun(word != stem, previous, earlier)
    if previous in ("and", "or", "but"):
        return _is_verb_after_conjunction(word, clause)
    return _is_verb_after_other_word(word, clause)


def _sound_after(carrier: str, word: str, voice: str) -> str:
    return phonemize(f"{carrier} {word} pot", voice)[1]


def _unstressed(ipa: str) -> str:
    return re.sub("[ˈˌ]", "", ipa)


@functools.cache
def _verb_sound(stem: str, voice: str) -> str:
    verb = _sound_after("to", stem, voice)
    if stem == "excuse":
        return verb[:-1] + "z"
    if stem in ("decrease", "discount", "insult", "subject"):  # espeak-ng has only the noun
        return re.sub(f"[{_VOWELS}]+[^{_VOWELS}]*$", r"ˈ\g<0>", _unstressed(verb), count=1)
    return verb


@functools.cache
def _noun_sound(stem: str, voice: str) -> str:
    noun = _sound_after("the", stem, voice)
    if stem in ("import", "refill", "reject", "reset", "rewrite"):  # it has only the verb
        lengthened = re.sub("^ɹ[ɪᵻ]", "ɹiː", _unstressed(noun))
        return re.sub(f"[{_VOWELS}]", r"ˈ\g<0>", lengthened, count=1)
    return re.sub("ˌeɪt$", "ət", noun)  # "a duplicate"


def _with_s(ipa: str) -> str:
    return ipa + ("ɪz" if ipa[-1] in "szʃʒ" else "s" if ipa[-1] in "ptkfθ" else "z")


def homograph_sound(word: str, before: Sequence[str], voice: str) -> str:
    """IPA, or nothing for any other word. `before` is its clause so far, in lower case."""
    word = word.lower()
    stem = _stem(word)
    if not (stem or word in _PASTS or word == "lead"):
        return ""
    clause = [earlier for earlier in before if not _is_adverb(earlier)]
    if word == "lead":
        return phonemize("led", voice)[0] if _OF_METAL.intersection(clause[-2:]) else ""
    if word in _PASTS:
        is_past = _is_past(word, clause)
        return "".join(phonemize(_PASTS[word] if is_past else word, voice))
    is_graded = stem in _ADJECTIVES and before[-1:] in (["very"], ["too"], ["quite"])
    is_verb = not is_graded and _is_verb(word, clause)
    if word != stem and not is_verb and stem in ("house", "live"):
        return ""  # their plurals are irregular
    sound = _verb_sound(stem, voice) if is_verb else _noun_sound(stem, voice)
    return sound if word == stem else _with_s(sound)
