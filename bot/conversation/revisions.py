"""Follows messages that are edited or deleted afterwards."""

from bot.conversation.crisis import discard_crisis
from bot.conversation.intake import clean
from bot.conversation.services import Services
from bot.platforms.base import Deletion, Edit
from db import turns


async def apply_edit(services: Services, edit: Edit) -> None:
    chat = services.identities.chat(edit.community)
    key = services.identities.message(edit.community, edit.message_id)
    text = clean(edit.text)
    async with services.database.transaction(read_only=True) as tx:
        turn = await turns.by_message(tx, key)
    found = (pair for pair in services.memory.find(chat.key, {key}) if pair[1].message_key == key)
    session, entry = next(found, (None, None))
    known = turn or session
    old_text = entry.text if entry else turn and turn.text
    if known is None or old_text == text or (entry and entry.crisis):
        return
    who = known.member or chat.key
    reading = await services.edit_reader.read(who, text, services.now())
    if reading and reading.crisis:
        await discard_crisis(services, chat, key)
        services.memory.care_for(who, services.now())
    elif turn:
        async with services.database.transaction() as tx:
            if turn.text is not None:
                await turns.clear_text(tx, key)
            # A turn without a score is a forwarded message's, or was never read.
            if reading and turn.positivity is not None:
                score = reading.positivity, reading.classifier_version
                await turns.set_reading(tx, key, text, *score)
    if session and entry:
        entry.text, entry.crisis = text, bool(reading and reading.crisis)
        if entry.crisis and not entry.pending:  # One that is pending gets the referral.
            session.remove(entry)


async def apply_deletion(services: Services, deletion: Deletion) -> None:
    chat = services.identities.chat(deletion.community)
    keys = [services.identities.message(deletion.community, i) for i in deletion.message_ids]
    await services.outbox.settled(chat.key)
    for session, entry in list(services.memory.find(chat.key, set(keys))):
        session.remove(entry)
    async with services.database.transaction() as tx:
        await turns.discard(tx, keys)
        await turns.discard_replies(tx, keys)
