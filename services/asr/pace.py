"""What a call has shown of how long its caller pauses."""

from antiphon.recognition.end_of_turn.text import holds_dictation

_AFTER_CUT_IN = 1.5  # times the pause that was taken for the end
_LEAST_AFTER_CUT_IN_MS, _MOST_MS = 1000, 2000
_CUT_IN_FADES, _PAUSE_FADES = 0.95, 0.7  # with each turn


class Pace:
    def __init__(self) -> None:
        self._gap_ms = 0.0  # between the last two utterances
        self._cut_ins = 0
        self._after_cut_in_ms = 0.0
        self._longest_pause_ms = 0.0  # in earlier turns

    @property
    def least_ms(self) -> float:
        """No turn of theirs should be ended by a shorter silence."""
        return max(self._after_cut_in_ms, self._longest_pause_ms)

    def utterance_started(self, gap_ms: float) -> None:
        self._gap_ms = gap_ms

    def utterance_ended(self, text: str, longest_pause_ms: float) -> None:
        self._after_cut_in_ms *= _CUT_IN_FADES
        self._longest_pause_ms *= _PAUSE_FADES
        if not holds_dictation(text):  # in which everyone pauses
            self._longest_pause_ms = max(
                self._longest_pause_ms, min(longest_pause_ms, _MOST_MS / 2)
            )

    def cut_in_on(self, times: int) -> bool:
        """So far in the call, as the gateway counts. Returns whether that is news."""
        if times <= self._cut_ins:
            return False
        self._cut_ins = times
        wanted = max(_AFTER_CUT_IN * self._gap_ms, _LEAST_AFTER_CUT_IN_MS)
        self._after_cut_in_ms = min(max(wanted, self._after_cut_in_ms), _MOST_MS)
        return True
