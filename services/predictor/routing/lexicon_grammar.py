"""A language other than English, read by its lists of words. What they do not settle, it drops."""

import contextlib
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from num2words import num2words

from antiphon.core.accents import without_accents
from antiphon.core.settings import SpeculationSettings
from antiphon.core.spacing import word_count
from antiphon.text.lexicon import WORD, Phrases, lexicon_of, lower_words
from antiphon.tools.words import Clause, RequestWord
from antiphon.v1.tools_pb2 import ToolCall

from .clauses import lows, phrase
from .grammar import Grammar

# A mark as the router knows it. The first kind that is found counts.
_MARKS = (
    ("?", re.compile("[?？؟]")),
    (",", re.compile(r"\.\.\.|…")),
    ("!", re.compile("[!！]")),
    (".", re.compile(r"[。।۔]|\.(?=\W|$)")),
    (";", re.compile("[;；]")),
    (",", re.compile("[,，、،:：—¿¡]")),
)
_JOINS = re.compile(r"[-./@&+・]| [&+] ")  # as in "Saint-Malo"
_UNSPACED_LANGUAGES = frozenset("ja km lo my th yue zh".split())
_LONGEST_DETAIL = 4  # words
_STEM_LETTERS = 5
_DEFAULTS = SpeculationSettings()


def _spelled_numbers(code: str) -> dict[tuple[str, ...], int]:
    """From 0 to 100. Chinese writes them as Japanese does."""
    spelled = dict(lexicon_of(code).numbers)
    with contextlib.suppress(NotImplementedError):
        spelled |= {num2words(n, lang="ja" if code == "zh" else code): n for n in range(101)}
    return {tuple(lower_words(without_accents(words))): value for words, value in spelled.items()}


def _runs(words: Clause, wanted: Callable[[RequestWord], bool]) -> list[slice]:
    runs = []
    for is_wanted, group in itertools.groupby(range(len(words)), lambda at: wanted(words[at])):
        places = list(group)
        if is_wanted:
            runs.append(slice(places[0], places[-1] + 1))
    return runs


def _is_name(word: RequestWord) -> bool:
    return word.text[0].isupper()


