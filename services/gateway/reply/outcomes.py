"""Keeps a small model from calling an action done, when its result does not say so."""

import contextlib
import re
from collections.abc import AsyncGenerator

from antiphon.text.lexicon import lexicon_of, lower_words
from antiphon.v1.tools_pb2 import ToolResult, ToolSpec

from .claims import ClaimCheck, is_apology, names_the_deed
from .fixed_lines import lines_in

# A false alarm costs little, since the result is then read out in place of the model's words.
_REFUSES_IN_PROSE = re.compile(
    r"\b(?:no|not|none|nothing|never|cannot|sorry|only|too|must|already|taken|full|fully|closed"
    r"|busy|out of|try|instead)\b|n't\b"
)
_REFUSES = re.compile(
    r"\b(?:fail|unable|unavailable|unknown|invalid|insufficient|declin|denied|refus|reject|expired"
    r"|exceed|conflict|wait(?:ing)?.?list|pending|not.(?:found|available|allowed)|sold.out)"
    r"|error\b(?!\W*(?:null|none|false|$))|^false$|\b(?:ok|success\w*|available|\w+ed)\W+false"
    r"|\"(?:status|result|reason)\": ?\"(?:no|not|full|taken|closed|busy)(?![a-z])"
)
_IS_PROSE = re.compile(r"[^{}\[\]=_<>\n]{1,200}")
_SAYS_YES = re.compile(r"\b(?:ok|okay|true|success\w*)\b")
_SENTENCE_WORDS = 3  # fewer are a status, such as "error 409" or an order's number


def _is_sentence(text: str) -> bool:
    return bool(_IS_PROSE.fullmatch(text)) and len(text.split()) >= _SENTENCE_WORDS


def _may_be_refusal(result: ToolResult, language: str) -> bool:
    text = result.text.lower()
    negations = lexicon_of(language).negations.spans(lower_words(text))
    is_negative = _IS_PROSE.fullmatch(text) and (_REFUSES_IN_PROSE.search(text) or negations)
    return bool(result.error or result.pending or is_negative or _REFUSES.search(text))


def shows_success(result: ToolResult, action: ToolSpec, language: str) -> bool:
    """A sentence must say so. Anything else need only not say otherwise."""
    if _may_be_refusal(result, language):
        return False
    says_so = _SAYS_YES.search(result.text.lower()) or names_the_deed(result.text, action)
    return bool(says_so) or not _is_sentence(result.text)


async def in_doubt(
    deltas: AsyncGenerator[str, None], result: ToolResult, check: ClaimCheck, language: str
) -> AsyncGenerator[str, None]:
    """The model's words if they claim nothing, and otherwise what the result itself says."""
    async with contextlib.aclosing(deltas):
        reply = "".join([delta async for delta in deltas])
    if _may_be_refusal(result, language):
        is_safe = is_apology(reply, language) and not check.claims_more(reply, "")
    else:
        is_safe = not check.claims_more(reply, result.text)
    if is_safe:
        yield reply
    elif _is_sentence(result.text) and not result.pending:
        yield result.text
    else:
        yield lines_in(language).action_unconfirmed
