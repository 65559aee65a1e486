"""Finds the word in a recording, and the phones that it is said with."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from antiphon.audio.pcm import decode
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.letters import unwritten
from antiphon.pronunciation.listener import Heard, Listener
from antiphon.pronunciation.phones import (
    PHONES,
    PRIMARY,
    STRESSES,
    VOWELS,
    Phone,
    edit_distance,
    phones_of,
    written,
)
from antiphon.pronunciation.spelling import find, folded
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import Voice

from .audible import BLOCK, block_levels, check_audible
from .reading import default_slots
from .search import Floats, align, likeliest

Sound = tuple[int, ...]  # indices of PHONES

_SOUNDING_SHARE = 10 ** (-30 / 20)  # of the peak
_MARGIN_FRAMES = 8
_UNWRITTEN_COST = 4.0  # nats
_EDIT_COST = 2.5  # nats for each phone that differs from a reading
_UNRELATED = 0.8  # past this share of phones that differ, the spelling tells nothing
_WILDCARD_COST = 1.5  # nats for each phone that the word claims from a sentence
_WORST_MISFIT = 5.5  # nats for each phone of a sentence's other words, against the best reading
_LEAST_CERTAINTY = -1.3  # nats a phone
_TRUST = 0.6  # in the phones chosen; the rest of a frame's odds are its own
_LONGEST_PAUSE_FRAMES = 40  # inside a name


@dataclass(frozen=True)
class Target:
    """The word as recorded."""

    slots: str
    odds: Tensor  # [frames, PHONES]


def _classes(text: str, voice: Voice) -> list[int]:
    return [PHONES.index(phone) for _, phone in phones_of(default_slots(text, voice))]


def _trimmed(recording: bytes) -> Floats:
    """With the same quiet at either end, since the listener normalises by the whole clip."""
    check_audible(recording)
    audio = decode(recording)
    levels = block_levels(audio)
    floor = min(2.5 * np.percentile(levels, 10), levels.max() / 8)
    sounding = np.flatnonzero(levels > max(floor, _SOUNDING_SHARE * levels.max()))
    padded = np.pad(audio, _MARGIN_FRAMES * BLOCK)  # a clip cut close would lose its consonants
    return padded[sounding[0] * BLOCK : (sounding[-1] + 1 + 2 * _MARGIN_FRAMES) * BLOCK]


def _with_blanks(phones: list[int]) -> list[int]:
    return [0, *(state for phone in phones for state in (phone, 0))]


def _locate(spikes: Floats, left: list[int], right: list[int], word: str) -> slice:
    """Forced alignment of the other words, around a state that takes any phone at a cost."""
    before, after = _with_blanks(left)[:-1], _with_blanks(right)[1:]
    anything = np.maximum(spikes[:, 0], spikes[:, 1:].max(1) - _WILDCARD_COST)
    scores = np.column_stack([spikes[:, before], anything, spikes[:, after]])
    found = align(scores, [*(not s for s in before), False, *(not s for s in after)])
    if found:
        others = found[0] != len(before)
        misfit = (spikes.max(1) - scores[np.arange(len(scores)), found[0]])[others].sum()
    if not found or misfit > _WORST_MISFIT * (len(left) + len(right)):
        raise InvalidInputError(
            f"the recording does not say that sentence, so {word!r} is not in it"
        )
    inside = np.flatnonzero(~others)
    return slice(inside[0], inside[-1] + 1)


def _candidates(spikes: Tensor, barred: list[int], readings: list[list[int]]) -> dict[Sound, float]:
    """Log probabilities of a wide choice: flatter odds let in more that the spelling may favour."""
    doubted = spikes.clone()
    doubted[:, barred] -= _UNWRITTEN_COST
    views = (
        (odds * sharpness).log_softmax(1) for odds in (spikes, doubted) for sharpness in (1, 0.5)
    )
    found = {phones for view in views for phones, _ in likeliest(view.numpy())}
    listed = sorted(found | {*map(tuple, readings)})
    losses = functional.ctc_loss(
        spikes[:, None].expand(-1, len(listed), -1),
        torch.tensor([phone for phones in listed for phone in phones], dtype=torch.long),
        torch.full((len(listed),), len(spikes)),
        torch.tensor([len(phones) for phones in listed]),
        reduction="none",
    )
    return {
        phones: -loss
        for phones, loss in zip(listed, losses.tolist(), strict=True)
        if loss < math.inf
    }


def _recognise(spikes: Tensor, default: list[int], spelled: list[int], lesson: Lesson) -> list[int]:
    """Most of a misread name is still right, so its spelling and default reading break ties. So
    does `spelled`, the reading of the letters that the encoder heard.
    """
    barred = sorted(PHONES.index(phone) for phone in unwritten(lesson.word))
    odds = _candidates(spikes, barred, [default, spelled])
    best = max(odds, key=odds.__getitem__)
    words = [phones for phones in odds if any(PHONES[phone] in VOWELS for phone in phones)]
    if not (best and words):
        cause = f"{lesson.word!r} is not in it" if lesson.sentence else "it holds no speech"
        raise InvalidInputError(f"the recording cannot be used: {cause}")
    if len(best) > 1.3 * max(len(default), len(lesson.word)) + 3:
        advice = "check its text" if lesson.sentence else "record it alone, or give the sentence"
        raise InvalidInputError(f"the recording says far more than {lesson.word!r}: {advice}")
    if max(map(odds.__getitem__, words)) < _LEAST_CERTAINTY * (len(best) + 1):
        raise InvalidInputError("no clear word is heard in the recording")
    consonants = [phone for phone in best if PHONES[phone] not in VOWELS]
    is_guide = 2 * sum(phone in barred for phone in consonants) < len(consonants)

    def score(phones: Sound) -> float:
        edits = min(edit_distance(phones, default), _UNRELATED * len(default))
        strays = is_guide * sum(phone in barred for phone in phones)
        doubts = _EDIT_COST * (edits + edit_distance(phones, spelled)) + _UNWRITTEN_COST * strays
        return odds[phones] - doubts

    return list(max(words, key=score))


def _frames_of(heard: Heard, left: list[int], word: list[int], right: list[int]) -> list[Tensor]:
    """The frames of each of the word's phones. Silence may come between any two phones."""
    states = _with_blanks([*left, *word, *right])
    found = align(heard.frames.numpy()[:, states], [not state for state in states])
    assert found  # CTC found a frame for every phone
    path = torch.from_numpy(found[0])
    return [
        (path == 2 * at + 1).nonzero().ravel() for at in range(len(left), len(left) + len(word))
    ]


