"""`/status`: why the bot is silent here, if it is."""

from bot.commands.base import Call, command
from bot.commands.persona import described
from bot.platforms.base import CommandSpec
from bot.platforms.checkup import KnowsObstacles
from db import communities
from engine.wording import counted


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
    lines = ["Why I may be silent here:", *(f"• {reason}" for reason in reasons)]
    if not reasons:
        lines = ["Nothing keeps me from answering here."]
    role = " (not of my role)" if place.community.platform == "discord" else ""
    heard = "you" if place.direct else f"/chat, mentions of me{role} and replies to me"
    lines.append(f"I answer {heard}, at λ {rules.lam(settings.default_lambda):g}.")
    lines.append(described(rules.persona))
    if place.community.platform != "terminal":
        replies = counted(settings.member_rate, "reply", "replies")
        lines.append(
            f"Past {replies} a minute to a member or {settings.chat_rate} in "
            "a chat, or when I can't keep up, I only say once a minute that I'm busy. Waiting "
            f"now, in all chats: {services.inference.waiting}."
        )
    return "\n".join(lines)
