"""What is known of conversations in progress. None of it is written anywhere."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import StrEnum

from db.turns import Turn
from engine.messages import Exchange

LIFETIME = timedelta(hours=6)
# More than the generator reads, as it also avoids repeating these replies.
HISTORY = 10
CAREFUL_TURNS = 5
REMIND_AFTER = timedelta(hours=3)
# A longer silence ends "continued talk".
BREAK = timedelta(hours=1)


@dataclass(eq=False)
class Entry:
    """One message and, once it is out, the reply."""

    message_key: bytes
    at: datetime
    text: str = field(repr=False)
    reply: str | None = field(default=None, repr=False)
    reply_key: bytes | None = None
    lam: float | None = None
    model_version: str | None = None
    pending: bool = True
    deleted: bool = False
    crisis: bool = False


class Session:
    """One member's talk in one thread."""

    def __init__(self, member: bytes | None) -> None:
        self.member = member
        self.entries: list[Entry] = []
        self.restored = False
        # Its waiters are served first come, first served, which keeps the messages in order.
        self.lane = asyncio.Lock()
        self.waiting = 0

    def restore(self, newest_first: list[Turn], now: datetime) -> None:
        """Take up stored context after a restart."""
        self.restored = True
        known = {entry.message_key for entry in self.entries}
        self.entries[:0] = [
            Entry(t.message_key, t.at, t.text, t.reply, t.reply_key, t.lam, t.model_version, False)
            for t in reversed(newest_first)
            if t.text is not None and t.reply_key and t.in_context and now - t.at < LIFETIME
            if t.message_key not in known
        ]

    def history(self) -> tuple[Exchange, ...]:
        if self.member is None:  # Many people may be behind an anonymous sender.
            return ()
        return tuple(Exchange(e.text, e.reply) for e in self.entries if e.reply)[-HISTORY:]

    def trim(self, now: datetime) -> None:
        kept = [e for e in self.entries if e.reply and not e.crisis and now - e.at < LIFETIME]
        self.entries = [e for e in self.entries if e.pending or e in kept[-HISTORY:]]

    def remove(self, entry: Entry) -> None:
        entry.deleted = True
        self.entries = [e for e in self.entries if e is not entry]


@dataclass
class Presence:
    """One member's state across their chats."""

    last_seen: datetime
    told_at: datetime
    careful_turns: int = 0
    # The day of the last reply.
    talked_on: date | None = None

    def see(self, now: datetime) -> None:
        if now - self.last_seen > BREAK:
            self.told_at = now
        self.last_seen = now

    def take_care(self) -> None:
        self.careful_turns = max(self.careful_turns - 1, 0)


class News(StrEnum):
    """What another process must know of a member."""

    FORGET = "forget"
    # As long as the other, so that its encryption does not give it away.
    CRISIS = "crisis"


class Memory:
    def __init__(self) -> None:
        self._chats: dict[bytes, dict[tuple[bytes, bytes | None], Session]] = {}
        self._presence: dict[bytes, Presence] = {}
        self.announce: Callable[[News, bytes], None] = lambda news, who: None

    def session(self, chat: bytes, thread: bytes, member: bytes | None) -> Session:
        sessions = self._chats.setdefault(chat, {})
        if (thread, member) not in sessions:
            sessions[thread, member] = Session(member)
        return sessions[thread, member]

    def presence(self, who: bytes, now: datetime) -> Presence:
        """`who` is a member, or a chat for its anonymous senders."""
        return self._presence.setdefault(who, Presence(now, now))

    def care_for(self, who: bytes, now: datetime) -> None:
        """After a crisis message."""
        self.hear(News.CRISIS, who, now)
        self.announce(News.CRISIS, who)

    def hear(self, news: News, who: bytes, now: datetime) -> None:
        if news is News.FORGET:
            self._drop_context(who, None)
        else:
            presence = self.presence(who, now)
            presence.see(now)
            presence.careful_turns = CAREFUL_TURNS

    def find(self, chat: bytes, keys: set[bytes]) -> Iterator[tuple[Session, Entry]]:
        """The entries whose message or reply has one of these keys."""
        for session in self._chats.get(chat, {}).values():
            for entry in session.entries:
                if entry.message_key in keys or entry.reply_key in keys:
                    yield session, entry

    def forget(self, member: bytes | None, chat: bytes | None = None) -> None:
        self._drop_context(member, chat)
        if member and chat is None:
            self.announce(News.FORGET, member)

    def drop_all_context(self) -> None:
        """What is stored is taken up again at each member's next message."""
        for sessions in self._chats.values():
            for session in sessions.values():
                session.entries = [entry for entry in session.entries if entry.pending]
                session.restored = False

    def _drop_context(self, member: bytes | None, chat: bytes | None) -> None:
        for key, sessions in self._chats.items():
            for session in sessions.values():
                if session.member == member and chat in (None, key):
                    session.entries = []

    def sweep(self, now: datetime) -> None:
        for chat, sessions in list(self._chats.items()):
            for key, session in list(sessions.items()):
                session.trim(now)
                if not session.entries and not session.waiting:
                    del sessions[key]
            if not sessions:
                del self._chats[chat]
        self._presence = {k: p for k, p in self._presence.items() if now - p.last_seen < LIFETIME}
