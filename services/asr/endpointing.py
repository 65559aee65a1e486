"""How long a silence must last to end an utterance. A stream has one of three policies.

Each has `shortest_ms`, the least that it can ask for; `likely_ms`, which answers at once and
assumes that the speech sounds finished; and `needed_ms`, the decision.
"""

import re
from collections.abc import Awaitable, Callable

from antiphon.core.arrays import Floats
from antiphon.core.asr_settings import AsrSettings
from antiphon.core.spacing import word_count
from antiphon.recognition.end_of_turn import decision as end_of_turn
from antiphon.recognition.end_of_turn.decision import Pause
from antiphon.recognition.end_of_turn.prosody import SUREST
from antiphon.recognition.end_of_turn.words import TurnVerdict

from .cue import Cue
from .sentence_kinds import breaks_off, sentence_kind

_SAME_WAIT_MS = 32
_INTERJECTION_WORDS = 2  # "Wait" or "Sorry" only takes the floor
_INTERJECTION_CHANCE = 0.3
_BARE_NO = re.compile(r"(?i)(no|nope|nah|non|nein|não)\W*")  # its reason often follows a pause
_ANYTHING_ELSE = re.compile(r"(?i)\b(anything else|algo más|autre chose)\b[^.?]*\?\s*$")
_BROKEN_OFF_CHANCE = 0.05


class FixedWaits:
    """By the kind of sentence alone. Transcription uses them, having no reply to hurry for."""

    def __init__(self, settings: AsrSettings, patience: float) -> None:
        self._patience = patience
        self._waits_ms = {
            "question": settings.question_silence_ms,
            "request": settings.request_silence_ms,
            "statement": settings.statement_silence_ms,
            "unfinished": settings.unfinished_silence_ms,
        }
        finished = ("question", "request", "statement")
        self.shortest_ms = patience * min(self._waits_ms[kind] for kind in finished)

    def likely_ms(self, pause: Pause, language: str) -> float:
        wait = self._waits_ms[sentence_kind(pause.text, language)]
        least = end_of_turn.after_hesitation_ms(pause.hesitation_ms, self._waits_ms["unfinished"])
        return self._patience * max(wait, least)

    async def needed_ms(self, pause: Pause, audio: Floats, language: str) -> float:
        return self.likely_ms(pause, language)


class LearnedWaits:
    """By the end-of-turn models: one for the words, which knows only English, and one for sound."""

    def __init__(
        self,
        patience: float,
        cue: Cue,
        words: Callable[[str, str], TurnVerdict],
        sound: Callable[[Floats], Awaitable[float]],
    ) -> None:
        """`words` takes the question and the answer."""
        self._patience = patience
        self._cue = cue
        self._words = words
        self._sound = sound
        self.shortest_ms = patience * end_of_turn.SHORTEST_WAIT_MS

    def _wait_ms(self, pause: Pause, sound: float, language: str) -> float:
        cue = self._cue
        text = pause.text
        if end_of_turn.as_expected(text, cue.listening_for):
            return self.shortest_ms
        verdict = self._words(cue.question, text) if text and language == "en" else None
        chance = end_of_turn.chance_finished(pause, verdict, sound, cue.listening_for, cue.asked)
        if self._only_opens(text):
            chance = min(chance, _INTERJECTION_CHANCE)
        if language != "en" and breaks_off(text, language):
            chance = min(chance, _BROKEN_OFF_CHANCE)
        return self._patience * end_of_turn.wait_ms(chance, pause)

    def _only_opens(self, text: str) -> bool:
        cue = self._cue
        if cue.spoken_over and not cue.asked:
            return 0 < word_count(text) <= _INTERJECTION_WORDS
        return bool(_BARE_NO.fullmatch(text)) and not _ANYTHING_ELSE.search(cue.question)

    def likely_ms(self, pause: Pause, language: str) -> float:
        return self._wait_ms(pause, SUREST, language)

    async def needed_ms(self, pause: Pause, audio: Floats, language: str) -> float:
        soonest = self._wait_ms(pause, SUREST, language)
        latest = self._wait_ms(pause, -SUREST, language)
        if latest - soonest < _SAME_WAIT_MS:  # the sound cannot matter, so its CPU time is saved
            return soonest
        return self._wait_ms(pause, await self._sound(audio), language)


class ExactWait:
    """The one that a client has set."""

    def __init__(self, silence_ms: float) -> None:
        self.shortest_ms = silence_ms

    def likely_ms(self, pause: Pause, language: str) -> float:
        return self.shortest_ms

    async def needed_ms(self, pause: Pause, audio: Floats, language: str) -> float:
        return self.shortest_ms


Waits = FixedWaits | LearnedWaits | ExactWait
