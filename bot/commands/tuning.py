"""`/setlambda`: how hard replies try to lift the mood."""

from bot.commands.base import Call, command
from bot.lambdas import FORMS, parse_lambda
from bot.platforms.base import CommandSpec
from db import communities
from engine.messages import LOW_MOOD_LAMBDA

USAGE = (
    f"Usage: /setlambda VALUE, where VALUE is {FORMS}. 0 is flat and 1 is most uplifting. "
    'Add "server" to set the default for all channels. "/setlambda reset" undoes a setting.'
)


@command(
    CommandSpec(
        "setlambda",
        "Show or set how uplifting replies are, from 0 (flat) to 1",
        argument="value",
        moderators_only=True,
    ),
    anyone_may_view=True,
)
async def setlambda(call: Call) -> str:
    if not call.argument:
        return await _current(call)
    words = call.argument.lower().split()
    in_channel = "server" not in words and not call.sender.direct
    value = " ".join(word for word in words if word != "server")
    try:
        lam = None if value == "reset" else parse_lambda(value)
    except ValueError:
        return USAGE
    configure = communities.configure_channel if in_channel else communities.configure
    await configure(call.tx, call.sender, lam=lam)
    await call.audit("reset" if lam is None else f"{lam:g}", in_channel)
    answer = f"Done. {await _current(call)}"
    if lam is not None and lam < LOW_MOOD_LAMBDA:
        answer += f" Anyone who sounds low is still answered at {LOW_MOOD_LAMBDA:g} or more."
    return answer


async def _current(call: Call) -> str:
    rules = await communities.rules(call.tx, call.sender)
    default = call.services.settings.default_lambda
    answer = f"λ is {rules.lam(default):g} here."
    if not call.sender.direct:
        everywhere = default if rules.community_lam is None else rules.community_lam
        answer += f" The default for all channels is {everywhere:g}."
    return answer
