"""Cuts streamed text where its language changes, so that each run can have a voice that speaks it.

It decides word by word, so the runs cannot depend on where the deltas were cut.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import regex

from .markup import Markup, Piece
from .scripts import HAN, KANA, LATIN, script_of, scripts_of, usual_language
from .ssml import Directive
from .tokens import MAX_FORCED_CHARS, MAX_TOKEN_CHARS, WIDE_MARKS
from .word_evidence import CANDIDATES, WORD, evidence, frequencies

# Our voice cannot start on fewer letters than the first, so holding those back costs no time.
# From there to the second it may be about to start, and nothing is held back.
_FREE_LETTERS, _STARTED_LETTERS = 5, 16
_LONGEST_HOLD = 8  # words
_FOREIGN_WORDS = 3  # in Latin letters; fewer are a name or a term in, say, Mandarin
_GREEK_WORD = 3  # letters; fewer are symbols, as in "ΔT"
# Evidence is log10 of a likelihood ratio.
_SUSPECT = 1.0  # words are held back
_AT_OPENING = 2.0  # the language changes, if the voice can wait no longer
_AT_CLAUSE = 4.0  # it changes at the start of a clause
_IN_CLAUSE = 12.0  # or anywhere else, where "crème de la crème" is English
_CLEAR_LEAD = 1.5  # over the next best language
_PRIOR = 0.3  # what each candidate gives up to the one before it
_ENDS_SENTENCE = regex.compile(r"""(?:[.!?。！？।][\p{Pe}\p{Pf}"'*_]*\s*|[\n\f])$""")
_ENDS_CLAUSE = regex.compile(r"""[,:;，、：；—"”»)][*_]*\s*$""")
_OPENS_QUOTATION = regex.compile(r"""[*_]*["“«„¿¡]""")
# Shift JIS has some of these, but Japanese does not.
_ONLY_CHINESE = frozenset("几个很們沒它她吧呢")
_ADDRESS = regex.compile(r"://|www\.|\w[@_]\w")


@dataclass(frozen=True)
class Run:
    language: str
    text: str


@dataclass
class _Word:
    """Up to the next white space, or the next Chinese character or kana. It may have no letters."""

    written: str = ""
    shown: str = ""

    @property
    def script(self) -> str:
        scripts = [script for script in map(script_of, self.shown) if script]
        if scripts.count("Grek") < _GREEK_WORD:
            scripts = [script for script in scripts if script != "Grek"]
        if _ADDRESS.search(self.shown) and set(scripts) == {LATIN}:
            return ""
        return next((script for script in scripts if script != LATIN), LATIN if scripts else "")


def _encodes(text: str, *codecs: str) -> bool:
    return any(text.encode(codec, "ignore").decode(codec) == text for codec in codecs)


class LanguageSplitter:
    """One text stream, which starts in `language`. The runs' texts add up to all of it.

    A script that the language lacks always starts a run. With `by_words`, so do the words of
    another language in Latin letters, and Chinese and Japanese are told apart.
    """

    def __init__(self, language: str, by_words: bool) -> None:
        self._own = self._language = language
        self._by_words = by_words
        self._candidates = [language] if LATIN in scripts_of(language) else []  # in Latin letters
        if by_words and (not self._candidates or frequencies(language)):
            self._candidates += [name for name in CANDIDATES if name != language]
        self._markup = Markup()
        self._in_element = False
        self._alias = ""  # of the `<sub>` that is open
        self._word = _Word()
        self._held: list[_Word] = []
        self._held_script = ""
        self._out: list[Run] = []
        self._scores: dict[str, float] = {}  # for other languages, since the last word against all
        self._letters = 0  # so far; a whole sentence counts as enough to start on
        self._has_released = False  # any letters
        self._opens_clause = True  # the next word does
        self._from_clause_start = True  # the scores count from one
        self._after_capital = False

    def push(self, delta: str) -> list[Run]:
        return self._runs(self._markup.push(delta), last=False)

    def finish(self) -> list[Run]:
        return self._runs(self._markup.finish(), last=True)

    def _runs(self, pieces: Iterable[Piece], last: bool) -> list[Run]:
        for piece in pieces:
            if isinstance(piece, Directive):
                self._direct(piece)
            else:
                self._add(*piece)
        if last:
            self._end_word()
            self._settle()
        out, self._out = self._out, []
        groups = itertools.groupby(out, key=lambda run: run.language)
        return [Run(language, "".join(run.text for run in runs)) for language, runs in groups]

    def _direct(self, directive: Directive) -> None:
        """An SSML element is one word, so that no cut falls inside it."""
        if directive.kind == "silent":
            self._word.written += directive.value
        elif directive.kind == "end":
            self._word.shown += self._alias
            self._in_element, self._alias = False, ""
        else:
            self._in_element = True
            self._alias = directive.value if directive.kind == "sub" else ""

    def _add(self, written: str, shown: str) -> None:
        word = self._word
        word.written += written
        word.shown += "" if self._alias else shown
        if self._in_element and len(word.written) < 2 * MAX_FORCED_CHARS:
            return
        self._in_element, self._alias = False, ""
        stands_alone = script_of(shown) in (HAN, KANA) or (shown and shown in WIDE_MARKS)
        if shown.isspace() or stands_alone or len(word.shown) >= MAX_TOKEN_CHARS:
            self._end_word()

    def _end_word(self) -> None:
        word, self._word = self._word, _Word()
        script = word.script
        if script and self._held_script not in ("", script):
            self._meet(script)
        if not self._held and _OPENS_QUOTATION.match(word.shown):
            self._opens_clause = True
        self._held.append(word)
        self._held_script = script or self._held_script
        self._letters += sum(map(str.isalnum, word.shown))
        if script == LATIN:
            self._weigh(word)
        has_letters = bool(self._held_script) or not self._opens_clause  # unlike a list's "1."
        ends_sentence = has_letters and bool(_ENDS_SENTENCE.search(word.shown))
        if ends_sentence or len(self._held) >= _LONGEST_HOLD or not self._can_wait():
            self._settle()
        elif language := self._sure_language():
            self._release(language)
        if ends_sentence:
            self._letters += _STARTED_LETTERS
            self._scores, self._after_capital = {}, False
        if script or ends_sentence:
            self._opens_clause = ends_sentence
        self._opens_clause |= bool(_ENDS_CLAUSE.search(word.shown))

    def _meet(self, script: str) -> None:
        """Decides about the words that are held, since the next one is in another script."""
        if self._held_script == HAN and script in (KANA, "Hang"):
            return
        if self._held_script == LATIN and LATIN not in scripts_of(self._language):
            self._scores = {}
            self._release(self._language)
        else:
            self._settle()

    def _can_wait(self) -> bool:
        if self._held_script == HAN and self._language != "zh":
            return True  # a Japanese voice waits for the kana too, and others have nothing to say
        free = _FREE_LETTERS - (self._held_script == HAN)  # Mandarin looks three characters ahead
        return not free <= self._letters < _STARTED_LETTERS

    def _sure_language(self) -> str:
        """Of the words that are held. Empty while later words may tell more."""
        script, known = self._held_script, scripts_of(self._language)
        if not script:  # a number at the start of a clause goes with the words after it
            has_figures = any(char.isalnum() for word in self._held for char in word.shown)
            return "" if self._opens_clause and has_figures else self._language
        if script == HAN:
            is_open = HAN not in known or self._opens_clause or len(self._held) > 1
            return "" if is_open and (self._by_words or HAN not in known) else self._language
        if script != LATIN:
            return self._language_of(script)
        best, score, lead = self._best()
        if LATIN not in known:
            if not best or self._held[-1].shown.endswith(tuple(WIDE_MARKS)):
                return self._language
            return best if self._latin_words() >= _FOREIGN_WORDS else ""
        if score >= self._needed() and lead >= _CLEAR_LEAD:
            return best
        is_opening = self._from_clause_start and not _ENDS_CLAUSE.search(self._held[-1].shown)
        is_open = bool(best) and score > (-_SUSPECT if is_opening else _SUSPECT)
        return "" if is_open else self._language

    def _latin_words(self) -> int:
        return sum(word.script == LATIN for word in self._held)

    def _settle(self) -> None:
        """Releases the words that are held, on what is known now."""
        script = self._held_script
        if script != LATIN:
            self._release(self._language_of(script) if script else self._language)
            return
        best, score, _ = self._best()
        if LATIN not in scripts_of(self._language):
            count = self._latin_words()
            is_phrase = count > 1 and (self._from_clause_start or best == self._own)
            self._release(
                best if best and (count >= _FOREIGN_WORDS or is_phrase) else self._language
            )
            return
        is_all = self._from_clause_start and self._letters < _STARTED_LETTERS
        needed = _AT_OPENING if is_all or best == self._own else self._needed()
        self._release(best if score >= needed else self._language)

    def _language_of(self, script: str) -> str:
        known = [name for name in (self._language, self._own) if script in scripts_of(name)]
        if script != HAN or (known and not self._by_words):
            return known[0] if known else usual_language(script)
        text = "".join(char for word in self._held for char in word.shown if script_of(char) == HAN)
        is_chinese = _encodes(text, "gb2312", "big5")
        is_japanese = _encodes(text, "shift_jis") and _ONLY_CHINESE.isdisjoint(text)
        if is_chinese != is_japanese and known[:1] in ([], ["ja"], ["zh"]):
            return "zh" if is_chinese else "ja"
        return known[0] if known else "zh"

    def _weigh(self, word: _Word) -> None:
        if self._opens_clause and len(self._held) == 1 and self._best()[1] < _SUSPECT:
            self._scores = {}
        if not self._scores:
            self._from_clause_start = self._opens_clause
        if len(self._candidates) < 2:
            return
        against = self._language if self._language in self._candidates else self._candidates[0]
        others = [name for name in self._candidates if name != against]
        for text in WORD.findall(word.shown.replace("’", "'")):
            is_capital = text[0].isupper() and text != "I"
            is_name = (is_capital and not self._opens_clause) or (len(text) > 1 and text.isupper())
            if is_name and self._after_capital and self._best()[0] != "de":  # "Los Angeles"
                self._scores = dict.fromkeys(self._scores, 0.0)
            if not is_name and not any(map(str.isdecimal, word.shown)):
                for name, more in evidence(text, against, others).items():
                    self._scores[name] = self._scores.get(name, 0.0) + more
            self._after_capital = is_capital

    def _best(self) -> tuple[str, float, float]:
        """The likeliest other language in Latin letters, its score, and its lead over the next."""
        scores = dict(self._scores)
        if self._language not in self._candidates and self._candidates:
            scores[self._candidates[0]] = _SUSPECT
        ranked = sorted(
            (
                (score - _PRIOR * self._candidates.index(name), name)
                for name, score in scores.items()
            ),
            reverse=True,
        )
        if not ranked:
            return "", 0.0, 0.0
        best = ranked[0][1]
        return best, scores[best], ranked[0][0] - ranked[1][0] if len(ranked) > 1 else _CLEAR_LEAD

    def _needed(self) -> float:
        return _AT_CLAUSE if self._from_clause_start or self._best()[0] == self._own else _IN_CLAUSE

    def _release(self, language: str) -> None:
        if language != self._language or self._best()[1] <= 0:
            self._scores = {}
        if language != self._language and self._has_released:
            self._letters += _STARTED_LETTERS  # the run that ends here is said at once
        self._has_released |= bool(self._held_script)
        self._language = language
        if text := "".join(word.written for word in self._held):
            self._out.append(Run(language, text))
        self._held, self._held_script = [], ""
