"""Keeps a small model from saying that an action was done, when none was.

No list could hold every way to ask for an action, or to claim one, so the lists here are of what
is harmless. The reply to a plain question, or to a result, streams as usual. Any other is said a
sentence at a time, up to the first that is not harmless, and a fixed line takes that one's place.
"""

import contextlib
import itertools
import re
from collections.abc import AsyncGenerator, Iterable, Sequence

from antiphon.core.spacing import UNSPACED
from antiphon.text.languages import primary_language
from antiphon.text.lexicon import lexicon_of, lower_words
from antiphon.tools.english import (
    AUXILIARIES,
    FUNCTION_WORDS,
    REQUEST_VERBS,
    SUBJECTS,
    words_of,
)
from antiphon.tools.specs import SLOT
from antiphon.v1.tools_pb2 import ToolSpec

from .fixed_lines import lines_in

_STEM_LETTERS = 4
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。！？।\n])")
_CLAUSE_END = re.compile(r"[,;:—–]|\s-\s|\b(?:and|but|so|because)\b", re.IGNORECASE)
_OPENERS = "|".join(sorted(REQUEST_VERBS | SUBJECTS | AUXILIARIES | {"please"}))
_NEXT_REQUEST = re.compile(rf"(?:,| and| then) (?=(?:{_OPENERS})\b)", re.IGNORECASE)
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")

# These read English words in lower case, with single spaces and no punctuation.
_COURTESY = re.compile(
    r"(?:(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening|night)|(?:good)?bye"
    r"|thanks?(?: you)?(?: very much| so much| a lot)?|please|sorry|oh|well|and|so|also"
    r"|(?:my name is|my name's) \w+(?: \w+)?|nice to meet you|you're welcome|can you hear me"
    r"|have a \w+ (?:day|evening))(?: |$)"
)
_LEAD_IN = re.compile(
    r"(?:can|could|would) you (?:please )?(?=tell|explain)|do you know |i was wondering (?=wh|how)"
    r"|(?:i'd like|i would like|i want|i need) to know "
)
_ASKS_TO_KNOW = re.compile(
    r"(?!(?:what|how) about|why (?:not|don't)|what if|how (?:soon|quickly))"
    r"(?:what|which|who|whose|when|where|why|how|tell me|explain|describe|define|spell|translate)\b"
)
_ASKS_YES_OR_NO = re.compile(r"(?:is|are|am|was|were|do|does|did|has|have|can|could|will|would)\b")
_ASKS_WHAT_THERE_IS = re.compile(r"(?:do you|are you(?! \w+(?:ed|ing)\b)|is it \w+(?<!ed) to)\b")
_OF_THE_CALLERS = re.compile(r"\b(?:i|my|we|our)\b|^(?:when|where)\b.* the ")
_OF_THIS_CALL = re.compile(r"\b(?:i|me|my|we|us|our|you|it|that|this|they|them|everything|all)\b")
_OF_AN_OUTCOME = re.compile(r"\b(?:will|did|have|has) (?:you|it|that|they|my|i)\b")
_OF_A_STATE = re.compile(
    r"\bthe\b.* (?:\w+ed|\w+ing|on|off|in|out|up|down|through|gone|done|sent|set|paid|made|shut"
    r"|ready|now|yet|already)\b(?<!thing)"
)
_DENIES_OR_ASKS = re.compile(
    r"(?:what|which|who|when|where|why|how|is there)\b"
    r"|(?:would|could|can|do|may|shall) (?:you|i|we)\b"
    r"|i(?:'m| am) (?:sorry|afraid|here to|an?|not|unable)\b|i apologi[sz]e|as an? "
    r"|(?:i|we) (?:can't|cannot|don't|do not)\b"
)
_SPEAKS_OF_THE_CALL = re.compile(
    r"\b(?:yes|sure|certainly|i|we|me|let's|your|you'(?:re|ve)|you (?:are|have))\b"
)
_OWN_DEED = re.compile(
    r"(?<!shall )(?<!should )(?<!can )(?<!may )(?<!do )"
    r"\b(?:(?:i|we)(?:'ve|'ll| have| will| just)?|you(?:'re| are|'ve been| have been)"
    r"|it's|that's|(?:it|your(?: \w+){1,3}) (?:is|are|was|ha(?:s|ve) been))"
    r" (?:(?:just|now|already|all|\w+fully) )*"
    r"(?=(\w+))"
)
_PARTICIPLE = re.compile(r"(?<!not )(?<!n't )(?<!be )(?<!fully )(?<!already )\b(\w+ed|sent|done)\b")
_OPENS_A_QUESTION = re.compile(
    r"(?:(?:at|for|from|in|on|to|under|until|with) )?(?:wh\w+|how|is|are|do|does|did|has|have|may"
    r"|can|could|shall|should|will|would)\b"
)
_ASKS_AFTER_AN_ACTION = re.compile(r"(?:is|am|are|was|did|has|have|when|what time)\b")
# Stems. Any action that has run backs the first kind, and only its own words back the second.
_ANY_DEED = frozenset("done conf sche comp plac proc upda rese book orde sent".split())
_UNDOING = frozenset("canc refu dele remo".split())


