"""What holds for a whole recording, from its final transcripts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol


class Final(Protocol):
    @property
    def language(self) -> str: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...


def main_language(finals: Iterable[Final]) -> str:
    """The one that is spoken for longest; empty if nothing is said."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for final in finals:
        if final.language:
            seconds[final.language] += final.end - final.start
    return max(seconds, key=seconds.__getitem__, default="")
