"""The Token, Recording and Calls methods as HTTP routes."""

from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from antiphon.core.errors import AntiphonError, DialError, InvalidInputError
from antiphon.core.times import timestamp_of
from antiphon.net.proto_json import as_json
from antiphon.net.rpc import code_name
from antiphon.runtime.serving import Service
from antiphon.v1 import gateway_pb2 as pb

from .responses import Streamed, error_response, json_bytes, serve

_NO_STORE = {"Cache-Control": "no-store"}


async def _only(request: Message) -> AsyncIterator[Message]:
    yield request


async def _answer(gateway: Service, method: str, request: web.Request, asked: Message) -> Any:
    answers = []

    async def write(answer: Message) -> None:
        answers.append(answer)

    await serve(gateway, method, request, _only(asked), write)
    return answers[0]


async def issued_token(
    gateway: Service, request: web.Request, config: pb.TokenConfig
) -> pb.TokenResponse:
    return await _answer(gateway, "Token", request, pb.TokenRequest(config=config))


async def token_route(gateway: Service, request: web.Request) -> web.Response:
    try:
        config = json_format.Parse(await json_bytes(request) or b"{}", pb.TokenConfig())
        token = await issued_token(gateway, request, config)
    except (json_format.ParseError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0][:200]
        return error_response(InvalidInputError(f"the body is no token's options: {cause}"))
    except AntiphonError as error:
        return error_response(error)
    return web.json_response(as_json(token), headers=_NO_STORE)


async def recording_route(gateway: Service, request: web.Request) -> web.StreamResponse:
    transcript = request.match_info["kind"] == "jsonl"
    config = pb.RecordingConfig(session_id=request.match_info["session"], transcript=transcript)
    output = Streamed(request)
    output.response.content_type = "application/jsonl" if transcript else "audio/wav"
    output.response.headers.update(_NO_STORE)

    async def write(piece: pb.RecordingResponse) -> None:
        await output.send(piece.data)

    try:
        await serve(gateway, "Recording", request, _only(pb.RecordingRequest(config=config)), write)
    except (AntiphonError, ConnectionError) as error:
        return output.broken_off(error)
    return output.response


def _filter(query: dict[str, str]) -> pb.CallFilter:
    times = {key: timestamp_of(key, query.pop(key)) for key in ("since", "until") if key in query}
    try:
        wanted = json_format.ParseDict(query, pb.CallFilter())
    except json_format.ParseError:
        names = ", ".join(pb.CallFilter.DESCRIPTOR.fields_by_name)
        raise InvalidInputError(f"the query takes only {names}; limit is a number") from None
    wanted.MergeFrom(pb.CallFilter(since=times.get("since"), until=times.get("until")))
    return wanted


def _calls_command(request: web.Request) -> pb.CallsConfig:
    session_id = request.match_info.get("session")
    if request.method != "DELETE":
        query = {key: value for key, value in request.query.items() if value}
        return pb.CallsConfig(get=session_id) if session_id else pb.CallsConfig(list=_filter(query))
    if session_id:
        return pb.CallsConfig(delete=session_id)
    if [key for key, _ in request.query.items()] != ["caller"]:  # to ignore one deletes too much
        raise InvalidInputError("to delete several calls, give one caller and nothing else")
    return pb.CallsConfig(delete_caller=request.query["caller"])


async def place_route(gateway: Service, request: web.Request) -> web.Response:
    try:
        wanted = json_format.Parse(await json_bytes(request), pb.Placement())
        asked = pb.CallsRequest(config=pb.CallsConfig(place=wanted))
        answer = await _answer(gateway, "Calls", request, asked)
    except (json_format.ParseError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0][:200]
        return error_response(InvalidInputError(f"the body is no call to place: {cause}"))
    except DialError as error:  # the server is well, so this is no 503
        fields = {"message": str(error), "type": "dial_error", "code": code_name(error)}
        return web.json_response({"error": fields}, status=409)
    except AntiphonError as error:
        return error_response(error)
    return web.json_response({"session_id": answer.calls[0].session_id}, status=201)


async def calls_route(gateway: Service, request: web.Request) -> web.Response:
    try:
        command = _calls_command(request)
        answer = await _answer(gateway, "Calls", request, pb.CallsRequest(config=command))
    except AntiphonError as error:
        return error_response(error)
    if command.HasField("get"):
        body = as_json(answer.calls[0])
    elif command.HasField("list"):
        body = {"calls": [as_json(call) for call in answer.calls], "next": answer.next}
    else:
        body = {"deleted": answer.deleted}
    return web.json_response(body, headers=_NO_STORE)
