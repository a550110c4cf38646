"""What follows a message about suicide or self-harm: it is counted, and never stored."""

from bot.conversation.services import Services
from db import counts, turns
from db.keys import Chat


async def discard_crisis(services: Services, chat: Chat, message_key: bytes) -> None:
    """For a message that was admitted as an ordinary one, before it was read or edited."""
    async with services.database.transaction() as tx:
        await turns.discard(tx, [message_key])
        await counts.count_crisis(tx, chat.platform, services.now().date())
        tx.erased = True  # Even a row without text says who wrote, and when.