def _stressed(word: list[int], stress: list[Tensor], words: int) -> list[Phone]:
    """`stress` is each phone's probabilities of STRESSES. A word has one primary stress."""
    vowels = [at for at, phone in enumerate(word) if PHONES[phone] in VOWELS]
    ranked = sorted(vowels, key=lambda at: (PHONES[word[at]] == "ə", -float(stress[at][-1])))
    marks = {at: STRESSES[1] for at in vowels if stress[at][0] < 0.4 and PHONES[word[at]] != "ə"}
    marks |= {at: PRIMARY for at in ranked[:words] if at == ranked[0] or at in marks}
    return [(marks.get(at, ""), PHONES[phone]) for at, phone in enumerate(word)]


@torch.no_grad()
def hear(lesson: Lesson, listener: Listener, voice: Voice) -> Target:
    """Raises InvalidInputError if the recording does not hold the word."""
    features = listener.encode(torch.from_numpy(_trimmed(lesson.recording)))
    heard: Heard = listener.head(features)
    name, sentence, spikes = folded(lesson.word), folded(lesson.sentence), heard.spikes.numpy()
    at = find(name, sentence) or 0
    left, right = (
        _classes(" ".join(s), voice) for s in (sentence[:at], sentence[at + len(name) :])
    )
    if sentence and sentence[at + len(name) - 1] != name[-1]:  # a possessive
        right.insert(0, PHONES.index("z"))
    span = _locate(spikes, left, right, lesson.word) if left or right else slice(None)
    spelled = _classes(listener.encode.spelling(features, span), voice)
    word = _recognise(heard.spikes[span], _classes(lesson.word, voice), spelled, lesson)
    frames = _frames_of(heard, left, word, right)
    if (torch.cat(frames).diff() > _LONGEST_PAUSE_FRAMES).any():
        raise InvalidInputError(f"the recording says more than {lesson.word!r}: say it just once")
    stress = [heard.stress[own].exp().mean(0) for own in frames]
    whole = slice(int(frames[0][0]), int(frames[-1][-1]) + 1)
    chosen = torch.zeros_like(heard.frames)
    for phone, own in zip(word, frames, strict=True):
        chosen[own, phone] = 1
    odds = torch.lerp(heard.frames.exp(), chosen, _TRUST * chosen.sum(1, keepdim=True))
    return Target(written(_stressed(word, stress, len(name))), odds[whole])