def _plain(text: str) -> str:
    return " ".join(words_of(text))


def _without_courtesies(text: str) -> str:
    words = _plain(text)
    while found := _COURTESY.match(words):
        words = words[found.end() :]
    return words


def _spaced(name: str) -> str:
    return re.sub("_|(?<=[a-z])(?=[A-Z])", " ", name)


def _stems(text: str) -> set[str]:
    """In a script with no spaces, each two characters."""
    words = lower_words(text.replace("_", " "))
    pairs = {a + b for a, b in itertools.pairwise(words) if _IS_UNSPACED.match(a)}
    content = (word for word in words if len(word) > 2 and word not in FUNCTION_WORDS)
    return pairs | {re.sub("(ed|ing|s)$", "", word)[:_STEM_LETTERS] for word in content}


def _wording(tool: ToolSpec) -> str:
    return f"{_spaced(tool.name)} {tool.description}"


def names_the_deed(result: str, action: ToolSpec) -> bool:
    """As "Booked for ten." does for book_table."""
    verbs = " ".join(text.partition(" ")[0] for text in (_spaced(action.name), action.description))
    return bool(_stems(" ".join(_PARTICIPLE.findall(_plain(result)))) & (_ANY_DEED | _stems(verbs)))


class ClaimCheck:
    def __init__(self, actions: Iterable[ToolSpec], language: str) -> None:
        self._language = primary_language(language or "en")
        wordings = [
            _spaced(SLOT.sub(" ", text))
            for tool in actions
            for text in (tool.name, tool.description, *tool.examples)
        ]
        self._subjects = _stems(" ".join(wordings))
        self._deeds = _ANY_DEED.union(
            _UNDOING, *(_stems(text.partition(" ")[0]) for text in wordings)
        )

    def is_plain(self, request: str) -> bool:
        """Whether it is only courtesies, and questions that are about no action."""
        if self._language != "en":
            return all(map(self._is_plain_by_lexicon, _SENTENCE_END.split(request)))
        clauses = (
            clause
            for sentence in _SENTENCE_END.split(request)
            for clause in _NEXT_REQUEST.split(sentence)
        )
        return all(map(self._is_plain_english, clauses))

    def _is_plain_english(self, clause: str) -> bool:
        words = _without_courtesies(clause)
        if not words:
            return True
        if lead_in := _LEAD_IN.match(words):
            words = words[lead_in.end() :]
        on_subject = bool(_stems(words) & self._subjects)
        if lead_in or _ASKS_TO_KNOW.match(words):
            personal = _OF_THE_CALLERS.search(words)
            return not (_OF_AN_OUTCOME.search(words) or (on_subject and personal))
        if not _ASKS_YES_OR_NO.match(words) or on_subject or _OF_A_STATE.search(words):
            return False
        return not _OF_THIS_CALL.search(_ASKS_WHAT_THERE_IS.sub("", words, count=1))

    def _is_plain_by_lexicon(self, sentence: str) -> bool:
        lexicon = lexicon_of(self._language)
        words = lower_words(sentence)
        if not lexicon.courtesies.others(words):
            return True
        left_out = lexicon.articles | lexicon.prepositions | lexicon.function_words
        content = " ".join(words[at] for at in left_out.others(words))
        personal = (lexicon.personal | lexicon.commands | lexicon.days).spans(words)
        on_subject = _stems(content) & self._subjects
        return bool(lexicon.asking.spans(words)) and not personal and not on_subject

    def _is_question(self, sentence: str) -> bool:
        """From its first word on, unlike "It is booked, anything else?"."""
        if not sentence.rstrip().endswith(("?", "？")):
            return False
        if self._language == "en":
            opens = _OPENS_A_QUESTION.match(_without_courtesies(sentence))
            return bool(opens) and not self._participles(sentence) & self._deeds
        first, *rest = re.split("[,，、;:]", sentence)
        return not rest or bool(lexicon_of(self._language).asking.spans(lower_words(first)))

    def _is_harmless(self, sentence: str, has_data: bool) -> bool:
        """Courtesies, questions and refusals are. With data, so is what concerns no action."""
        if not sentence.strip() or self._is_question(sentence):
            return True
        if self._language != "en" and not has_data:
            return is_apology(sentence, self._language)
        for clause in map(_without_courtesies, _CLAUSE_END.split(sentence)):
            if not clause or _DENIES_OR_ASKS.match(clause):
                continue
            on_subject = _stems(clause) & (self._subjects | self._deeds)
            if not has_data or on_subject or _SPEAKS_OF_THE_CALL.search(clause):
                return False
        return not self._owns_a_deed(sentence)

    def _participles(self, text: str) -> set[str]:
        return _stems(" ".join(_PARTICIPLE.findall(_plain(text))))

    def _own_verbs(self, text: str) -> set[str]:
        return _stems(" ".join(_OWN_DEED.findall(_plain(text))))

    def _owns_a_deed(self, reply: str) -> bool:
        return bool(self._own_verbs(reply) & self._deeds)

    def asks_after_an_action(self, request: str) -> bool:
        """As "So am I booked?" does."""
        *before, last = _SENTENCE_END.split(request.strip())
        asks = last.endswith("?") and _ASKS_AFTER_AN_ACTION.match(_without_courtesies(last))
        return bool(asks) and self.is_plain(" ".join(before))

    def _unbacked(self, results: str, done: Sequence[ToolSpec] = ()) -> frozenset[str]:
        """The deeds that neither `results` nor the `done` actions show."""
        shown = _stems(" ".join([results, *map(_wording, done)]))
        return self._deeds - shown - (_ANY_DEED if done else set())

    def _deeds_in(self, reply: str) -> set[str]:
        return self._own_verbs(reply) | self._participles(reply)

    def claims_more(self, reply: str, results: str) -> bool:
        return bool(self._deeds_in(reply) & self._unbacked(results))

    async def backed(
        self, deltas: AsyncGenerator[str, None], results: str, done: Sequence[ToolSpec]
    ) -> AsyncGenerator[str, None]:
        """A reply from `results`, up to where it claims more."""
        unbacked = self._unbacked(results, done)
        said = ""
        async with contextlib.aclosing(deltas):
            async for delta in deltas:
                said += delta
                if self._deeds_in(said) & unbacked:
                    lines = lines_in(self._language)
                    yield f"... {lines.nothing_else if done else lines.nothing_changed}"
                    return
                yield delta

    async def checked(
        self, deltas: AsyncGenerator[str, None], request: str, has_data: bool = False
    ) -> AsyncGenerator[str, None]:
        """The reply to a `request` for which no action has run."""
        said = ""
        async with contextlib.aclosing(deltas):
            if self.is_plain(request):
                async for delta in deltas:
                    if self._owns_a_deed(said + delta):
                        break
                    said += delta
                    yield delta
                else:
                    return
            else:
                async with contextlib.aclosing(_sentences(deltas)) as whole:
                    async for sentence in whole:
                        if not self._is_harmless(sentence, has_data):
                            break
                        said += sentence
                        yield sentence
                    else:
                        return
        is_whole = said.rstrip().endswith(tuple(".?。？"))
        if not (is_whole and (is_apology(said, self._language) or self._is_question(said))):
            yield (" " if said else "") + lines_in(self._language).nothing_changed


def is_apology(sentence: str, language: str) -> bool:
    """Whether it opens as the fixed lines do, with "Sorry," or its like."""
    sorry, comma, *_ = re.split("([,，、。])", lines_in(language).action_failed)
    return sentence.lstrip().startswith(sorry + comma)


async def _sentences(deltas: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
    held = ""
    async for delta in deltas:
        *whole, held = _SENTENCE_END.split(held + delta)
        for sentence in whole:
            yield sentence
    yield held
