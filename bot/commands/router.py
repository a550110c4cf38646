"""The list of commands, and the checks that come before any of them runs."""

from functools import partial

from bot import texts
from bot.commands import general, moderation, persona, privacy, reporting, stats, status, tuning
from bot.commands.base import Call, ChatCommand, command
from bot.conversation.intake import Intake, clean
from bot.conversation.limits import RateLimit
from bot.conversation.outbox import fit
from bot.conversation.services import Services
from bot.platforms.base import Command, CommandSpec, Message, Outgoing
from bot.studies.chat import rate
from db import receipts
from db.keys import Sender
from db.overview import second_connection

COMMANDS_A_MINUTE = 60

# It has no handler: its text is a message like any other.
_CHAT = ChatCommand(CommandSpec("chat", "Talk to the bot", "text", argument_required=True))


@command(CommandSpec("help", "How to talk to the bot, and its commands"))
async def _help(call: Call) -> str:
    direct = call.sender.direct
    specs = [c.spec for c in COMMANDS.values() if c.spec.in_direct_chats or not direct]
    how = "Just write to me." if direct else "Use /chat, mention me, or reply to me."
    lines = [f"{texts.I_AM_AN_AI} I try to leave you feeling a little better. {how}"]
    for spec in specs:
        argument = f" {spec.argument.upper()}" if spec.argument else ""
        who = " (moderators)" if spec.moderators_only and not direct else ""
        lines.append(f"/{spec.name}{argument}: {spec.description}{who}")
    return "\n".join(lines)


COMMANDS = {
    each.spec.name: each
    for each in (
        _CHAT,
        _help,
        general.start,
        general.reset,
        reporting.report,
        rate,
        privacy.privacy,
        privacy.optin,
        privacy.optout,
        privacy.mydata,
        privacy.forget,
        tuning.setlambda,
        persona.persona,
        moderation.pause,
        moderation.resume,
        moderation.channels,
        moderation.block,
        moderation.unblock,
        reporting.list_reports,
        stats.stats,
        status.status,
    )
}


class Router:
    def __init__(self, services: Services, intake: Intake) -> None:
        self._services = services
        self._intake = intake
        self._limit = RateLimit(COMMANDS_A_MINUTE)

    async def run(self, use: Command) -> Outgoing | None:
        answer = await self._answer(use)
        if isinstance(answer, str):
            answer = Outgoing(answer, private=True)
        return answer and fit(answer)

    async def _answer(self, use: Command) -> str | Outgoing | None:
        services = self._services
        chosen = COMMANDS.get(use.name)
        if chosen is None and not use.place.direct:
            return None  # In a group it may be another bot's.
        if chosen is _CHAT:
            message = Message(use.place, use.id, use.member_id, use.argument, use.sent_at)
            return None if await self._intake.receive(message) else texts.SILENCED
        sender = services.identities.sender(use.place, use.member_id)
        if not self._within_limit(chosen, sender):
            return None
        # Both can wait on the network, so they come before the transaction.
        refusal = await _refusal(chosen, use)
        if chosen is reporting.report:
            await services.outbox.settled(sender.chat.key)
        key = services.identities.message(use.place.community, use.id)
        answer: str | Outgoing | None = refusal
        handler = chosen.handler if chosen and not refusal else None
        call = partial(Call, services, command=use, sender=sender, argument=clean(use.argument))
        if handler and chosen and chosen.only_reads:
            async with (
                second_connection(services.database) as reader,
                reader.transaction(read_only=True) as tx,
            ):
                answer, handler = await handler(call(tx)), None
        async with services.database.transaction() as tx:
            if not await receipts.claim(tx, key, services.now()):
                return None
            return await handler(call(tx)) if handler else answer

    def _within_limit(self, chosen: ChatCommand | None, sender: Sender) -> bool:
        if sender.chat.platform == "terminal" or chosen in (privacy.optout, privacy.forget):
            return True
        return self._limit.allow(sender.who, self._services.now())


async def _refusal(chosen: ChatCommand | None, use: Command) -> str | None:
    if chosen is None:
        return "I don't know that command. /help lists mine."
    if chosen.personal and use.member_id is None:
        return "You're posting anonymously, so I keep nothing about you. Send that as yourself."
    if use.place.direct:  # The member moderates their own chat.
        return None if chosen.spec.in_direct_chats else "That command is for servers and groups."
    only_viewing = chosen.anyone_may_view and not use.argument.strip()
    if chosen.spec.moderators_only and not only_viewing and not await use.is_moderator():
        return "Only this chat's moderators can do that."
    return None
