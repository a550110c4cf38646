"""What a chat command is, and what it is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.conversation.services import Services
from bot.platforms.base import Command, CommandSpec, Outgoing
from db import communities
from db.database import Transaction
from db.keys import Sender


@dataclass(frozen=True)
class Call:
    """One use of a command. If it writes, its transaction holds the receipt: it acts once."""

    services: Services
    tx: Transaction
    command: Command
    sender: Sender
    argument: str = field(repr=False)

    async def audit(self, value: str = "", in_channel: bool = False) -> None:
        now = self.services.now()
        await communities.record_change(
            self.tx, self.sender, self.command.name, value, now, in_channel
        )


# Plain text is shown to the sender alone where the platform can.
Handler = Callable[[Call], Awaitable[str | Outgoing]]


@dataclass(frozen=True)
class ChatCommand:
    spec: CommandSpec
    # None for those that the router answers itself.
    handler: Handler | None = None
    # It acts on the sender's own data, so it needs a known sender.
    personal: bool = False
    # With no argument it only shows a setting, which anyone may ask for.
    anyone_may_view: bool = False
    # It may take seconds, so it reads beside the connection that records messages.
    only_reads: bool = False


def command(
    spec: CommandSpec,
    personal: bool = False,
    anyone_may_view: bool = False,
    only_reads: bool = False,
) -> Callable[[Handler], ChatCommand]:
    return lambda handler: ChatCommand(spec, handler, personal, anyone_may_view, only_reads)
