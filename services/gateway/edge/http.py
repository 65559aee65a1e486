"""The HTTP server: the page, who may use the routes, and which edge serves each."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from aiohttp import typedefs, web

from antiphon.core.errors import AuthenticationError, InvalidInputError
from antiphon.net.ports import claim_port, host_port
from antiphon.net.tls import https_context
from antiphon.runtime.serving import Service
from antiphon.v1.gateway_pb2 import ConverseRequest
from antiphon.v1.pronunciation_pb2 import PronounceRequest
from antiphon.v1.voices_pb2 import VoicesRequest

from ..admission import Tenants
from ..switchboard import Switchboard
from .button import is_on_its_site, token_for_button
from .credentials import authorization
from .openai_audio.models import ModelRoutes
from .openai_audio.routes import OpenAiRoutes
from .openai_audio.uploads import MAX_UPLOAD_BYTES
from .origins import add_cors_headers, is_preflight, is_rebound, origin_allowed, preflight_response
from .realtime.client_secrets import MAX_SECRET_BYTES
from .realtime.routes import RealtimeRoutes
from .responses import error_response
from .rest import calls_route, place_route, recording_route, token_route
from .webrtc.calls import CallRoutes
from .webrtc.peer import Peers, serving_peers
from .websocket import over_socket

_PAGE = Path(__file__).parents[1] / "page"
_POLICY = "default-src 'self'; media-src blob:; frame-ancestors 'none'"
_HEADERS = {"Content-Security-Policy": _POLICY}
_GRACE_SECONDS = 0.1  # by then, every stream has been drained or cut
_OPEN_TO_TOKENS = ("/v1/converse", "/v1/realtime", "/v1/realtime/calls", "/v1/tenant")


def _application(
    gateway: Service,
    tenants: Tenants,
    switchboard: Switchboard,
    peers: Peers | None,
    more: Sequence[web.RouteDef],
) -> web.Application:
    agents = switchboard.agents

    @web.middleware
    async def guard(request: web.Request, handler: typedefs.Handler) -> web.StreamResponse:
        """Before any body is read."""
        if request.path.startswith("/v1/"):
            is_allowed = origin_allowed(request, gateway.settings)
            if not (is_allowed or is_on_its_site(request, tenants, agents)):
                raise web.HTTPForbidden(text="this origin is not in gateway.allowed_origins")
            if request.path.startswith("/v1/calls") and is_rebound(request, gateway.settings):
                raise web.HTTPForbidden(text="set gateway.api_keys to read calls by that name")
            if is_preflight(request):  # a browser sends it without the key
                return preflight_response(request)
            try:
                tenants.identify(authorization(request))
                if request.path not in _OPEN_TO_TOKENS:
                    tenants.require_key(authorization(request))
            except AuthenticationError as error:
                refusal = error_response(error)
                refusal.headers["WWW-Authenticate"] = "Bearer"
                return refusal
        return await handler(request)

    async def page(name: str, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(_PAGE / name, headers=_HEADERS)

    async def agent_names(request: web.Request) -> web.StreamResponse:
        await agents.refresh()
        names = agents.names_of(tenants.identify(authorization(request)))
        return web.json_response({"agents": names})

    async def tenant(request: web.Request) -> web.StreamResponse:
        return web.json_response({"tenant": tenants.identify(authorization(request))})

    settings = gateway.settings
    audio = OpenAiRoutes(gateway)
    models = ModelRoutes(settings)
    realtime = RealtimeRoutes(gateway)
    webrtc = CallRoutes(gateway, tenants, switchboard, peers)
    gateway.cleanup.push_async_callback(webrtc.close)
    converse = partial(over_socket, gateway, "Converse", ConverseRequest, peers=peers)
    calls = partial(calls_route, gateway)
    application = web.Application(middlewares=[guard], client_max_size=MAX_UPLOAD_BYTES)
    application.on_response_prepare.append(partial(add_cors_headers, settings))
    application.add_routes(
        [
            web.get("/", partial(page, "index.html")),
            web.get("/calls", partial(page, "calls.html")),
            web.post("/button/{agent}", partial(token_for_button, tenants, agents)),
            web.get("/v1/agents", agent_names),
            web.get("/v1/calls", calls),
            web.post("/v1/calls", partial(place_route, gateway)),
            web.get("/v1/calls/{session}", calls),
            web.delete("/v1/calls", calls),
            web.delete("/v1/calls/{session}", calls),
            web.get("/v1/tenant", tenant),
            web.get("/v1/converse", converse),
            web.get("/v1/pronounce", partial(over_socket, gateway, "Pronounce", PronounceRequest)),
            web.get("/v1/voices", partial(over_socket, gateway, "Voices", VoicesRequest)),
            web.get("/v1/realtime", realtime.socket),
            web.post("/v1/realtime/calls", webrtc.create),
            web.post("/v1/realtime/calls/{call}/hangup", webrtc.hang_up),
            web.post("/v1/realtime/client_secrets", realtime.client_secret),
            web.post("/v1/tokens", partial(token_route, gateway)),
            web.get("/v1/recordings/{session}.{kind:wav|jsonl}", partial(recording_route, gateway)),
            web.post("/v1/audio/speech", audio.speech),
            web.post("/v1/audio/transcriptions", audio.transcriptions),
            web.get("/v1/models", models.all),
            web.get("/v1/models/{name}", models.one),
            *more,
            web.static("/page", _PAGE),
        ]
    )
    return application


async def serve_page(
    gateway: Service, tenants: Tenants, switchboard: Switchboard, more: Sequence[web.RouteDef] = ()
) -> str:
    """Serves until the gateway stops. Returns the page's address."""
    settings = gateway.settings
    wanted, tls = settings.gateway.http_port, settings.gateway.tls
    try:
        default = settings.port + 1 if 0 < settings.port < 65535 else 0
        listener = claim_port(settings.host, default if wanted is None else wanted)
    except InvalidInputError:
        if wanted is not None:
            raise
        listener = claim_port(settings.host, 0)
    port = listener.getsockname()[1]
    peers = None
    if settings.webrtc.enabled:
        peers = await gateway.cleanup.enter_async_context(serving_peers(settings, port))
    runner = web.AppRunner(
        _application(gateway, tenants, switchboard, peers, more),
        access_log=None,
        max_field_size=MAX_SECRET_BYTES + 1000,
        handler_cancellation=True,
        shutdown_timeout=_GRACE_SECONDS,
    )
    await runner.setup()
    gateway.cleanup.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener, ssl_context=https_context(tls) if tls else None).start()
    scheme = "https" if tls else "http"
    return f"{scheme}://{host_port(settings.host, port)}/"
