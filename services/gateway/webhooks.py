"""Sends each call that has ended to its agent's webhook, signed as Standard Webhooks says.

What is due is kept in the call log, so it outlasts a restart and any gateway may send it.
"""

import asyncio
import base64
import contextlib
import json
import logging
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
from filelock import FileLock
from prometheus_client import Counter
from standardwebhooks import Webhook

from antiphon.agents.agent import Agent
from antiphon.call_log.database import Row, record_in
from antiphon.core.atomic import atomically
from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import Settings
from antiphon.net.proto_json import as_json

from .agents import Agents
from .storage.call_log import CallLog

_SENT = Counter("antiphon_webhooks", "Attempts to send one, by what came of them", ["outcome"])
for _outcome in ("delivered", "retried", "failed"):
    _SENT.labels(_outcome)  # a rate needs a zero to rise from

_HOUR = 3600
_RETRY_SECONDS = (2, 5, 15, 60, 300, 1800, *(hours * _HOUR for hours in (2, 5, 10, 14, 20, 24)))
_ANSWER_SECONDS = 15
_CLAIM_SECONDS = 20  # after which it is sent again, if its gateway has not said how it went
_LOOK_SECONDS = 0.5
_MOST_AT_ONCE = 32
_GONE = 410  # the receiver wants no more tries

log = logging.getLogger(__name__)


def _stored_secret(data_dir: Path) -> str:
    """It is made when it is first wanted."""
    path = data_dir / "webhook-secret"
    try:
        with FileLock(f"{path}.lock"):  # gateways may share the folder, and start together
            if not path.exists():
                secret = base64.b64encode(secrets.token_bytes(32)).decode()
                with atomically(path) as partial:
                    partial.touch(mode=0o600)
                    partial.write_text(f"whsec_{secret}\n")
        return path.read_text().strip()
    except OSError as error:
        raise InvalidInputError(f"set gateway.webhook_secret: {path}: {error.strerror}") from None


class Webhooks:
    def __init__(self, call_log: CallLog, agents: Agents, settings: Settings) -> None:
        self._log = call_log
        self._agents = agents
        self._secret = settings.gateway.webhook_secret or _stored_secret(settings.data_dir)

    async def keep_sending(self) -> None:
        sending: set[asyncio.Task[None]] = set()
        timeout, jar = aiohttp.ClientTimeout(_ANSWER_SECONDS), aiohttp.DummyCookieJar()
        async with (
            aiohttp.ClientSession(timeout=timeout, cookie_jar=jar) as http,
            asyncio.TaskGroup() as tasks,
        ):
            while True:
                for row, agent in await self._claim(_MOST_AT_ONCE - len(sending)):
                    sending.add(task := tasks.create_task(self._send(http, row, agent)))
                    task.add_done_callback(sending.discard)
                await asyncio.sleep(_LOOK_SECONDS)

    async def _claim(self, most: int) -> list[tuple[Row, Agent]]:
        """Each goes where its agent's file says now, so that a wrong address can be mended."""
        agents = {(a.tenant, name): a for name, a in self._agents.by_name.items() if a.webhook}
        claim, until = self._log.database.claim_webhooks, time.time() + _CLAIM_SECONDS
        try:
            rows = await self._log.run(claim, list(agents), until, most) if agents else []
        except UnavailableError:  # the call log says so itself
            return []
        return [(row, agents[row.tenant, row.agent]) for row in rows]

    async def _send(self, http: aiohttp.ClientSession, row: Row, agent: Agent) -> None:
        try:
            status = await self._post(http, row, agent)
            failure = "" if 200 <= status < 300 else f"it answered {status}"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            status, failure = 0, type(error).__name__  # its words may hold the URL's secret
        waits = () if status == _GONE else _RETRY_SECONDS[row.webhook_attempts :]
        again_at = time.time() + waits[0] if failure and waits else None
        state = "pending" if again_at else "failed" if failure else "delivered"
        _SENT.labels("retried" if again_at else state).inc()
        if failure:
            then = f"trying again in {waits[0]} s" if again_at else "giving up"
            log.warning("%s: the webhook of %s: %s; %s", row.session_id, row.agent, failure, then)
        with contextlib.suppress(UnavailableError):  # its claim then lapses
            await self._log.run(self._log.database.settle_webhook, row, state, again_at)

    async def _post(self, http: aiohttp.ClientSession, row: Row, agent: Agent) -> int:
        call = as_json(record_in(row))
        del call["webhook"]
        ended_at = datetime.fromtimestamp(row.written_at, UTC).isoformat(timespec="seconds")
        body = json.dumps({"type": "call.ended", "timestamp": ended_at, "data": call})
        message_id, now = f"msg_{row.update_id}", datetime.now(UTC).replace(microsecond=0)
        signer = Webhook(agent.webhook_secret or self._secret)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(message_id, now, body),
        }
        assert agent.webhook
        async with http.post(agent.webhook, data=body, headers=headers, allow_redirects=False) as r:
            return r.status
