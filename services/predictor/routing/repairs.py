"""What a speaker meant after correcting a request, withdrawing it or following it up."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from antiphon.core.settings import SpeculationSettings
from antiphon.tools import english
from antiphon.tools.english import FUNCTION_WORDS, PREPOSITIONS
from antiphon.tools.words import Clause, RequestWord

from .clauses import TOPIC_NOUNS, lows, opens_request, split
from .markers import read_markers

_PLACE_PREPOSITIONS = frozenset({"in", "at", "near", "around"})
_GENERIC_NOUNS = TOPIC_NOUNS | frozenset(
    "game match share restaurant exchange cost worth open close doing going like trading play "
    "playing win won leave status time tickets nearby".split()
)
_CONTENT_NOUNS = frozenset("weather forecast traffic news flight flights train trains bus".split())
_WANTS = re.compile(
    r"((what|how) about|try|(i|we)( really)? (want|wanted|need|needed)|(i|we)'d (prefer|like)) "
)
_LONGEST_REPAIR = 8  # words; more is a new request
_LONGEST_DETAIL = 3  # words, as in "scratch that, Milan"; more is a reason


def _is_time(word: RequestWord) -> bool:
    return word.low in english.DAYS or word.low in english.DAY_PARTS


def _is_number(word: RequestWord) -> bool:
    return word.low in english.NUMBERS or word.low in english.SCALES or word.low[-1].isdigit()


def _is_name(word: RequestWord) -> bool:
    return word.text[0].isupper() and word.low not in FUNCTION_WORDS and not _is_time(word)


def _is_specific(word: RequestWord) -> bool:
    generic = word.low in FUNCTION_WORDS or word.low in _GENERIC_NOUNS
    return not (generic or _is_time(word) or word.low in english.TIME_MODIFIERS)


def _last_run(words: Clause, wanted: Callable[[RequestWord], bool], start: int = 0) -> slice | None:
    end = next((at + 1 for at in reversed(range(start, len(words))) if wanted(words[at])), None)
    if end is None:
        return None
    begin = end - 1
    while begin > start and wanted(words[begin - 1]):
        begin -= 1
    return slice(begin, end)


def _time_span(words: Clause) -> slice | None:
    """With the words that lead into it: "for this weekend"."""
    if (run := _last_run(words, _is_time)) is None:
        return None
    begin = run.start
    for leading in (english.TIME_MODIFIERS | {"the"}, {"on", "for", "in", "at", "over"}):
        begin -= begin > 0 and words[begin - 1].low in leading
    return slice(begin, run.stop)


def _phrases(words: Clause) -> Iterator[slice]:
    """Stretches that start at a preposition or a time."""
    time = _time_span(words) or slice(0, 0)
    cuts = {at for at, word in enumerate(words) if word.low in PREPOSITIONS}
    cuts = {at for at in cuts if not time.start < at < time.stop}
    edges = sorted({0, len(words), time.start, time.stop, *cuts})
    return map(slice, edges, edges[1:])


def same_kind(request: Clause, piece: Clause) -> slice | None:
    """The words of `request` that `piece` surely replaces; an empty slice where it adds to them."""
    end = slice(len(request), len(request))
    if _time_span(piece) == slice(0, len(piece)):
        only_part_of_day = len(piece) > 1 and piece[0].low == "in"  # "in the morning"
        return end if only_part_of_day else _time_span(request) or end
    if (first := piece[0].low) in PREPOSITIONS:
        alike = _PLACE_PREPOSITIONS | {"for"} if first in _PLACE_PREPOSITIONS else {first}
        spans = [at for at in _phrases(request) if request[at][0].low in alike]
        return next((at for at in reversed(spans) if at != _time_span(request)), end)
    kinds: list[Callable[[RequestWord], bool]] = [
        _is_number,
        lambda word: word.low in english.CURRENCIES,
        lambda word: word.low in _CONTENT_NOUNS,
    ]
    nouns = [word for word in piece if word.low not in english.ARTICLES]
    for kind in kinds:
        if nouns and all(map(kind, nouns)) and (run := _last_run(request, kind)):
            return run
    said = lows(request)
    for offset, word in enumerate(piece):  # "chicken soup, no, tomato soup"
        if word.low in said and word.low not in FUNCTION_WORDS:
            at = len(said) - 1 - said[::-1].index(word.low)
            begin = at
            while offset and begin > 1 and _is_specific(request[begin - 1]):
                begin -= 1
            stop = at + 1
            while stop < len(said) and stop - at < len(piece) - offset:
                if said[stop] in FUNCTION_WORDS or _is_time(request[stop]):
                    break
                stop += 1
            return slice(begin, stop)
    return None


def _likeliest(request: Clause, piece: Clause) -> slice | None:
    names = _last_run(request, _is_name, 1) if any(map(_is_name, piece)) else None
    whom = next((at for at in _phrases(request) if lows(request[at][:2]) == ["for", "my"]), None)
    return names or _last_run(request[: whom and whom.start], _is_specific, 1)


def amend(request: Clause, change: Clause) -> Clause | None:
    """`request` with the details in `change` put in; None if they have no place in it."""
    if not 0 < len(change) <= _LONGEST_REPAIR or opens_request(change):
        return None
    for piece in (change[at] for at in _phrases(change)):
        if not any(word.low not in FUNCTION_WORDS for word in piece):
            return None
        if (span := same_kind(request, piece) or _likeliest(request, piece)) is None:
            return None
        if span.start and request[span.start - 1].low in english.ARTICLES:
            piece = piece[piece[0].low in english.ARTICLES :]
        request = [*request[: span.start], *piece, *request[span.stop :]]
    return [replace(word, mark="") for word in request]


def _is_remark(clause: Clause) -> bool:
    """A statement that asks for nothing: "we have run out"."""
    said = [word.low for word in clause if word.low not in english.FILLERS]
    asks = {"want", "need", "looking", "like", "wondering", "wonder"} & {*said}
    return bool(said) and said[0] in english.SUBJECTS | {"my"} and not asks


def _detail_in_remark(request: Clause, remark: Clause) -> Clause:
    """ "Venice" of "it's Venice we're going to"; "a tablet" of "a tablet would be better"."""
    if _is_remark(remark):
        for kind in (_is_name, _is_time):
            if _last_run(request, kind, 1) and (run := _last_run(remark, kind, 1)):
                return remark[run]
        return []
    verb = next((at for at, word in enumerate(remark) if word.low in english.AUXILIARIES), 0)
    return [] if opens_request(remark) else remark[:verb]


def _corrected(request: Clause, change: Clause) -> Clause:
    change = [word for word in change if word.low not in ("instead", "please")]
    said = lows(change)
    if "not" in said:  # "not Boston, Denver", or "Denver, not Boston"
        at = said.index("not")
        stop = next((i + 1 for i in range(at, len(change)) if change[i].mark), len(change))
        wrong = set(said[at + 1 : stop]) - FUNCTION_WORDS
        if wrong and wrong <= {*lows(request)}:
            change = change[:at] + change[stop:]
            span = _last_run(request, lambda word: word.low in wrong)
            if span and change and not opens_request(change) and change[0].low not in PREPOSITIONS:
                return [*request[: span.start], *change, *request[span.stop :]]
    if wanted := _WANTS.match(" ".join(lows(change)) + " "):
        return amend(request, change[wanted[0].count(" ") :]) or change
    if detail := _detail_in_remark(request, change):
        return amend(request, detail) or change
    if {"them", "it", "that"} & {*lows(change)}:
        return change  # "no, keep them" is about the request, and no part of it
    return amend(request, change) or change


def _bare_no_corrects(before: Clause, after: Clause) -> bool:
    """ "in Boston no Denver" is a correction, and "a cake with no eggs" is not."""
    if not before or not after or before[-1].low in FUNCTION_WORDS:
        return False
    if opens_request(after) or same_kind(before, after[next(_phrases(after))]):
        return True
    last = before[list(_phrases(before))[-1]]
    return last[0].low in _PLACE_PREPOSITIONS | {"to", "from"} or (
        _is_name(after[0]) and any(map(_is_name, before[1:]))
    )


def _denies(before: Clause, ahead: Clause) -> bool:
    """As in "to Berlin, not Berlin, Munich"."""
    denied = {*lows(ahead[1:3])} - FUNCTION_WORDS
    return bool(ahead[0].low == "not" and before[-1].mark and denied & {*lows(before[-12:])})


def _segments(words: Clause) -> Iterator[tuple[Clause, bool, bool]]:
    """(words, they follow a withdrawal, they run on from it with no pause), cut at markers."""
    segment: Clause = []
    withdrawn = runs_on = False
    at = 0
    while at < len(words):
        end, withdraws = read_markers(words, at, partial(_bare_no_corrects, segment[-12:]))
        if end == at:
            if segment and _denies(segment, words[at : at + 4]):
                yield segment, withdrawn, runs_on
                segment, withdrawn, runs_on = [], False, False
            segment.append(words[at])
            at += 1
        else:
            dangling = bool(segment) and segment[-1].low in ("but", "or", "and", "so")
            yield segment[: len(segment) - dangling], withdrawn, runs_on
            segment, withdrawn, runs_on, at = [], withdraws, not words[end - 1].mark, end
    yield segment, withdrawn, runs_on


def was_corrected(words: Clause) -> bool:
    return len(list(_segments(words))) > 1


def meant(words: Clause, settings: SpeculationSettings) -> list[Clause]:
    """The clauses that still stand. One that corrects an earlier turn starts with "and"."""
    clauses: list[Clause] = []
    lapsed: Clause = []  # a request that a remark took the place of, and that may yet be amended
    for number, (segment, withdrawn, runs_on) in enumerate(_segments(words)):
        new = split(segment, settings)
        first = new[0] if new else []
        named = {*lows(first)} - FUNCTION_WORDS
        if withdrawn and runs_on and first and not opens_request(first):  # "forget the weather"
            kept = [clause for clause in clauses if not named & {*lows(clause)}]
            if kept != clauses or first[0].low == "the" or first[0].low.endswith("ing"):
                clauses = (kept if kept != clauses else clauses[:-1]) + new[1:]
                continue
        if number and not clauses:
            if first and not withdrawn and not opens_request(first):
                new[0] = [RequestWord("and", "and"), *first]
        elif withdrawn and _is_remark(first) and (detail := _detail_in_remark(clauses[-1], first)):
            renamed = any(map(_is_name, detail)) and first[1].low in ("going", "flying", "heading")
            clauses = [amend(clauses[-1], detail) or []] if renamed else []
        elif withdrawn and (not first or opens_request(first) or len(first) > _LONGEST_DETAIL):
            clauses = []
        elif number and not first:
            clauses.pop()
        elif number:
            # The correction belongs to the last request that it shares a word with, or the last.
            requests = [at for at, clause in enumerate(clauses) if not _is_remark(clause)]
            shared = [at for at in requests if named & {*lows(clauses[at])}]
            target = (shared or requests or [-1])[-1]
            old = lapsed if lapsed and not requests else clauses[target]
            clauses[target] = _corrected(old, new.pop(0))
            lapsed = old if _is_remark(clauses[target]) else []
        for clause in new:
            if clauses and clause[-1].low == "instead":
                while len(clauses) > 1 and (_is_remark(clauses[-1]) or len(clauses[-1]) == 1):
                    clauses.pop()
                clause = _corrected(clauses.pop(), clause)
            clauses.append(clause)
    return [clause for clause in clauses if clause]
