"""Questions, with answers that are whole and answers cut short, for the end-of-turn model."""

import random
import re
import string
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InvalidInputError
from ...recognition.end_of_turn.text import EXPECTED, last_sentences, plain, plain_question
from ...tools.intents import read_intents, read_rows

_TEMPLATES = files("antiphon.training") / "answers.toml"
_FROM_TEMPLATES, _FROM_PROSE, _FROM_INTENTS = 30_000, 14_000, 28_000
_REPEATS = {"primock57": 3}  # transcribed speech; the rest were written
_WRITTEN_SHARE = 0.4
# How finished a turn counts as, where the speaker could have stopped.
_COULD_END, _AT_A_STOP, _AT_A_COMMA, _PROSE_END, _OPEN_END = 0.9, 0.7, 0.2, 0.25, 0.1
_LONGEST_ANSWER = 8  # words of prose
_CUTS = 2  # unfinished examples from each answer
_FILLERS = "um", "uh", "and", "like", "so", "but", "or", "er"
_WHOLE_WORDS = "yes", "yeah", "yep", "okay", "ok", "sure"  # seldom paused after
_PHRASE = re.compile(r"\b(?:an?|the|my|in|at|on|for|with|to|from|about)( [\w']+){1,3}[.!]$")
_OPEN_QUESTION = re.compile(r"(what|which|who|where|when|why|how)\b", re.IGNORECASE)
# They invite a story as much as an answer.
_INVITATIONS = (
    "How can I help?|How can I help you today?|Hello, what can I do for you?|Anything else?"
    "|Go ahead.|Hi, how may I help you?|Is there anything else?|What's on your mind?"
    "|Tell me more.|Hello."
).split("|")
_OFFER = re.compile(r"\b(help|assist|do for you|else)\b")
_MISHEARD_SHARE = 0.04


class Example(NamedTuple):
    question: str  # both as the model reads them
    answer: str
    finished: float
    dictating: float
    expected: int  # an index of EXPECTED


class QuestionAndAnswer(NamedTuple):
    question: str
    answer: str
    source: str


def read_dialogues(files: Sequence[Path]) -> list[QuestionAndAnswer]:
    """From TSV files with the columns dialogue, speaker and text."""
    exchanges = []
    for path in files:
        dialogue = question = ""
        for row in read_rows(path):
            if not {"dialogue", "speaker", "text"} <= row.keys():
                raise InvalidInputError(f"{path} needs the columns dialogue, speaker and text")
            if row["dialogue"] != dialogue:
                dialogue, question = row["dialogue"], ""
            if row["speaker"] == "agent":
                question = row["text"]
            elif plain(row["text"]):
                exchanges.append(QuestionAndAnswer(question, row["text"], path.stem))
    return exchanges


def _finished_at(word: str) -> float:
    if word.endswith(("...", "-")) or word.strip(",.").lower() in _FILLERS:
        return 0.0
    if word.endswith("/"):
        return _COULD_END
    if word.endswith((".", "?", "!")):
        return _AT_A_STOP
    return _AT_A_COMMA if word.endswith(",") else 0.0


