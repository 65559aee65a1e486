"""Text deltas, as an LLM writes them, to the words to say. It needs no phonemizer."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..core.spacing import join_words, spoken_words
from .context import NOTHING_SAID, Context, Said, UndecidedError
from .markup import Markup
from .rules import rules_for
from .ssml import Directive
from .tokens import Token, closing_mark, joined

SENTENCE_MARKS = frozenset(".?!")
LOST_THOUGHT = "Sorry, I lost my train of thought."
# Voices are trained on sentences of up to about 35 words. A longer one ends at its next
# comma or conjunction, and failing that anywhere.
LONG_SENTENCE, LONGEST_SENTENCE = 35, 45
_LIST_MARKER = re.compile(r"[-*+•>]|#{1,6}|\d{1,2}[.)]|\|.*")
_LOOK_BEHIND = 10  # tokens
LONGEST_BREAK = 10.0  # seconds, for all the breaks between two words
_SENTENCE_BREAK = 0.5  # seconds; a shorter `<break>` is a comma


@dataclass(frozen=True, eq=False)
class Sound:
    """How one word of a taught name is said."""

    ipa: str
    perturbation: NDArray[np.float32] | None = None  # [symbols, (lm, acoustic), phoneme_dim]
    continues: bool = False  # it follows the name's previous word with no space of its own


@dataclass(frozen=True)
class Reading:
    """A written token and how it is said. A pause on its own has no text and no words."""

    text: str
    start: int  # offset of `text` in the whole text, in code points
    spoken: str
    mark: str  # one of ".?!;:," or empty
    sounds: tuple[Sound, ...] = ()  # said in place of `spoken`
    pause: float = 0.0  # seconds of silence asked for after the mark, on a reading with no words


class Reader:
    """One text stream. A token comes out once white space follows it and its reading is sure.

    `language` is a tag such as "es-MX". With none, `english=False` only takes out markup.
    If reasoning never ends and nothing was said, `fallback` is, in readings with no text.
    The default one is said in the text's language.
    """

    def __init__(
        self, *, language: str = "", english: bool = True, fallback: str = LOST_THOUGHT
    ) -> None:
        self._language = language or ("en" if english else "und")
        self._rules = rules_for(self._language)
        self._fallback = fallback
        if fallback == LOST_THOUGHT:
            self._fallback = self._rules.lost_thought or fallback
        self._markup = Markup()
        self._splitter = self._rules.splitter()
        self._waiting: deque[Token] = deque()
        self._past: deque[Token] = deque(maxlen=_LOOK_BEHIND)
        self._last = NOTHING_SAID
        self._out: list[Reading] = []
        self._words = 0.0  # said in this sentence
        self._silence = 0.0  # seconds of breaks since the last word
        self._in_clause = False
        self._in_list_item = False
        self._may_have_ended = False
        self._has_spoken = False

    def push(self, delta: str) -> list[Reading]:
        self._take(self._splitter.push(self._markup.push(delta)))
        out, self._out = self._out, []
        return out

    def finish(self) -> list[Reading]:
        self._take(self._splitter.push(self._markup.finish()))
        self._take(self._splitter.finish())
        self._read_waiting(finished=True)
        if self._markup.in_reasoning and not self._has_spoken:
            self._has_spoken = True
            reader = Reader(language=self._language)
            readings = reader.push(self._fallback) + reader.finish()
            return [replace(reading, text="", start=0) for reading in readings]
        if self._out and not self._out[-1].mark:
            self._out[-1] = replace(self._out[-1], mark=".")
            self._words = 0
        self._pause(".")
        out, self._out = self._out, []
        return out

    def _take(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            self._waiting.append(self._rules.prepare(token))
            self._read_waiting(finished=False)

    def _read_waiting(self, finished: bool) -> None:
        while self._waiting:
            token = self._waiting[0]
            self._break_before(token)
            if token.directive:
                self._obey(self._waiting.popleft(), token.directive)
                continue
            if token.newlines and self._in_list_item and token.shown in "-*+•>":
                self._waiting.popleft()
                continue
            context = Context(
                self._past, self._waiting, finished, self._last, self._rules.day_first
            )
            try:
                said = self._rules.read(context)
            except UndecidedError:
                return
            if said.next_words is not None:
                self._say(self._waiting.popleft(), Said(said.words, stop="abbreviates"))
                said = replace(said, words=said.next_words)
            for _ in range(said.tokens - 1):
                first = self._waiting.popleft()
                self._waiting[0] = joined(first, self._waiting[0])
            self._say(self._waiting.popleft(), said)

    def _take_break(self, token: Token, seconds: float) -> None:
        written = closing_mark(token.trail)
        seconds = min(seconds, LONGEST_BREAK - self._silence)
        if seconds < _SENTENCE_BREAK or not self._has_spoken:
            self._pause(written or ("," if seconds else ""))
            return
        self._silence += seconds
        past, last = self._past.copy(), self._last
        self._emit(Reading("", 0, "", written if written in SENTENCE_MARKS else ".", pause=seconds))
        if written not in SENTENCE_MARKS:  # "The code is <break/> 5082" is still a code
            self._past, self._last = past, last

    def _obey(self, token: Token, directive: Directive) -> None:
        if directive.kind == "break":
            self._take_break(token, directive.seconds)
            return
        if directive.kind == "sub":
            words = self._read_alone(directive.value)
        else:
            words = self._rules.say_as(token.core, directive)
        if directive.kind == "say-as" and not words:
            words = self._read_alone(token.core)
        possessive = "'s" if words and token.trail.startswith("'s") else ""
        self._say(token, Said(words + possessive))

    def _read_alone(self, text: str) -> str:
        """By the usual rules, as one run of words with a comma for each pause."""
        reader = Reader(language=self._language, fallback="")
        readings = reader.push(text) + reader.finish()
        words = join_words(reading.spoken + ("," if reading.mark else "") for reading in readings)
        return re.sub(r"(?: *,)+(?= |$)", ",", words).strip(", ")

    def _break_before(self, token: Token) -> None:
        """Runs again for a token that was held back, and then does nothing new."""
        if token.newlines:
            marker = bool(_LIST_MARKER.fullmatch(token.shown))
            # One line break before a lower-case word is only wrapped prose.
            if marker or self._in_list_item or token.newlines > 1 or not token.shown[:1].islower():
                self._pause(".")
            self._in_list_item = marker
        if self._may_have_ended and self._rules.opens_sentence(token):
            self._pause(".")
        if self._words >= LONG_SENTENCE and token.core in self._rules.conjunctions:
            self._pause(".")
        self._may_have_ended = False

    def _say(self, token: Token, said: Said) -> None:
        trail = token.trail
        if said.stop != "ends" and trail.startswith("."):
            trail = trail[1:]
            self._may_have_ended = said.stop == "either" and not closing_mark(trail)
        mark = closing_mark(trail if token.core else token.lead.strip(">") + trail) or said.mark
        if said.pause_before:
            self._pause(",")
        self._past.append(token)
        self._last = said
        if not said.words:
            self._pause(mark)
            return
        self._words += spoken_words(said.words)
        if mark not in SENTENCE_MARKS and self._words >= (
            LONG_SENTENCE if mark else LONGEST_SENTENCE
        ):
            mark = "."
        self._has_spoken = True
        self._silence = 0.0
        self._emit(Reading(token.text, token.start, said.words, mark))

    def _pause(self, mark: str) -> None:
        if mark and self._words and (self._in_clause or mark in SENTENCE_MARKS):
            self._emit(Reading("", 0, "", mark))

    def _emit(self, reading: Reading) -> None:
        self._out.append(reading)
        self._in_clause = not reading.mark
        if reading.mark in SENTENCE_MARKS:
            self._words = 0
            self._past.clear()
            self._last = NOTHING_SAID
