"""The taught pronunciations that a reply is spoken with."""

from antiphon.pronunciation.corrector import Corrector
from antiphon.pronunciation.memories import Memories
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.v1.lm_pb2 import GenerateConfig
from antiphon.voice.folder import Voice


class Pronunciations(Memories):
    def corrector(self, config: GenerateConfig, voice: Voice) -> Corrector | None:
        if config.HasField("preview"):
            return Corrector(Memory([Pattern.of(config.preview)]), voice)
        return self.tenants_corrector(config.context.tenant, voice)
