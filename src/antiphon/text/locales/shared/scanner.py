"""Reads a locale's tokens: gathers a bounded stretch of text, and tries the shared rules on it."""

import bisect
import functools
import itertools
import unicodedata
from collections.abc import Callable, Sequence

import regex

from ....core.spacing import join_words
from ...context import Context, Said, UndecidedError
from ...script_tokens import ScriptSplitter
from ...ssml import Directive
from ...tokens import Token, TokenSplitter, closing_mark
from ..plain import MARKDOWN, PlainRules, web_address
from . import calendar, codes, words
from .language import Language
from .matching import Found, Place, compiled
from .quantities import Quantities
from .say_as import say_forced

# The look-ahead ends at punctuation, after so many words in a row, or after so many tokens.
WORDS_AHEAD, TOKENS_AHEAD = 3, 16
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['-][\p{L}\p{M}]+)*")
_LITERAL = regex.compile(r"[\p{L}\p{M}\u200c\u200d]+(?:['.-][\p{L}\p{M}]+)*(?:'(?=\d))?|(?s:.)")
_ROMAN = regex.compile(r"[IVX]+(?:e|er|re|ème|ᵉ)?")
_SIGN_IN_FRONT = regex.compile(r"(?:\(|(?<![~#>])[~<>#])$")
_FIGURE = regex.compile(r"(?![0-9])\d|[¼-¾⅐-⅞]")
_SILENT = regex.compile(r"[\p{P}<>~^`|→←⇒]")
_PAUSES = ",;:—)!?"


def _plain_figure(match: regex.Match) -> str:
    if match[0].isdecimal():
        return str(int(match[0]))
    return " " + unicodedata.normalize("NFKD", match[0]).replace("⁄", "/")


def _figures(text: str) -> str:
    return _FIGURE.sub(_plain_figure, text).strip()


def _plain(text: str) -> str:
    return _figures(MARKDOWN.sub(" ", text))


@functools.lru_cache(maxsize=1024)
def _view(lead: str, core: str, trail: str) -> tuple[str, str]:
    """What the rules see of a token: its body, and the punctuation after that."""
    if not core and lead in ("*", "<", ">", "~"):
        return lead, ""
    sign = _SIGN_IN_FRONT.search(lead) if core else None
    body = (sign[0] if sign else "") + _plain(core)
    return body, "".join(char for char in trail if char in ".,;:!?)")


def _text_of(tokens: Sequence[Token]) -> tuple[str, list[int]]:
    """Also where each token's body ends."""
    text, ends = "", []
    for token in tokens:
        body, trail = _view(token.lead, token.core, token.trail)
        text += (" " if token.gap and text else "") + body
        ends.append(len(text))
        text += trail
    return text, ends


def _tidy(spoken: str) -> str:
    spoken = regex.sub(r"(?: ?,)+", ",", " ".join(spoken.split())).strip(", ")
    return join_words(spoken.replace("' ", "'").split())


class Scanner(PlainRules):
    def __init__(self, language: Language) -> None:
        self.conjunctions = language.conjunctions
        self.day_first = language.day_first
        self.lost_thought = language.lost_thought
        self._language = language
        quantities = Quantities(language)
        abbreviations = words.Abbreviations(language)

        def bound(
            rule: Callable[[Language, Place], Found | None],
        ) -> Callable[[Place], Found | None]:
            return functools.partial(rule, language)

        self._for_figures = (
            language.read_own,
            bound(calendar.read_date),
            bound(calendar.read_time),
            bound(codes.read_phone),
            bound(codes.read_code),
            quantities.read_fraction,
            quantities.read,
        )
        self._for_the_rest = (
            language.read_own,
            bound(codes.read_phone),
            quantities.read_range_sign,
            quantities.read,
            quantities.read_per,
            abbreviations.read,
            calendar.ShortNames(language).read,
            bound(words.read_roman),
            bound(words.read_sign),
        )
        short_names = () if language.by_character else (*language.months, *language.weekdays)
        dotted = (*language.units, *language.scales, *language.currencies)
        self._dotted = {*abbreviations.openings, *short_names}
        self._dotted |= {symbol[:-1].lower() for symbol in dotted if symbol.endswith(".")}

    def splitter(self) -> TokenSplitter:
        return ScriptSplitter(self._language.by_character)

    def prepare(self, token: Token) -> Token:
        return self._language.prepare(token)

    def opens_sentence(self, token: Token) -> bool:
        return self._language.opens_sentence(token.core)

    def say_as(self, text: str, directive: Directive) -> str:
        text = "_".join(map(_plain, text.split("_")))
        return self._read_all(Place("", say_forced(self._language, text, directive)))

    def read(self, context: Context) -> Said:
        token = context.token
        if self._is_ordinary(token):
            return self._read_word(context)
        if address := web_address(token.core):
            return Said(_tidy(codes.say_address(self._language, _figures(address))))
        text, ends = _text_of(self._look_ahead(context))
        before = _text_of(context.past)[0] + (" " if token.gap and context.past else "")
        place = Place(before, text, bool(token.newlines))
        needs_gap = text[:1].isdecimal() and place.follows(self._language.runs_into)
        spoken, count, at = [], 1, 0
        found = Found("", 0)
        while at < ends[count - 1]:
            found = self._read_next(place, ends[count - 1] - at)
            spoken.append(found.words)
            place = place.skip(found.length)
            at += found.length
            count = max(count, self._tokens_up_to(at, text, ends))
        said = _tidy(" ".join(spoken))
        is_dash = bool(token.core) and not token.core.strip("-:*") and not said
        mark = "," if is_dash or found.words.endswith(",") else ""
        took_stop = at > ends[count - 1] and text[ends[count - 1]] == "."
        stop = found.stop if took_stop else "ends"
        pause_before = bool(needs_gap) or spoken[:1] == [","]
        return Said(said, stop=stop, mark=mark, pause_before=pause_before, tokens=count)

    def _tokens_up_to(self, at: int, text: str, ends: list[int]) -> int:
        """How many tokens the first `at` characters reach into."""
        return min(bisect.bisect_left(ends, len(text[:at].rstrip(" .,;:!?)"))) + 1, len(ends))

    def _is_ordinary(self, token: Token) -> bool:
        """No rule starts at it, so it need not wait."""
        core = token.core
        if not _WORD.fullmatch(core) or _ROMAN.fullmatch(core) or core == "x":
            return False
        is_short = core.lower().partition("-")[0] in self._dotted or self._is_initial(token)
        is_short |= token.trail.startswith(".") and self._language.keeps_stop(core)
        return not is_short and core not in self._language.currencies

    def _is_initial(self, token: Token) -> bool:
        return len(token.core) == 1 and token.core.isascii() and token.trail.startswith(".")

    def _read_word(self, context: Context) -> Said:
        word, count = context.token.core, 1
        pattern = compiled(self._language.word)
        while pattern.fullmatch(word) and not context.waiting[count - 1].trail:
            following = context.ahead(distance=count)
            if following.gap or following.lead or not following.core:
                break
            if not pattern.fullmatch(word + following.core):
                break
            word += following.core
            count += 1
        return Said(word, tokens=count)

    def _goes_on(self, token: Token) -> bool:
        """Whether an expression may go on past the token's punctuation."""
        core = token.core
        if not closing_mark(token.trail):
            return True
        if token.trail == ")":
            return core[-1:].isdecimal() and "(" in token.shown
        if token.trail == ":":
            return core.lower() in self._dotted
        last = core.lstrip("0123456789").lower()
        is_short = last in self._dotted or (self._is_initial(token) and core.isalpha())
        is_short |= last in ("a", "p") or self._language.keeps_stop(core)  # "5p. m."
        return token.trail in (".", ".:") and is_short

    def _look_ahead(self, context: Context) -> list[Token]:
        """It depends only on the tokens, never on how many have arrived."""
        tokens = [context.token]
        in_a_row = 0
        arrived = itertools.islice(context.waiting, 1, None)
        while len(tokens) < TOKENS_AHEAD and in_a_row < WORDS_AHEAD and self._goes_on(tokens[-1]):
            token = next(arrived, None)
            if token is None and not context.finished:
                raise UndecidedError
            if token is None or token.newlines or token.directive:
                break
            tokens.append(token)
            in_a_row = in_a_row + 1 if _WORD.fullmatch(token.core) else 0
        return tokens

    def _read_next(self, place: Place, room: int) -> Found:
        """Only a rule may read more than `room` characters, and so take in later tokens."""
        if place.text[0] == " ":
            return Found("", 1)
        rules = self._for_figures if place.text[0].isdecimal() else self._for_the_rest
        for rule in rules:
            if found := rule(place):
                if not found.reread:
                    return found
                return Found(self._read_all(place.with_text(found.words)), found.length)
        literal = _LITERAL.match(place.text, endpos=room)[0]
        if literal in _PAUSES:
            return Found(",", 1)
        return Found("" if _SILENT.fullmatch(literal) and literal != "%" else literal, len(literal))

    def _read_all(self, place: Place) -> str:
        spoken = []
        place = place.with_text(" ".join(place.text.split()))
        while place.text:
            found = self._read_next(place, len(place.text))
            spoken.append(found.words)
            place = place.skip(found.length)
        return _tidy(" ".join(spoken))
