"""The agents folder, as it is now. A file with a mistake leaves its last good version answering."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Gauge

from antiphon.agents.agent import Agent, served_agent
from antiphon.agents.toml_file import TomlFile, toml_files
from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import (
    AntiphonError,
    InvalidInputError,
    LimitError,
    NotFoundError,
)
from antiphon.core.phone_settings import plain_number
from antiphon.core.settings import Settings
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeRequest
from antiphon.v1.common_pb2 import ListenOptions, StreamContext
from antiphon.v1.gateway_pb2 import ConverseConfig
from antiphon.v1.predictor_pb2 import PredictConfig, PredictRequest
from antiphon.v1.tools_pb2 import AgentTools

from .clients.stages import StageCalls
from .clients.synthesis import Synthesizer, with_engine

_MISTAKES = Gauge("antiphon_agent_mistakes", "Agents' files that are refused")

_LOOK_SECONDS = 2
_CHECK_SECONDS = 5  # for the stages to judge a file. If they cannot, it is let through

log = logging.getLogger(__name__)


def _stamps(folder: Path) -> dict[Path, object]:
    """Each changes with any edit of its file."""
    stamps: dict[Path, object] = {}
    for path in toml_files(folder):
        with contextlib.suppress(OSError):  # it has just been removed
            found = path.stat()
            stamps[path] = found.st_ino, found.st_ctime_ns, found.st_size
    return stamps


@contextlib.contextmanager
def _blaming(file: TomlFile, key: str) -> Iterator[None]:
    try:
        yield
    except (InvalidInputError, LimitError) as error:
        raise file.mistake([key], error) from None
    except AntiphonError:
        pass  # a stage is down or left out, which is no fault of the file's


class Agents:
    def __init__(self, stages: StageCalls, settings: Settings) -> None:
        self.by_name: dict[str, Agent] = {}
        self._stages = stages
        self._settings = settings
        self._folder = settings.gateway.agents and settings.gateway.agents.expanduser()
        if self._folder and not self._folder.is_dir():
            raise InvalidInputError(f"gateway.agents: {self._folder} is not a folder")
        self._stamps: dict[Path, object] = {}
        self._mistakes: dict[Path, str] = {}
        self._refreshing = asyncio.Lock()

    async def named(self, tenant: str, name: str) -> Agent:
        """Another tenant's is as unknown as one that there is not."""
        await self.refresh()
        if (agent := self.by_name.get(name)) is None or agent.tenant != tenant:
            raise NotFoundError(f"there is no agent {name[:80]!r}")
        return agent

    async def with_number(self, dialed: str) -> tuple[str, Agent | None]:
        await self.refresh()
        number = plain_number(dialed)
        having = ((name, agent) for name, agent in self.by_name.items() if number in agent.numbers)
        return next(having, ("", None))

    def names_of(self, tenant: str) -> list[str]:
        return sorted(name for name, agent in self.by_name.items() if agent.tenant == tenant)

    async def watch(self) -> None:
        """So that a mistake is reported before a call comes. What one lacks may also have come."""
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self.refresh(retry=True)

    async def refresh(self, retry: bool = False) -> None:
        if not self._folder:
            return
        async with self._refreshing:
            try:
                stamps = await asyncio.to_thread(_stamps, self._folder)
            except InvalidInputError as error:
                self._report({self._folder: str(error)})
                return
            again = self._mistakes if retry else ()
            changed = [p for p in stamps if stamps[p] != self._stamps.get(p) or p in again]
            standing = {p: why for p, why in self._mistakes.items() if p in stamps.keys() - changed}
            names = {path.stem for path in stamps}
            kept = {name: agent for name, agent in self.by_name.items() if name in names}
            self._report(standing | await self._load(changed, kept))
            self._stamps = stamps

    async def _load(self, paths: list[Path], kept: dict[str, Agent]) -> dict[Path, str]:
        """Serves these in place of those that are `kept`. Returns their mistakes."""
        mistakes = {}
        new: dict[TomlFile, Agent] = {}
        for path in paths:
            try:
                file = await asyncio.to_thread(TomlFile, path)
                agent = await asyncio.to_thread(served_agent, file, self._settings.gateway)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_CHECK_SECONDS):
                        await self._check(file, agent)
                new[file] = agent
            except InvalidInputError as error:
                mistakes[path] = str(error)
            except Exception as error:  # whatever one file holds, the others must go on
                mistakes[path] = f"{path} cannot be read: {error!r}"
        # They are judged together, so that two agents can swap numbers.
        while clashes := _clashes(kept, new):
            for file, reason in clashes.items():
                mistakes[file.path] = str(file.mistake(["numbers"], reason))
                del new[file]
        self.by_name = kept | {file.path.stem: agent for file, agent in new.items()}
        for file in new:
            log.info("loaded the agent %s", file.path.stem)
        return mistakes

    async def _check(self, file: TomlFile, agent: Agent) -> None:
        """Tries on the stages what only they can judge."""
        stages, voices = self._stages, self._settings.voice
        config = agent.opening(ConverseConfig())
        context = StreamContext(tenant=agent.tenant)

        async def listen(options: ListenOptions) -> None:
            opening = RecognizeRequest(config=RecognizeConfig(context=context, options=options))
            await stages.call("asr", opening).try_config()

        async def offer(tools: AgentTools) -> None:
            opening = PredictRequest(config=PredictConfig(context=context, agent=tools))
            await stages.call("predictor", opening).try_config()

        with _blaming(file, "voice"):
            speech = with_engine(config.speech, voices)
            await Synthesizer(stages, speech, AudioFormat(), voices=voices).check(context)
        with _blaming(file, "vocabulary"):
            await listen(ListenOptions(vocabulary=agent.vocabulary))
        with _blaming(file, "languages"):
            await listen(config.listen)
        with _blaming(file, "documents"):
            await offer(AgentTools(documents=str(agent.documents or "")))
        with _blaming(file, "server_tools"):
            await offer(AgentTools(server_tools=agent.server_tools))

    def _report(self, mistakes: dict[Path, str]) -> None:
        for path, mistake in mistakes.items():
            if mistake != self._mistakes.get(path):
                answers = path.stem in self.by_name or path == self._folder
                outcome = "the last good version goes on answering" if answers else "it is left out"
                log.error("%s; %s", mistake, outcome)
        self._mistakes = mistakes
        _MISTAKES.set(len(mistakes))


def _clashes(kept: dict[str, Agent], new: dict[TomlFile, Agent]) -> dict[TomlFile, str]:
    """The new files that add a number which another agent has. If both are new, neither gets it."""
    wanted = kept | {file.path.stem: agent for file, agent in new.items()}
    clashes = {}
    for file, agent in new.items():
        name = file.path.stem
        for number in set(agent.numbers).difference(kept[name].numbers if name in kept else ()):
            if others := [n for n in wanted if n != name and number in wanted[n].numbers]:
                clashes[file] = f"the agent {others[0]} has {number} too"
    return clashes
