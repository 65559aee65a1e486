import asyncio
import contextlib
import time
from collections.abc import Sequence

from antiphon.core.errors import InvalidInputError, LimitError, UnavailableError
from antiphon.net.rpc import Outbox
from antiphon.pronunciation.audible import check_audible
from antiphon.pronunciation.entries import (
    FORMAT_VERSION,
    check_entry,
    check_lesson,
    entry_id,
    summary,
    word_id,
)
from antiphon.pronunciation.phones import phones_of
from antiphon.pronunciation.store import Store
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.v1 import pronunciation_pb2 as pb
from antiphon.v1.common_pb2 import End, SpeechOptions
from antiphon.voice.folder import VoiceFolder
from antiphon.voice.library import VoiceLibrary

from .backlog import Backlog
from .g2p import default_slots, spelled_slots
from .learner_thread import LearnerThread
from .task import Task

Responses = Outbox[pb.PronounceResponse]

_MAX_IMPORT_BYTES = 1 << 30
_BATCH = 50  # entries read from Redis at a time


class PronunciationService(Service):
    name = "pronunciation"
    contract = pb.DESCRIPTOR.services_by_name["PronunciationService"]

    async def load(self) -> None:
        settings = self.settings
        self._voices: VoiceLibrary[VoiceFolder] = VoiceLibrary(settings, lambda voice, _: voice)
        self._learner = LearnerThread(settings)
        self._redis = Store(settings.redis) if settings.redis else None
        self._backlog = None
        if self._redis and self._learner.can_learn and settings.pronunciation.steps:
            self._backlog = Backlog(self._redis, self._learner, self._voices.all())
            self.cleanup.callback(self._backlog.stop)

    @property
    def _store(self) -> Store:
        if not self._redis:
            raise UnavailableError("the pronunciation memory needs Redis, and this mesh has none")
        return self._redis

    async def _ids(self, tenant: str, word: str | None = None) -> list[str]:
        ids = await asyncio.to_thread(self._store.stamps, tenant)
        return [name for name in ids if word is None or name.startswith(word_id(word))]

    async def _teach(self, tenant: str, teach: pb.Teach, responses: Responses) -> None:
        lesson = teach.lesson
        limits = self.settings.pronunciation
        check_lesson(lesson)
        if lesson.recording:
            check_audible(lesson.recording)
        voice = self._voices.choose(SpeechOptions(voice=teach.voice))
        is_new = False
        if not teach.trial:
            await asyncio.to_thread(self._store.make_room, tenant, [entry_id(lesson)], limits)
            # A word that has entries may be taught back to its default sound, as in one context.
            is_new = not await self._ids(tenant, lesson.word)
        entry = pb.PronunciationEntry(version=FORMAT_VERSION, lesson=lesson)
        if lesson.recording:
            earlier = await self._earlier(tenant, teach)
            # What a caller says is taken even if the voice says it so already.
            task = Task(lesson, voice, is_new and not teach.quick, earlier, quick=teach.quick)
            entry.choices.extend(await self._study(task, entry, responses))
        else:
            entry.phonemes = spelled_slots(lesson, voice)
            same = phones_of(entry.phonemes) == phones_of(default_slots(lesson.word, voice))
            if same and is_new and not lesson.context:
                raise InvalidInputError(f"that is no better: it is how {lesson.word!r} is read now")
        await self._finish(None if teach.trial else tenant, entry, responses)

    async def _earlier(self, tenant: str, teach: pb.Teach) -> pb.Lesson | None:
        """The recording that this one may refine."""
        if teach.earlier.recording:
            check_lesson(teach.earlier)
            return teach.earlier
        entry = None if teach.trial else await self._entry(tenant, teach.lesson)
        return entry.lesson if entry and entry.lesson.recording else None

    async def _choose(self, tenant: str, choose: pb.Choose, responses: Responses) -> None:
        voice = self._voices.choose(SpeechOptions(voice=choose.voice))
        entry = await self._entry(tenant, pb.Lesson(word=choose.word, context=choose.context))
        if not entry:
            raise InvalidInputError(f"the memory has no such entry for {choose.word[:80]!r}")
        if not 1 <= choose.number <= len(entry.choices):
            offered = f"choices 1 to {len(entry.choices)}" if entry.choices else "no choices"
            raise InvalidInputError(f"the lesson for {entry.lesson.word!r} offered {offered}")
        if (slots := entry.choices[choose.number - 1]) != entry.phonemes:
            entry.ClearField("voices")
            await self._study(Task(entry.lesson, voice, phonemes=slots), entry, responses)
        await self._finish(tenant, entry, responses)

    async def _entry(self, tenant: str, lesson: pb.Lesson) -> pb.PronunciationEntry | None:
        name = entry_id(lesson)
        return (await asyncio.to_thread(self._store.get, tenant, [name], whole=True)).get(name)

    async def _study(
        self, task: Task, entry: pb.PronunciationEntry, responses: Responses
    ) -> Sequence[str]:
        """Puts what is learned in `entry`, and returns the choices."""

        async def report(progress: pb.LearningProgress) -> None:
            responses.post(pb.PronounceResponse(progress=progress))

        await report(pb.LearningProgress(stage="waiting"))
        with self._backlog.set_aside() if self._backlog else contextlib.nullcontext():
            learned = await self._learner.study(task, report)
        entry.phonemes = learned.perturbation.phonemes
        if self.settings.pronunciation.steps and not task.quick:
            entry.voices[task.voice.fingerprint].CopyFrom(learned.perturbation)
        return learned.choices

    async def _finish(
        self, keeper: str | None, entry: pb.PronunciationEntry, responses: Responses
    ) -> None:
        """`keeper` is the tenant in whose memory it goes, if any."""
        entry.taught_at = time.time()
        if keeper:
            await asyncio.to_thread(self._store.put, keeper, [entry], self.settings.pronunciation)
        responses.post(pb.PronounceResponse(taught=pb.Taught(entry=summary(entry, voices=True))))

    async def _list(self, tenant: str, whole: bool, responses: Responses) -> None:
        light = await asyncio.to_thread(self._store.get, tenant, await self._ids(tenant))
        ids = sorted(light, key=lambda name: (light[name].lesson.word.casefold(), name))
        for start in range(0, len(ids), _BATCH):
            batch = {name: summary(light[name]) for name in ids[start : start + _BATCH]}
            if whole:
                batch = await asyncio.to_thread(self._store.get, tenant, list(batch), whole=True)
            for entry in batch.values():
                await responses.send(pb.PronounceResponse(entry=entry))

    async def _remove(self, tenant: str, remove: pb.RemoveEntries, responses: Responses) -> None:
        ids = await self._ids(tenant, remove.word)
        if remove.HasField("context"):
            ids = [*{entry_id(pb.Lesson(word=remove.word, context=remove.context))} & {*ids}]
        if not ids:
            raise InvalidInputError(f"the memory has no such entry for {remove.word[:80]!r}")
        entries = await asyncio.to_thread(self._store.get, tenant, ids)
        await asyncio.to_thread(self._store.remove, tenant, ids)
        for entry in entries.values():
            await responses.send(pb.PronounceResponse(entry=summary(entry)))

    async def pronounce(
        self, requests: Requests[pb.PronounceRequest], responses: Responses
    ) -> None:
        context = requests.first.config.context
        limits = self.settings.pronunciation
        tenant = context.tenant or "default"
        staged = list[pb.PronunciationEntry]()
        size = 0
        async for request in requests:
            if request.HasField("stage"):
                check_entry(request.stage)
                staged.append(request.stage)
                if len(staged) > limits.capacity:
                    raise LimitError(f"too many: pronunciation.capacity is {limits.capacity}")
                if (size := size + request.ByteSize()) > _MAX_IMPORT_BYTES:
                    raise LimitError(f"an import is at most {_MAX_IMPORT_BYTES >> 30} GiB")
                continue
            with span(f"pronunciation.{request.WhichOneof('kind')}", context.traceparent):
                if request.HasField("teach"):
                    await self._teach(tenant, request.teach, responses)
                elif request.HasField("choose"):
                    await self._choose(tenant, request.choose, responses)
                elif request.HasField("list"):
                    await self._list(tenant, request.list.whole, responses)
                elif request.HasField("remove"):
                    await self._remove(tenant, request.remove, responses)
                else:
                    await asyncio.to_thread(self._store.put, tenant, staged, limits)
                    staged = []
                    size = 0
            await responses.send(pb.PronounceResponse(done=End()))
