"""A session's router for each language that it hears."""

import functools
from collections.abc import Callable, Sequence

from antiphon.core.settings import SpeculationSettings
from antiphon.text.languages import primary_language
from antiphon.tools.corrections import Tagger
from antiphon.tools.keywords import by_keywords, plain_language
from antiphon.tools.specs import Signature
from antiphon.tools.topics import Classifier

from .lexicon_grammar import LexiconGrammar
from .router import Router

_LANGUAGES_KEPT = 8

_grammar = functools.lru_cache(4 * _LANGUAGES_KEPT)(LexiconGrammar)


def _code(tag: str) -> str:
    code = primary_language(tag)
    return "" if code == "auto" else code


class Routers:
    """The classifier and the tagger read only English, and are given nothing else."""

    def __init__(
        self,
        settings: SpeculationSettings,
        tools: Sequence[Signature],
        classify: Classifier | None,
        covered: Callable[[str], float] | None,
        tagger: Tagger | None = None,
        usual_language: str = "en",
    ) -> None:
        @functools.lru_cache(_LANGUAGES_KEPT)
        def other(code: str) -> Router:
            keywords = functools.partial(by_keywords, language=code) if classify else None
            return Router(settings, tools, keywords, covered, None, _grammar(code))

        self._english = Router(settings, tools, classify, covered, tagger)
        self._other = other
        self._usual = _code(usual_language) or "en"

    def of(self, language: str, text: str) -> Router:
        code = _code(language) or plain_language(text) or self._usual
        return self._english if code == "en" else self._other(code)
