"""The 15 Oculus mouth shapes, by IPA symbol. A symbol with none keeps the shape before it.

Capitals are Kokoro's own symbols, mostly for diphthongs.
"""

from .mandarin import TONES

VISEMES = {
    symbol: name
    for name, symbols in {
        "sil": "^$.,;:!?",
        "PP": "pbmβ",
        "FF": "fvɸʋ",
        "TH": "θð",
        "DD": "tdɾʔʈɖɽT",
        "kk": "kɡgŋhxɣχɰɴqcɟç",
        "CH": "ʃʒʧʤʨʥɕʂꭧ",
        "SS": "szʦʣS",
        "nn": "nlɫɲɳʎ",
        "RR": "ɹrɚɜʁɻ",
        "aa": "aɑæʌɐIW",
        "E": "eɛəɤᵊA",
        "ih": "iɪjᵻɨʝ",
        "oh": "oɔɒøœOQY",
        "ou": "uʊwyɥɯʏ",
    }.items()
    for symbol in symbols
}
STRESS_MARKS = "ˈˌ" + TONES  # their frames belong to the vowel that follows
