"""How long one stream waits, after a pause, for more to be said."""

from collections.abc import Awaitable, Callable

from antiphon.core.settings import AsrSettings
from antiphon.recognition import end_of_turn
from antiphon.recognition.features import Floats
from antiphon.recognition.prosody import SUREST
from antiphon.recognition.turn_words import Verdict

from .cue import Cue
from .endpointing import changed_waits_ms, kind_of_wait, shortest_silence_ms, silence_needed_ms

_SAME_WAIT_MS = 32
_INTERJECTION_WORDS, _INTERJECTION_CHANCE = 2, 0.3  # "Wait" or "Sorry" only takes the floor


class FixedWaits:
    """By the kind of sentence alone. Transcription uses them, having no reply to hurry for."""

    def __init__(self, settings: AsrSettings, patience: float) -> None:
        self._settings, self._patience = settings, patience
        self.shortest_ms = patience * shortest_silence_ms(settings)

    def likely_ms(self, text: str, hesitation_ms: float) -> float:
        """At once, from the words."""
        return self._patience * silence_needed_ms(text, self._settings, hesitation_ms)

    async def needed_ms(self, text: str, hesitation_ms: float, audio: Floats) -> float:
        return self.likely_ms(text, hesitation_ms)


class LearnedWaits:
    def __init__(
        self,
        settings: AsrSettings,
        patience: float,
        cue: Cue,
        words: Callable[[str, str], Verdict] | None,
        sound: Callable[[Floats], Awaitable[float]],
    ) -> None:
        """`words` takes the question and the answer, and is None for other languages."""
        self._patience, self._cue = patience, cue
        self._words, self._sound = words, sound
        self._overruled = changed_waits_ms(settings)
        self.shortest_ms = patience * min([end_of_turn.SHORTEST_WAIT_MS, *self._overruled.values()])

    def _wait_ms(self, text: str, hesitation_ms: float, sound: float) -> float:
        cue = self._cue
        verdict = self._words(cue.question, text) if self._words and text else None
        chance = end_of_turn.chance_finished(text, verdict, sound, cue.expect, cue.asked)
        if cue.spoken_over and not cue.asked and 0 < len(text.split()) <= _INTERJECTION_WORDS:
            chance = min(chance, _INTERJECTION_CHANCE)
        wait = self._overruled.get(kind_of_wait(text), end_of_turn.wait_ms(chance))
        if end_of_turn.as_expected(text, self._cue.expect):
            hesitation_ms = 0
        longest = self._overruled.get("unfinished_silence_ms", end_of_turn.LONGEST_WAIT_MS)
        return self._patience * max(wait, end_of_turn.after_hesitation_ms(hesitation_ms, longest))

    def likely_ms(self, text: str, hesitation_ms: float) -> float:
        """At once, from the words, and if it sounds finished."""
        return self._wait_ms(text, hesitation_ms, SUREST)

    async def needed_ms(self, text: str, hesitation_ms: float, audio: Floats) -> float:
        soonest, latest = (self._wait_ms(text, hesitation_ms, sound) for sound in (SUREST, -SUREST))
        if latest - soonest < _SAME_WAIT_MS:  # the sound cannot matter, so its CPU time is saved
            return soonest
        return self._wait_ms(text, hesitation_ms, await self._sound(audio))


Waits = FixedWaits | LearnedWaits
