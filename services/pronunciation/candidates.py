"""The phones that a recorded word may have, and how likely each candidate is, in nats."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional

from antiphon.pronunciation.phones import PHONES, VOWELS, Sound, edit_distance
from antiphon.pronunciation.spelling_model import SpellingModel
from antiphon.recognition.ctc import prefix_search

# These weights were fitted on the benchmark's development split.
_RECOGNIZER_SHARES = 0.72, 0.28  # of the head on wav2vec 2.0, and of the one on Whisper
_ACOUSTIC_WEIGHT = 0.58
_SPELLING_WEIGHT = 0.85
_PHONOTACTIC_WEIGHT = 0.23  # taken off, since the recognisers have learned phonotactics too
_PHONE_BONUS = 1.85  # each phone costs something in every model
_STRAY_CHANCE = 0.02  # that one phone owes nothing to the spelling
_NO_GUIDE_COST = 3.0  # for a spelling that tells nothing of the sound
_WRITTEN_EDIT_COST = 2.1  # for each phone that then differs from what Whisper wrote
_WRITTEN_ODDS_WEIGHT = 0.55
_WRITTEN_BONUS = 2.5  # for being just what it wrote
_REPEAT_WORTH = 0.3  # of a first saying, since a person's sayings mislead in the same ways

_SHARPNESSES = 1, 0.5  # flatter odds let in more that the spelling may favour
_CLIMBS, _NEIGHBOURS = 4, 80
_MOST_CONFLICT = 5.0  # between two sayings of one sound


def has_vowel(sound: Sound) -> bool:
    return any(PHONES[phone] in VOWELS for phone in sound)


def _one_edit_from(sound: Sound) -> Iterator[Sound]:
    for at in range(len(sound) + 1):
        yield sound[:at] + sound[at + 1 :]
        for phone in range(1, len(PHONES)):
            yield (*sound[:at], phone, *sound[at:])
            yield (*sound[:at], phone, *sound[at + 1 :])


def ctc_odds(spikes: Tensor, sounds: Sequence[Sound]) -> Tensor:
    """Log probabilities: minus infinity for a sound that does not fit in the frames."""
    return -functional.ctc_loss(
        spikes[:, None].expand(-1, len(sounds), -1),
        torch.tensor([phone for sound in sounds for phone in sound], dtype=torch.long),
        torch.full((len(sounds),), len(spikes)),
        torch.tensor([len(sound) for sound in sounds]),
        reduction="none",
    )


def words_in(spikes: Tensor) -> set[Sound]:
    """The likeliest, by beam search."""
    views = ((spikes * sharpness).log_softmax(1) for sharpness in _SHARPNESSES)
    return {sound for view in views for sound in prefix_search(view.numpy()) if has_vowel(sound)}


@dataclass(frozen=True)
class Evidence:
    """What one saying of the word tells."""

    spikes: tuple[Tensor, Tensor]  # by each of the phoneme recogniser's heads
    written: dict[Sound, float] = field(default_factory=dict)  # Whisper's, each against its best

    def proposed(self) -> set[Sound]:
        return set(filter(has_vowel, self.written)).union(*map(words_in, self.spikes))

    def odds(self, sounds: Sequence[Sound]) -> Tensor:
        each = torch.stack([ctc_odds(own, sounds) for own in self.spikes], 1)
        return (each * torch.tensor(_RECOGNIZER_SHARES)).sum(1)

    def as_written(self, sound: Sound) -> float:
        """How well it matches one of Whisper's spellings."""
        matches = (
            _WRITTEN_ODDS_WEIGHT * odds
            + _WRITTEN_BONUS * (sound == theirs)
            - _WRITTEN_EDIT_COST * edit_distance(sound, theirs)
            for theirs, odds in self.written.items()
        )
        return max(matches, default=0.0)


def agree(first: Evidence, second: Evidence) -> bool:
    """Whether some one candidate fits both almost as well as each one's own."""
    candidates = sorted(first.proposed() | second.proposed())
    ours = first.odds(candidates)
    theirs = second.odds(candidates)
    return bool(ours.max() + theirs.max() - (ours + theirs).max() < _MOST_CONFLICT)


@dataclass(frozen=True)
class Ranking:
    """Weighs all that is known of one word."""

    sayings: Sequence[Evidence]
    spellings: Collection[str]
    model: SpellingModel

    def _heard(self, sounds: Sequence[Sound]) -> Tensor:
        mean = torch.stack([saying.odds(sounds) for saying in self.sayings]).mean(0)
        return _ACOUSTIC_WEIGHT * (1 + _REPEAT_WORTH * (len(self.sayings) - 1)) * mean

    def _expected(self, sounds: Sequence[Sound]) -> Tensor:
        """Either a spelling is a guide to the sound, or none is, and then Whisper may know it."""
        by_phone = self.model.odds("", sounds)
        unspelled = by_phone.sum(1)
        guided = []
        for spelling in self.spellings:
            chances = self.model.odds(spelling, sounds).exp().lerp(by_phone.exp(), _STRAY_CHANCE)
            guided.append(_SPELLING_WEIGHT * chances.log().sum(1))
        written = torch.tensor([[own.as_written(s) for s in sounds] for own in self.sayings])
        unguided = _SPELLING_WEIGHT * unspelled + written.mean(0) - _NO_GUIDE_COST
        lengths = torch.tensor([len(sound) for sound in sounds])
        either = torch.stack([*guided, unguided]).logsumexp(0)
        return either - _PHONOTACTIC_WEIGHT * unspelled + _PHONE_BONUS * lengths

    def _scores(self, sounds: Sequence[Sound]) -> dict[Sound, float]:
        totals = self._heard(sounds) + self._expected(sounds)
        return dict(zip(sounds, totals.tolist(), strict=True))

    def best(self, default: Sound) -> dict[Sound, float]:
        """The likeliest first. It climbs from what was proposed, one phone at a time."""
        proposed = {default}.union(*(saying.proposed() for saying in self.sayings))
        scores = self._scores(sorted(filter(has_vowel, proposed)))
        climbed = set()
        for _ in range(_CLIMBS):
            if (best := max(scores, key=scores.__getitem__)) in climbed:
                break
            climbed.add(best)
            near = sorted(set(filter(has_vowel, _one_edit_from(best))) - scores.keys())
            audible = self._heard(near).argsort(descending=True)[:_NEIGHBOURS]
            scores |= self._scores([near[at] for at in audible])
        possible = (item for item in scores.items() if item[1] > -math.inf)
        return dict(sorted(possible, key=lambda item: -item[1]))
