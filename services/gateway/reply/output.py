"""The client's loudspeaker from one reply to the next, and what the input must know of it."""

import math

from antiphon.audio.pcm import AudioFormat
from antiphon.v1.gateway_pb2 import ConverseConfig

from ..admission import Seats
from ..input.echo import EchoSuppressor
from ..input.situation import Situations
from ..scope import Scope

_CUSHION_PER_CALLER, _LARGEST_CUSHION = 0.25, 0.45  # seconds
# Seconds of audio that a client has in hand when more is sent. A busier gateway is less punctual.
_LEAD, _LEAD_PER_CALLER, _LONGEST_LEAD = 0.25, 0.025, 0.6


class Output:
    def __init__(
        self,
        scope: Scope,
        config: ConverseConfig,
        echo: EchoSuppressor,
        situations: Situations,
        seats: Seats,
    ) -> None:
        self.is_paced = not config.no_barge_in  # only audio that may be interrupted needs it
        self.client_ducks = config.client_ducks
        self.client_reports = False  # what it has played
        self.quiet_at = 0.0  # when audio that no turn waits for will have played
        self._scope = scope
        self._echo = echo
        self._situations = situations
        self._seats = seats
        self._is_stepwise = config.HasField("stepwise")
        self._has_microphone = config.HasField("input")

    @property
    def waits_for_playback(self) -> bool:
        """If not, a turn ends once its audio is sent."""
        return self.is_paced and not self._is_stepwise

    @property
    def lead(self) -> float:
        """Audio that the gateway may have to duck is sent no further ahead, in seconds."""
        if self.client_ducks or not self._has_microphone:
            return math.inf
        return min(_LONGEST_LEAD, _LEAD + _LEAD_PER_CALLER * (self._seats.taken - 1))

    @property
    def cushion(self) -> float:
        """Seconds to have ready before a reply starts: those that share the embedded LLM stall."""
        if self._scope.settings.llm.url:
            return 0
        return min(_LARGEST_CUSHION, _CUSHION_PER_CALLER * (self._seats.taken - 1))

    def user_took_turn(self) -> None:
        self._situations.user_took_turn()

    def first_sound(self) -> None:
        self._situations.reply_sounded()
        self._echo.clear()  # of audio that a silent microphone never used up

    def play(self, audio: bytes, audio_format: AudioFormat) -> None:
        if not self.is_paced:
            seconds = len(audio) / audio_format.frame_bytes / audio_format.sample_rate
            self.quiet_at = max(self.quiet_at, self._scope.clock()) + seconds
        elif self._has_microphone:
            self._echo.play(audio, audio_format)

    def all_sent(self, seconds_left: float) -> None:
        if self._is_stepwise:
            self.quiet_at = self._scope.clock() + seconds_left

    def set_volume(self, paused: bool, gain: float) -> None:
        """As the client will play what it has."""
        self._echo.paused = paused
        self._echo.gain = gain

    def last_sound(self, said: str | None) -> None:
        """`said` is None if the reply was cut off."""
        self._situations.reply_over(said)

    def cut_off(self) -> None:
        self._echo.clear()
        self.quiet_at = 0.0
