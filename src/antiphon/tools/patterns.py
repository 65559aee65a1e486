"""Compiles the regular expressions of a tool's schema, in bounded time and memory."""

import functools
import re
from typing import Any

import regex

_MAX_SIZE = 20_000  # characters once repeats are written out, which is how `regex` compiles them
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<least>\d+)(?:,\d*)?\}|.", re.DOTALL)
# Comments, verbose mode and nested sets would hide a group from `_size`. JSON Schema has none.
_FOREIGN = re.compile(r"\(\?#|\(\?[\w-]*[xV][\w-]*[:)]|\[:[^\]]*:\]")


def _size(pattern: str) -> int:
    groups = [0]  # the size so far of each one that is open
    last = 0  # the size of what a repeat would apply to
    for token in _TOKEN.finditer(pattern):
        if token["least"] or token[0] == "+":
            copies = int(token["least"] or 1)
            groups[-1] += last * copies
            last *= copies + 1
        elif token[0] == "(":
            groups.append(0)
        elif token[0] == ")" and len(groups) > 1:
            last = groups.pop() + 1
            groups[-1] += last
        else:
            last = 1 + len(token[0]) // 16
            groups[-1] += last
        if groups[-1] > _MAX_SIZE:
            break
    return sum(groups)


@functools.lru_cache(64)
def compiled(pattern: str) -> Any:
    """Raises ValueError for one that is wrong or too large."""
    if _FOREIGN.search(pattern):
        raise ValueError("it has syntax that JSON Schema does not")
    if _size(pattern) > _MAX_SIZE:
        raise ValueError(f"it is over {_MAX_SIZE} characters once its repeats are written out")
    try:
        return regex.compile(pattern, cache_pattern=False)
    except regex.error as error:
        raise ValueError(str(error)) from None
