"""Whether words said over a reply are meant for the agent. No models, no I/O and no clock."""

import re
from dataclasses import dataclass

import regex

from antiphon.core.spacing import UNSPACED
from antiphon.recognition.end_of_turn.text import QUESTION_MARKS, last_sentences
from antiphon.text.languages import primary_language
from antiphon.text.lexicon import Phrases, lexicon_of, lower_words

# Whisper writes these in any language.
_ASSENT = Phrases(
    "huh,mhm,mmhmm,aha,yeah,yep,yup,ok,okay,right,alright,all right,i see,sure".split(",")
)
_FILLERS = Phrases("uh uhh um umm hm hmm mm mmm ah oh ahem cough ha".split())
_OPENERS = Phrases("um umm er erm well but so no sorry actually i".split())
_STOPS = Phrases(["stop", "wait", "hold on", "hang on"])
_INVITES = re.compile(r"\b(please|tell me|let me know|just say|go ahead)\b[^.!]*[.!]?\s*$", re.I)
_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|(?:[^\W{UNSPACED}]|')+")
# About two seconds of speech.
_NEARBY_CHARS = {"zh": 10, "yue": 10, "ja": 14, "ko": 16}
_USUAL_NEARBY_CHARS = 36
_ALL_ECHO, _MOSTLY_ECHO = 0.9, 0.6


@dataclass(frozen=True)
class Overlap:
    """What the agent was saying as the user spoke, and what the microphone made of it."""

    reply: str  # as far as it is written
    heard: int  # characters of it that have been played
    echo_share: float = 0.0  # of the microphone's energy
    expects_answer: bool = False  # the application has said so
    language: str = "en"  # the call's

    @property
    def _nearby(self) -> int:
        return _NEARBY_CHARS.get(primary_language(self.language), _USUAL_NEARBY_CHARS)

    @property
    def _question_end(self) -> int:
        """Just after a question mark near the place that is being played; 0 if there is none."""
        start, end = max(0, self.heard - self._nearby), self.heard + self._nearby
        return 1 + max(self.reply.rfind(mark, start, end) for mark in QUESTION_MARKS)

    @property
    def _invites(self) -> bool:
        last_words = lower_words(last_sentences(self.reply, 1))
        invitations = lexicon_of(self.language).invitations
        return bool(_INVITES.search(self.reply[-200:]) or invitations.spans(last_words))

    @property
    def asking(self) -> bool:
        """A question has just ended, or is about to."""
        ending = len(self.reply) - self.heard <= self._nearby
        return bool(self._question_end) or (ending and (self.expects_answer or self._invites))

    @property
    def question(self) -> str:
        """The reply up to the end of what the user may be answering."""
        return self.reply[: self._question_end or self.heard + self._nearby]


def words_of(text: str) -> list[str]:
    """In a script with no spaces, each character is one."""
    return _WORD.findall(text.lower())


def holds_floor(text: str) -> bool:
    """Whether it opens as a turn does, and not as a listener's noise."""
    return bool(_OPENERS.length_at(lower_words(text)))


def says_stop(text: str) -> bool:
    return bool(_STOPS.spans(lower_words(text)[:3]))


def is_echo(text: str, overlap: Overlap) -> bool:
    """An answer may repeat the question's words, so the audio decides."""
    repeats = " ".join(words_of(text)) in " ".join(words_of(overlap.reply))
    return overlap.echo_share >= (_MOSTLY_ECHO if repeats else _ALL_ECHO)


def is_listening_noise(text: str, overlap: Overlap) -> bool:
    """ "Okay" is one in the middle of directions, and an answer at the end of a question."""
    lexicon = lexicon_of(overlap.language)
    words = lower_words(text)
    assent = _ASSENT | lexicon.assents
    is_number = len(words) == 1 and words[0] in lexicon.numbers  # "um" in Portuguese
    answers = is_number or bool(assent.spans(words)) or {"mm", "hmm"} <= {*words}
    is_noise = not (assent | _FILLERS | lexicon.fillers).others(words)
    return is_noise and not (answers and overlap.asking)
