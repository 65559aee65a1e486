"""The phones that a recorded word may have, and how likely each candidate is, in nats."""

import functools
import math
from collections.abc import Collection, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.endings import lexicon
from antiphon.pronunciation.letters import unwritten
from antiphon.pronunciation.phones import PHONES, VOWELS, edit_distance, phones_of
from antiphon.recognition.ctc import prefix_search
from antiphon.v1.pronunciation_pb2 import Lesson

Sound = tuple[int, ...]  # indices of PHONES

_UNWRITTEN_DOUBT, _UNWRITTEN_COST = 4.0, 1.0  # in proposing candidates, and in choosing
_DEFAULT_EDIT_COST = 0.75  # for each phone that differs from the default pronunciation
_UNRELATED = 0.8  # past this share of phones that differ, the spelling tells nothing
_WRITTEN_EDIT_COST = 1.5  # and from what Whisper wrote
_WRITTEN_ODDS_WEIGHT = 0.5
_WRITTEN_BONUS = 4.0  # for being just what it wrote
_KNOWN_BONUS = 5.0  # for sounding as some English word does
_EDITED = 12  # of the best, whose neighbours among the known words are weighed too
_LEAST_CERTAINTY = -1.3  # a phone
_MOST_CONFLICT = 4.0  # between two recordings of one sound


def sound_of(slots: str) -> Sound:
    return tuple(PHONES.index(phone) for _, phone in phones_of(slots))


def _is_word(sound: Sound) -> bool:
    return any(PHONES[phone] in VOWELS for phone in sound)


@functools.cache
def _known() -> frozenset[Sound]:
    return frozenset(map(sound_of, lexicon().sounds.split()))


def is_known(sound: Sound) -> bool:
    return sound in _known()


def _one_edit_from(sound: Sound) -> Iterator[Sound]:
    for at in range(len(sound) + 1):
        yield sound[:at] + sound[at + 1 :]
        for phone in range(1, len(PHONES)):
            yield (*sound[:at], phone, *sound[at:])
            yield (*sound[:at], phone, *sound[at + 1 :])


def _log_odds(spikes: Tensor, sounds: Sequence[Sound]) -> Tensor:
    return -functional.ctc_loss(
        spikes[:, None].expand(-1, len(sounds), -1),
        torch.tensor([phone for sound in sounds for phone in sound], dtype=torch.long),
        torch.full((len(sounds),), len(spikes)),
        torch.tensor([len(sound) for sound in sounds]),
        reduction="none",
    )


class Evidence:
    """What one recording tells. Raises InvalidInputError if it does not hold the word."""

    def __init__(self, spikes: Tensor, lesson: Lesson, default: Sound) -> None:
        self.written: dict[Sound, float] = {}  # Whisper's spellings, each against its best
        self.replayed: list[Tensor] = []  # the spikes of the same word at other speeds
        self._spikes = spikes
        self._default = default
        self._barred = sorted(PHONES.index(phone) for phone in unwritten(lesson.word))
        odds = self.odds(self._proposed())
        self.best = max(odds, key=odds.__getitem__, default=())
        self._words = set(filter(_is_word, odds))
        self._check(lesson, odds)
        for sound in sorted(self._words, key=odds.__getitem__)[-_EDITED:]:
            self._words |= _known().intersection(_one_edit_from(sound))
        consonants = [phone for phone in self.best if PHONES[phone] not in VOWELS]
        if 2 * sum(phone in self._barred for phone in consonants) >= len(consonants):
            self._barred = []  # the spelling is no guide to this word

    def _proposed(self) -> set[Sound]:
        """A wide choice: flatter odds let in more that the spelling may favour."""
        doubted = self._spikes.clone()
        doubted[:, self._barred] -= _UNWRITTEN_DOUBT
        views = (
            (odds * sharpness).log_softmax(1)
            for odds in (self._spikes, doubted)
            for sharpness in (1, 0.5)
        )
        return {self._default, *(sound for view in views for sound in prefix_search(view.numpy()))}

    def _check(self, lesson: Lesson, odds: dict[Sound, float]) -> None:
        if not (self.best and self._words):
            cause = f"{lesson.word!r} is not in it" if lesson.sentence else "it holds no speech"
            raise InvalidInputError(f"the recording cannot be used: {cause}")
        if len(self.best) > 1.3 * max(len(self._default), len(lesson.word)) + 3:
            advice = (
                "check its text" if lesson.sentence else "record it alone, or give the sentence"
            )
            raise InvalidInputError(f"the recording says far more than {lesson.word!r}: {advice}")
        if max(map(odds.__getitem__, self._words)) < _LEAST_CERTAINTY * (len(self.best) + 1):
            raise InvalidInputError("no clear word is heard in the recording")

    @property
    def candidates(self) -> set[Sound]:
        return self._words | set(filter(_is_word, self.written))

    def odds(self, sounds: Collection[Sound]) -> dict[Sound, float]:
        """The phoneme recogniser's log probability of each that fits in the recording."""
        listed = sorted(sounds)
        views = [_log_odds(spikes, listed) for spikes in (self._spikes, *self.replayed)]
        pairs = zip(listed, torch.stack(views).mean(0).tolist(), strict=True)
        return {sound: odds for sound, odds in pairs if odds > -math.inf}

    def spelling_doubt(self, sound: Sound) -> float:
        """Most of a misread name is still right, so its spelling and default sound break ties."""
        edits = min(edit_distance(sound, self._default), _UNRELATED * len(self._default))
        strays = sum(phone in self._barred for phone in sound)
        return _DEFAULT_EDIT_COST * edits + _UNWRITTEN_COST * strays

    def whisper_doubt(self, sound: Sound) -> float:
        doubts = (
            _WRITTEN_EDIT_COST * edit_distance(sound, theirs)
            - _WRITTEN_ODDS_WEIGHT * odds
            - _WRITTEN_BONUS * (sound == theirs)
            for theirs, odds in self.written.items()
        )
        return min(doubts, default=0)


def ranked(recordings: Sequence[Evidence]) -> dict[Sound, float]:
    """The best first. Several recordings must be of one word, and each has its say."""
    candidates = set().union(*(recording.candidates for recording in recordings))
    odds = [recording.odds(candidates) for recording in recordings]
    scores = {
        sound: sum(
            own[sound] - r.whisper_doubt(sound) for r, own in zip(recordings, odds, strict=True)
        )
        - recordings[0].spelling_doubt(sound)
        + _KNOWN_BONUS * is_known(sound)
        for sound in odds[0]
        if all(sound in own for own in odds)
    }
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def agree(first: Evidence, second: Evidence) -> bool:
    """Whether some one candidate fits both almost as well as each one's own."""
    candidates = first.candidates | second.candidates
    ours = first.odds(candidates)
    theirs = second.odds(candidates)
    shared = max((ours[sound] + theirs[sound] for sound in ours.keys() & theirs), default=-math.inf)
    apart = sum(max(odds.values(), default=math.inf) for odds in (ours, theirs))
    return apart - shared < _MOST_CONFLICT