class LexiconGrammar(Grammar):
    def __init__(self, code: str) -> None:
        self._lexicon = lexicon = lexicon_of(code)
        self._unspaced = code in _UNSPACED_LANGUAGES
        self.longest_value = 12 if self._unspaced else 8
        self._numbers = _spelled_numbers(code)
        self._requests = lexicon.asking | lexicon.commands
        self._openers = lexicon.courtesies | lexicon.conjunctions | lexicon.fillers
        self._markers = lexicon.corrections | lexicon.withdrawals
        self._dangling = lexicon.articles | lexicon.prepositions | lexicon.never_last
        self._function_words = self._dangling | lexicon.conjunctions | lexicon.function_words

    def words(self, text: str) -> Clause:
        text = unicodedata.normalize("NFC", text).replace("’", "'")
        matches = list(WORD.finditer(text))
        words: Clause = []
        gap = " "
        for match, following in itertools.zip_longest(matches, matches[1:]):
            before = gap if not gap or _JOINS.fullmatch(gap) else " "
            if self._unspaced and words and words[-1].mark:
                before = ""
            gap = text[match.end() : following.start() if following else None]
            is_join = following and _JOINS.fullmatch(gap)
            mark = next((m for m, pattern in _MARKS if not is_join and pattern.search(gap)), "")
            words.append(RequestWord(match[0], match[0].casefold(), mark, before))
        return words

    def _segments(self, words: Clause) -> Iterator[tuple[Clause, str]]:
        """(words, "corrected" or "withdrawn" for the markers before them, if any)."""
        said = lows(words)
        kind = ""
        start = at = 0
        while at < len(words):
            length = self._markers.length_at(said, at)
            marker = said[at : at + length]
            withdraws = bool(length) and self._lexicon.withdrawals.length_at(marker) == length
            after_marker = bool(kind) and at == start
            opened = not at or after_marker or bool(words[at - 1].mark)
            closed = bool(length) and (at + length == len(words) or words[at + length - 1].mark)
            # "No" alone is far more often part of the request.
            is_plain = length > 1 + self._unspaced and marker[0] not in self._lexicon.negations
            if length and opened and (closed or after_marker or (is_plain and not withdraws)):
                if not after_marker:
                    yield words[start:at], kind
                    kind = ""
                kind = "withdrawn" if withdraws else kind or "corrected"
                start = at = at + length
            else:
                at += 1
        yield words[start:], kind

    def _split(self, words: Clause, settings: SpeculationSettings) -> list[Clause]:
        """At a sentence's end, and at a conjunction before a request: not in "sal y limón"."""
        conjunctions = self._lexicon.conjunctions
        if settings.conjunctions != _DEFAULTS.conjunctions:
            conjunctions |= Phrases(settings.conjunctions)
        said = lows(words)
        clauses: list[Clause] = []
        for at, word in enumerate(words):
            mark = words[at - 1].mark if at else ""
            is_new = not at or bool(mark and mark in settings.sentence_marks)
            if not is_new and (length := conjunctions.length_at(said, at)):
                is_new = bool(self.bare(clauses[-1])) and self._starts_anew(
                    clauses[-1], said[at + length : at + length + 12]
                )
            if is_new:
                clauses.append([])
            clauses[-1].append(word)
        return clauses

    def _starts_anew(self, clause: Clause, rest: list[str]) -> bool:
        if not rest or self._unspaced or self._requests.length_at(rest):
            return True
        topics = self._lexicon.topics.values()
        return all(any(t.spans(said) for t in topics) for said in (lows(clause), rest[:5]))

    def _stale(self, request: Clause, detail: Clause) -> list[slice]:
        """The places in `request` of things of the same kind as `detail`."""
        said, new = lows(request), lows(detail)
        days = self._lexicon.days
        if not days.others(new):
            return days.spans(said) or [slice(len(said), len(said))] * (not self._unspaced)
        if self.number(detail) is not None:
            articles = self._lexicon.articles
            return _runs(request, lambda w: w.low not in articles and self.number([w]) is not None)
        names = [run for run in _runs(request, _is_name) if run.start]
        if all(map(_is_name, detail)):
            return names
        if new[0] in self._lexicon.prepositions and len(new) > 1:
            inner = self._stale(request, detail[1:])
            leads = [at for at in inner if said[at.start - 1] in self._lexicon.prepositions]
            added = [at for at in inner if at.start == len(said)]
            return [slice(at.start - 1, at.stop) for at in leads] or added or inner
        return []

    def _amended(self, request: Clause, change: Clause) -> Clause | None:
        detail = self.bare(change)
        if self._unspaced and (content := self.content(detail)):  # "明天呢", "明日です"
            detail = detail[: max(at for at, w in enumerate(detail) if w is content[-1]) + 1]
        if not 0 < word_count(phrase(detail)) <= _LONGEST_DETAIL:
            return None
        if not (stale := self._stale(request, detail)):
            return None
        start, stop = stale[-1].start, stale[-1].stop
        first = replace(detail[0], before=request[start].before if start < stop else " ")
        amended = [*request[:start], first, *detail[1:], *request[stop:]]
        unmarked = [replace(word, mark="") for word in amended]
        return [*unmarked[:-1], replace(amended[-1], mark="?" * self.asks(request))]

    def meant(self, words: Clause, settings: SpeculationSettings) -> list[Clause]:
        clauses: list[Clause] = []
        for segment, kind in self._segments(words):
            new = self._split(segment, settings)
            if kind == "withdrawn":
                clauses = []
            elif kind and clauses:
                stale = clauses.pop()
                if new and (amended := self._amended(stale, new[0])):
                    new[0] = amended
            clauses += new
        return clauses

    def bare(self, clause: Clause) -> Clause:
        said = lows(clause)
        start, end = 0, len(clause)
        while length := self._openers.length_at(said, start):
            start += length
        while length := self._lexicon.courtesies.length_at_end(said[start:end]):
            end -= length
        return clause[start:end]

    def search_query(self, clause: Clause, topic: str = "") -> Clause:
        return self.bare(clause)

    def asks(self, clause: Clause) -> bool:
        return clause[-1].mark == "?" or bool(self._lexicon.asking.spans(lows(clause)))

    def content(self, words: Sequence[RequestWord]) -> Clause:
        accented = [word.text.casefold() for word in words]  # "té" is not "te"
        return [words[at] for at in self._function_words.others(accented)]

    def may_be_whole(self, query: Clause) -> bool:
        is_long = word_count(phrase(self.content(query))) > 1
        return is_long and not self._dangling.length_at_end(lows(query))

    def may_match_loosely(self, clause: Clause) -> bool:
        """Only with a list of function words can the others be told from them."""
        return bool(self._lexicon.topics) and not self._lexicon.negations.spans(lows(clause))

    def forms(self, words: Clause) -> list[Clause]:
        """With articles first, since "El Paso" and "una" may be the value."""
        plain = [replace(word, low=without_accents(word.low)) for word in words]
        articles = self._lexicon.articles
        return [
            plain,
            [p for p, word in zip(plain, words, strict=True) if word.low not in articles],
        ]

    def spelling(self, text: str) -> list[str]:
        return lower_words(without_accents(text))

    def stems(self, words: Sequence[RequestWord]) -> set[str]:
        return {without_accents(word.low)[:_STEM_LETTERS] for word in self.content(words)}

    def number(self, words: Sequence[RequestWord]) -> int | float | None:
        """ "12,5", "treinta y uno", or digits read out one by one."""
        said = tuple(without_accents(word.low) for word in words)
        if said in self._numbers:
            return self._numbers[said]
        if len(said) == 1 and re.fullmatch(r"-?\d{1,3}([.,]\d{3})+", said[0]):  # thousands
            return int(re.sub("[.,]", "", said[0]))
        if len(said) == 1 and re.fullmatch(r"-?\d{1,15}[.,]\d+", said[0]):
            return float(said[0].replace(",", "."))
        values = [self._numbers.get((word,), word) for word in said]
        if any(isinstance(value, int) and value > 9 for value in values):
            return None
        digits = "".join(map(str, values))
        return int(digits) if re.fullmatch(r"-?\d{1,18}", digits) else None

    def follow_up(self, clause: Clause, previous: ToolCall) -> Clause | None:
        opening = self._lexicon.follow_ups.length_at(lows(clause))
        if not opening and clause[-1].mark != "?":
            return None
        return self._amended(self.words(previous.query), clause[opening:])
