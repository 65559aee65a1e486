"""A transcript as words, each with the punctuation after it. Hesitations become commas."""

import re
from dataclasses import dataclass

_ABBREVIATIONS = frozenset("st mt dr mr mrs ms vs ft".split())
_HESITATIONS = frozenset("um umm uh uhh er erm hmm".split())
_TOKEN = re.compile(r"([^\w$£€-]*)(.*?)([^\w%+#]*)", re.DOTALL)


@dataclass(frozen=True)
class RequestWord:
    text: str  # as written, without the punctuation around it
    low: str
    mark: str = ""  # the punctuation after it
    before: str = " "  # what joins it to the word before: nothing in Chinese, "-" in "dis-moi"


Clause = list[RequestWord]


def read_words(text: str) -> Clause:
    words: Clause = []
    for token in re.sub(r"(\.\.\.|…|—|--)", ", ", text.replace("’", "'")).split():
        parts = _TOKEN.fullmatch(token[:100])
        assert parts  # the pattern matches any string
        core, mark = parts[2], parts[3].strip("\"'”)")[-1:]
        if token in ("&", "+", "*", "/"):
            core, mark = token, ""
        low = core.casefold()
        if mark == "." and (low in _ABBREVIATIONS or re.fullmatch(r"(\w\.)+\w", low)):
            mark = ""
        if core.strip("-") and low not in _HESITATIONS:
            words.append(RequestWord(core, low, mark))
        elif words and not words[-1].mark:
            words[-1] = RequestWord(words[-1].text, words[-1].low, ",")
    return words
