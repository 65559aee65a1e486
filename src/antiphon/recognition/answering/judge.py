"""Who has picked up, by their words, their timing and the beep. It has no clock but the audio's.

A stretch is all that they say up to a silence in which they seem to wait. One that is plainly a
person's is found at once. Otherwise the silence tells: a machine goes on, or beeps.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...core.spacing import joined
from ...v1.common_pb2 import Transcript
from ..end_of_turn.text import QUESTION_MARKS
from .beep import Beep
from .words import Chances, chances

PERSON = "person"

# Seconds of silence after which they are taken to be waiting.
_UNSPOKEN_WAIT = 2.5  # from the pick-up
_PERSON_WAIT, _DOUBT_WAIT = 1.2, 2.2
_MACHINE_WAITS = {"voicemail": 3.0, "menu": 2.0, "queue": 1.5, "screener": 1.5}
_BEEP_WAIT, _LONE_BEEP_WAIT = 0.2, 1.5  # a PBX may beep before a person speaks
_LONGEST_STRETCH = 45  # a menu may start again with no pause
# "Hello?" may be a recording's, so whatever soon follows a person's words is judged too.
_PROBATION = 2.5

_PLAINLY_PERSON, _DOUBTFUL, _LIKELY_MACHINE, _PLAINLY_MACHINE = 0.8, 0.25, 0.5, 0.9
_MARGIN = 0.45  # of a machine's chance over a person's: to mistake a person is worse
_TERSE_SECONDS, _TERSE_MARGIN = 1.5, 0.7  # as for a name, which is easily misheard
_SHORT_SECONDS = 3.0  # of speech. A person mostly says less, and a machine more
_MONOLOGUE_SECONDS, _MONOLOGUE_SHARES = (_SHORT_SECONDS, 7.0), (0, 0.8)
_GOES_ON_SECONDS = 1.5  # of silence, after which speech is no answer to our greeting yet
_RINGING_HZ = 380, 490  # a line that rings on sounds like a low beep
_BEEP_OVERLAP = 0.5  # the recogniser may count a beep as the end of the speech
_BEEPS_REMEMBERED = 16


@dataclass(frozen=True)
class Finding:
    kind: str  # "person", or a machine of `Chances`; empty if nobody has spoken
    said: list[Transcript]
    at: float
    waits: bool  # for us to speak or to press a key

    @property
    def text(self) -> str:
        return _text_of(self.said)


def _text_of(said: list[Transcript]) -> str:
    return joined(words.text for words in said)


def _machine_chance(said: list[Transcript], words: Chances) -> float:
    """Words that anyone might say are a machine's if they go on for long, and ask nothing."""
    if said[-1].text.endswith(QUESTION_MARKS):
        return words.machine
    seconds = sum(each.end - each.start for each in said)
    share = float(np.interp(seconds, _MONOLOGUE_SECONDS, _MONOLOGUE_SHARES))
    return words.machine + share * words.opener


