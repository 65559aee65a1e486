"""The taught pronunciations that a reply is spoken with."""

from antiphon.pronunciation.corrector import Corrector
from antiphon.pronunciation.memories import Memories
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.text.languages import primary_language
from antiphon.v1.lm_pb2 import GenerateConfig
from antiphon.voice.folder import VoiceFolder


class TaughtPronunciations(Memories):
    def corrector(self, config: GenerateConfig, voice: VoiceFolder) -> Corrector | None:
        english = primary_language(config.options.language) in ("", "en")
        if config.HasField("preview"):
            return Corrector(Memory([Pattern.of(config.preview)]), voice, english=english)
        return self.tenants_corrector(config.context.tenant, voice, english, config.pronunciations)
