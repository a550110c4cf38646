"""Takes the updates that Telegram posts, and answers 200 only after the core has recorded each.

A chat's context and limits are in one process's memory. So among several, each chat has an owner,
to which the others pass its updates.
"""

import asyncio
import hmac
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import httpx
from aiohttp import web

from bot.listening import listening
from bot.platforms.base import NotRecordedError, PlatformError
from bot.platforms.telegram.api import Update
from bot.platforms.telegram.router import Router

log = logging.getLogger(__name__)

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
MAX_UPDATE_BYTES = 2**20
_PASSED_ON = "X-EEM-Passed-On"
_PEER_SECONDS = 50


@dataclass(frozen=True)
class Webhook:
    url: str
    secret: str = field(repr=False)
    host: str
    port: int
    # Every process's address, in order, or none. `shard` is this one's place among them.
    peers: Sequence[str] = ()
    shard: int = 0


class Receiver:
    def __init__(self, webhook: Webhook, router: Router) -> None:
        self._webhook = webhook
        self._router = router
        self._in_order: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._peers: httpx.AsyncClient

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        app = web.Application(client_max_size=MAX_UPDATE_BYTES)
        # At any path, as a proxy may keep or strip that of the public address.
        app.router.add_post("/{path:.*}", self._receive)
        server = listening(
            app,
            self._webhook.host,
            self._webhook.port,
            purpose="take Telegram's updates",
            setting="EEM_WEBHOOK",
            failure=PlatformError,
            stop_seconds=0.25,
        )
        async with httpx.AsyncClient(timeout=_PEER_SECONDS, trust_env=False) as self._peers, server:
            yield

    async def _receive(self, request: web.Request) -> web.Response:
        given = request.headers.get(SECRET_HEADER, "").encode(errors="replace")
        if not hmac.compare_digest(given, self._webhook.secret.encode()):
            raise web.HTTPForbidden
        try:
            update = await request.json()
        except (ValueError, LookupError, RecursionError):
            raise web.HTTPBadRequest from None
        if not isinstance(update, dict) or not isinstance(update.get("update_id"), int):
            raise web.HTTPBadRequest
        chat = _chat_id(update)
        owner = chat % (len(self._webhook.peers) or 1)
        if owner != self._webhook.shard and _PASSED_ON in request.headers:
            log.error("EEM_WEBHOOK_PEERS must list every process in the order of EEM_SHARD.")
            raise web.HTTPServiceUnavailable
        async with self._in_order.setdefault(chat, asyncio.Lock()):
            try:
                if owner == self._webhook.shard:
                    await self._router.route(update)
                else:
                    await self._pass_on(request, owner)
            except NotRecordedError:
                raise web.HTTPServiceUnavailable from None  # Telegram will post it again.
        return web.Response()

    async def _pass_on(self, request: web.Request, owner: int) -> None:
        headers = {SECRET_HEADER: self._webhook.secret, _PASSED_ON: "1"}
        address, body = self._webhook.peers[owner], await request.read()
        try:
            (await self._peers.post(address, content=body, headers=headers)).raise_for_status()
        except httpx.HTTPError as error:
            log.warning("Shard %d did not take an update (%s).", owner, type(error).__name__)
            raise NotRecordedError from None


def _chat_id(update: Update) -> int:
    for event in update.values():
        match event:
            case {"chat": {"id": int(chat)}} | {"message": {"chat": {"id": int(chat)}}}:
                return chat
    return 0
