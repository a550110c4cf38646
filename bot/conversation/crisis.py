"""What follows a message about suicide or self-harm: it is counted, and never stored."""

from bot.conversation.memory import CAREFUL_TURNS, Entry, Session
from bot.conversation.services import Services
from db import counts, turns
from db.keys import Chat


async def note_crisis(
    services: Services, chat: Chat, session: Session, message_key: bytes, entry: Entry | None
) -> None:
    now = services.now()
    services.memory.presence(chat.key, session.member, now).careful_turns = CAREFUL_TURNS
    if entry:
        session.remove(entry)
    async with services.database.transaction() as tx:
        await turns.discard(tx, [message_key])
        await counts.count_crisis(tx, chat.platform, now.date())
        tx.erased = True  # Even the bare row says who wrote, and when.
