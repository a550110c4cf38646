"""`/persona`: the identity that the bot takes in a chat."""

from bot.commands.base import Call, command
from bot.platforms.base import CommandSpec
from db import communities
from engine.act.personas import PERSONAS

_OFF = "off"
# The second is what undoes /setlambda.
_NONE = (_OFF, "reset")
CHOICES = "\n".join(
    [
        f"Usage: /persona NAME, or /persona {_OFF} for none. The names are:",
        *(f"• {name}: {persona.description}" for name, persona in PERSONAS.items()),
    ]
)


def described(name: str | None) -> str:
    return f"My persona in this chat is {name}." if name else "I have no persona in this chat."


@command(
    CommandSpec(
        "persona",
        "Show or set the bot's manner in this chat, such as friend or coach, or off",
        argument="name",
        moderators_only=True,
    ),
    anyone_may_view=True,
)
async def persona(call: Call) -> str:
    if not (name := call.argument.lower()):
        return f"{described((await communities.rules(call.tx, call.sender)).persona)}\n{CHOICES}"
    if name not in _NONE and name not in PERSONAS:
        return f"I have no such persona. {CHOICES}"
    chosen = None if name in _NONE else name
    await communities.configure(call.tx, call.sender, persona=chosen)
    await call.audit(chosen or _OFF)
    return f"Done. {described(chosen)}"
