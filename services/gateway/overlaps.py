"""Whether words said over a reply are meant for the agent. No models, no I/O and no clock."""

import re
from dataclasses import dataclass

_ASSENT = frozenset("huh mhm mmhmm aha yeah yep ok okay right sure".split())
_FILLERS = frozenset("uh uhh um umm hm hmm mm mmm ah oh ahem cough ha".split())
_INVITES = re.compile(r"\b(please|tell me|let me know|just say|go ahead)\b[^.!]*[.!]?\s*$", re.I)
_NEARBY_CHARS = 36  # about two seconds of speech
_ECHO_WORDS = 3
_ALL_ECHO, _MOSTLY_ECHO = 0.9, 0.6


@dataclass(frozen=True)
class Overlap:
    """What the agent was saying as the user spoke, and what the microphone made of it."""

    reply: str  # as far as it is written
    heard: int  # characters of it that have been played
    echo_share: float | None = None  # of the microphone's energy; None if it was not measured
    expects_answer: bool = False  # the application has said so

    @property
    def asking(self) -> bool:
        """A question has just ended, or is about to."""
        nearby = self.reply[max(0, self.heard - _NEARBY_CHARS) : self.heard + _NEARBY_CHARS]
        ending = len(self.reply) - self.heard <= _NEARBY_CHARS
        invites = ending and (self.expects_answer or bool(_INVITES.search(self.reply[-200:])))
        return invites or "?" in nearby or "？" in nearby

    @property
    def question(self) -> str:
        """The reply up to the end of what the user may be answering."""
        reach = self.heard + _NEARBY_CHARS
        if (mark := self.reply.rfind("?", max(0, self.heard - _NEARBY_CHARS), reach)) >= 0:
            return self.reply[: mark + 1]
        return self.reply[:reach]


def words_of(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def is_echo(text: str, overlap: Overlap) -> bool:
    """An answer may repeat the question's words, so the audio decides wherever it is known."""
    words = words_of(text)
    repeats = " ".join(words) in " ".join(words_of(overlap.reply))
    if overlap.echo_share is None:
        return repeats and len(words) >= _ECHO_WORDS and not overlap.asking
    return overlap.echo_share >= (_MOSTLY_ECHO if repeats else _ALL_ECHO)


def is_listening_noise(text: str, overlap: Overlap) -> bool:
    """ "Okay" is one in the middle of directions, and an answer at the end of a question."""
    words = set(words_of(text))
    assents = bool(words & _ASSENT) or {"mm", "hmm"} <= words
    return words <= _ASSENT | _FILLERS and not (assents and overlap.asking)
