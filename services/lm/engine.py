"""One reply's stream through the speech LM: text in, tokens out as far as the text allows."""

from dataclasses import dataclass

from antiphon.text.phonemes.frontend import Corrections, PhonemizedWord
from antiphon.text.phonemes.multilingual import front_end_for
from antiphon.voice import tracks

from .model import Speculation, SpeechModel, Step
from .sampling import Sampler
from .script import Script

_ADVANCES: list[int] = tracks.ADVANCE.tolist()
_MOST_ADVANCE = max(_ADVANCES)


@dataclass(frozen=True)
class SpeechToken:
    id: int
    phoneme: int  # index among all the reply's phonemes
    step: Step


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
        self._model = model
        self._shape = model.shape
        self._conditioning = model.conditioning(speed)
        self._drafts = min(drafts, self._shape.draft_modules)
        self._sampler = Sampler(self._shape.codes, model.rhythm, temperature, seed)
        self._script = Script()
        self._place = self._shape.vocabulary, 0, 0  # previous token, pointer, frames held
        self._state = model.first_state(self._drafts)

    def add_text(self, delta: str | None) -> list[PhonemizedWord]:
        """None ends the text."""
        words = self.front_end.finish() if delta is None else self.front_end.push(delta)
        self._script.add(words)
        return words

    def generate(self, wanted: int) -> list[SpeechToken]:
        """At least `wanted` tokens, unless the text runs out first."""
        tokens: list[SpeechToken] = []
        while len(tokens) < wanted and (step := self._script.step(*self._place)):
            tokens += self._verify(step, self._speculate(step))
            if self._script.leave_sentence_if_over(self._place[1]):
                self._place = self._shape.vocabulary, 0, 0
        return tokens

    def _speculate(self, step: Step) -> Speculation:
        """Drafts the tokens from `step` on, and has the backbone score them in one pass."""
        self.passes += 1
        reach = _MOST_ADVANCE * self._drafts + 1
        windows = self._script.windows(step.pointer, reach)
        conditioning = self._conditioning
        if (taught := self._script.perturbations(step.pointer, windows)) is not None:
            conditioning = self._model.perturbed(conditioning, taught)
        uniforms = self._sampler.uniforms(self._drafts, skipped=self._state.module)
        return self._model.speculate(
            self._state, step, windows, conditioning, uniforms, self._sampler.sharpness
        )

    def _verify(self, step: Step, run: Speculation) -> list[SpeechToken]:
        """Keeps the drafts that the backbone accepts, and then one token of the backbone's own."""
        sampler = self._sampler
        tokens = []
        for row in range(self._state.module, self._drafts + 1):
            is_barred = sampler.bars_a_timing(step)
            odds = sampler.odds(run.logits[row], step) if is_barred else run.odds[row]
            if row < self._drafts:
                draft = int(run.drafts[row])
                token = sampler.verify(odds, draft, run.draft_odds[row])
                accepted = token == draft
                self.checked += 1
                self.accepted += accepted
            else:
                token = sampler.draw(odds)
                accepted = False
            tokens.append(self._take(step, token))
            if not (accepted and (following := self._script.step(*self._place))):
                break
            step = following
        self._state = self._model.state_after(self._state, run, row, accepted)
        return tokens

    def _take(self, step: Step, token: int) -> SpeechToken:
        timing = token // self._shape.codes
        self._place = token, step.pointer + _ADVANCES[timing], tracks.held_after(step.held, timing)
        self._sampler.advance()
        return SpeechToken(token, self._script.spoken_phonemes + step.pointer, step)
