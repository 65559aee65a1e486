"""Keeps a small model from calling an action done, when its result says that it was not."""

import contextlib
import re
from collections.abc import AsyncGenerator

from antiphon.text.lexicon import lexicon_of, lower_words
from antiphon.v1.tools_pb2 import ToolResult

from .claims import is_apology, sentences
from .fixed_lines import lines_in

# A false alarm costs little, since the result is then read out in place of the model's words.
_IN_PROSE = re.compile(
    r"\b(?:no|not|none|nothing|never|cannot|sorry|only|too|must|already|taken|full|fully|closed"
    r"|busy|sold out|out of)\b|n't\b"
)
_ANYWHERE = re.compile(
    r"\b(?:fail|unable|unavailable|unknown|invalid|insufficient|declin|denied|refus|reject|expired"
    r"|exceed|conflict|wait.?list|pending|not.(?:found|available|allowed)|sold.out)"
    r"|error\b(?!\W*(?:null|none|false|$))|^false$|\b(?:ok|success\w*|\w+ed)\W+false"
)
_IS_PROSE = re.compile(r"[^{}\[\]=_<>\n]{1,200}")
_SPOKEN_WORDS = 3  # fewer are a status, such as "error 409"


def may_be_refusal(result: ToolResult, language: str) -> bool:
    text = result.text.lower()
    is_negative = _IN_PROSE.search(text) or lexicon_of(language).negations.spans(lower_words(text))
    return bool(result.pending or _ANYWHERE.search(text) or (is_negative and _is_prose(text)))


def _is_prose(text: str) -> bool:
    return bool(_IS_PROSE.fullmatch(text))


async def admitted(
    deltas: AsyncGenerator[str, None], result: ToolResult, language: str
) -> AsyncGenerator[str, None]:
    """The model's first sentence if it is an apology, and otherwise what the result itself says."""
    async with contextlib.aclosing(deltas), contextlib.aclosing(sentences(deltas)) as whole:
        first = await anext(whole)
    if not first or is_apology(first, language):  # with no words, it has made another call
        yield first
    elif _is_prose(result.text) and len(result.text.split()) >= _SPOKEN_WORDS:
        yield result.text
    else:
        yield lines_in(language).action_unconfirmed
