"""Stand-ins for gRPC, Redis and every stage that has a model."""

import asyncio
import copy
import re

import numpy as np

from antiphon import AntiphonError, InvalidInputError, UnavailableError
from antiphon.audio.pcm import encode
from antiphon.net.rpc import Outbox, Rpc
from antiphon.runtime.streams import respond
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import Transcript, WordTiming
from antiphon.v1.llm_pb2 import Abilities, ChatResponse, Tokens
from antiphon.v1.tools_pb2 import ToolCall, ToolUse
from antiphon.v1.vocoder_pb2 import RenderResponse

WORD_SECONDS = 0.4
LEVELS = {"": 0.25, "deep": 0.5}  # a voice is told by the level of its samples
RATES = {"": 8000, "deep": 16_000}


def now():
    return asyncio.get_running_loop().time()


class Pipe:
    """What `Rpc` needs of a gRPC call, served by a handler in this process."""

    def __init__(self, handler, requests):
        self._responses, self._error, self._cut = Outbox(), None, False
        self._over = asyncio.get_running_loop().create_future()
        self.serving = asyncio.create_task(self._serve(handler, requests))

    async def _serve(self, handler, requests):
        async def received():
            async for request in requests:
                if not self._cut:
                    yield copy.copy(request)
            if self._cut:
                await asyncio.Future()

        try:
            await respond(handler, received(), lambda r: self._responses.send(copy.copy(r)))
        except AntiphonError as error:
            self._end(error)
        self._end(None)

    def _end(self, error):
        if not self._over.done():
            self._error = error
            self._responses.close()
            self._over.set_result(None)

    def cut(self, noticed=True):
        """Unless it is `noticed`, the server goes on as if its client were silent."""
        self._cut = True
        self._responses.take_all()
        self._end(UnavailableError("the server does not answer"))
        if noticed:
            self.serving.cancel()

    def add_done_callback(self, callback):
        self._over.add_done_callback(callback)

    def cancel(self):
        self._end(None)
        if not self._cut:
            self.serving.cancel()

    async def __aiter__(self):
        async for response in self._responses:
            yield response
        if self._error:
            raise self._error


