"""Follows messages that are edited or deleted afterwards."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial

from bot.conversation.crisis import discard_crisis
from bot.conversation.intake import MAX_WAITING, clean
from bot.conversation.memory import Entry, Session
from bot.conversation.services import Services
from bot.platforms.base import Deletion, Edit
from db import turns
from db.keys import Chat
from engine.messages import Reading


@dataclass(frozen=True)
class _Revision:
    chat: Chat
    key: bytes
    text: str = field(repr=False)


@dataclass(frozen=True)
class _Known:
    """A message, in the database, in memory or in both."""

    who: bytes
    turn: turns.Turn | None
    session: Session | None
    entry: Entry | None

    @property
    def text(self) -> str | None:
        return self.entry.text if self.entry else self.turn.text if self.turn else None


class Edits:
    def __init__(self, services: Services) -> None:
        self._services = services
        # Each member's edits that could not be read on arrival, oldest first.
        self._unread: dict[bytes, deque[_Revision]] = {}

    async def apply(self, edit: Edit) -> None:
        services, ids = self._services, self._services.identities
        key = ids.message(edit.community, edit.message_id)
        revision = _Revision(ids.chat(edit.community), key, clean(edit.text))
        if (known := await self._find(revision)) is None or known.text == revision.text:
            return
        reading = None
        if known.who not in self._unread:  # Or an earlier edit could overwrite this one.
            reading = await services.edit_reader.read(known.who, revision.text, services.now())
        await self._store(revision, known, reading)
        if reading is None:
            if known.who not in self._unread:
                self._unread[known.who] = deque(maxlen=MAX_WAITING)
                services.background.start(partial(self._catch_up, known.who))
            self._unread[known.who].append(revision)

    async def _catch_up(self, who: bytes) -> None:
        """One at a time, and with no event waiting for it."""
        waiting = self._unread[who]
        try:
            while waiting:
                revision = waiting.popleft()
                reading = await self._services.edit_reader.read_late(who, revision.text)
                if reading and (known := await self._find(revision)):
                    superseded = any(later.key == revision.key for later in waiting)
                    if reading.crisis or not superseded:
                        await self._store(revision, known, reading)
        finally:
            del self._unread[who]

    async def _find(self, revision: _Revision) -> _Known | None:
        """None also for a crisis message, which no edit takes back."""
        chat, key = revision.chat.key, revision.key
        async with self._services.database.transaction(read_only=True) as tx:
            turn = await turns.by_message(tx, key)
        found = (p for p in self._services.memory.find(chat, {key}) if p[1].message_key == key)
        session, entry = next(found, (None, None))
        if (owner := turn or session) is None or (entry and entry.crisis):
            return None
        return _Known(owner.member or chat, turn, session, entry)

    async def _store(self, revision: _Revision, known: _Known, reading: Reading | None) -> None:
        services, turn, entry = self._services, known.turn, known.entry
        if reading and reading.crisis:
            services.memory.care_for(known.who, services.now())
            await discard_crisis(services, revision.chat, revision.key)
        elif turn:
            async with services.database.transaction() as tx:
                if turn.text is not None:
                    await turns.clear_text(tx, revision.key)
                # A turn without a score is a forwarded message's, or was never read.
                if reading and turn.positivity is not None:
                    score = reading.positivity, reading.classifier_version
                    await turns.set_reading(tx, revision.key, revision.text, *score)
        if known.session and entry:
            entry.text, entry.crisis = revision.text, bool(reading and reading.crisis)
            if entry.crisis and not entry.pending:  # One that is pending gets the referral.
                known.session.remove(entry)


async def apply_deletion(services: Services, deletion: Deletion) -> None:
    chat = services.identities.chat(deletion.community)
    keys = [services.identities.message(deletion.community, i) for i in deletion.message_ids]
    await services.outbox.settled(chat.key)
    for session, entry in list(services.memory.find(chat.key, set(keys))):
        session.remove(entry)
    async with services.database.transaction() as tx:
        await turns.discard(tx, keys)
        await turns.discard_replies(tx, keys)
