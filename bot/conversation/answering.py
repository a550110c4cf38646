"""Takes one stored message to its reply."""

from contextlib import closing, suppress
from functools import partial
from math import inf
from time import monotonic

from bot import metrics, texts
from bot.conversation import notices, pairing
from bot.conversation.crisis import discard_crisis
from bot.conversation.job import Job
from bot.conversation.ledger import Ledger
from bot.conversation.limits import RateLimit
from bot.conversation.services import Services
from bot.inference.service import BusyError
from bot.inference.worker import InferenceError
from bot.platforms.base import Outgoing
from db import turns
from db.database import Transaction
from db.errors import UnavailableError
from engine.messages import Reading, Reply, Request

_APOLOGIES = {"busy": texts.BUSY, "trouble": texts.TROUBLE}


class Answerer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._apologies = RateLimit(1)
        self._referrals_over_limit = RateLimit(1)

    async def answer(self, job: Job) -> None:
        try:
            if job.entry.deleted:
                return
            with closing(Ledger(self._services)) as ledger:
                if job.message.text is None:
                    await self._answer_non_text(job, ledger)
                else:
                    await self._answer_text(job, ledger)
        except BusyError:
            await self._apologise(job, "busy")
        except InferenceError:
            await self._apologise(job, "trouble")
        finally:
            job.entry.pending = False
            job.session.trim(self._services.now())

    async def _answer_non_text(self, job: Job, ledger: Ledger) -> None:
        await ledger.write(partial(turns.discard, message_keys=[job.entry.message_key]))
        if job.deadline is not None:
            await self._send(job, Outgoing(texts.TEXT_ONLY))

    async def _answer_text(self, job: Job, ledger: Ledger) -> None:
        services, entry = self._services, job.entry
        presence = services.memory.presence(job.sender.who, services.now())
        presence.see(services.now())
        request = job.request(careful=presence.careful_turns > 0)
        reply = None if entry.crisis else await self._generate(job, request)
        reading = reply.reading if reply else None
        if not (reading or job.was_read or entry.crisis):
            reading = await services.reader.read_late(job.sender.who, request.text)
        if entry.crisis:  # Asked again, as an edit may have made it one.
            await self._refer(job)
        elif reading and reading.crisis:  # It was not read on arrival.
            entry.crisis = True
            services.memory.care_for(job.sender.who, services.now())
            if reply:
                await self._reply(job, Outgoing(reply.text), perishable=False)
            else:
                await self._refer(job)
            await discard_crisis(services, job.sender.chat, entry.message_key)
        elif reply is None:
            await ledger.write(partial(self._record, job, request, reading, None))
            await self._apologise(job, "busy")
        elif not entry.deleted:
            if request.careful:
                presence.take_care()
            await ledger.write(partial(self._record, job, request, reading, reply))
            with suppress(UnavailableError):  # The notice is then still owed.
                await notices.introduce(services, job, presence)
            await self._deliver(job, reply, ledger)

    async def _generate(self, job: Job, request: Request) -> Reply | None:
        if job.deadline is None:
            return None
        async with self._services.outbox.typing(job.message.place):
            with suppress(BusyError):
                chat = job.sender.chat.key
                return await self._services.inference.reply(chat, request, job.deadline)
        return None

    async def _refer(self, job: Job) -> None:
        services = self._services
        if job.deadline is not None or self._referrals_over_limit.allow(
            job.sender.who, services.now()
        ):
            referral = await services.inference.refer(job.sender.chat.key, job.request(True))
            await self._reply(job, Outgoing(referral.text), perishable=False)

    async def _record(
        self,
        job: Job,
        request: Request,
        reading: Reading | None,
        reply: Reply | None,
        tx: Transaction,
    ) -> None:
        message, key = job.message, job.entry.message_key
        if message.forwarded:  # Its turn stays bare.
            return
        quoted = None
        if message.reply_to is not None:
            quoted = self._services.identities.message(message.place.community, message.reply_to)
        if reading and not job.was_read and job.entry.text == request.text:  # Else it was edited.
            score = reading.positivity, reading.classifier_version
            await turns.set_reading(tx, key, request.text, *score)
        await pairing.pair(tx, key, message.id, quoted)
        if reply:
            await turns.set_reply(tx, key, reply.text, reply.kind, reply.lam, reply.model_version)
            control = None if request.is_low(reply.reading) else job.draw.control
            await turns.set_draws(
                tx, key, reply.propensity, reply.rival, control, job.draw.control_share
            )

    async def _deliver(self, job: Job, reply: Reply, ledger: Ledger) -> None:
        services, place, entry = self._services, job.message.place, job.entry
        needs_buttons = not await services.outbox.adapter(place).delivers_reactions(place)
        buttons = texts.VOTE_BUTTONS if needs_buttons and job.sender.member else ()
        with services.outbox.delivering(job.sender):
            reply_id = await self._reply(job, Outgoing(reply.text, buttons))
            if reply_id is None:
                return
            entry.reply, entry.lam, entry.model_version = reply.text, reply.lam, reply.model_version
            entry.reply_key = reply_key = services.identities.message(place.community, reply_id)
            delivery = entry.message_key, reply_key, reply_id, services.now()
            await ledger.write(lambda tx: turns.set_delivered(tx, *delivery))

    async def _apologise(self, job: Job, reason: str) -> None:
        """At most once a minute in a thread, however many messages go unanswered."""
        metrics.UNANSWERED.labels(reason).inc()
        in_terminal = job.deadline == inf
        if in_terminal or self._apologies.allow(job.sender.thread, self._services.now()):
            await self._send(job, Outgoing(_APOLOGIES[reason]))

    async def _reply(self, job: Job, message: Outgoing, perishable: bool = True) -> int | None:
        """Referrals are timed too, or the metrics would show when one was sent."""
        sent = await self._send(job, message, perishable)
        if sent is not None:
            metrics.REPLY_SECONDS.observe(monotonic() - job.taken_in)
        return sent

    async def _send(self, job: Job, message: Outgoing, perishable: bool = True) -> int | None:
        outbox = self._services.outbox
        return await outbox.send(job.message.place, message, job.message.id, perishable)