class ExampleMaker:
    def __init__(self, names: Sequence[str], seed: int) -> None:
        self._names, self._rng = names, random.Random(seed)
        self._templates = tomllib.loads(_TEMPLATES.read_text(encoding="utf-8"))

    def _misheard(self) -> str:
        common = "okay see you why are be oh hey a bye and for to the yes no hi eight tea".split()
        return self._rng.choice(self._rng.choice([common, self._names]))

    def _slot(self, name: str) -> str:
        rng = self._rng
        if counted := re.fullmatch(r"([dl])(\d)", name):
            alphabet = string.digits if counted[1] == "d" else string.ascii_uppercase
            return " ".join(rng.choices(alphabet, k=int(counted[2])))
        if name == "spelled":
            return " ".join(rng.choice(self._names).upper())
        if name == "misheard":
            return self._misheard()
        if name == "name":
            return rng.choice(self._names)
        return self._drawn(self._templates["slots"][name])

    def _drawn(self, alternatives: str) -> str:
        chosen = self._rng.choice(alternatives.split("|"))
        return re.sub(r"\{(\w+)\}", lambda slot: self._slot(slot[1]), chosen)

    def _example(
        self, question: str, words: list[str], finished: float, dictating: bool, expected: str
    ) -> Example:
        heard = [self._misheard() if self._rng.random() < _MISHEARD_SHARE else w for w in words]
        answer = plain(" ".join(words if len(words) < 4 else heard))
        return Example(
            plain_question(question), answer, finished, dictating, EXPECTED.index(expected)
        )

    def _cut(
        self,
        question: str,
        answer: str,
        finished: float = 1.0,
        dictating: bool = False,
        expected: str = "",
    ) -> Iterator[Example]:
        """The answer whole, and a few of its starts."""
        rng, words = self._rng, answer.split()
        if rng.random() < 0.1:
            words.insert(rng.randrange(len(words)), rng.choice(_FILLERS[:2]))
        whole = finished if _finished_at(f"{words[-1]}/") and "..." not in words[-1] else 0.0
        yield self._example(question, words, whole, dictating, expected)
        ends = range(1 + (plain(words[0]) in _WHOLE_WORDS), len(words))
        at_marks = [end for end in ends if _finished_at(words[end - 1])]  # where people pause
        cuts = rng.sample(ends, min(len(ends), _CUTS + dictating))
        for end in dict.fromkeys([*rng.sample(at_marks, min(len(at_marks), 1)), *cuts]):
            so_far = 0.0 if dictating else finished * _finished_at(words[end - 1])
            yield self._example(question, words[:end], so_far, dictating, expected)
        if rng.random() < 0.08:
            yield self._example(question, [*words, rng.choice(_FILLERS)], 0.0, dictating, expected)

    def _from_template(self, kind: dict[str, Any]) -> Iterator[Example]:
        question, expected = self._drawn(kind["questions"]), kind.get("expects", "")
        if question:
            question = f"{self._slot('opener')} {question}{self._rng.choice(['', '', '', '.'])}"
        yield self._example(question, [], 0.0, False, expected)
        aside = self._rng.random()
        if aside < 0.1:
            form = "whole" if aside < 0.06 else "unfinished"
            words = self._drawn(self._templates["anywhere"][form]).split()
            yield self._example(question, words, float(form == "whole"), False, expected)
            return
        forms = [form for form in ("whole", "dictated", "open") if form in kind]
        form = forms[-1] if aside > 0.8 else forms[0]
        finished = _OPEN_END if form == "open" else 1.0
        yield from self._cut(question, self._drawn(kind[form]), finished, form != "whole", expected)

    def from_templates(self, count: int) -> Iterator[Example]:
        kinds = self._templates["kinds"]
        for kind in self._rng.choices(kinds, [kind.get("weight", 1) for kind in kinds], k=count):
            yield from self._from_template(kind)

    def from_dialogues(self, exchanges: Sequence[QuestionAndAnswer]) -> Iterator[Example]:
        for question, answer, source in exchanges:
            if source not in _REPEATS and self._rng.random() > _WRITTEN_SHARE:
                continue
            for _ in range(_REPEATS.get(source, 1)):
                yield from self._cut(question if self._rng.random() < 0.85 else "", answer)
            if self._rng.random() < 0.2:
                yield self._example(question, [], 0.0, False, "")

    def from_lines(
        self, lines: Sequence[str], finished: float, contexts: Sequence[str]
    ) -> Iterator[Example]:
        """Said out of the blue, or whatever the agent had said."""
        for line in filter(plain, lines):
            context = self._rng.choice(self._rng.choice([[""], [""], contexts, _INVITATIONS]))
            asks = line.endswith("?") and len(line.split()) <= _LONGEST_ANSWER
            yield from self._cut(context, line, 1.0 if asks else finished)

    def as_answers(self, sentences: Sequence[str], questions: Sequence[str]) -> Iterator[Example]:
        """Any whole sentence, or its last phrase, answers some open question."""
        for sentence in filter(plain, sentences):
            phrase = _PHRASE.search(sentence)
            answer = phrase[0] if phrase and self._rng.random() < 0.7 else sentence
            if len(answer.split()) <= _LONGEST_ANSWER:
                yield from self._cut(self._rng.choice(questions), answer)


def examples(
    dialogues: Sequence[Path], intents: Path, prose: Sequence[str], names: Sequence[str]
) -> list[Example]:
    training = read_dialogues(dialogues)
    corpus, rng = ExampleMaker(names, seed=0), random.Random(0)
    contexts = [exchange.question for exchange in training] + [*prose[:_FROM_PROSE]]
    requests = [request.text for request in read_intents(intents)[0]]
    asked = [last_sentences(text, 1) for text in (*contexts, *prose) if text.endswith("?")]
    open_questions = [
        question
        for question in asked
        if _OPEN_QUESTION.match(question) and not _OFFER.search(question)
    ]
    requests = rng.sample(requests, min(len(requests), _FROM_INTENTS))
    prose = rng.sample(prose, min(len(prose), 2 * _FROM_PROSE))
    return [
        *corpus.as_answers(prose[::2], open_questions),
        *corpus.from_templates(_FROM_TEMPLATES),
        *corpus.from_dialogues(training),
        *corpus.from_lines(requests, 1.0, contexts),
        *corpus.from_lines(prose[1::2], _PROSE_END, contexts),
    ]
