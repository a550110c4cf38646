"""Where the bot speaks, and what it may not say."""

from bot.commands.base import Call, command
from bot.platforms.base import CommandSpec
from db import communities

MAX_PHRASES = 200
MAX_PHRASE_LENGTH = 100
_CHANNELS_USAGE = (
    "Usage: /channels on or off for this channel, only for this one alone, or all for every one."
)


@command(
    CommandSpec(
        "pause", "Stop answering in all channels", moderators_only=True, in_direct_chats=False
    )
)
async def pause(call: Call) -> str:
    await communities.configure(call.tx, call.sender, paused=True)
    await call.audit()
    return "Paused. I won't read or answer messages here until /resume. Commands still work."


@command(
    CommandSpec("resume", "Answer again after /pause", moderators_only=True, in_direct_chats=False)
)
async def resume(call: Call) -> str:
    await communities.configure(call.tx, call.sender, paused=False)
    await call.audit()
    return "Resumed."


@command(
    CommandSpec(
        "channels",
        "Choose where the bot answers: on, off, only (this channel) or all",
        argument="choice",
        moderators_only=True,
        in_direct_chats=False,
    )
)
async def channels(call: Call) -> str:
    tx, sender, choice = call.tx, call.sender, call.argument.lower()
    if choice not in ("on", "off", "only", "all"):
        state = "on" if (await communities.rules(tx, sender)).enabled else "off"
        return f"I'm {state} in this channel. {_CHANNELS_USAGE}"
    if choice in ("only", "all"):
        await communities.enable_all_channels(tx, sender, choice == "all")
    if choice != "all":
        await communities.configure_channel(tx, sender, enabled=choice != "off")
    await call.audit(choice, in_channel=choice != "all")
    return {
        "on": "I answer in this channel now.",
        "off": "I no longer answer in this channel.",
        "only": "I answer only in this channel now. Add others with /channels on.",
        "all": "I answer in every channel now.",
    }[choice]


def _phrase(call: Call) -> str:
    return " ".join(call.argument.lower().split())


@command(
    CommandSpec(
        "block",
        "Keep a phrase out of the bot's replies, or list those blocked",
        argument="phrase",
        moderators_only=True,
    )
)
async def block(call: Call) -> str:
    blocked = await communities.phrases(call.tx, call.sender.chat)
    if not (phrase := _phrase(call)):
        if not blocked:
            return "No phrase is blocked. Usage: /block PHRASE"
        return f"Blocked phrases ({len(blocked)}):\n" + "\n".join(blocked)
    if not 2 <= len(phrase) <= MAX_PHRASE_LENGTH:
        return f"A phrase needs 2 to {MAX_PHRASE_LENGTH} characters."
    if len(blocked) >= MAX_PHRASES:
        return f"{MAX_PHRASES} phrases are the most I can block. Remove one with /unblock."
    await communities.block(call.tx, call.sender, phrase)
    await call.audit(phrase)
    return "Blocked. I'll keep that phrase out of my replies here."


@command(
    CommandSpec(
        "unblock",
        "Allow a blocked phrase again",
        argument="phrase",
        argument_required=True,
        moderators_only=True,
    )
)
async def unblock(call: Call) -> str:
    if not await communities.unblock(call.tx, call.sender.chat, _phrase(call)):
        return "That phrase isn't blocked. /block lists those that are."
    await call.audit(_phrase(call))
    return "Unblocked."
