"""Crops of each speaker's tokens, each with a prompt from the rest of that speaker's speech."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...core.errors import InvalidInputError
from ...text.languages import primary_language
from ...voice.cloning.frames import CHANNELS, ENVELOPE, PITCH, VOICING
from ...voice.networks.prompted import SILENCE, baseline
from ...voice.tracks import FRAMES_PER_TOKEN
from .aligner import Aligned
from .augment import another_speaker, in_a_room
from .sentences import Columns, sentences

LANGUAGES = ("en", "es", "fr", "zh", "ja", "de", "ko", "it", "pt")  # only append
LONGEST_CROP = 64  # tokens

_FEWEST_TOKENS = LONGEST_CROP + 48  # leaves a prompt of about two seconds
_MINUTE = 1200  # tokens
_PROMPT_SPAN = 240, 520  # frames of speech
_PROMPT_FRAMES = 160  # drawn evenly from the span
_HELD_OUT_EVERY = 25  # speakers
_SENTENCE_START_SHARE = 0.25
_LANGUAGE_LEVELLING = 0.3  # at 1, every language would be drawn as often as any other
_WORST_FITS = 3  # percent, of each language: their text is likely not what was said


@dataclass(frozen=True)
class Batch:
    index: Tensor  # [B, T], of tokens
    language: Tensor  # [B]
    human: Tensor  # [B, 1]
    prompt: Tensor  # [B, P, PROMPT_CHANNELS]
    relative: Tensor  # [B, T, 4, CHANNELS]: the frames, less the prompt's baseline


def _by_speaker(aligned: Sequence[Aligned]) -> dict[tuple[str, str], Columns]:
    """By name and language, for those who say enough."""
    fits = defaultdict(list)
    for one in aligned:
        fits[one.utterance.language].append(one.fit)
    worst = {tag: np.percentile(own, _WORST_FITS, method="lower") for tag, own in fits.items()}
    spoken: dict[tuple[str, str], list[Columns]] = defaultdict(list)
    for one in aligned:
        said = one.utterance
        if one.fit >= worst[said.language]:
            spoken[said.speaker, primary_language(said.language)] += sentences(one)
    return {
        speaker: {name: np.concatenate([s[name] for s in own]) for name in own[0]}
        for speaker, own in spoken.items()
        if sum(len(sentence["timing"]) for sentence in own) >= _FEWEST_TOKENS
    }


class Dataset:
    """The first axis of `columns` is the token."""

    def __init__(
        self,
        aligned: Sequence[Aligned],
        humans: Collection[str],
        weight: float,
        device: torch.device,
    ) -> None:
        if not (speakers := _by_speaker(aligned)):
            raise InvalidInputError("no speaker has 6 s of speech that fits its transcript")
        parts = list(speakers.values())
        self.columns = {
            name: torch.from_numpy(np.concatenate([part[name] for part in parts])).to(device)
            for name in parts[0]
        }
        self.languages = sorted({language for _, language in speakers}, key=LANGUAGES.index)
        self._lengths = torch.tensor([len(part["timing"]) for part in parts], device=device)
        self._firsts = self._lengths.cumsum(0) - self._lengths
        self._language = torch.tensor([LANGUAGES.index(tag) for _, tag in speakers], device=device)
        self._human = torch.tensor([float(name in humans) for name, _ in speakers], device=device)
        self._openings = self.columns["opens"].nonzero().ravel()
        speech = self.columns["speech"]
        self._heard = self.columns["frames"][speech]  # [frames, PROMPT_CHANNELS]
        self._heard_before = torch.cat([speech.new_zeros(1), speech.sum(1)]).cumsum(0)  # by token
        odds = self._lengths + (weight - 1) * self._human * self._lengths.clamp(max=_MINUTE)
        by_language = odds.new_zeros(len(LANGUAGES)).index_add_(0, self._language, odds)
        odds *= by_language[self._language] ** -_LANGUAGE_LEVELLING
        drawn = [zlib.crc32(name.encode()) % _HELD_OUT_EVERY == 0 for name, _ in speakers]
        held_out = torch.tensor(drawn, device=device) & (self._lengths < _MINUTE)
        is_split = held_out.any() and not held_out.all()  # else it is measured on what it learns
        self._odds = {False: odds * ~held_out, True: odds * held_out} if is_split else {}
        self._all_odds = odds

    def _crops(self, speakers: Tensor, length: int) -> Tensor:
        """The first token of each."""
        room = self._lengths[speakers] - length + 1
        starts = self._firsts[speakers] + (torch.rand_like(room.float()) * room).long() % room
        opening = self._openings[torch.searchsorted(self._openings, starts, right=True) - 1]
        return torch.where(torch.rand_like(room.float()) < _SENTENCE_START_SHARE, opening, starts)

    def _prompts(self, speakers: Tensor, starts: Tensor, length: int) -> Tensor:
        """From a span outside the crop, which may wrap around the end of the speaker's speech."""
        first = self._heard_before[self._firsts[speakers], None]
        total = self._heard_before[(self._firsts + self._lengths)[speakers], None] - first
        after = self._heard_before[starts + length, None]
        room = total - (after - self._heard_before[starts, None])
        span = torch.minimum(torch.randint_like(room, *_PROMPT_SPAN), room)
        skipped = (torch.rand_like(room.float()) * (room - span)).long()
        steps = torch.arange(_PROMPT_FRAMES, device=span.device) * span // _PROMPT_FRAMES
        return self._heard[first + (after - first + skipped + steps) % total].float()

    def batch(self, tokens: int, length: int, held_out: bool) -> Batch:
        odds = self._odds.get(held_out, self._all_odds)
        speakers = torch.multinomial(odds, max(1, tokens // length), replacement=True)
        starts = self._crops(speakers, length)
        index = starts[:, None] + torch.arange(length, device=starts.device)
        prompt = self._prompts(speakers, starts, length)
        frames = self.columns["frames"][index].flatten(1, 2)[..., :CHANNELS].float()
        with torch.autocast(starts.device.type, enabled=False):
            if not held_out:
                another_speaker(prompt, frames)
                in_a_room(prompt)
        relative = (frames - baseline(prompt)).unflatten(1, (length, FRAMES_PER_TOKEN))
        silence = self.columns["silence"][index].float()[..., None]
        envelope = relative[..., ENVELOPE].clamp(min=SILENCE)
        relative[..., ENVELOPE] = envelope + silence * (SILENCE - envelope)
        relative[..., VOICING:] *= 1 - silence
        relative[..., PITCH].clamp_(-0.8, 0.8)
        return Batch(index, self._language[speakers], self._human[speakers, None], prompt, relative)
