"""Decides whether a message is answered, and records it before the platform is told so."""

from datetime import timedelta
from functools import partial
from math import inf
from time import monotonic

from bot.conversation.answering import Answerer, Job
from bot.conversation.limits import RateLimit
from bot.conversation.memory import Entry
from bot.conversation.services import Services
from bot.learning import draws
from bot.platforms.base import Message
from db import communities, members, receipts, turns
from db.database import Transaction
from db.keys import Sender
from db.members import Consent

# A message this old comes from a backlog, and its sender has stopped waiting.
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

    async def receive(self, message: Message) -> bool:
        """Record the message and queue its answer. False if moderators have silenced the bot."""
        services = self._services
        sender = services.identities.sender(message.place, message.member_id)
        key = services.identities.message(message.place.community, message.id)
        async with services.database.transaction() as tx:
            rules = await communities.rules(tx, sender)
            if rules.paused or not rules.enabled:
                return False
            waiting = services.memory.session(sender.chat.key, sender.thread, sender.member).waiting
            if waiting >= MAX_WAITING or not await self._record(tx, sender, key, message):
                return True
            lam = rules.lam(services.settings.default_lambda)
            draw = await draws.draw(tx, services.settings, sender, lam, services.now())
            phrases = await communities.phrases(tx, sender.chat)
            session = services.memory.session(sender.chat.key, sender.thread, sender.member)
            if not session.restored:
                stored = await turns.latest(tx, sender.member, sender.thread)
                session.restore(stored, services.now())

        # Asked for again, as an empty session may have been swept during the commit.
        session = services.memory.session(sender.chat.key, sender.thread, sender.member)
        entry = Entry(key, services.now(), clean(message.text or ""))
        session.entries.append(entry)
        deadline = self._deadline(sender, message)
        job = Job(message, sender, session, entry, lam, draw, phrases, deadline)
        services.background.queue(session, partial(self._answerer.answer, job))
        return True

    async def _record(self, tx: Transaction, sender: Sender, key: bytes, message: Message) -> bool:
        """False for a repeat."""
        now = self._services.now()
        if not await receipts.claim(tx, key, now):
            return False
        consent = await members.consent(tx, sender)
        if consent is Consent.OUT:
            return True
        if consent is Consent.UNSET and sender.chat.platform == "terminal":
            await members.opt_in(tx, sender, now, allows_training=True)  # It is the operator.
            consent = Consent.IN
        await members.see(tx, sender, now)
        keeps_text = consent is Consent.IN and not message.forwarded
        return await turns.admit(tx, sender, key, message.sent_at, keeps_text)

    def _deadline(self, sender: Sender, message: Message) -> float | None:
        if sender.chat.platform == "terminal":
            return inf
        now = self._services.now()
        if (
            now - message.sent_at <= STALE_AFTER
            # The member's first, so that one flooder does not use up the chat's allowance.
            and self._member_limit.allow(sender.member or sender.chat.key, now)
            and self._chat_limit.allow(sender.chat.key, now)
        ):
            return monotonic() + self._services.settings.reply_deadline
        return None
