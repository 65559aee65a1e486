"""A request to the calls that it needs, in the order asked."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from antiphon.core.settings import SpeculationSettings
from antiphon.tools import english
from antiphon.tools.corrections import Tagger
from antiphon.tools.identity import DOCUMENT_SEARCH, SEARCHES, WEB_SEARCH, call_key
from antiphon.tools.specs import Signature
from antiphon.tools.topics import Classifier
from antiphon.tools.words import Clause
from antiphon.v1.predictor_pb2 import Part
from antiphon.v1.tools_pb2 import ToolCall

from .clauses import phrase
from .examples import ExampleMatcher
from .grammar import ENGLISH, Grammar
from .repairs import was_corrected
from .tagged import repaired

MAX_CALLS = 8  # in one turn
_LONGEST_CLAUSE = 50  # words; more is a speech, and no query
_WORDS_READ = 200  # at the end of a turn; bounds the time that a long one takes
_LEAST_WHOLENESS = 0.25
_LEAST_COVERAGE = 0.6  # of a query's terms, by one passage of the documents


@dataclass
class Routing:
    parts: list[Part]
    last_is_open: bool = False  # the last call's clause is the one being said
    last_may_be_whole: bool = False


def _written(clauses: Sequence[Clause]) -> str:
    return "".join(w.before + w.text + w.mark for clause in clauses for w in clause).lstrip()


def _part(clauses: Sequence[Clause], request: Clause, call: ToolCall) -> Part:
    rest = [clause for clause in clauses if clause is not request]
    return Part(text=_written(clauses), call=call, request=_written([request]), rest=_written(rest))


class Router:
    def __init__(
        self,
        settings: SpeculationSettings,
        tools: Sequence[Signature],
        classify: Classifier | None,
        covered: Callable[[str], float] | None,
        tagger: Tagger | None = None,
        grammar: Grammar = ENGLISH,
    ) -> None:
        """`classify` decides on web searches; `covered` says how well the documents fit a query."""
        self._settings, self._classify, self._covered = settings, classify, covered
        self._tagger = tagger
        self._grammar = grammar
        self._matchers = [(t.spec, ExampleMatcher(t, grammar)) for t in tools if t.spec.examples]
        self._actions = {tool.spec.name for tool in tools if not tool.spec.read_only}

    def _declared(self, clause: Clause) -> ToolCall | None:
        matches = [(found, spec) for spec, m in self._matchers if (found := m.match(clause))]
        if not matches:
            return None
        (arguments, confidence), spec = max(matches, key=lambda match: match[0][1])
        return ToolCall(
            tool=spec.name,
            topic=spec.name,
            arguments=json.dumps(arguments),
            query=phrase(self._grammar.bare(clause)),
            confidence=confidence,
        )

    def _search(self, tool: str, topic: str, confidence: float, clause: Clause) -> ToolCall | None:
        words = self._grammar.search_query(clause, topic)
        query = phrase(words)
        if not self._grammar.content(words):
            return None
        arguments = json.dumps({"query": query})
        return ToolCall(
            tool=tool, topic=topic, arguments=arguments, query=query, confidence=confidence
        )

    def _route(self, clause: Clause) -> ToolCall | None:
        """The operator's own tools come first, then the documents, then the web."""
        threshold = self._settings.threshold
        if not self._grammar.bare(clause) or len(clause) > _LONGEST_CLAUSE:
            return None
        if (call := self._declared(clause)) and call.confidence >= threshold:
            return call
        coverage = 0.0
        if self._covered and self._grammar.asks(clause):
            terms = self._grammar.content(self._grammar.search_query(clause))
            coverage = self._covered(" ".join(term.text for term in terms))
        if coverage >= max(threshold, _LEAST_COVERAGE):
            return self._search(DOCUMENT_SEARCH, DOCUMENT_SEARCH, coverage, clause)
        if self._classify:
            clause = self._unjoined(clause)
            topic, confidence, _ = self._classify(phrase(clause))
            if confidence >= threshold:
                return self._search(WEB_SEARCH, topic, confidence, clause)
        return None

    def _unjoined(self, clause: Clause) -> Clause:
        openers = english.FILLERS | {*self._settings.conjunctions}
        while len(clause) > 1 and clause[0].low in openers:
            clause = clause[1:]
        return clause

    def _may_be_whole(self, clause: Clause, call: ToolCall) -> bool:
        if not self._grammar.may_be_whole(self._grammar.words(call.query)):
            return False
        if call.tool != WEB_SEARCH or not self._classify:
            return True
        return self._classify(phrase(self._unjoined(clause))).wholeness >= _LEAST_WHOLENESS

    def read(self, text: str, previous: ToolCall | None = None, settled: bool = True) -> Routing:
        """The rules find corrections in no time. The tagger, which knows more wordings, waits
        until the text is `settled` by a pause, and never changes a call to the operator's tools.
        """
        words = self._grammar.words(text)
        unread, words = words[:-_WORDS_READ], words[-_WORDS_READ:]
        routing = self._read(unread, words, previous)
        tools = {part.call.tool for part in routing.parts}
        if self._tagger and settled and tools <= {*SEARCHES}:
            mended = repaired(words, self._tagger) if tools or was_corrected(words) else None
            if mended is not None:
                again = self._read(unread, mended, previous)
                return again if all(p.call.tool in SEARCHES for p in again.parts) else routing
        return routing

    def _read(self, unread: Clause, words: Clause, previous: ToolCall | None) -> Routing:
        """Clauses that need no tool join the next part, or else the last."""
        groups: list[tuple[list[Clause], Clause, ToolCall]] = []
        loose, keys = [unread], set[str]()
        for clause in self._grammar.meant(words, self._settings):
            call = None
            if previous and previous.query and (again := self._grammar.follow_up(clause, previous)):
                if previous.tool in SEARCHES:
                    call = self._search(previous.tool, previous.topic, previous.confidence, again)
                elif (call := self._declared(again)) and call.tool != previous.tool:
                    call = None
                clause = again if call else clause
            call = call or self._route(clause)
            loose.append(clause)
            if call and call_key(call) not in keys and len(groups) < MAX_CALLS:
                if call.tool in self._actions:  # it may be asked for again, and so may any read
                    keys.clear()
                else:
                    keys.add(call_key(call))
                groups.append((loose, clause, call))
                loose, previous = [], call
        if groups:
            groups[-1][0].extend(loose)
        parts = [_part(*group) for group in groups]
        is_open = bool(parts) and not loose
        return Routing(parts, is_open, is_open and self._may_be_whole(clause, parts[-1].call))
