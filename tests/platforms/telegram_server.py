"""A loopback Bot API server. Everything that crosses it is checked against the specification."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from tests.platforms.telegram_spec import SpecViolation, load_spec
from tests.platforms.waiting import eventually

Json = dict[str, Any]

TOKEN = "7000000001:loopback-token-for-tests-only"
BOT = {"id": 7000000001, "is_bot": True, "first_name": "EEM", "username": "eem_test_bot"}
FILE = {"file_id": "f", "file_unique_id": "u"}
# Telegram withholds these unless `allowed_updates` names them.
OPT_IN_UPDATES = {"chat_member", "message_reaction", "message_reaction_count"}
ADMIN_RIGHTS = (
    "can_be_edited is_anonymous can_manage_chat can_delete_messages can_manage_video_chats "
    "can_restrict_members can_promote_members can_change_info can_invite_users can_post_stories "
    "can_edit_stories can_delete_stories"
)


class ApiError(Exception):
    def __init__(self, code: int, description: str, **parameters: int) -> None:
        self.code = code
        self.body: Json = {"ok": False, "error_code": code, "description": description}
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Call:
    method: str
    parameters: Json
    at: float = field(default_factory=time.monotonic)


class TelegramServer:
    def __init__(self) -> None:
        self.url = ""
        self.calls: list[Call] = []
        self.violations: list[str] = []
        self.updates: list[Json] = []
        self.unacknowledged: list[Json] = []
        self.chats: dict[int, Json] = {}
        self.admins: dict[int, list[Json]] = defaultdict(list)
        self.migrated: dict[int, int] = {}
        self.messages: dict[int, dict[int, Json]] = defaultdict(dict)
        # Errors to answer with, by method, one a call.
        self.failures: dict[str, list[ApiError]] = defaultdict(list)
        # A method named here takes effect, but is not answered until its event is set.
        self.stalls: dict[str, asyncio.Event] = {}
        self.webhook: Json | None = None
        self._polls = 0
        self.update_ids = itertools.count(1000)
        self._spec = load_spec()
        self._allowed_updates: list[str] = []
        self._arrival = asyncio.Event()

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator["TelegramServer"]:
        app = web.Application()
        app.router.add_post("/bot{token}/{method}", self._serve)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()
        assert not self.violations

    def push(self, kind: str, payload: Json) -> None:
        allowed = self._allowed_updates
        if kind in allowed if allowed else kind not in OPT_IN_UPDATES:
            update = {"update_id": next(self.update_ids), kind: payload}
            self._spec.check_update(update)
            self.updates.append(update)
            self.unacknowledged.append(update)
            self._arrival.set()

    def redeliver(self) -> None:
        """Offer every update again, as if no acknowledgement had arrived."""
        self.unacknowledged = [{**u, "update_id": next(self.update_ids)} for u in self.updates]
        self._arrival.set()

    def post(self, chat_id: int, fields: Json) -> Json:
        """Add a message to a chat's history."""
        history = self.messages[chat_id]
        message = {
            "message_id": len(history) + 1,
            "date": int(time.time()),
            "chat": self.chats[chat_id],
            **fields,
        }
        history[message["message_id"]] = message
        return message

    def requests(self, method: str, chat_id: int | None = None) -> list[Json]:
        return [
            call.parameters
            for call in self.calls
            if call.method == method and chat_id in (None, call.parameters.get("chat_id"))
        ]

    async def polled(self) -> None:
        """Wait for the bot's next request for updates."""
        before = len(self.requests("getUpdates"))
        await eventually(lambda: len(self.requests("getUpdates")) > before, 90)

    async def drained(self) -> None:
        """Wait until the bot has acknowledged every update, which it does after handling them."""
        await eventually(lambda: not self.unacknowledged)

    async def _serve(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        form = {
            name: value.file.read() if isinstance(value, web.FileField) else str(value)
            for name, value in (await request.post()).items()
        }
        try:
            if request.match_info["token"] != TOKEN:
                raise ApiError(401, "Unauthorized")
            parameters = self._spec.parse_request(method, form)
            self.calls.append(Call(method, parameters))
            if self.failures[method]:
                raise self.failures[method].pop(0)
            result = await self._perform(method, parameters)
            # Updates are checked as they are pushed, which lets a test slip in a broken one.
            if method != "getUpdates":
                self._spec.check_result(method, result)
        except SpecViolation as violation:
            self.violations.append(str(violation))
            return web.json_response(ApiError(400, f"Bad Request: {violation}").body, status=400)
        except ApiError as error:
            return web.json_response(error.body, status=error.code)
        if method in self.stalls:
            await self.stalls[method].wait()
        return web.json_response({"ok": True, "result": result})

    async def _perform(self, method: str, parameters: Json) -> Any:
        chat_id = parameters.get("chat_id", 0)
        if chat_id in self.migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise ApiError(400, description, migrate_to_chat_id=self.migrated[chat_id])
        if chat_id and chat_id not in self.chats:
            raise ApiError(400, "Bad Request: chat not found")
        match method:
            case "getMe":
                return BOT
            case "getUpdates":
                return await self._get_updates(parameters)
            case "sendMessage":
                return self._send(parameters, {"text": parameters["text"]})
            case "editMessageText":
                message = self.messages[chat_id][parameters["message_id"]]
                message.pop("reply_markup", None)
                message |= {k: parameters[k] for k in ("text", "reply_markup") if k in parameters}
                return message
            case "sendDocument":
                caption = {"caption": parameters["caption"]} if "caption" in parameters else {}
                return self._send(parameters, {"document": FILE, **caption})
            case "getChatAdministrators":
                return [_administrator(user) for user in self.admins[chat_id] if user != BOT]
            case "getChatMember":
                return self.member(chat_id, parameters["user_id"])
            case "setWebhook":
                self.webhook = parameters
                self._allowed_updates = parameters["allowed_updates"]
                return True
            case "sendChatAction" | "answerCallbackQuery" | "setMyCommands":
                return True
        raise SpecViolation(f"the test server does not implement {method}")

    async def _get_updates(self, parameters: Json) -> list[Json]:
        self._allowed_updates = parameters.get("allowed_updates", self._allowed_updates)
        offset = parameters.get("offset", 0)
        self.unacknowledged = [u for u in self.unacknowledged if u["update_id"] >= offset]
        # A new request ends the one that is waiting.
        self._polls = poll = self._polls + 1
        self._arrival.set()
        if not self.unacknowledged:
            self._arrival.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrival.wait(), parameters.get("timeout", 0))
        if poll != self._polls:
            raise ApiError(409, "Conflict: terminated by other getUpdates request")
        return self.unacknowledged[: parameters.get("limit", 100)]

    def member(self, chat_id: int, user_id: int) -> Json:
        for user in self.admins[chat_id]:
            if user["id"] == user_id:
                return _administrator(user)
        return {"status": "member", "user": {"id": user_id, "is_bot": False, "first_name": "M"}}

    def _send(self, parameters: Json, content: Json) -> Json:
        chat_id = parameters["chat_id"]
        fields = {"from": BOT, **content}
        if topic := parameters.get("message_thread_id"):
            if "forum_topic_created" not in self.messages[chat_id].get(topic, {}):
                raise ApiError(400, "Bad Request: message thread not found")
            fields |= {"message_thread_id": topic, "is_topic_message": True}
        if reply := parameters.get("reply_parameters"):
            if target := self.messages[chat_id].get(reply["message_id"]):
                fields["reply_to_message"] = quoted(target)
            elif not reply.get("allow_sending_without_reply"):
                raise ApiError(400, "Bad Request: message to be replied not found")
        if "reply_markup" in parameters:
            fields["reply_markup"] = parameters["reply_markup"]
        return self.post(chat_id, fields)


def quoted(message: Json) -> Json:
    """A message as it appears in a reply: replies do not nest."""
    return {name: value for name, value in message.items() if name != "reply_to_message"}


def _administrator(user: Json) -> Json:
    return {"status": "administrator", "user": user, **dict.fromkeys(ADMIN_RIGHTS.split(), False)}
