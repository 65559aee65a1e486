"""The playback queue behind `antiphon talk`."""

from antiphon import Audio, Paused, Resumed, TurnEnded
from antiphon.cli.talk import PlaybackQueue


def test_it_plays_pauses_drops_and_counts():
    speaker = PlaybackQueue()
    speaker.handle(Audio(1, b"aabbcc", 48_000))
    assert speaker.take(4) == b"aabb"
    speaker.handle(Paused(1))
    assert (speaker.take(2), speaker.played) == (b"\0\0", (1, 2 / 48_000))
    speaker.handle(Resumed(1))
    speaker.handle(Audio(1, b"ddee", 48_000))
    assert speaker.take(4) == b"ccdd"
    speaker.handle(Paused(1))
    speaker.handle(TurnEnded(1, "", interrupted=True, error=""))
    speaker.handle(Audio(2, b"ff", 48_000))
    assert (speaker.take(4), speaker.played) == (b"ff\0\0", (2, 1 / 48_000))
