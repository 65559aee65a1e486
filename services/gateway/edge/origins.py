"""Which sites' pages may use the routes, and the CORS headers that tell a browser so."""

from urllib.parse import urlsplit

from aiohttp import web

from antiphon.core.settings import Settings
from antiphon.runtime.exposure import is_loopback

_PREFLIGHT_SECONDS = 600  # for which a browser may keep the answer


def origin_allowed(request: web.Request, settings: Settings) -> bool:
    """Any site can make a visitor's browser open a socket or post a form, so only ours may."""
    origin = request.headers.get("Origin")
    if origin is None or origin in settings.gateway.allowed_origins:
        return True
    try:
        parts = urlsplit(origin)
    except ValueError:
        return False
    rebound = is_loopback(settings.host) and not is_loopback(parts.hostname or "")
    return parts.netloc == request.host and not rebound


def is_rebound(request: web.Request, settings: Settings) -> bool:
    """A site that points its own name at loopback can make a browser GET, with no Origin."""
    is_unguarded = is_loopback(settings.host) and not settings.gateway.api_keys
    return is_unguarded and not is_loopback(request.url.host or "")


def is_preflight(request: web.Request) -> bool:
    return request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers


def preflight_response(request: web.Request) -> web.Response:
    """Any header is allowed, since OpenAI's clients add many of their own."""
    headers = {
        "Access-Control-Allow-Methods": "GET, POST",
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", ""),
        "Access-Control-Max-Age": str(_PREFLIGHT_SECONDS),
    }
    if "Access-Control-Request-Private-Network" in request.headers:
        headers["Access-Control-Allow-Private-Network"] = "true"
    return web.Response(status=204, headers=headers)


async def add_cors_headers(
    settings: Settings, request: web.Request, response: web.StreamResponse
) -> None:
    """To errors too, or a page could not read why it was refused."""
    if settings.gateway.allowed_origins:
        response.headers.add("Vary", "Origin")
    if request.path.startswith("/page/"):  # the button's modules, which any site may load
        response.headers["Access-Control-Allow-Origin"] = "*"
    elif (origin := request.headers.get("Origin")) in settings.gateway.allowed_origins:
        response.headers["Access-Control-Allow-Origin"] = origin
