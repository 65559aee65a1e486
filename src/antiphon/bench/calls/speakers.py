"""Recorded clips, grouped into calls by who speaks."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import InvalidInputError
from ...tools.intents import read_rows

# Picovoice's coffee orders by speaker. The speakers are model-labelled: clusters of Resemblyzer's.
_SPEAKERS = Path(__file__).with_name("speakers.tsv")
_TURNS_A_CALL = 3

log = logging.getLogger(__name__)


def calls_of(files: Sequence[Path], split: str) -> list[list[Path]]:
    """Each is one speaker's clips. Every speaker calls once before any calls again.

    A clip that is not listed was never used in development, and is a speaker of its own.
    """
    listed = {row["clip"]: row for row in read_rows(_SPEAKERS)}
    by_speaker: defaultdict[str, list[Path]] = defaultdict(list)
    for file in files:
        row = listed.get(file.stem[:8], {"speaker": str(file), "split": "test"})
        if row["split"] == split:
            by_speaker[row["speaker"]].append(file)
    if not by_speaker:
        raise InvalidInputError(f"none of the clips is in the {split} set")
    if left_out := len(files) - sum(map(len, by_speaker.values())):
        log.info("%d clips are left out, as they are not in the %s set", left_out, split)
    calls = [
        [clips[start : start + _TURNS_A_CALL] for start in range(0, len(clips), _TURNS_A_CALL)]
        for clips in by_speaker.values()
    ]
    return [call for turn in itertools.zip_longest(*calls) for call in turn if call]
