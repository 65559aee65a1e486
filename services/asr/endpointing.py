"""How long one stream waits, after a pause, for more to be said."""

from collections.abc import Awaitable, Callable

from antiphon.core.arrays import Floats
from antiphon.core.asr_settings import AsrSettings
from antiphon.core.spacing import word_count
from antiphon.recognition import end_of_turn
from antiphon.recognition.prosody import SUREST
from antiphon.recognition.turn_words import Verdict

from .cue import Cue
from .sentence_kinds import (
    breaks_off,
    changed_waits_ms,
    kind_of_wait,
    shortest_silence_ms,
    silence_needed_ms,
)

_SAME_WAIT_MS = 32
_INTERJECTION_WORDS, _INTERJECTION_CHANCE = 2, 0.3  # "Wait" or "Sorry" only takes the floor
_BROKEN_OFF_CHANCE = 0.1


class FixedWaits:
    """By the kind of sentence alone. Transcription uses them, having no reply to hurry for."""

    def __init__(self, settings: AsrSettings, patience: float) -> None:
        self._settings, self._patience = settings, patience
        self.shortest_ms = patience * shortest_silence_ms(settings)

    def likely_ms(self, text: str, hesitation_ms: float, language: str = "en") -> float:
        """At once, from the words."""
        return self._patience * silence_needed_ms(text, self._settings, hesitation_ms, language)

    async def needed_ms(
        self, text: str, hesitation_ms: float, audio: Floats, language: str = "en"
    ) -> float:
        return self.likely_ms(text, hesitation_ms, language)


class LearnedWaits:
    def __init__(
        self,
        settings: AsrSettings,
        patience: float,
        cue: Cue,
        words: Callable[[str, str], Verdict] | None,
        sound: Callable[[Floats], Awaitable[float]],
    ) -> None:
        """`words` takes the question and the answer, and is asked only of English."""
        self._patience, self._cue = patience, cue
        self._words, self._sound = words, sound
        self._overruled = changed_waits_ms(settings)
        self.shortest_ms = patience * min([end_of_turn.SHORTEST_WAIT_MS, *self._overruled.values()])

    def _wait_ms(self, text: str, hesitation_ms: float, sound: float, language: str) -> float:
        cue = self._cue
        readable = text and language == "en"
        verdict = self._words(cue.question, text) if self._words and readable else None
        chance = end_of_turn.chance_finished(text, verdict, sound, cue.expect, cue.asked)
        if cue.spoken_over and not cue.asked and 0 < word_count(text) <= _INTERJECTION_WORDS:
            chance = min(chance, _INTERJECTION_CHANCE)
        expected = end_of_turn.as_expected(text, cue.expect)
        if language != "en" and not expected and breaks_off(text, language):
            chance = min(chance, _BROKEN_OFF_CHANCE)
        wait = self._overruled.get(kind_of_wait(text, language), end_of_turn.wait_ms(chance))
        if expected:
            hesitation_ms = 0
        longest = self._overruled.get("unfinished_silence_ms", end_of_turn.LONGEST_WAIT_MS)
        return self._patience * max(wait, end_of_turn.after_hesitation_ms(hesitation_ms, longest))

    def likely_ms(self, text: str, hesitation_ms: float, language: str = "en") -> float:
        """At once, from the words, and if it sounds finished."""
        return self._wait_ms(text, hesitation_ms, SUREST, language)

    async def needed_ms(
        self, text: str, hesitation_ms: float, audio: Floats, language: str = "en"
    ) -> float:
        soonest = self._wait_ms(text, hesitation_ms, SUREST, language)
        latest = self._wait_ms(text, hesitation_ms, -SUREST, language)
        if latest - soonest < _SAME_WAIT_MS:  # the sound cannot matter, so its CPU time is saved
            return soonest
        return self._wait_ms(text, hesitation_ms, await self._sound(audio), language)


class ExactWait:
    """The one that a client has set."""

    def __init__(self, silence_ms: float) -> None:
        self.shortest_ms = silence_ms

    def likely_ms(self, text: str, hesitation_ms: float, language: str = "en") -> float:
        return self.shortest_ms

    async def needed_ms(
        self, text: str, hesitation_ms: float, audio: Floats, language: str = "en"
    ) -> float:
        return self.shortest_ms


Waits = FixedWaits | LearnedWaits | ExactWait
