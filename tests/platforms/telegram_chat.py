"""What people do in a Telegram chat, as updates on the loopback server."""

import itertools
import json
import re
import time
from collections import defaultdict
from typing import Any

from tests.platforms.telegram_server import BOT, FILE, Json, TelegramServer, quoted
from tests.platforms.telegram_spec import utf16_length
from tests.platforms.waiting import eventually

HANDLE = f"@{BOT['username']}"
ANONYMOUS = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
PHOTO = [{**FILE, "width": 90, "height": 90}]

_ids = itertools.count(5001)


def person(name: str, *, is_bot: bool = False) -> Json:
    return {"id": next(_ids), "is_bot": is_bot, "first_name": name}


class Chat:
    def __init__(self, server: TelegramServer, chat: Json) -> None:
        self.server = server
        self.chat = server.chats[chat["id"]] = chat
        self.id: int = chat["id"]
        self._reactions: dict[tuple[int, int], list[Json]] = defaultdict(list)

    @classmethod
    def direct(cls, server: TelegramServer, user: Json) -> "Chat":
        return cls(server, {"id": user["id"], "type": "private", "first_name": user["first_name"]})

    @classmethod
    def group(cls, server: TelegramServer, kind: str = "supergroup", **fields: bool) -> "Chat":
        return cls(server, {"id": -next(_ids), "type": kind, "title": "Friends", **fields})

    def send(self, user: Json, **fields: object) -> Json:
        message = self.server.post(self.id, {"from": user, **fields})
        self.server.push("message", message)
        return message

    def say(
        self,
        user: Json,
        text: str,
        *,
        reply_to: Json | None = None,
        topic: Json | None = None,
        **fields: object,
    ) -> Json:
        if topic:
            fields |= {"message_thread_id": topic["message_id"], "is_topic_message": True}
        elif reply_to and self.chat["type"] == "supergroup":
            fields["message_thread_id"] = reply_to["message_id"]
        if target := reply_to or topic:
            fields["reply_to_message"] = quoted(target)
        return self.send(user, **_text(text), **fields)

    def say_anonymously(self, text: str, as_chat: Json | None = None, **fields: object) -> Json:
        return self.send(ANONYMOUS, **_text(text), sender_chat=as_chat or self.chat, **fields)

    def open_topic(self, user: Json) -> Json:
        return self.send(user, forum_topic_created={"name": "Topic", "icon_color": 7322096})

    def edit(self, message: Json, text: str) -> None:
        edited = {**message, **_text(text), "edit_date": int(time.time())}
        self.server.push("edited_message", edited)

    def react(self, user: Json, message: Json, *emoji: str) -> None:
        """Make `emoji` all of this user's reactions to the message."""
        key = (user["id"], message["message_id"])
        old = self._reactions[key]
        new = self._reactions[key] = [{"type": "emoji", "emoji": each} for each in emoji]
        if BOT in self.server.admins[self.id]:
            change = {
                "chat": self.chat,
                "message_id": key[1],
                "user": user,
                "date": message["date"],
            }
            self.server.push(
                "message_reaction", change | {"old_reaction": old, "new_reaction": new}
            )

    async def press(self, user: Json, message: Json, data: str) -> str | None:
        """Press a button, and return the note that the user is shown."""
        query = {"id": str(next(_ids)), "from": user, "chat_instance": "1", "data": data}
        self.server.push("callback_query", {**query, "message": message})
        answers = await eventually(
            lambda: [
                answer
                for answer in self.server.requests("answerCallbackQuery")
                if answer["callback_query_id"] == query["id"]
            ]
        )
        return answers[0].get("text")

    def promote(self, user: Json) -> None:
        before = self.server.member(self.id, user["id"])
        self.server.admins[self.id].append(user)
        if user == BOT:
            change = {"chat": self.chat, "from": person("Owner"), "date": int(time.time())}
            after = self.server.member(self.id, user["id"])
            self.server.push(
                "my_chat_member", change | {"old_chat_member": before, "new_chat_member": after}
            )

    def upgrade(self, user: Json, *, announce: bool = True) -> "Chat":
        """Turn the group into a supergroup, which has a new id and numbers its messages anew."""
        new = Chat.group(self.server)
        self.server.migrated[self.id] = new.id
        self.server.admins[new.id] = self.server.admins[self.id]
        if announce:
            self.send(user, migrate_to_chat_id=new.id)
            new.send(user, migrate_from_chat_id=self.id)
        return new

    def from_bot(self) -> list[Json]:
        return [m for m in self.server.messages[self.id].values() if m["from"] == BOT]

    def answers_to(self, message: Json) -> list[Json]:
        return [
            answer
            for answer in self.from_bot()
            if answer.get("reply_to_message", {}).get("message_id") == message["message_id"]
        ]

    async def reply_to(self, message: Json) -> Json:
        """Wait for the model's reply, as opposed to a notice."""
        replies = await eventually(
            lambda: [a for a in self.answers_to(message) if a["text"].startswith("Reply to")], 90
        )
        return replies[0]

    async def ask(self, user: Json, text: str, **fields: Any) -> Json:
        return await self.reply_to(self.say(user, text, **fields))

    async def answer_to(self, message: Json) -> Json:
        return (await eventually(lambda: self.answers_to(message), 90))[0]

    async def command(self, user: Json, text: str, **fields: Any) -> str:
        return (await self.answer_to(self.say(user, text, **fields)))["text"]


async def stored(server: TelegramServer, user: Json) -> Json:
    """All that the bot keeps about a user, as /mydata gives it."""
    chat = Chat.direct(server, user)
    await chat.answer_to(chat.say(user, "/mydata"))
    return json.loads(server.requests("sendDocument", chat.id)[-1]["document"])


def buttons(message: Json) -> dict[str, str]:
    """Each button's data, by its label."""
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


def _text(text: str) -> Json:
    entities = [
        {
            "type": "mention" if found[0].startswith("@") else "bot_command",
            "offset": utf16_length(text[: found.start()]),
            "length": len(found[0]),
        }
        for found in re.finditer(r"(?<!\w)(/\w+(@\w+)?|@\w+)", text, re.ASCII)
    ]
    return {"text": text, "entities": entities}
