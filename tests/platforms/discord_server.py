"""Just enough of Discord, on loopback, to log in: simcord, having no sockets, skips that."""

import itertools
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from discord.utils import time_snowflake, utcnow

TOKEN = "loopback.discord.token-for-tests-only"
BOT = {"id": "900", "username": "EEM", "discriminator": "0", "avatar": None, "bot": True}
MEMBER = {"id": "901", "username": "ada", "discriminator": "0", "avatar": None}
APPLICATION = {
    "id": "900",
    "name": "EEM",
    "description": "",
    "icon": None,
    "bot_public": False,
    "bot_require_code_grant": False,
    "owner": MEMBER,
    "verify_key": "",
    "flags": 0,
}


class DiscordServer:
    def __init__(self) -> None:
        self.url = ""
        self.identifications: list[dict[str, Any]] = []
        self.sent: list[str] = []
        # How many logins, and how many gateway connections, are still to fail.
        self.login_outages = 0
        self.gateway_outages = 0
        self.syncs = self.sync_refusals = 0
        self.logins_left = 1000
        self.shards: dict[int, web.WebSocketResponse] = {}
        self.close_code: int | None = None
        self.socket: web.WebSocketResponse | None = None
        # An id holds its message's time, and the bot does not answer stale ones.
        self._ids = itertools.count(time_snowflake(utcnow()))

    @asynccontextmanager
    async def listening(self) -> AsyncIterator["DiscordServer"]:
        app = web.Application()
        app.router.add_get("/gateway", self._gateway)
        app.router.add_route("*", "/api/{path:.*}", self._api)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()

    async def direct_message(self, text: str) -> None:
        assert self.socket is not None
        payload = {"op": 0, "s": 2, "t": "MESSAGE_CREATE", "d": self._message(MEMBER, text)}
        await self.socket.send_json(payload)

    async def mention(self, guild_id: int, text: str) -> None:
        """In the server's only channel, whose id is the server's. Its shard alone is told."""
        message = self._message(MEMBER, f"<@{BOT['id']}> {text}")
        message |= {"guild_id": str(guild_id), "channel_id": str(guild_id), "mentions": [BOT]}
        socket = self.shards[(guild_id >> 22) % len(self.shards)]
        await socket.send_json({"op": 0, "s": 2, "t": "MESSAGE_CREATE", "d": message})

    async def _api(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            return _json({"message": "401: Unauthorized", "code": 0}, 401)
        match request.match_info["path"].split("/"):
            case ["users", "@me"] if self.login_outages:
                self.login_outages -= 1
                return _json({"message": "Service Unavailable", "code": 0}, 503)
            case ["users", "@me"]:
                return _json(BOT)
            case ["oauth2", "applications", "@me"]:
                return _json(APPLICATION)
            case ["gateway", "bot"]:
                limit = {"total": 1000, "remaining": self.logins_left, "max_concurrency": 16}
                limit["reset_after"] = 3_600_000
                return _json({"url": self.url, "shards": 1, "session_start_limit": limit})
            case ["applications", _, "commands"]:
                self.syncs += 1
                if self.sync_refusals:
                    self.sync_refusals -= 1
                    return _json({"message": "Max daily creations reached", "code": 30034}, 400)
                return _json([])
            case ["channels", _, "messages"]:
                self.sent.append((await request.json())["content"])
                return _json(self._message(BOT, self.sent[-1]))
            case ["channels", number]:
                channel = {"id": number, "guild_id": number, "type": 0, "position": 0}
                return _json(channel | {"name": "general"})
            case ["channels", _, "typing"]:
                return _json([])
        return _json({"message": "404: Not Found", "code": 0}, 404)

    async def _gateway(self, request: web.Request) -> web.StreamResponse:
        if self.gateway_outages:
            self.gateway_outages -= 1
            return web.Response(status=503)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45000}})
        async for frame in socket:
            payload = frame.json()
            if payload["op"] == 1:
                await socket.send_json({"op": 11})
            elif payload["op"] == 2 and self.close_code:
                await socket.close(code=self.close_code)
            elif payload["op"] == 2:
                ready = {"user": BOT, "guilds": [], "application": APPLICATION, "session_id": "s"}
                ready["resume_gateway_url"] = f"{self.url}/gateway"
                await socket.send_json({"op": 0, "s": 1, "t": "READY", "d": ready})
                self.socket = self.shards[payload["d"].get("shard", [0])[0]] = socket
                self.logins_left -= 1
                self.identifications.append(payload["d"])
        return socket

    def _message(self, author: dict[str, Any], text: str) -> dict[str, Any]:
        message = {"id": str(next(self._ids)), "channel_id": "902", "type": 0, "author": author}
        return message | {"content": text, "mentions": [], "edited_timestamp": None}


def _json(body: object, status: int = 200) -> web.Response:
    # discord.py reads JSON only from a content type without a charset.
    content = json.dumps(body).encode()
    return web.Response(body=content, status=status, content_type="application/json")
