"""The commands on a tenant's cloned voices."""

import asyncio
import time

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import Settings
from antiphon.tts.choice import is_taken
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.vocoder_pb2 import AnalyseConfig, AnalyseRequest
from antiphon.v1.voices_pb2 import Clone, ClonedVoice, VoicesRequest
from antiphon.voice.cloning.clones import VERSION, check_name, check_recording, check_voice
from antiphon.voice.cloning.store import CloneStore

from .stages import StageCalls


def _summary(voice: ClonedVoice) -> ClonedVoice:
    voice.ClearField("prompt")
    return voice


class Cloning:
    def __init__(self, stages: StageCalls, settings: Settings) -> None:
        self._stages = stages
        self._settings = settings.voice
        self._store = CloneStore(settings.redis) if settings.redis else None

    def _check_new(self, name: str) -> None:
        if not self._settings.cloning:
            raise InvalidInputError("this server clones no voices: voice.cloning is false")
        check_name(name)
        if is_taken(name, self._settings):
            raise InvalidInputError(f"{name!r} is the name of another voice; choose a new one")

    async def _clone(self, context: StreamContext, clone: Clone) -> ClonedVoice:
        self._check_new(clone.name)
        check_recording(clone.recording)
        request = AnalyseRequest(config=AnalyseConfig(context=context, recording=clone.recording))
        with self._stages.call("vocoder", request, "Analyse") as call:
            (measured,) = [response async for response in call]
        voice = ClonedVoice(version=VERSION, name=clone.name, cloned_at=time.time())
        voice.prompt = measured.prompt
        voice.seconds = measured.seconds
        return voice

    async def run(self, context: StreamContext, command: VoicesRequest) -> list[ClonedVoice]:
        if not (store := self._store):
            raise UnavailableError("cloned voices are kept in Redis, and this server has none")
        tenant = context.tenant
        match command.WhichOneof("kind"):
            case "list":
                return list(map(_summary, await asyncio.to_thread(store.all, tenant)))
            case "get":
                return [await asyncio.to_thread(store.get, tenant, command.get)]
            case "remove":
                return [_summary(await asyncio.to_thread(store.remove, tenant, command.remove))]
            case "check":
                self._check_new(command.check)
                most = self._settings.max_clones
                found = await asyncio.to_thread(store.place_for, tenant, command.check, most)
                return [_summary(found)] if found else []
            case "clone":
                voice = await self._clone(context, command.clone)
            case _:
                voice = command.put
                self._check_new(voice.name)
                check_voice(voice)
        await asyncio.to_thread(
            store.put, tenant, voice, self._settings.max_clones, command.replace
        )
        return [_summary(voice)]
