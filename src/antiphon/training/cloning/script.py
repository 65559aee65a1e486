"""What each of the teacher's speakers is given to say."""

import random
from collections.abc import Mapping, Sequence

from ...core.errors import InvalidInputError
from .kokoro_teacher import kokoro_symbols

_FRAGMENT_SHARE = 0.12  # cut to a word or two, since "Sure." is a common reply
_ENOUGH_SYMBOLS = 70, 130  # a run has a second of silence to pay for, so it takes several lines
_MOST_SYMBOLS = 300
_TRIES = 200

Texts = Mapping[str, Sequence[str]]  # lines, by language


def any_line(texts: Texts, language: str, rng: random.Random, may_cut: bool = True) -> str:
    line = rng.choice(texts[language])
    if may_cut and rng.random() < _FRAGMENT_SHARE:
        line = " ".join(line.split()[: rng.randint(1, 2)]).rstrip(",;:")
    return line if line.rstrip("\"'”»」 ").endswith(tuple(".?!。？！")) else line + "."


def passage(texts: Texts, language: str, rng: random.Random) -> tuple[str, str]:
    """Some lines, and Kokoro's symbols for them."""
    lines: list[str] = []
    symbols = ""
    enough = rng.uniform(*_ENOUGH_SYMBOLS)
    for _ in range(_TRIES):
        line = any_line(texts, language, rng, may_cut=not lines)
        longer = kokoro_symbols("\n\n".join([*lines, line]), language)
        if len(symbols) + 3 < len(longer) <= _MOST_SYMBOLS:
            lines.append(line)
            symbols = longer
        if len(symbols) >= enough:
            return "\n\n".join(lines), symbols
    raise InvalidInputError(f"the {language} text holds no sentence that the teacher can say")
