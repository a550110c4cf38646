"""Saying that this is an AI: at first contact, on each later day, and after hours of talk."""

from bot import texts
from bot.conversation.job import Job
from bot.conversation.memory import REMIND_AFTER, Presence
from bot.conversation.services import Services
from bot.platforms.base import Outgoing
from db import members, turns


async def introduce(services: Services, job: Job, presence: Presence) -> None:
    sender, now = job.sender, services.now()
    talked_on, presence.talked_on = presence.talked_on, now.date()
    first_contact, new_day = False, talked_on != now.date()
    if job.has_turn:
        async with services.database.transaction() as tx:
            first_contact = await members.set_noticed(tx, sender, True)
            if talked_on is None:  # As after a restart.
                last_reply = await turns.last_reply_time(tx, sender.member)
                new_day = last_reply is not None and last_reply.date() < now.date()
    if first_contact:
        notice = texts.first_contact(services.trains_on(sender))
    elif new_day and sender.chat.platform != "terminal":
        notice = Outgoing(texts.I_AM_AN_AI)
    elif now - presence.told_at >= REMIND_AFTER:
        notice = Outgoing(texts.REMINDER)
    else:
        return
    presence.told_at = now
    sent = await services.outbox.send(job.message.place, notice, job.message.id)
    if first_contact and sent is None:
        async with services.database.transaction() as tx:
            await members.set_noticed(tx, sender, False)