class Stages:
    def __init__(self, predictor):
        self.script = lambda history: ("It is very nice.", ())  # words, and (tool, arguments)
        self.first_word_seconds, self.calls_tools = 0.2, True
        self.small = False
        self.down = set()  # of services
        self.asked = []  # of the LLM
        self.heard, self.listening = None, None  # the conversation's asr stream, and its options
        self.phrases = []  # that it was last told to lean towards
        self.voices = []  # the options of each synthesis
        self.uncommitted = ""  # words that the next commit gives
        self.asr_delay = 0  # seconds that it takes over each second of audio
        self._pipes = {}  # the last to each service
        self._handlers = {
            ("asr", ""): self._recognize,
            ("llm", ""): self._chat,
            ("tts", ""): self._render,
            **dict.fromkeys([("lm", ""), ("acoustic", ""), ("vocoder", "")], self._no_clone),
            ("predictor", ""): predictor.predict,
            ("predictor", "Run"): predictor.run,
        }

    def __contains__(self, name):
        return True

    def require(self, *names):
        pass

    def call(self, name, config, method=""):
        async def refuse(*_):
            raise UnavailableError(f"the {name} service does not answer")

        def dial(requests):
            self._pipes[name] = Pipe(refuse if name in self.down else handler, requests)
            return self._pipes[name]

        handler = self._handlers[name, method]
        return Rpc(dial, name, config)

    def kill(self, name):
        self.down.add(name)
        self._pipes[name].cut()

    async def _recognize(self, requests, responses):
        config = requests.first.config
        if config.options.language == "xx":
            raise InvalidInputError("no language 'xx'")
        if config.conversation:
            self.heard, self.listening = responses, config.options
            self.held_language = config.held_language
        position = 0
        async for request in requests:
            position += len(request.audio) / 32_000
            if self.asr_delay:
                await asyncio.sleep(self.asr_delay * len(request.audio) / 32_000)
            if request.HasField("phrases"):
                self.phrases = list(request.phrases.texts)
            if request.HasField("options"):
                self.listening = request.options
            elif request.HasField("mark"):
                responses.post(RecognizeResponse(mark=request.mark, position=position))
            elif request.HasField("commit") and self.uncommitted:
                words = Transcript(utterance_id=1, text=self.uncommitted, end=position)
                self.uncommitted = ""
                responses.post(RecognizeResponse(speech_started=SpeechStarted(utterance_id=1)))
                await asyncio.sleep(0.1)
                responses.post(RecognizeResponse(pause=words, position=position))
                words.final = True
                responses.post(RecognizeResponse(transcript=words, position=position))

    async def _chat(self, requests, responses):
        async def generate(request):
            def post(**kind):
                responses.post(ChatResponse(turn_id=request.turn_id, **kind))

            self.asked.append(request.generate)
            text, calls = self.script(request.generate)
            await asyncio.sleep(self.first_word_seconds)
            text, _, failure = text.partition("!FAILS ")
            words = re.findall(r"\s*\S+", text)
            allowed = words[: request.generate.max_tokens or None]
            for word in allowed:
                post(text=word)
            for number, (name, arguments) in enumerate(calls):
                post(
                    tool_call=ToolUse(
                        id=str(number),
                        llm_data=f"signed {name}",
                        call=ToolCall(tool=name, arguments=arguments),
                    )
                )
            post(tokens=Tokens(prompt=10, completion=len(allowed)))
            reason = "stop" if allowed == words else "length"
            post(**{"failure": failure} if failure else {"finished": reason})

        abilities = Abilities(
            calls_tools=self.calls_tools, small=self.small or not self.calls_tools
        )
        responses.post(ChatResponse(abilities=abilities))
        running = None
        async with asyncio.TaskGroup() as tasks:
            async for request in requests:
                if running and not (request.HasField("cancel") and request.turn_id != running[0]):
                    running[1].cancel()
                if request.HasField("generate"):
                    running = request.turn_id, tasks.create_task(generate(request))

    async def _no_clone(self, requests, responses):
        """A name that no engine knows is taken for a clone's."""
        raise InvalidInputError("no voice of that name")

    async def _render(self, requests, responses):
        config = requests.first.config
        if (voice := config.options.voice) not in LEVELS:
            raise InvalidInputError(f"no voice {voice!r}")
        rate = config.format.sample_rate or RATES[voice]
        self.voices.append(config.options)
        audio = encode(np.full(round(rate * WORD_SECONDS), LEVELS[voice], np.float32))
        text = "".join([request.text async for request in requests])
        for number, word in enumerate(re.finditer(r"\S*\w\S*", text)):
            start = number * WORD_SECONDS
            timing = WordTiming(
                text=word[0], offset=word.start(), start=start, end=start + WORD_SECONDS
            )
            await responses.send(RenderResponse(audio=audio, sample_rate=rate, words=[timing]))


class Store:
    """One gateway's connection to `calls`, which all share."""

    def __init__(self, calls, expiry_s):
        self.calls, self.expiry_s, self.down = calls, expiry_s, False

    async def _entry(self, key):
        await asyncio.sleep(0.25 if self.down else 0.001)
        if self.down:
            raise UnavailableError("Redis does not answer")
        entry = self.calls.get(key)
        return entry if entry and entry["until"] > now() else None

    async def read(self, key):
        return (entry := await self._entry(key)) and entry["call"]

    async def take(self, key, owner):
        if entry := await self._entry(key):
            entry["owner"] = owner
        return entry and entry["call"]

    async def save(self, key, owner, call, outcomes):
        entry = self.calls[key] = await self._entry(key) or {"owner": owner, "outcomes": []}
        entry["outcomes"] += outcomes
        entry["until"] = now() + self.expiry_s
        if entry["owner"] == owner:
            entry["call"] = call
        return entry["owner"] == owner

    async def outcomes(self, key):
        return entry["outcomes"] if (entry := await self._entry(key)) else []
