"""Words whose sound depends on their part of speech, which the words before them show."""

import re
from collections.abc import Sequence
from typing import Literal

from .context import word_set
from .espeak import phonemize

Use = Literal["noun", "verb", "past"]  # "noun" stands for adjectives too

_USUALLY_NOUNS = word_set(
    "abuse addict advocate affect alternate appropriate approximate associate attribute bow "
    "compound compress conduct conflict console construct content contest contract contrast "
    "convict coordinate decrease defect delegate deliberate desert discount duplicate elaborate "
    "entrance escort estimate excuse export extract graduate house import increase insult "
    "intimate moderate object perfect permit present progress project protest rebel record refill "
    "refund reject rewrite separate subject survey suspect tear transfer transport update upgrade "
    "use wind close convert digest insert invite live produce recall refuse reset"
)
# At the start of a sentence these are commands. Others are more often nouns there: "Wind is".
_COMMANDS = word_set(
    "alternate close compress conduct construct convert coordinate delegate duplicate elaborate "
    "estimate excuse export extract import increase decrease insert invite permit present produce "
    "recall record refill refund refuse reject reset rewrite separate tear transfer update "
    "upgrade use"
)
_USUALLY_VERBS = word_set("convert insert invite live produce recall refuse reject reset use")
_ADJECTIVES = word_set(
    "alternate appropriate approximate close deliberate duplicate elaborate intimate live "
    "moderate perfect present separate subject"
)
_PASTS = {"read": "red", "reread": "re-red", "misread": "miss-red", "wound": "wowned"}
_OF_METAL = word_set("contain containing contains made traces")  # "made of lead"

_ADVERBS = word_set(
    "all already also always both even ever first just never not now often once only quite sometimes "
    "soon still then too very yet"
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
    "a an another any each every her his its many my no one our several some the their these "
    "those whose your"
)
_PREPOSITIONS = word_set("about at by for from in into of on per under with without")
_OBJECTS = word_set("her him it me them us you")
_TAKES_BARE_VERB = word_set("help helps let lets make makes")
_BEFORE_TO_A_NOUN = word_set("access according back close due next prior subject thanks")
_PAST_TIME = word_set("ago earlier last yesterday")
_VOWEL = re.compile("[aeiouæɐɑɒɔəɛɜɪʊʌᵻ]")


def _stem(word: str) -> str:
    """The homograph that `word` is, or is the -s form of; else empty."""
    known = _USUALLY_NOUNS
    return word if word in known else word[:-1] if word[:-1] in known and word[-1] == "s" else ""


def _is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and word not in ("family", "daily", "monthly"))


def _tense(word: str, previous: str, earlier: str, clause: Sequence[str]) -> Use:
    """For "read" and "wound"."""
    inverted = previous in _SUBJECTS | _THIRD_PERSONS
    helper = earlier if inverted and earlier in _MODALS | _HAVE | _BE else previous
    if helper in _MODALS or helper.endswith("'ll") or earlier in _TAKES_BARE_VERB:
        return "verb"
    if helper in _HAVE | _BE or helper.endswith(("'ve", "'s")) or previous in ("as", "well"):
        return "past"
    if previous in _THIRD_PERSONS or (inverted and _PAST_TIME.intersection(clause)):
        return "past"
    if word == "wound":
        return "past" if inverted else "noun"
    is_joined = previous in ("and", "or") and _HAVE.intersection(clause)
    return "past" if is_joined and not _MODALS.intersection(clause) else "verb"


