"""Text to phonemes, as a voice says it before it is taught anything."""

from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.pronunciation.entries import MAX_SLOTS
from antiphon.pronunciation.phones import from_ipa, phones_of
from antiphon.text.phonemes.frontend import FrontEnd
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import VoiceFolder


def default_slots(text: str, voice: VoiceFolder) -> str:
    ids = voice.manifest.phoneme_ids
    symbols = {index: symbol for symbol, index in ids.items()}
    front_end = FrontEnd(ids, voice.manifest.espeak_voice)
    words = front_end.push(text) + front_end.finish()
    said = "".join(symbols[index] for word in words for index in word.phonemes)
    return " ".join(said.translate(dict.fromkeys(map(ord, "^$.,;:?!"), " ")).split())


def spelled_slots(lesson: Lesson, voice: VoiceFolder) -> str:
    """Of a lesson with no recording. In "shiv-AWN", capitals are not letters to spell out."""
    if lesson.ipa:
        slots = from_ipa(lesson.ipa)
    else:
        text = lesson.respelling
        slots = default_slots(text if text.isupper() else text.lower(), voice)
    if not phones_of(slots):
        raise InvalidInputError("the respelling has nothing that the voice can say")
    if len(slots) > MAX_SLOTS:
        raise LimitError(f"that is more than {MAX_SLOTS} phonemes")
    return slots
