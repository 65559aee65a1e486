"""Reading with no rules: markup is taken out, and the rest is left to the phonemizer."""

import re
from collections.abc import Set

from ..context import Context, Said
from ..script_tokens import ScriptSplitter
from ..ssml import DIGITS, SPELLED, Directive
from ..tokens import Token, TokenSplitter

MARKDOWN = re.compile(r"!\[|[\[\]`|_]|\*\*+|~~|(?<!\d)\*")
_URL = re.compile(
    r"(?:https?://(?:[^/@]{1,64}@)?(?:www\.)?|www\.)([\w.-]{1,80})"
    r"|^([\w.-]{1,60}\.[a-z]{2,3})/(?!\w+\.)"
)
_EMAIL = re.compile(r"(?:mailto:)?(?<![\w.+-])([\w.+-]{1,64}@[\w-]{1,64}\.[\w.-]{1,64})")


def web_address(core: str) -> str:
    """An e-mail address or a URL's host, with any words stuck to its front; else empty."""
    if not (match := _URL.search(core) or _EMAIL.search(core)):
        return ""
    front = " ".join(re.findall(r"[^\W\d_]+", core[: match.start()]))
    return f"{front} {match[1] or match[2]}".strip()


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
        """Characters are set apart, and the language's phonemizer names them."""
        if directive.value not in SPELLED | DIGITS:
            return ""
        groups = re.findall(r"[^\s\[\]]+" if directive.value in SPELLED else r"\+?[^\W_]+", text)
        return ", ".join(" ".join(group) for group in groups)

    def opens_sentence(self, token: Token) -> bool:
        return token.core[:1].isupper()
