"""The streams that the gateway opens carry the call's language."""

import asyncio

from fakes import Pipe

from antiphon.core.errors import UnavailableError
from antiphon.net.rpc import Rpc
from antiphon.services.gateway.clients.asr import Listening
from antiphon.services.gateway.clients.predictor import Predictions
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeResponse
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.predictor_pb2 import Heard, Plan, PredictConfig, PredictResponse


class OneStage:
    def __init__(self, handler):
        self._handler = handler

    def call(self, name, config):
        return Rpc(lambda requests: Pipe(self._handler, requests), name, config)


async def test_a_reopened_asr_stream_is_told_the_language_of_the_last_words():
    held = []

    async def recognize(requests, responses):
        held.append(requests.first.config.held_language)
        if len(held) > 1:
            return
        for heard in (
            Transcript(text="Hola, buenos días.", language="es", final=True),
            Transcript(final=True),
            Transcript(text="A guess", language="en"),
        ):
            await responses.send(RecognizeResponse(transcript=heard))
        raise UnavailableError("gone")

    async for _ in Listening(OneStage(recognize), RecognizeConfig()):
        pass
    assert held == ["", "es"]


async def test_the_predictor_is_told_the_language_of_each_text():
    told = []

    async def predict(requests, responses):
        async for request in requests:
            told.append(request.heard.language)
            responses.post(PredictResponse(plan=Plan(id=request.heard.id)))

    async with asyncio.TaskGroup() as tasks:
        predictions = Predictions(OneStage(predict), PredictConfig(), tasks, print, print)
        for predictions.language in ("es", "zh"):
            await predictions.plan("...", Heard.MOMENT_FINAL)
        predictions.close()
    assert told == ["es", "zh"]
