"""`/status`: why the bot is silent here, if it is."""

from bot.commands.base import Call, command
from bot.platforms.base import CommandSpec
from bot.platforms.checkup import KnowsObstacles
from db import communities


@command(
    CommandSpec(
        "status", "Show whether the bot answers here, and if not, why", moderators_only=True
    ),
    only_reads=True,
)
async def status(call: Call) -> str:
    services, place = call.services, call.command.place
    settings, adapter = services.settings, services.outbox.adapter(place)
    reasons = []
    if not place.direct and isinstance(adapter, KnowsObstacles):
        reasons = await adapter.obstacles(place)
    rules = await communities.rules(call.tx, call.sender)
    if not rules.enabled:
        reasons.insert(0, "I'm switched off in this channel. /channels on undoes that.")
    if rules.paused:
        reasons.insert(0, "I'm paused in all channels. /resume undoes that.")
    lines = ["Why I may be silent here:", *(f"• {reason}" for reason in reasons)] if reasons else []
    heard = "you" if place.direct else "/chat, mentions of me (not of my role) and replies to me"
    return "\n".join(
        [
            *(lines or ["Nothing keeps me from answering here."]),
            f"I answer {heard}, at λ {rules.lam(settings.default_lambda):g}, up to "
            f"{settings.member_rate} times a minute for a member and {settings.chat_rate} for the "
            "chat. Past that, or when I can't keep up, I say once a minute that I'm busy.",
            f"Messages waiting for my model, from all chats: {services.inference.waiting}.",
        ]
    )
