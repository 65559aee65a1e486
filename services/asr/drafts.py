"""Drafts: words that may well end the turn, from which a speculative reply can start.

A voice dips before the VAD calls it a pause. An early pass begins at the dip, so that if this is
the end, its words are ready in time.
"""

from onnxruntime import RunOptions

from .dips import Dips
from .endpointing import Waits
from .events import EventWriter
from .partials import BackgroundPass, Partials
from .transcriber import Transcriber
from .utterance import UtteranceBuffer

_LEAD_MS = 600  # a reply takes about this long to get ready, so none is begun sooner
_EARLY_WAIT_MS = 480  # before the pause, only words that will get no longer a wait are drafted
_MOST_EARLY = 2  # in an utterance, so that one of `speculation.drafts` is left for its pause
_CLOSURE_FRAMES = 2  # the silence in a "p" or a "t" is mostly shorter
_GOING_ON_FRAMES = 4  # of voice after a draft; a creak or a last consonant is shorter


class TurnDrafts:
    def __init__(
        self,
        transcriber: Transcriber,
        partials: Partials,
        events: EventWriter,
        dips: Dips,
        waits: Waits,
    ) -> None:
        self.waits = waits
        self.sent = False  # since the last pause or start of speech
        self._transcriber = transcriber
        self._partials = partials
        self._events = events
        self._dips = dips
        self._early: BackgroundPass | None = None  # of the current dip
        self._early_is_ready = False  # it is done, and has not been drafted from

    @property
    def is_overtaken(self) -> bool:
        """Whether the caller has gone on since a draft."""
        return self.sent and self._dips.loud_frames >= _GOING_ON_FRAMES

    def due_after_ms(self, utterance: UtteranceBuffer, text: str) -> float:
        """The silence after which `text` is worth a draft."""
        return self.waits.likely_ms(utterance.up_to_pause(text), utterance.language) - _LEAD_MS

    def send(self, utterance: UtteranceBuffer, text: str) -> None:
        if text:
            self.sent = True
            self._events.draft(utterance, text)

    def start_early(self, utterance: UtteranceBuffer, position: int) -> None:
        # A spoken order has about nine dips before its last, and three of them are silent.
        is_worth_it = self._dips.silent_frames > 0 or not self._transcriber.is_crowded
        if self._early or not (is_worth_it and self._transcriber.may_run_early):
            return
        audio = utterance.audio(position)

        async def run(stop: RunOptions) -> None:
            hypothesis = await self._transcriber.early(audio, utterance.earlier, stop)
            self._partials.abandon()  # it has less audio than this
            self._partials.last_position = position
            self._partials.report(utterance, hypothesis)
            self._early_is_ready = True
            self.send_early(utterance)

        self._early = BackgroundPass(run)

    def send_early(self, utterance: UtteranceBuffer) -> None:
        """Only in silence: most dips are only a consonant, and a draft costs a request."""
        is_silent = self._dips.silent_frames >= _CLOSURE_FRAMES
        if not (self._early_is_ready and is_silent) or self._transcriber.has_second_pass:
            return
        self._early_is_ready = False
        pause = utterance.up_to_pause(utterance.latest_text)
        is_likely = self.waits.likely_ms(pause, utterance.language) <= _EARLY_WAIT_MS
        if is_likely and utterance.early_drafts < _MOST_EARLY:
            utterance.early_drafts += 1
            self.send(utterance, pause.text)

    async def finish_early(self) -> None:
        if self._early:
            await self._early.task

    def abandon_early(self) -> None:
        if self._early:
            self._early.abandon()
        self._early = None
        self._early_is_ready = False
