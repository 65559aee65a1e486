"""Reading with no rules: markup is taken out, and the rest is left to the phonemizer."""

import re
from collections.abc import Set

from .addresses import web_address
from .context import Context, Said
from .say_as import say_in_any_language
from .script_tokens import ScriptSplitter
from .ssml import Directive
from .tokens import Token, TokenSplitter

MARKDOWN = re.compile(r"!\[|[\[\]`|_]|\*\*+|~~|(?<!\d)\*")


class PlainRules:
    conjunctions: Set[str] = frozenset()
    day_first = False
    lost_thought = ""

    def splitter(self) -> TokenSplitter:
        return ScriptSplitter(by_character=False)

    def prepare(self, token: Token) -> Token:
        return token

    def read(self, context: Context) -> Said:
        token = context.token
        if token.shown in ("*", "<", ">", "<=", ">=", "!=") and context.before:
            return Said(token.shown)
        if token.core and not token.core.strip("-:"):
            return Said(token.core) if context.before[-1:].isdecimal() else Said("", mark=",")
        sign = token.lead[-1:] if token.core[:1].isdecimal() and token.lead[-1:] in "<>#" else ""
        # espeak-ng has no word for this sign, and many languages use the English one.
        address = web_address(token.core).replace("_", " underscore ")
        words = MARKDOWN.sub(" ", address or token.core).split()
        return Said(sign + " ".join(words))

    def say_as(self, text: str, directive: Directive) -> str:
        return say_in_any_language(text, directive)

    def opens_sentence(self, token: Token) -> bool:
        return token.core[:1].isupper()
