"""Takes one recorded message to its reply."""

import logging
from dataclasses import dataclass, field
from math import inf

from bot import texts
from bot.conversation import pairing
from bot.conversation.crisis import note_crisis
from bot.conversation.limits import RateLimit
from bot.conversation.memory import REMIND_AFTER, Entry, Presence, Session
from bot.conversation.services import Services
from bot.inference.service import BusyError
from bot.inference.worker import InferenceError
from bot.learning.draws import Draw
from bot.platforms.base import Message, Outgoing
from db import members, turns
from db.errors import UnavailableError
from db.keys import Sender
from engine.messages import Reading, Reply, Request

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    message: Message
    sender: Sender
    session: Session
    entry: Entry
    lam: float
    draw: Draw
    blocked_phrases: tuple[str, ...] = field(repr=False)
    # By `time.monotonic`. None for a message that is stale or over a rate limit.
    deadline: float | None


class Answerer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._apologies = RateLimit(per_minute=1)
        self._referrals_over_limit = RateLimit(per_minute=1)

    async def answer(self, job: Job) -> None:
        try:
            if job.entry.deleted:
                return
            if job.message.text is None:
                await self._answer_non_text(job)
            else:
                await self._answer_text(job)
        except BusyError:
            await self._apologise(job, texts.BUSY)
        except InferenceError:
            await self._apologise(job, texts.TROUBLE)
        finally:
            job.entry.pending = False
            job.session.trim(self._services.now())

    async def _answer_non_text(self, job: Job) -> None:
        async with self._services.database.transaction() as tx:
            await turns.discard(tx, [job.entry.message_key])
        if job.deadline is not None:
            await self._send(job, Outgoing(texts.TEXT_ONLY))

    async def _answer_text(self, job: Job) -> None:
        services, sender = self._services, job.sender
        presence = services.memory.presence(sender.chat.key, sender.member, services.now())
        presence.see(services.now())
        careful = presence.careful_turns > 0
        request = Request(
            job.entry.text,
            job.lam,
            job.session.history(),
            job.blocked_phrases,
            careful=careful,
            explore=0 if careful else job.draw.explore,
            control=bool(job.draw.control),
        )
        reply = await self._generate(job, request)
        if reply is None:
            await self._answer_overload(job, request)
        elif reply.kind == "crisis":
            await self._refer(job, reply)
        elif not job.entry.deleted:
            presence.take_care()
            try:
                await self._record(job, request, reply.reading, reply)
                await self._introduce(job, presence)
            except UnavailableError as error:
                log.error("Answering without storing, as the database failed: %s", error)
            await self._deliver(job, reply)

    async def _generate(self, job: Job, request: Request) -> Reply | None:
        if job.deadline is None:
            return None
        place = job.message.place
        async with self._services.outbox.adapter(place).typing(place):
            try:
                return await self._services.inference.reply(
                    job.sender.chat.key, request, job.deadline
                )
            except BusyError:
                return None

    async def _answer_overload(self, job: Job, request: Request) -> None:
        """With no time to write a reply, the message is still read: it may be a crisis."""
        services, chat = self._services, job.sender.chat
        reading = await services.inference.read(chat.key, request.text)
        if not reading.crisis:
            await self._record(job, request, reading, None)
            await self._apologise(job, texts.BUSY)
        elif self._referrals_over_limit.allow(job.sender.member or chat.key, services.now()):
            await self._refer(job, await services.inference.refer(chat.key, request))
        else:
            await note_crisis(services, chat, job.session, job.entry.message_key, job.entry)

    async def _refer(self, job: Job, referral: Reply) -> None:
        key = job.entry.message_key
        try:
            await note_crisis(self._services, job.sender.chat, job.session, key, job.entry)
        finally:  # The referral goes out even if the database is down.
            await self._send(job, Outgoing(referral.text))

    async def _record(
        self, job: Job, request: Request, reading: Reading, reply: Reply | None
    ) -> None:
        message, key, text = job.message, job.entry.message_key, request.text
        if message.forwarded:  # Its turn stays bare, as the mood is not this member's either.
            return
        quoted = None
        if message.reply_to is not None:
            quoted = self._services.identities.message(message.place.community, message.reply_to)
        async with self._services.database.transaction() as tx:
            await turns.set_reading(tx, key, text, reading.positivity, reading.classifier_version)
            await pairing.pair(tx, key, message.id, quoted)
            if reply:
                await turns.set_reply(
                    tx, key, reply.text, reply.kind, reply.lam, reply.model_version
                )
                control = None if request.is_low(reading) else job.draw.control
                await turns.set_draws(
                    tx, key, reply.propensity, reply.rival, control, job.draw.control_share
                )

    async def _introduce(self, job: Job, presence: Presence) -> None:
        """Say that this is an AI: at first contact, and again after hours of talk."""
        services, sender = self._services, job.sender
        async with services.database.transaction() as tx:
            first_contact = await members.set_noticed(tx, sender, True)
        if first_contact:
            if await self._send(job, texts.first_contact(services.trains_on(sender))) is None:
                async with services.database.transaction() as tx:
                    await members.set_noticed(tx, sender, False)
        elif sender.member is None and not presence.introduced:
            presence.introduced = True
            await self._send(job, Outgoing(texts.I_AM_AN_AI))
        elif services.now() - presence.told_at >= REMIND_AFTER:
            await self._send(job, Outgoing(texts.REMINDER))
        else:
            return
        presence.told_at = services.now()

    async def _deliver(self, job: Job, reply: Reply) -> None:
        services, place, entry = self._services, job.message.place, job.entry
        needs_buttons = not await services.outbox.adapter(place).delivers_reactions(place)
        buttons = texts.VOTE_BUTTONS if needs_buttons and job.sender.member else ()
        with services.outbox.delivering(job.sender):
            reply_id = await self._send(job, Outgoing(reply.text, buttons))
            if reply_id is None:
                return
            entry.reply, entry.lam, entry.model_version = reply.text, reply.lam, reply.model_version
            entry.reply_key = reply_key = services.identities.message(place.community, reply_id)
            now = services.now()
            async with services.database.transaction() as tx:
                await turns.set_delivered(tx, entry.message_key, reply_key, reply_id, now)

    async def _apologise(self, job: Job, text: str) -> None:
        """At most once a minute in a thread, however many messages go unanswered."""
        in_terminal = job.deadline == inf
        if in_terminal or self._apologies.allow(job.sender.thread, self._services.now()):
            await self._send(job, Outgoing(text))

    async def _send(self, job: Job, message: Outgoing) -> int | None:
        return await self._services.outbox.send(job.message.place, message, job.message.id)
