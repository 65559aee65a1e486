"""The call's language, and the voice that follows it."""

from dataclasses import replace

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Settings
from antiphon.recognition.languages import AUTO
from antiphon.text.languages import primary_language
from antiphon.text.word_evidence import load_lists
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseResponse

from ..clients.synthesis import in_language
from ..faults import fault_of
from ..line import Line


class Voicing:
    def __init__(self, line: Line, settings: Settings) -> None:
        self._line = line
        self._settings = settings
        self._asked = SpeechOptions()  # by the application
        self.detects = False
        self._memory = line.synthesizer.memory

    def configure(self, config: ConverseConfig) -> None:
        """Call after the line has been given the config's own voice."""
        listens_for = config.listen.language or self._settings.asr.language
        self._asked = config.speech
        self.detects = primary_language(listens_for) == AUTO
        if self.detects:
            load_lists()  # now, and not while the first reply waits
        is_free = primary_language(self._asked.language) in ("", AUTO)
        self._line.synthesizer = replace(
            self._line.synthesizer,
            asked=self._asked,
            detects=self.detects and is_free,
            memory=self._memory,
        )
        languages = {primary_language(listens_for), primary_language(self._line.language)}
        stays_english = languages <= {"", "en"}
        if not self.detects:
            self._line.language = listens_for
        is_open = not (self._asked.voice or self._asked.engine)
        if self.detects or (is_open and not stays_english):
            self._choose_voice()

    def follow(self, heard: str) -> bool:
        """Whether the call's language has changed."""
        if not (self.detects and heard) or heard == self._line.language:
            return False
        self._line.language = heard
        if (error := self._choose_voice()) and heard not in self._memory.voiceless:
            self._memory.voiceless.add(heard)
            self._line.responses.post(ConverseResponse(fault=fault_of(error)))
        return True

    def _choose_voice(self) -> InvalidInputError | None:
        """If no voice speaks the language, the last one stays, and this says what to set."""
        line = self._line
        if not line.language or primary_language(self._asked.language) not in ("", AUTO):
            return None
        try:
            chosen = in_language(self._asked, line.language, self._settings.voice)
        except InvalidInputError as error:
            return error
        output = line.synthesizer.output  # a client may have set its speaker up for the last voice
        output = replace(output, sample_rate=output.sample_rate or line.sample_rate)
        line.synthesizer = replace(line.synthesizer, options=chosen, output=output)
        return None
