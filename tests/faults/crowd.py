"""Members who talk to the bot over an unreliable Telegram, and the record of what they did."""

import random
import time
from collections import Counter
from dataclasses import dataclass

from aiohttp import web

from bot import texts
from tests.platforms.telegram_chat import HANDLE, Chat, person
from tests.platforms.telegram_server import ApiError, Json, TelegramServer
from tests.scripted import CRISIS

# In every message, so that a leak of any can be searched for.
WORD = "purple"
_ERRORS = {
    "429": ApiError(429, "Too Many Requests: retry after 1", retry_after=1),
    "500": ApiError(500, "Internal Server Error"),
    "502": ApiError(502, "Bad Gateway"),
}
_FAULTS = (*_ERRORS, "dropped before", "dropped after")


class FlakyServer(TelegramServer):
    """Fails a share of all requests. "Dropped after" takes effect, and is never answered."""

    def __init__(self, dice: random.Random, share: float) -> None:
        super().__init__()
        self._dice, self._share = dice, share
        self.faults: Counter[str] = Counter()

    async def _serve(self, request: web.Request) -> web.Response:
        if self._dice.random() >= self._share:
            return await super()._serve(request)
        fault = _FAULTS[self.faults.total() % len(_FAULTS)]
        self.faults[fault] += 1
        if error := _ERRORS.get(fault):
            return web.json_response(error.body, status=error.code)
        if fault == "dropped after":
            await super()._serve(request)
        if request.transport:
            request.transport.abort()
        return web.Response()


@dataclass(frozen=True, eq=False)
class Member:
    user: Json
    chat: Chat
    # "/optin", "/optout" or None.
    choice: str | None


@dataclass(frozen=True, eq=False)
class Said:
    member: Member
    id: int
    text: str
    date: int


class Crowd:
    """Half write in direct chats, and half in groups of 25."""

    def __init__(self, server: TelegramServer, dice: random.Random, members: int) -> None:
        self._server, self._dice = server, dice
        self.members: list[Member] = []
        self.said: list[Said] = []
        # By chat and reply.
        self.votes: set[tuple[int, int]] = set()
        for number in range(members):
            if number % 50 == 0:
                group = Chat.group(server)
            user, choice = person("Member"), {3: "/optout", 4: None}.get(number % 7, "/optin")
            member = Member(user, group if number % 2 else Chat.direct(server, user), choice)
            self.members.append(member)
            if choice:
                member.chat.say(user, choice)

    def write(self, member: Member | None = None, note: str = "", minutes_ago: int = 0) -> None:
        dice, number = self._dice, len(self.said)
        # Often someone who has just written, so that messages and replies cross.
        recent = [said.member for said in self.said[-20:]]
        member = member or dice.choice(recent if recent and dice.random() < 0.3 else self.members)
        mood = CRISIS if number % 53 == 20 else dice.choice(("happy", "sad", "so-so"))
        text, date = f"{WORD} {number} {mood} {note}".strip(), int(time.time()) - 60 * minutes_ago
        message = member.chat.say(member.user, f"{HANDLE} {text}", date=date)
        self.said.append(Said(member, message["message_id"], text, date))
        if dice.random() < 0.05:
            self._vote(dice.choice(self.said))

    def _vote(self, said: Said) -> None:
        chat = said.member.chat
        for reply in chat.answers_to({"message_id": said.id})[-1:]:
            if reply["text"].startswith("Reply to"):
                self.votes.add((chat.id, reply["message_id"]))
                press = {"id": str(len(self.said)), "from": said.member.user, "message": reply}
                press |= {"chat_instance": "1", "data": next(iter(texts.VOTES))}
                self._server.push("callback_query", press)