def _part_of_speech(word: str, previous: str, earlier: str, clause: Sequence[str]) -> Use:
    stem = _stem(word)
    is_inflected = word != stem
    if earlier in _TAKES_BARE_VERB and previous in _OBJECTS:
        return "noun" if earlier.startswith("make") and stem in _ADJECTIVES else "verb"
    if previous in _DETERMINERS | _PREPOSITIONS | _BE | _HAVE or previous.endswith("'s"):
        return "verb" if previous == "let's" else "noun"
    if previous == "to" and (earlier in _BEFORE_TO_A_NOUN or is_inflected):
        return "noun"
    if previous in _MODALS or previous.endswith(("'ll", "'d")):
        return "verb"
    if previous in _SUBJECTS:
        return "noun" if earlier in _BE or is_inflected else "verb"
    if previous in _THIRD_PERSONS or previous in ("that", "this", "which"):
        is_question = earlier in _MODALS - {"to"} and previous in _THIRD_PERSONS
        is_verb = is_question or (is_inflected and earlier not in _BE)
        return "verb" if is_verb else "noun"
    if not previous or (previous in ("and", "or") and not _DETERMINERS.intersection(clause[-3:])):
        return "verb" if word in _COMMANDS else "noun"
    if previous in ("and", "or"):
        follows_verb = bool(_MODALS.intersection(clause)) or clause[0] in _COMMANDS
        return (
            "verb" if word in _COMMANDS and (follows_verb or word in ("close", "use")) else "noun"
        )
    # After some other word: a subject, as in "stores close", or an adjective, as in "a new record".
    is_plural = previous.endswith("s") and not previous.endswith(("ss", "us"))
    if is_inflected:
        return "verb" if stem in _USUALLY_VERBS | {"close"} and not is_plural else "noun"
    if len(clause) > 2 and clause[-3] in _MODALS - {"to"} and earlier in ("the", "your", "my"):
        return "verb" if stem in _USUALLY_VERBS | {"close"} else "noun"  # "does the shop close"
    if is_plural and stem in _COMMANDS | _USUALLY_VERBS:
        return "verb"
    return (
        "verb"
        if stem in _USUALLY_VERBS - {"use", "live"} and earlier not in _DETERMINERS
        else "noun"
    )


def _sound_after(carrier: str, word: str, voice: str) -> str:
    return phonemize(f"{carrier} {word} pot", voice)[1]


def _verb_sound(stem: str, voice: str) -> str:
    """espeak-ng knows more verbs by their -ing form than after "to"."""
    verb = _sound_after("to", stem, voice)
    if verb != _sound_after("the", stem, voice) or stem.endswith("ate"):
        return verb
    doubled = "t" if stem.endswith("set") else ""
    return phonemize(f"{stem.removesuffix('e')}{doubled}ing", voice)[0].removesuffix("ɪŋ")


def _noun_sound(stem: str, voice: str) -> str:
    noun = _sound_after("the", stem, voice)
    if stem.endswith("ate"):
        return re.sub("ˌ?eɪt$", "ət", noun)
    if stem in ("import", "refill", "reject", "reset", "rewrite"):  # espeak-ng has only the verb
        unstressed = re.sub("^ɹ[ɪᵻ]", "ɹiː", re.sub("[ˈˌ]", "", noun))
        return _VOWEL.sub(r"ˈ\g<0>", unstressed, count=1)
    return noun


def _with_s(ipa: str) -> str:
    return ipa + ("ɪz" if ipa[-1] in "szʃʒ" else "s" if ipa[-1] in "ptkfθ" else "z")


def homograph_sound(word: str, before: Sequence[str], voice: str) -> str:
    """IPA, or nothing for any other word. `before` is its clause so far, in lower case."""
    word = word.lower()
    stem = _stem(word)
    if not (stem or word in _PASTS or word == "lead"):
        return ""
    clause = [earlier for earlier in before if not _is_adverb(earlier)]
    earlier, previous = ["", "", *clause][-2:]
    if word == "lead":
        return phonemize("led", voice)[0] if _OF_METAL & {previous, earlier} else ""
    if word in _PASTS:
        is_past = _tense(word, previous, earlier, clause) == "past"
        return "".join(phonemize(_PASTS[word] if is_past else word, voice))
    is_graded = stem in _ADJECTIVES and before[-1:] in (["very"], ["too"], ["quite"])
    is_verb = not is_graded and _part_of_speech(word, previous, earlier, clause) == "verb"
    if word != stem and not is_verb and stem in ("house", "live"):
        return ""  # their plurals are irregular
    sound = _verb_sound(stem, voice) if is_verb else _noun_sound(stem, voice)
    return sound if word == stem else _with_s(sound)
