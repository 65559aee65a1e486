"""The Token and Recording methods as HTTP routes."""

from collections.abc import AsyncIterator

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from antiphon.core.errors import AntiphonError, InvalidInputError
from antiphon.runtime.streams import Handler
from antiphon.v1 import gateway_pb2 as pb

from .openai_audio import Serve, error_response
from .websocket import as_json


async def _only(request: Message) -> AsyncIterator[Message]:
    yield request


async def token_route(serve: Serve, handler: Handler, request: web.Request) -> web.Response:
    answers: list[Message] = []

    async def write(answer: Message) -> None:
        answers.append(answer)

    try:
        config = json_format.Parse(await request.read() or b"{}", pb.TokenConfig())
        await serve("Token", handler, request, _only(pb.TokenRequest(config=config)), write)
    except json_format.ParseError:
        return error_response(InvalidInputError('the body must be empty, or like {"seconds": 60}'))
    except AntiphonError as error:
        return error_response(error)
    return web.json_response(as_json(answers[0]), headers={"Cache-Control": "no-store"})


async def recording_route(
    serve: Serve, handler: Handler, request: web.Request
) -> web.StreamResponse:
    transcript = request.match_info["kind"] == "jsonl"
    config = pb.RecordingConfig(session_id=request.match_info["session"], transcript=transcript)
    response = web.StreamResponse()
    response.content_type = "application/jsonl" if transcript else "audio/wav"

    async def write(piece: pb.RecordingResponse) -> None:
        await response.prepare(request)
        await response.write(piece.data)

    try:
        await serve("Recording", handler, request, _only(pb.RecordingRequest(config=config)), write)
    except (AntiphonError, ConnectionError) as error:
        if isinstance(error, AntiphonError) and not response.prepared:
            return error_response(error)
        if request.transport:  # so that the client does not take half a file for the whole
            request.transport.abort()
    return response
