"""A frozen voice in torch, saying a word's slots in carrier sentences, with gradients."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from antiphon.audio.pcm import ASR_RATE, Resampler, Samples
from antiphon.core.arrays import Ints
from antiphon.core.voice_settings import VoiceSettings
from antiphon.pronunciation.endings import said_ending
from antiphon.text.phonemes.frontend import FrontEnd
from antiphon.voice import tracks
from antiphon.voice.folder import VoiceFolder
from antiphon.voice.networks.bundle import VoiceNetworks
from antiphon.voice.vocoding import AudioStream, VocoderModel

# The word stands where Tom does: first, last, inflected, and between vowels and consonants.
_CARRIERS = (
    "I met Tom today.",
    "Tom is here.",
    "It was Tom.",
    "Go to Tom again.",
    "Is Tom far?",
    "We saw Tom, and left.",
    "Tom's dog can come.",
    "Ask about Tom's idea.",
    "The Toms are here.",
)
_LONGEST_PHONEME = 40  # frames


@dataclass(frozen=True)
class CarrierSentence:
    """A carrier with the slots in it."""

    windows: Tensor  # [pointer, WINDOW]: phoneme ids
    slots: Tensor  # [pointer, WINDOW]: the slot that each is, counted from 1; else 0
    start: int  # the first slot's place among the phonemes
    count: int


@dataclass(frozen=True)
class Rollout:
    """The tokens sampled for a carrier. Each track has a value for every token."""

    script: CarrierSentence
    timing: Tensor
    code: Tensor
    pointer: Tensor
    held: Tensor

    @property
    def durations(self) -> Ints:
        """Frames for each phoneme."""
        offsets = tracks.FRAME_OFFSETS[self.timing.numpy()]
        return np.bincount((self.pointer.numpy()[:, None] + offsets).ravel())

    @property
    def edges(self) -> Ints:
        """The frame at which each slot starts, and the one after the last."""
        start = self.script.start
        return self.durations.cumsum()[start - 1 : start + self.script.count]


def _perturbed(table: torch.nn.Embedding, ids: Tensor, slots: Tensor, shift: Tensor) -> Tensor:
    """`shift` is [slots, phoneme_dim]."""
    embedded: Tensor = table(ids) + functional.pad(shift, (0, 0, 1, 0))[slots]
    return embedded


class DifferentiableVoice:
    def __init__(self, voice: VoiceFolder, settings: VoiceSettings) -> None:
        self.voice = voice
        self.shape = voice.manifest.shape
        self._settings = settings
        self.networks = VoiceNetworks.load(voice).requires_grad_(False)
        self._vocoder = VocoderModel(voice, light=settings.light_vocoder)
        self._basis = voice.weights("latent.mean", "latent.axes", "latent.rest")

    def audio(self, latents: Tensor) -> Samples:
        """At 16 kHz, from one rollout's [frames, latent_dim]."""
        mean, axes, rest = self._basis
        noise = np.random.default_rng(0).standard_normal((len(latents), len(rest)), np.float32)
        full = mean + latents.numpy() @ axes + noise @ rest
        own_rate = AudioStream(self._vocoder).push(full, last=True)
        return Resampler(self._vocoder.sample_rate, ASR_RATE).push(own_rate, last=True)

    def scripts(self, slots: str) -> list[CarrierSentence]:
        return [self.script(carrier, slots) for carrier in _CARRIERS]

    def script(self, carrier: str, slots: str) -> CarrierSentence:
        manifest = self.voice.manifest
        ids = self.voice.manifest.phoneme_ids
        front_end = FrontEnd(ids, manifest.espeak_voice)
        words = front_end.push(carrier) + front_end.finish()
        at = next(at for at, word in enumerate(words) if word.text.startswith("Tom"))
        said = [list(word.phonemes) for word in words]
        inflected = "s" in words[at].text
        spoken = slots + said_ending("s" * inflected, slots)
        said[at][1 : said[at].index(ids["m"]) + 1 + inflected] = [ids[s] for s in spoken]
        phonemes = np.concatenate(said)
        ends = np.cumsum([len(word) for word in said])
        pointers = np.arange(len(phonemes))
        start = sum(map(len, said[:at])) + 1
        windows = tracks.windows(phonemes, pointers, tracks.horizons(pointers, ends), True)
        slot = pointers[:, None] + np.arange(tracks.WINDOW) - tracks.BEHIND - start + 1
        slot *= (slot > 0) & (slot <= len(slots)) & (windows != tracks.UNSEEN)
        return CarrierSentence(torch.from_numpy(windows), torch.from_numpy(slot), start, len(slots))

    def _lm_input(self, columns: Sequence[Tensor], shift: Tensor) -> Tensor:
        """From batches of (previous token, frames held, window, slots)."""
        previous, held, windows, slots = columns
        lm = self.networks.lm
        only = torch.zeros_like(previous)
        ids = torch.stack([previous, held.clamp(max=tracks.MAX_HELD), only, only], 2)
        text = _perturbed(lm.phonemes, windows, slots, shift).flatten(2)
        return lm.stack(ids, text, torch.zeros(*previous.shape, 1))

    def _bias(self, queries: int, cached: int) -> Tensor:
        heads = self.shape.lm_heads
        window = self.shape.lm_window
        return torch.from_numpy(tracks.attention_bias(queries, cached, heads, window))

    def logits(self, rollouts: Sequence[Rollout], shift: Tensor) -> Tensor:
        """The LM's at every token, [rollouts, tokens, timing, code]."""
        rows = []
        for rollout in rollouts:
            tokens = rollout.timing * self.shape.codes + rollout.code
            previous = functional.pad(tokens[:-1], (1, 0), value=self.shape.vocabulary)
            text = rollout.script.windows[rollout.pointer], rollout.script.slots[rollout.pointer]
            rows.append((previous, rollout.held, *text))
        columns = [pad_sequence(list(c), batch_first=True) for c in zip(*rows, strict=True)]
        logits = self.networks.lm(
            self._lm_input(columns, shift), self._bias(columns[0].shape[1], 0)
        )
        split: Tensor = logits[0].unflatten(2, (-1, self.shape.codes))
        return split

    @torch.no_grad()
    def rollouts(
        self, scripts: Sequence[CarrierSentence], shift: Tensor, timings: Sequence[Ints] = ()
    ) -> list[Rollout]:
        """Samples one of each script, as the lm service would; only its codes, given `timings`."""
        codes = self.shape.codes
        advances = torch.from_numpy(tracks.ADVANCE)
        temperature = max(self._settings.temperature, 0.05)
        made: list[list[tuple[int, ...]]] = [[] for _ in scripts]
        places = [(self.shape.vocabulary, 0, 0) for _ in scripts]  # previous, pointer, held
        lengths = torch.tensor([len(script.windows) for script in scripts])
        cache = None
        for position in itertools.count():
            previous, pointer, held = torch.tensor(places).T
            if ((left := lengths - pointer) <= 0).all():
                break
            shown = list(zip(scripts, torch.minimum(pointer, lengths - 1), strict=True))
            text = [
                torch.stack([getattr(s, n)[at] for s, at in shown]) for n in ("windows", "slots")
            ]
            stacked = self._lm_input([c[:, None] for c in (previous, held, *text)], shift)
            logits, _, entries = self.networks.lm(stacked, self._bias(1, position), cache)
            cache = entries if cache is None else torch.cat([cache, entries], 4)
            joint = logits.reshape(len(scripts), -1, codes)
            barred = (advances > left.clamp(min=1)[:, None]) | (
                (advances == 0) & (held[:, None] > _LONGEST_PHONEME)
            )
            odds = (joint.logsumexp(2) / temperature).masked_fill(barred, -torch.inf).softmax(1)
            for row in (left > 0).nonzero().ravel().tolist():
                timing = int(timings[row][position] if timings else odds[row].multinomial(1))
                code = int((joint[row, timing] / temperature).softmax(0).multinomial(1))
                _, at, sounded = places[row]
                made[row].append((timing, code, at, min(sounded, tracks.MAX_HELD)))
                moved = at + int(advances[timing]), tracks.held_after(sounded, timing)
                places[row] = timing * codes + code, *moved
        return [Rollout(s, *torch.tensor(rows).T) for s, rows in zip(scripts, made, strict=True)]

    def latents(self, rollouts: Sequence[Rollout], shift: Tensor) -> Tensor:
        """[rollouts, frames, latent_dim], by MeanFlow. A shorter one's last token is repeated."""
        decoder = self.networks.acoustic
        steps = self._settings.steps
        tokens = max(len(rollout.timing) for rollout in rollouts)
        rows = []
        for rollout in rollouts:
            index = torch.arange(tokens + self.shape.acoustic_lookahead).clamp(
                max=len(rollout.timing) - 1
            )
            pointers = rollout.pointer[index]
            timing = rollout.timing[index].numpy()
            text = (
                track[pointers].numpy() for track in (rollout.script.windows, rollout.script.slots)
            )
            by_frame = (torch.from_numpy(tracks.frame_windows(track, timing)) for track in text)
            rows.append(
                (torch.stack([rollout.timing, rollout.held, rollout.code], 1)[index], *by_frame)
            )
        ids, windows, slots = map(torch.stack, zip(*rows, strict=True))
        embedded = _perturbed(decoder.encoder.text.phonemes, windows, slots, shift)
        condition = decoder.condition(ids, embedded.flatten(3))
        z = self._settings.noise * torch.randn(len(rollouts), tokens, self.shape.token_width)
        for step in range(steps):
            t = torch.full((len(rollouts), 1, 1), 1 - step / steps)
            z = z - (z - decoder.predict(z, t - 1 / steps, t, condition)) / (t * steps)
        return z.reshape(len(rollouts), -1, self.shape.latent_dim)
