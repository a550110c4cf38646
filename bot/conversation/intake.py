"""Decides whether a message is answered, and stores it before the platform is told so."""

from datetime import timedelta
from functools import partial
from math import inf
from time import monotonic

from bot import metrics
from bot.conversation.answering import Answerer
from bot.conversation.job import Job
from bot.conversation.limits import RateLimit
from bot.conversation.memory import Entry, Session
from bot.conversation.services import Services
from bot.learning import draws
from bot.platforms.base import Message
from db import communities, counts, members, receipts, turns
from db.database import Transaction
from db.keys import Sender
from db.members import Consent

# A message this old comes from a backlog, of which a member gets one reply.
LATE_AFTER = timedelta(minutes=1)
# By now its sender has stopped waiting.
STALE_AFTER = timedelta(minutes=10)
# Beyond this many of a member's messages waiting in a thread, more are not even read.
MAX_WAITING = 50


def is_addressed(message: Message) -> bool:
    if message.from_bot:
        return False
    return message.place.direct or message.mentions_bot or message.reply_to is not None


def clean(text: str) -> str:
    """Lone surrogates can come through JSON, and would break the tokenizer."""
    return text.encode(errors="replace").decode().strip()


class Intake:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._answerer = Answerer(services)
        self._member_limit = RateLimit(services.settings.member_rate)
        self._chat_limit = RateLimit(services.settings.chat_rate)
        self._late_limit = RateLimit(1, STALE_AFTER)

    async def receive(self, message: Message) -> bool:
        """Store the message and queue its answer. False if moderators have silenced the bot."""
        services = self._services
        sender = services.identities.sender(message.place, message.member_id)
        if self._session(sender).waiting >= MAX_WAITING:
            return True
        key = services.identities.message(message.place.community, message.id)
        text = clean(message.text or "")
        # First, so that the turn is whole when it is acknowledged.
        who, reading = sender.who, None
        if message.text is not None:
            reading = await services.reader.read(who, text, message.sent_at)
        entry = Entry(key, services.now(), text, crisis=bool(reading and reading.crisis))
        async with services.database.transaction() as tx:
            rules = await communities.rules(tx, sender)
            if rules.paused or not rules.enabled:
                return False
            if not await receipts.claim(tx, key, services.now()):
                return True
            consent = await self._consent(tx, sender)
            if entry.crisis:
                await counts.count_crisis(tx, sender.chat.platform, services.now().date())
                await turns.stop_awaiting_reactions(tx, sender)
            elif consent is not Consent.OUT:
                await members.see(tx, sender, services.now())
                keeps_text = consent is Consent.IN and not message.forwarded
                if not await turns.admit(tx, sender, key, message.sent_at, keeps_text):
                    return True
                if reading and not message.forwarded:  # Its mood is not this member's either.
                    score = reading.positivity, reading.classifier_version
                    await turns.set_reading(tx, key, text, *score)
            lam = rules.lam(services.settings.default_lambda)
            draw = await draws.draw(tx, services.settings, sender, lam, services.now())
            phrases = await communities.phrases(tx, sender.chat)
            if not self._session(sender).restored:
                stored = await turns.latest(tx, sender.member, sender.thread)
                self._session(sender).restore(stored, services.now())

        metrics.MESSAGES.labels(sender.chat.platform).inc()
        if entry.crisis:
            services.memory.care_for(who, services.now())
        session = self._session(sender)
        session.entries.append(entry)
        job = Job(
            message,
            sender,
            session,
            entry,
            lam,
            rules.persona,
            draw,
            phrases,
            self._deadline(sender, message),
            was_read=reading is not None,
            has_turn=consent is not Consent.OUT,
        )
        services.background.queue(session, partial(self._answerer.answer, job))
        return True

    def _session(self, sender: Sender) -> Session:
        """Not to be kept across a wait, during which an empty one may be swept."""
        return self._services.memory.session(sender.chat.key, sender.thread, sender.member)

    async def _consent(self, tx: Transaction, sender: Sender) -> Consent:
        consent = await members.consent(tx, sender)
        if consent is Consent.UNSET and sender.chat.platform == "terminal":  # It is the operator.
            await members.opt_in(tx, sender, self._services.now(), allows_training=True)
            return Consent.IN
        return consent

    def _deadline(self, sender: Sender, message: Message) -> float | None:
        if sender.chat.platform == "terminal":
            return inf
        now, who = self._services.now(), sender.who
        age = now - message.sent_at
        if (
            age <= STALE_AFTER
            and (age <= LATE_AFTER or self._late_limit.allow((who, sender.thread), now))
            # The member's first, so that one flooder does not use up the chat's allowance.
            and self._member_limit.allow(who, now)
            and self._chat_limit.allow(sender.chat.key, now)
        ):
            return monotonic() + self._services.settings.reply_deadline
        return None
