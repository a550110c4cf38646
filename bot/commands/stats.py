"""`/stats`: a chat's mood as a whole, and whether the replies lift it."""

from datetime import timedelta

from bot.commands.base import Call, command
from bot.learning import lift
from bot.platforms.base import CommandSpec
from db import retention, trial
from engine.messages import CONTROL_LAMBDA


@command(
    CommandSpec(
        "stats",
        "Show chat-wide mood, and how much replies lift it",
        moderators_only=True,
        in_direct_chats=False,
    ),
    only_reads=True,
)
async def stats(call: Call) -> str:
    chat, now, days = call.sender.chat, call.services.now(), retention.SCORES.days
    week = await trial.activity(call.tx, chat, now - retention.SCORES)
    if week.members < lift.MIN_MEMBERS:
        return (
            f"Fewer than {lift.MIN_MEMBERS} members have talked to me here in the last {days} "
            "days. Figures are withheld, as they could point to someone."
        )
    # A platform's clock may run ahead of ours.
    found = await lift.measure(call.tx, now - lift.WINDOW, now + timedelta(minutes=1), chat)
    measured = call.services.settings.control_share or found.estimate
    return (
        f"Last {days} days: {week.messages} messages from {week.members} members, with a mean "
        f"positivity of {week.mean_positivity:.2f} on a scale of 0 to 1.\n"
        f"Mood lift over {lift.WINDOW.days} days, against a control at λ {CONTROL_LAMBDA:g}: "
        f"{found if measured else 'not measured, as the operator has turned the control off'}."
    )
