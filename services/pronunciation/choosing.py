"""A word's best pronunciations: two recognisers propose, and synthesis checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.pronunciation.entries import MAX_CHOICES
from antiphon.pronunciation.phones import PRIMARY, phones_of
from antiphon.pronunciation.spelling import folded
from antiphon.pronunciation.verifier import WhisperVerifier
from antiphon.voice.folder import VoiceFolder

from .candidates import Sound, ranked, sound_of
from .g2p import default_slots
from .recording import LessonRecording
from .resynthesis import Resynthesis

_MOST_SYNTHESISED = 4
_WITHIN_REACH = 8.0  # nats behind the best
_DISTANCE_COST = 30.0  # nats for a cosine distance of 1
_DOUBT = 4.0  # nats within which another candidate is offered


@dataclass(frozen=True)
class Consulted:
    """A recording, with what Whisper makes of it."""

    recording: LessonRecording
    states: Floats  # the verifier's
    spelled: dict[Sound, str]  # the slots of what Whisper wrote


def consulting(
    recording: LessonRecording, verifier: WhisperVerifier, voice: VoiceFolder
) -> Consulted:
    """Adds Whisper's spellings to the recording's evidence."""
    clip = recording.clip(recording.evidence.best)
    spelled = {}
    for text, odds in sorted(verifier.spellings(clip).items(), key=lambda item: item[1]):
        if text.isascii():  # espeak-ng would read out the names of another script's letters
            slots = default_slots(text, voice)
            recording.evidence.written[sound_of(slots)] = odds
            spelled[sound_of(slots)] = slots
    return Consulted(recording, verifier.states(clip), spelled)


def sounds_alike(first: str, second: str) -> bool:
    """The same phones, with the same primary stress."""
    ours, theirs = ([(s == PRIMARY, p) for s, p in phones_of(slots)] for slots in (first, second))
    return ours == theirs


def _slots(sound: Sound, consulted: Consulted) -> str:
    """As the voice would read Whisper's spelling, if that has the stress which was heard."""
    heard = consulted.recording.slots(sound)
    spelled = consulted.spelled.get(sound, heard)
    fits = spelled.count(" ") < len(folded(consulted.recording.lesson.word))
    return spelled if fits and sounds_alike(spelled, heard) else heard


def best_pronunciations(recordings: Sequence[Consulted], resynthesis: Resynthesis) -> list[str]:
    """One candidate's slots, or more if there is doubt. The first recording is the newest."""
    scores = ranked([own.recording.evidence for own in recordings])
    least = max(scores.values()) - _WITHIN_REACH
    sounds = [sound for sound in scores if scores[sound] > least][:_MOST_SYNTHESISED]
    candidates = [_slots(sound, recordings[0]) for sound in sounds]
    if len(candidates) == 1:
        return candidates
    distances = resynthesis.distances([own.states for own in recordings], candidates)
    totals = np.array([scores[sound] for sound in sounds]) - _DISTANCE_COST * distances
    order = np.argsort(-totals)[:MAX_CHOICES]
    return [candidates[at] for at in order if totals[at] > totals.max() - _DOUBT]
