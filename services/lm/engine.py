"""One reply's stream through the speech LM: text in, tokens out as far as the text allows."""

import math
from dataclasses import dataclass

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.text.frontend import Corrections, Word
from antiphon.text.multilingual import front_end_for
from antiphon.voice import tracks

from .model import SpeechModel, Step
from .sampling import Sampler
from .script import Script

_ADVANCES: list[int] = tracks.ADVANCE.tolist()
_MOST_ADVANCE = max(_ADVANCES)


@dataclass(frozen=True)
class Token:
    id: int
    phoneme: int  # index among all the reply's phonemes
    step: Step


@dataclass(frozen=True)
class _Guess:
    token: int
    odds: Floats
    hidden: Floats


class TokenStream:
    def __init__(
        self,
        model: SpeechModel,
        speed: float,
        temperature: float,
        drafts: int,
        seed: int | None,
        taught: Corrections | None = None,
        language: str = "en",
    ) -> None:
        manifest = model.voice.manifest
        self.front_end = front_end_for(
            manifest.phoneme_ids, language, taught, manifest.espeak_voice
        )
        self.passes = 0  # of the backbone
        self.checked = self.accepted = 0  # drafted tokens
        self._model, self._shape = model, model.shape
        self._log_speed = math.log(speed)
        self._drafts = min(drafts, self._shape.draft_modules)
        temperature *= model.temperature_scale
        self._sampler = Sampler(self._shape.codes, temperature, seed, model.longest_phoneme)
        self._script = Script()
        self._place = self._shape.vocabulary, 0, 0  # previous token, pointer, frames held
        self._cache = model.empty_cache()
        self._hidden: Floats | None = None  # the state that chose the previous token
        self._module = 0  # the MTP module that guesses next

    def add_text(self, delta: str | None) -> list[Word]:
        """None ends the text."""
        words = self.front_end.finish() if delta is None else self.front_end.push(delta)
        self._script.add(words)
        return words

    def _place_after(self, step: Step, token: int) -> tuple[int, int, int]:
        timing = token // self._shape.codes
        pointer = step.pointer + _ADVANCES[timing]
        return token, pointer, tracks.held_after(step.held, timing)

    def _speculate(self, first: Step) -> tuple[list[Step], list[_Guess]]:
        """`first` and the steps that follow if the MTP modules guess right, and those guesses."""
        steps, guesses, hidden = [first], list[_Guess](), self._hidden
        for module in range(self._module, self._drafts):
            if hidden is None:
                break
            logits, hidden = self._model.draft(module, steps[-1], self._log_speed, hidden)
            odds = self._sampler.rough_odds(logits)
            guesses.append(_Guess(self._sampler.draw(odds, ahead=len(guesses)), odds, hidden))
            step = self._script.step(*self._place_after(steps[-1], guesses[-1].token))
            if step is None:
                break
            steps.append(step)
        return steps, guesses

    def _pass(self, first: Step) -> list[Token]:
        """In one run of a graph, but for a chain's broken end and near a taught word."""
        model, sampler, hidden = self._model, self._sampler, self._hidden
        if model.runs_at_once and hidden is not None and not self._module:
            windows = self._script.plain_windows(first.pointer, _MOST_ADVANCE * self._drafts + 1)
            if windows is not None:
                uniforms = sampler.uniforms(self._drafts)
                made = model.draft_and_check(
                    first,
                    windows,
                    self._log_speed,
                    self._cache,
                    hidden,
                    uniforms,
                    sampler.sharpness,
                )
                guesses = [_Guess(int(t), o, h) for t, o, h in zip(*made[4:], strict=True)]
                return self._verify(first, guesses, *made[:4])
        steps, guesses = self._speculate(first)
        return self._verify(first, guesses, *model.backbone(steps, self._log_speed, self._cache))

    def _verify(
        self,
        step: Step,
        guesses: list[_Guess],
        logits: Floats,
        hidden: Floats,
        entries: Floats,
        unbarred: Floats | None = None,
    ) -> list[Token]:
        """Of one backbone pass: keep the guesses up to the first that it refuses."""
        self.passes += 1
        sampler = self._sampler
        tokens: list[Token] = []
        for at, guess in enumerate([*guesses, None]):
            if unbarred is None or sampler.bars_a_timing(step):
                odds = sampler.odds(logits[at], step)
            else:
                odds = unbarred[at]
            token = sampler.verify(odds, guess.token, guess.odds) if guess else sampler.draw(odds)
            sampler.advance()
            tokens.append(Token(token, self._script.spoken_phonemes + step.pointer, step))
            self.checked += bool(guess)
            if not guess or token != guess.token:
                self._module, self._hidden = 0, hidden[at]
                break
            self.accepted += 1
            # If the text runs out here, the chain goes on later: cutting it changes no token.
            self._module, self._hidden = self._module + 1, guess.hidden
            if not (following := self._script.step(*self._place_after(step, token))):
                break
            step = following
        cache = np.concatenate([self._cache, entries[..., : len(tokens), :]], axis=4)
        self._cache = cache[..., max(0, cache.shape[4] + 1 - self._shape.lm_window) :, :]
        return tokens

    def generate(self, wanted: int) -> list[Token]:
        """At least `wanted` tokens, unless the text runs out first."""
        tokens: list[Token] = []
        while len(tokens) < wanted and (step := self._script.step(*self._place)):
            tokens += self._pass(step)
            self._place = self._place_after(tokens[-1].step, tokens[-1].id)
            if self._script.leave_sentence_if_over(self._place[1]):
                self._place = self._shape.vocabulary, 0, 0
        return tokens
