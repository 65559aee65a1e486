"""How Whisper differs from one language to another."""

import re

from ...text.languages import primary_language

AUTO = "auto"

_WHISPERS_CODES = {"nb": "no", "jv": "jw", "fil": "tl", "iw": "he", "cmn": "zh"}

# The most that ordinary speech needs; it is usually a little over half of this. Whisper's
# tokenizer has whole words for English, and spells Bengali out at two tokens a letter.
_TOKENS_PER_SECOND = {
    code: rate
    for rate, codes in {
        7: "en",
        14: "ar ba be bg fa he ja kk ko mk mn ps ru sd sr tg tt uk ur yi yo yue zh",
        20: "el",
        30: "hi hy mr ne sa ta th",
        60: "am as bn bo gu ka km kn lo ml my pa si te",
    }.items()
    for code in codes.split()
}
_OTHER_TOKENS_PER_SECOND = 11
_SEGMENT_TOKENS = 400  # of the decoder's 448, if the speech is at its densest
_LONGEST_SEGMENT_SECONDS = 20.0

# Unprompted, Whisper picks either script for Mandarin, and seldom punctuates it.
_SIMPLIFIED, _TRADITIONAL = "以下是普通话的句子。", "以下是普通話的句子。"
_TRADITIONAL_TAG = re.compile(r"[-_](hant|tw|hk|mo)\b", re.IGNORECASE)

# Whisper learned from subtitles, and writes their credits for a noise.
_CREDITS = re.compile(
    r"^(sub|sous|unter|sotto|legend).{0,60}amara\.org\W*$"
    r"|^sous-titr\w+ (réalisés? par|société radio|st'? ?\d)|^subtítulos (realizados )?por"
    r"|^untertitel(ung)? (im auftrag )?des zdf|^sottotitoli (creati|e revisione|a cura)"
    r"|^¡?suscr[ií]bete( al canal)?\W*$|^legendas pela comunidade|^продолжение следует\W*$"
    r"|^(редактор субтитров|субтитры (сделал|создавал))|^ご視聴ありがとうございました\W*$"
    r"|^字幕(by|由|志愿者|製作|制作)|^[请請]不吝[点點]|^(以下是)?普通[话話]的句子\W*$",
    re.IGNORECASE,
)


def whisper_code(tag: str) -> str:
    """ "pt" for "pt-BR"; "auto" and "" stay as they are."""
    code = primary_language(tag)
    return _WHISPERS_CODES.get(code, code)


def tokens_per_second(code: str) -> int:
    return _TOKENS_PER_SECOND.get(code, _OTHER_TOKENS_PER_SECOND)


def longest_segment_seconds(code: str) -> float:
    """The most speech whose text is sure to fit one pass of the decoder."""
    return min(_LONGEST_SEGMENT_SECONDS, _SEGMENT_TOKENS / tokens_per_second(code))


def style_prompt(tag: str) -> str:
    """Words to put before the speech, so that it is written as the language's readers expect."""
    if whisper_code(tag) != "zh":
        return ""
    return _TRADITIONAL if _TRADITIONAL_TAG.search(tag) else _SIMPLIFIED


def is_subtitle_credit(text: str) -> bool:
    return bool(_CREDITS.search(text))
