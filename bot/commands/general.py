"""Starting and restarting a conversation."""

from bot import texts
from bot.commands.base import Call, command
from bot.platforms.base import CommandSpec, Outgoing
from db import members, turns
from db.members import Consent


@command(CommandSpec("start", "Meet the bot and choose what it keeps"))
async def start(call: Call) -> Outgoing:
    if await members.consent(call.tx, call.sender) is not Consent.OUT:
        await members.see(call.tx, call.sender, call.services.now(), noticed=True)
    return texts.first_contact(call.services.trains_on(call.sender))


@command(CommandSpec("reset", "Start afresh, without your earlier messages as context"))
async def reset(call: Call) -> str:
    sender = call.sender
    await turns.reset_context(call.tx, sender)
    call.services.memory.session(sender.chat.key, sender.thread, sender.member).entries = []
    return "Fresh start. I won't use our earlier messages here as context."
