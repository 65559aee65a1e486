"""English phones as espeak-ng writes them, and the way there from dictionary IPA."""

import re
import unicodedata
from collections.abc import Sequence

from ..core.errors import InvalidInputError

VOWELS = tuple("ɪ ɛ a ɒ ʌ ʊ ə i iː uː ɑː ɔː ɜː eɪ aɪ ɔɪ əʊ aʊ iə eə ʊə".split())
CONSONANTS = tuple("p b t d k ɡ f v θ ð s z ʃ ʒ h m n ŋ l ɹ w j tʃ dʒ x".split())
PHONES = ("", *VOWELS, *CONSONANTS)  # the first is silence, or CTC's blank
STRESSES = ("", "ˌ", "ˈ")
PRIMARY = STRESSES[-1]
WEAK_VOWELS = frozenset({"ə", "ɪ", "i"})

_PHONE = "|".join(sorted((*PHONES[1:], "ɐ"), key=len, reverse=True))
_SPOKEN = re.compile(f"([ˈˌ]?)({_PHONE})")
# Other accents' and languages' symbols, and the nearest sound that the voices were trained on.
_NEAREST = dict(
    pair.split("=")
    for pair in """
    oʊ=əʊ ɔʊ=əʊ oː=ɔː o=əʊ ɪə=iə ɛə=eə ɛː=eə eː=eɪ ɛɪ=eɪ ei=eɪ ai=aɪ ɑɪ=aɪ ʌɪ=aɪ au=aʊ ɑʊ=aʊ oɪ=ɔɪ
    ɔi=ɔɪ ou=əʊ aː=ɑː əː=ɜː æ=a ɑ=ɑː ɔ=ɔː u=uː ʉ=uː ɜ=ɜː ɝ=ɜːɹ ɚ=əɹ e=ɛ ɨ=ɪ ᵻ=ɪ ɘ=ə ɵ=ə ø=ɜː œ=ɜː
    y=uː ʏ=ʊ ɯ=uː ɤ=ʌ g=ɡ r=ɹ ɾ=ɹ ɻ=ɹ ʁ=ɹ ʀ=ɹ ɽ=ɹ ɫ=l ɬ=l ɭ=l ʎ=lj ɲ=nj ɳ=n ɱ=m ʍ=w ɥ=w ʋ=v β=v ɸ=f
    ç=h χ=x ɣ=ɡ ɦ=h ħ=h c=k q=k ɟ=ɡ ʈ=t ɖ=d ɕ=ʃ ʂ=ʃ ʑ=ʒ ʐ=ʒ ʝ=j ʧ=tʃ ʤ=dʒ ʦ=ts
    """.split()
)
_WRITTEN = re.compile("|".join(sorted({*_NEAREST, *PHONES[1:], "ɐ"}, key=len, reverse=True)) + "|.")
_SYLLABIC = re.compile("(.)[\u0329\u030d]")
_SILENT = "/[]().‿-ːˑʰʲʷˠˤʔʼ"

Phone = tuple[str, str]  # (stress mark, phone)
Sound = tuple[int, ...]  # indices of PHONES


def phones_of(slots: str) -> list[Phone]:
    """From espeak-ng's IPA. Spaces, punctuation and diacritics are left out."""
    return [(stress, "ə" if phone == "ɐ" else phone) for stress, phone in _SPOKEN.findall(slots)]


def sound_of(slots: str) -> Sound:
    return tuple(PHONES.index(phone) for _, phone in phones_of(slots))


def phone_at_slots(slots: str) -> list[int]:
    """For each symbol, the index of its phone; -1 where it has none. Stress goes with its vowel."""
    owners = [-1] * len(slots)
    for index, found in enumerate(_SPOKEN.finditer(slots)):
        owners[found.start() : found.end()] = [index] * len(found[0])
    return owners


def written(phones: Sequence[Phone]) -> str:
    """espeak-ng opens a word with "ɐ" where it has "ə" elsewhere."""
    slots = "".join(stress + phone for stress, phone in phones)
    return "ɐ" + slots[1:] if len(phones) > 1 and phones[0] == ("", "ə") else slots


def _word_from_ipa(word: str) -> str:
    phones: list[Phone] = []
    stress = ""
    for symbol in _WRITTEN.findall(word):
        if symbol in STRESSES:
            stress = symbol
        elif sounds := phones_of(_NEAREST.get(symbol, symbol)):
            for _, phone in sounds:  # a dictionary marks the syllable, and espeak-ng its vowel
                phones.append((stress if phone in VOWELS else "", phone))
                stress = "" if phone in VOWELS else stress
        elif symbol not in _SILENT:
            raise InvalidInputError(f"{symbol!r} is not a symbol of IPA that the voices can say")
    vowels = [at for at, (_, phone) in enumerate(phones) if phone in VOWELS]
    if vowels and not any(stress for stress, _ in phones):
        at = next((at for at in vowels if phones[at][1] not in WEAK_VOWELS), None)
        at = at if at is not None else next((v for v in vowels if phones[v][1] != "ə"), vowels[0])
        phones[at] = PRIMARY, phones[at][1]
    return written(phones)


def from_ipa(ipa: str) -> str:
    """Slots for IPA as dictionaries print it. With no stress mark, the first full vowel has it."""
    decomposed = unicodedata.normalize("NFD", ipa.replace("'", PRIMARY).replace(":", "ː"))
    decomposed = _SYLLABIC.sub(r"ə\1", decomposed.replace("c\u0327", "h"))
    plain = "".join(symbol for symbol in decomposed if not unicodedata.combining(symbol))
    if not (slots := " ".join(filter(None, map(_word_from_ipa, plain.split())))):
        raise InvalidInputError("the IPA holds no sound")
    return slots


def edit_distance(first: Sequence[object], second: Sequence[object]) -> int:
    row = list(range(len(second) + 1))
    for i, one in enumerate(first, 1):
        diagonal = row[0]
        row[0] = i
        for j, other in enumerate(second, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (one != other))
    return row[-1]
