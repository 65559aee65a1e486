"""The talk button's way in. An agent that lists `sites` is open to their visitors, with no key."""

from aiohttp import web

from antiphon.net.proto_json import as_json
from antiphon.v1.gateway_pb2 import TokenConfig

from ..admission import Tenants
from ..agents import Agents
from .credentials import authorization
from .responses import failure


async def token_for_button(tenants: Tenants, agents: Agents, request: web.Request) -> web.Response:
    """It opens conversations with that agent, and allows nothing else."""
    await agents.refresh()
    name, origin = request.match_info["agent"], request.headers.get("Origin")
    agent = agents.by_name.get(name)
    if agent and origin in agent.sites:
        token = tenants.issue_token(TokenConfig(agent=name), tenants.authorization_of(agent.tenant))
        response = web.json_response(as_json(token))
    else:
        response = failure(403, "no agent of that name has this site in its `sites`")
    response.headers.update({"Access-Control-Allow-Origin": "*", "Cache-Control": "no-store"})
    return response


def is_on_its_site(request: web.Request, tenants: Tenants, agents: Agents) -> bool:
    """Whether a page opens a conversation with the token of an agent that lists it."""
    agent = agents.by_name.get(tenants.agent_of(authorization(request)))
    is_listed = agent and request.headers.get("Origin") in agent.sites
    return bool(is_listed) and request.path == "/v1/converse"
