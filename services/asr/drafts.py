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
        if self._early or not self._transcriber.has_time() or self._transcriber.is_crowded():
            return
        audio = utterance.audio(position)

        async def run(stop: RunOptions) -> None:
            hypothesis = await self._transcriber.early(audio, utterance.hypothesis.tokens, stop)
            self._partials.abandon()  # it has less audio than this
            self._partials.report(utterance, hypothesis)
            self._early_is_ready = True
            self.send_early(utterance)

        self._early = BackgroundPass(run)

    def send_early(self, utterance: UtteranceBuffer) -> None:
        """Only in silence: most dips are only a consonant, and a draft costs a request."""
        if self._early_is_ready and self._dips.silent and not self._transcriber.has_second_pass:
            self._early_is_ready = False
            if self.due_after_ms(utterance, utterance.latest_text) <= 0:
                self.send(utterance, utterance.latest_text)

    async def finish_early(self) -> None:
        if self._early:
            await self._early.task

    def abandon_early(self) -> None:
        if self._early:
            self._early.abandon()
        self._early = None
        self._early_is_ready = False
