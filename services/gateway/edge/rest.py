"""The Token and Recording methods as HTTP routes."""

from collections.abc import AsyncIterator

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from antiphon.core.errors import AntiphonError, InvalidInputError
from antiphon.net.proto_json import as_json
from antiphon.runtime.serving import Service
from antiphon.v1 import gateway_pb2 as pb

from .responses import Streamed, error_response, json_bytes, serve


async def _only(request: Message) -> AsyncIterator[Message]:
    yield request


async def issued_token(
    gateway: Service, request: web.Request, config: pb.TokenConfig
) -> pb.TokenResponse:
    answers: list[pb.TokenResponse] = []

    async def write(answer: pb.TokenResponse) -> None:
        answers.append(answer)

    await serve(gateway, "Token", request, _only(pb.TokenRequest(config=config)), write)
    return answers[0]


async def token_route(gateway: Service, request: web.Request) -> web.Response:
    try:
        config = json_format.Parse(await json_bytes(request) or b"{}", pb.TokenConfig())
        token = await issued_token(gateway, request, config)
    except (json_format.ParseError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0][:200]
        return error_response(InvalidInputError(f"the body is no token's options: {cause}"))
    except AntiphonError as error:
        return error_response(error)
    return web.json_response(as_json(token), headers={"Cache-Control": "no-store"})


async def recording_route(gateway: Service, request: web.Request) -> web.StreamResponse:
    transcript = request.match_info["kind"] == "jsonl"
    config = pb.RecordingConfig(session_id=request.match_info["session"], transcript=transcript)
    output = Streamed(request)
    output.response.content_type = "application/jsonl" if transcript else "audio/wav"

    async def write(piece: pb.RecordingResponse) -> None:
        await output.send(piece.data)

    try:
        await serve(gateway, "Recording", request, _only(pb.RecordingRequest(config=config)), write)
    except (AntiphonError, ConnectionError) as error:
        return output.broken_off(error)
    return output.response
