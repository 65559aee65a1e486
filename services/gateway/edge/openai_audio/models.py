"""OpenAI's list of models, which clients fetch to test a server or to fill a menu."""

import time
from pathlib import PurePath

from aiohttp import web

from antiphon.core.settings import Settings

from ..responses import failure


class ModelRoutes:
    def __init__(self, settings: Settings) -> None:
        recognizer = PurePath(settings.asr.model).name  # it may be a folder on the server
        started = int(time.time())
        self._models = {
            name: {"id": name, "object": "model", "created": started, "owned_by": "antiphon"}
            for name in (*settings.voice.engines, recognizer)
        }

    async def all(self, _: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": list(self._models.values())})

    async def one(self, request: web.Request) -> web.Response:
        if model := self._models.get(request.match_info["name"]):
            return web.json_response(model)
        return failure(404, f"there is no such model; there are {', '.join(self._models)}")
