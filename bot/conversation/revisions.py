"""Follows messages that are edited or deleted afterwards."""

from functools import partial

from bot.conversation.crisis import note_crisis
from bot.conversation.intake import MAX_WAITING, clean
from bot.conversation.memory import Entry, Session
from bot.conversation.services import Services
from bot.platforms.base import Deletion, Edit
from db import turns
from db.keys import Chat


async def apply_edit(services: Services, edit: Edit) -> None:
    chat = services.identities.chat(edit.community)
    key = services.identities.message(edit.community, edit.message_id)
    text = clean(edit.text)
    async with services.database.transaction() as tx:
        turn = await turns.by_message(tx, key)
        if turn and turn.text is not None:
            if turn.text == text:
                return
            # The old text goes now. The new may be stored only once it has been read.
            await turns.clear_text(tx, key)
    found = (pair for pair in services.memory.find(chat.key, {key}) if pair[1].message_key == key)
    session, entry = next(found, (None, None))
    if entry:
        if entry.text == text and not (turn and turn.keeps_text):
            return
        entry.text = text
    elif turn:
        session = services.memory.session(chat.key, turn.thread, turn.member)
    if session and session.waiting < MAX_WAITING:
        # In the member's lane, or the original's score could overwrite this one.
        rescore = partial(_rescore, services, chat, session, key, entry, text)
        services.background.queue(session, rescore)


async def _rescore(
    services: Services, chat: Chat, session: Session, key: bytes, entry: Entry | None, text: str
) -> None:
    if entry and entry.deleted:
        return
    reading = await services.inference.read(chat.key, text)
    if reading.crisis:
        await note_crisis(services, chat, session, key, entry)
        return
    async with services.database.transaction() as tx:
        await turns.set_reading(tx, key, text, reading.positivity, reading.classifier_version)


async def apply_deletion(services: Services, deletion: Deletion) -> None:
    chat = services.identities.chat(deletion.community)
    keys = [services.identities.message(deletion.community, i) for i in deletion.message_ids]
    await services.outbox.settled(chat.key)
    for session, entry in list(services.memory.find(chat.key, set(keys))):
        session.remove(entry)
    async with services.database.transaction() as tx:
        await turns.discard(tx, keys)
        await turns.discard_replies(tx, keys)
