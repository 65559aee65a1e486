"""Matches a clause to a tool's example requests, and reads the arguments out of it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from antiphon.tools.specs import SLOT, Signature
from antiphon.tools.words import Clause, RequestWord

from .clauses import phrase
from .grammar import Grammar

Arguments = dict[str, Any]

_LEAST_LIKENESS = 0.7
_FREE_TEXT_NAMES = "query", "question"


def _options(schema: Any) -> list[dict[str, Any]]:
    return schema.get("anyOf", [schema]) if isinstance(schema, dict) else []


def _value(
    grammar: Grammar, words: Sequence[RequestWord], schema: Any, free_text: bool = True
) -> Any:
    """`words` as a value of `schema`, or None."""
    for option in _options(schema):
        if "enum" in option:
            said = grammar.spelling(phrase(words))
            for choice in option["enum"]:
                if grammar.spelling(str(choice).replace("_", " ")) == said:
                    return choice
        elif option.get("type") in ("integer", "number"):
            if (number := grammar.number(words)) is not None:
                return number
        elif option.get("type", "string") == "string" and free_text:
            return phrase(words) if grammar.content(words) else None
    return None


class ExampleMatcher:
    def __init__(self, signature: Signature, grammar: Grammar) -> None:
        self._signature = signature
        self._grammar = grammar
        self._forms = [
            grammar.forms(grammar.bare(self._template(example)))
            for example in signature.spec.examples
        ]
        self._templates = [forms[-1] for forms in self._forms]
        self._fixed = [
            grammar.stems([word for word in template if word.low]) for template in self._templates
        ]
        self._vocabulary = grammar.stems(grammar.words(signature.spec.name.replace("_", " ")))
        self._vocabulary.update(*self._fixed)

    def _template(self, example: str) -> Clause:
        """A slot is a word with the argument's name as its text, and no `low`."""
        pieces = enumerate(SLOT.split(example))
        return [
            w
            for at, p in pieces
            for w in ([RequestWord(p, "")] if at % 2 else self._grammar.words(p))
        ]

    def _fillings(self, template: Clause, words: Clause) -> Iterator[Arguments]:
        if not template or not words:
            if not template and not words:
                yield {}
        elif template[0].low:
            if template[0].low == words[0].low:
                yield from self._fillings(template[1:], words[1:])
        else:
            name = template[0].text
            for length in range(1, min(self._grammar.longest_value, len(words)) + 1):
                for rest in self._fillings(template[1:], words[length:]):
                    value = _value(self._grammar, words[:length], self._signature.properties[name])
                    if value is not None:
                        yield {name: value, **rest}

    def _typed_value(self, words: Clause, name: str) -> tuple[Any, Clause] | None:
        """The longest stretch that is a number, or one of an argument's choices."""
        for length in range(min(self._grammar.longest_value, len(words)), 0, -1):
            for start in range(len(words) - length + 1):
                stretch = words[start : start + length]
                value = _value(
                    self._grammar, stretch, self._signature.properties.get(name), free_text=False
                )
                if value is not None:
                    return value, stretch
        return None

    def _loose(self, clause: Clause) -> tuple[Arguments, float] | None:
        """Other wordings, by the share of content words that they have in common."""
        grammar = self._grammar
        query, arguments = grammar.search_query(clause), {}
        words = grammar.forms(query)[-1]
        if not grammar.may_match_loosely(clause) or not grammar.stems(words) & self._vocabulary:
            return None
        slots = {word.text for template in self._templates for word in template if not word.low}
        for name in sorted(slots | {*self._signature.required}):
            if found := self._typed_value(words, name):
                arguments[name] = found[0]
                words = [word for word in words if not any(word is w for w in found[1])]
            elif name in _FREE_TEXT_NAMES and name not in slots:
                arguments[name] = phrase(query)
            elif name in self._signature.required:
                runs = itertools.groupby(
                    words, lambda w: bool(grammar.stems([w]) - self._vocabulary)
                )
                unknown = [list(run) for is_unknown, run in runs if is_unknown]
                if name not in slots or len(unknown) != 1:
                    return None
                arguments[name] = _value(grammar, unknown[0], self._signature.properties[name])
                words = [word for word in words if word not in unknown[0]]
        said = grammar.stems(words)
        recall = max((len(fixed & said) / len(fixed) for fixed in self._fixed if fixed), default=0)
        if not recall:
            return None
        precision = len(said & self._vocabulary) / len(said)
        likeness = 2 * recall * precision / (recall + precision)
        return (arguments, 0.9 * likeness) if likeness >= _LEAST_LIKENESS else None

    def match(self, clause: Clause) -> tuple[Arguments, float] | None:
        """Valid arguments and a confidence. A tool with side effects needs an example's words."""
        for wording in (self._grammar.bare(clause), self._grammar.search_query(clause)):
            for form, words in enumerate(self._grammar.forms(wording)):
                for template in (forms[form] for forms in self._forms):
                    for arguments in self._fillings(template, words):
                        if not self._signature.fault(arguments):
                            return arguments, 1.0
        loose = self._loose(clause) if self._signature.spec.read_only else None
        return loose if loose and not self._signature.fault(loose[0]) else None
