"""The one owner of a call's voice and language."""

import copy
from dataclasses import replace

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.entries import entry_id
from antiphon.recognition.whisper.languages import AUTO
from antiphon.text.languages import primary_language
from antiphon.text.word_evidence import load_lists
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.v1.gateway_pb2 import AudioChunk, ConverseConfig
from antiphon.v1.pronunciation_pb2 import PronunciationEntry
from antiphon.v1.saved_call_pb2 import SavedCall

from ..clients.synthesis import SpeechMemory, Synthesizer, in_language, output_format, with_engine
from ..scope import Scope
from .apology import Apology
from .clip import Clip
from .fixed_lines import apology_in


class Voice:
    def __init__(self, scope: Scope, config: ConverseConfig, apology: Apology) -> None:
        self.language = ""  # the caller's; empty until it has been detected
        self.detects = False
        self._scope = scope
        self._voices = scope.settings.voice
        self._apology = apology
        self._asked = SpeechOptions()  # by the application
        self._memory = SpeechMemory()
        options = with_engine(config.speech, self._voices)
        self.synthesizer = Synthesizer(
            scope.stages, options, output_format(config.output), voices=self._voices
        )

    @property
    def output(self) -> AudioFormat:
        """Its rate is 0 while the voice's own is used."""
        return self.synthesizer.output

    @property
    def apology(self) -> str:
        return apology_in(self._scope.settings.gateway, self.language)

    def recorded_apology(self) -> tuple[str, Clip] | None:
        """For when speech is what has failed."""
        clip = self._apology.clip(self.output, self._memory.sample_rate)
        return (self._apology.text, clip) if clip else None

    def seconds_of(self, chunk: AudioChunk) -> float:
        return len(chunk.data) / self.output.frame_bytes / chunk.sample_rate

    def keep_rate(self, sample_rate: int) -> None:
        """A client may set its speaker up for the first audio, so later voices keep to its rate."""
        self._memory.sample_rate = sample_rate

    async def exact_output(self) -> AudioFormat:
        """With the rate that the call then keeps."""
        output = await self.synthesizer.exact_output(self._scope.context)
        self.synthesizer = replace(self.synthesizer, output=output)
        return output

    async def check(self) -> None:
        await self.synthesizer.check(self._scope.context)

    async def checked(self, speech: SpeechOptions) -> Synthesizer:
        """Another voice for this call, once its stage has accepted it."""
        other = replace(self.synthesizer, options=with_engine(speech, self._voices))
        await other.check(self._scope.context)
        return other

    async def named(self, name: str) -> Synthesizer:
        """For one reply."""
        speech = copy.copy(self._asked)
        speech.voice = name
        speech.engine = ""
        return await self.checked(speech)

    def configure(self, config: ConverseConfig) -> None:
        listens_for = config.listen.language or self._scope.settings.asr.language
        is_new = config.speech != self._asked
        self._asked = config.speech
        self.detects = primary_language(listens_for) == AUTO
        if self.detects:
            load_lists()  # now, and not while the first reply waits
        self.synthesizer = replace(
            self.synthesizer,
            options=with_engine(self._asked, self._voices) if is_new else self.synthesizer.options,
            asked=self._asked,
            detects=self.detects and self._is_free,
            memory=self._memory,
        )
        languages = {primary_language(listens_for), primary_language(self.language)}
        stays_english = languages <= {"", "en"}
        if not self.detects:
            self.language = listens_for
        is_open = not (self._asked.voice or self._asked.engine)
        if self.detects or (is_open and not stays_english):
            self._choose()

    def follow(self, heard: str) -> bool:
        """Returns whether the call's language has changed."""
        if not (self.detects and heard) or heard == self.language:
            return False
        self.language = heard
        if (error := self._choose()) and heard not in self._memory.voiceless:
            self._memory.voiceless.add(heard)
            self._scope.tell_fault(error)
        return True

    def learn(self, entry: PronunciationEntry) -> None:
        known = self.synthesizer.pronunciations
        others = (other for other in known if entry_id(other.lesson) != entry_id(entry.lesson))
        self.synthesizer = replace(self.synthesizer, pronunciations=(*others, entry))

    def save(self, saved: SavedCall) -> None:
        saved.language = self.language
        saved.pronunciations.extend(self.synthesizer.pronunciations)

    def restore(self, saved: SavedCall) -> None:
        self.language = saved.language
        self.synthesizer = replace(self.synthesizer, pronunciations=tuple(saved.pronunciations))

    @property
    def _is_free(self) -> bool:
        """The application has not fixed the language of the speech."""
        return primary_language(self._asked.language) in ("", AUTO)

    def _choose(self) -> InvalidInputError | None:
        """If no voice speaks the language, the last one stays, and this says what to set."""
        if not (self.language and self._is_free):
            return None
        try:
            options = in_language(self._asked, self.language, self._voices)
        except InvalidInputError as error:
            return error
        rate = self.output.sample_rate or self._memory.sample_rate
        output = replace(self.output, sample_rate=rate)
        self.synthesizer = replace(self.synthesizer, options=options, output=output)
        return None