class Judge:
    def __init__(self) -> None:
        self.kind = ""  # as last found
        self._waits = False
        self._speaking = False
        self._said: list[Transcript] = []  # the open stretch
        self._answered: list[Transcript] = []  # a person's, while on probation
        self._words = chances("")  # of both together
        self._cuts_in = False  # its last utterance alone is plainly a person's
        self._quiet_since = 0.0
        self._beeps: deque[Beep] = deque(maxlen=_BEEPS_REMEMBERED)
        self._settles_at = math.inf

    @property
    def is_machine(self) -> bool:
        return self.kind not in ("", PERSON)

    @property
    def waits(self) -> bool:
        """Whether the agent may start to speak."""
        return self._waits and not self._said and (self.kind == PERSON or not self._speaking)

    def is_settled(self, position: float) -> bool:
        """A person has the line, and nothing more need be judged."""
        return position >= self._settles_at and not (self._speaking or self._said)

    @property
    def due(self) -> float:
        """When the silence will tell something, if it lasts."""
        if self._speaking:
            return math.inf
        if beep := self._beep():
            return beep.end + (_BEEP_WAIT if self._said or self.kind else _LONE_BEEP_WAIT)
        return self._silence_ends()

    def expects_person(self, text: str) -> bool:
        """Whether a reply to these words is worth starting early."""
        return not self.is_machine and chances(text).machine < _DOUBTFUL

    def beeped(self, beep: Beep) -> None:
        """It may be told ahead of the speech before it."""
        self._beeps.append(beep)

    def speech_started(self) -> None:
        self._speaking = True

    def heard(self, words: Transcript, at: float) -> Finding | None:
        """An utterance's final, with no text if it was only a noise."""
        self._speaking = False
        if not words.text or any(self._is_only(beep, words) for beep in self._beeps):
            return None
        self._said.append(words)
        self._quiet_since = words.end
        self._words = chances(_text_of(self._answered + self._said))
        may_cut_in = len(self._said) > 1 and self.kind not in ("menu", "screener")
        self._cuts_in = may_cut_in and chances(words.text).person >= _PLAINLY_PERSON
        if self._is_plainly_person():
            return self._find(PERSON, at, waits=True)
        if self._words.machine < _PLAINLY_MACHINE or self._cuts_in:
            return None
        is_endless = words.end - self._said[0].start > _LONGEST_STRETCH
        return self._find(self._words.likeliest_machine, at, waits=is_endless)

    def reached(self, position: float) -> Finding | None:
        """All speech before `position` has been told."""
        if (at := self.due) > position:
            return None
        if beep := self._beep():
            self._quiet_since = beep.end + _BEEP_OVERLAP + _BEEP_WAIT  # so that it counts once
            asks_who = self._said and self._words.screener > max(_DOUBTFUL, self._words.voicemail)
            return self._find("screener" if asks_who else "voicemail", at, waits=True)
        return self._find(self._kind_after_silence(), at, waits=True)

    @property
    def _machine(self) -> float:
        return _machine_chance(self._answered + self._said, self._words)

    @staticmethod
    def _is_only(beep: Beep, words: Transcript) -> bool:
        return beep.start - _BEEP_OVERLAP <= words.start and words.end <= beep.end + _BEEP_OVERLAP

    def _is_plainly_person(self) -> bool:
        if self.kind == PERSON:
            goes_on = self._said[0].start - self._answered[-1].end < _GOES_ON_SECONDS
            alone = chances(_text_of(self._said))
            return alone.person >= _PLAINLY_PERSON or (self._machine < _DOUBTFUL and not goes_on)
        is_short = self._said[-1].end - self._said[0].start < _SHORT_SECONDS
        is_question = self._said[-1].text.endswith(QUESTION_MARKS)
        return self._words.person >= _PLAINLY_PERSON and (is_short or is_question)

    def _silence_ends(self) -> float:
        if not self._said:
            return math.inf if self.kind or self._waits else _UNSPOKEN_WAIT
        if self._cuts_in or self._machine < _DOUBTFUL:
            return self._quiet_since + _PERSON_WAIT
        if self._machine < _LIKELY_MACHINE:
            return self._quiet_since + _DOUBT_WAIT
        return self._quiet_since + _MACHINE_WAITS[self._words.likeliest_machine]

    def _kind_after_silence(self) -> str:
        if not self._said:
            return ""
        if self._cuts_in:
            self._said = self._said[-1:] if self.is_machine else self._said
            return PERSON
        if self.kind == PERSON:  # who may well talk at length by now
            is_machine = self._words.machine >= _PLAINLY_MACHINE
        else:
            is_terse = self._said[-1].end - self._said[0].start < _TERSE_SECONDS
            margin = _TERSE_MARGIN if is_terse else _MARGIN
            is_machine = self._machine - self._words.person >= margin
        if is_machine:
            return self._words.likeliest_machine
        if self.is_machine and self._words.closing > self._words.person + self._words.opener:
            return "voicemail" if self.kind == "voicemail" else "queue"
        return PERSON

    def _beep(self) -> Beep | None:
        """The one that ends what was said, if it can be a cue to speak."""
        for beep in self._beeps:
            follows = beep.end > self._quiet_since - _BEEP_OVERLAP
            if follows and beep.start < self._silence_ends() and self._is_cue(beep):
                return beep
        return None

    def _is_cue(self, beep: Beep) -> bool:
        has_words = bool(self._answered or self._said)
        if self.kind == "voicemail" or (has_words and self._words.voicemail > _LIKELY_MACHINE):
            return True
        if _RINGING_HZ[0] <= beep.hertz <= _RINGING_HZ[1]:
            return False
        if self.kind == PERSON:  # a line that is recorded may beep
            return bool(self._said) or self._words.person < _PLAINLY_PERSON
        return has_words or not self.kind

    def _find(self, kind: str, at: float, waits: bool) -> Finding:
        said = self._said if kind == PERSON else self._answered + self._said
        self._answered = self._answered + said if kind == PERSON else []
        self._said = [] if waits else said
        self._settles_at = at + _PROBATION if kind == PERSON else math.inf
        self._waits = waits and kind != "queue"
        self.kind = kind
        return Finding(kind, list(said), at, self._waits)
