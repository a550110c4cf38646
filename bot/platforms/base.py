"""The seam between a chat platform and the core.

An adapter only translates: it turns what its platform delivers into the events below, hands them
to the `Core`, and sends what it is given. Whether to answer, who may do what, and every text that
a member sees are decided in the core. `eem run` does this, all in one event loop:

    core.attach(adapter)    # each that `bot.app.chat_platforms` makes
    await adapter.run()     # as a task
    await adapter.stop()    # at shutdown, after the core has sent its last replies

Message ids are integers that grow with time within a community, as Discord's snowflakes and
Telegram's ids do. The core relies on that to tell what a member had seen when they wrote.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

Platform = Literal["discord", "telegram", "terminal"]

# No text from the core is longer, so an adapter never has to split one.
MAX_TEXT_LENGTH = 2000


class PlatformError(Exception):
    """A platform cannot be served. The message names the setting or the fix, never the token."""


class DeliveryError(Exception):
    """A message did not go out, or may not have. The core never sends it again."""


class NotRecordedError(Exception):
    """The core could not record an event (database down, or shutting down).

    Do not acknowledge the event: where the platform allows, hand it in again after a pause.
    """


@dataclass(frozen=True)
class Community:
    """Where consent and moderators apply: a Discord server, a Telegram group, or a direct chat."""

    platform: Platform
    # The server's id, or the chat's. For a Discord direct chat, the id of its channel.
    id: int


@dataclass(frozen=True)
class Place:
    """Where a conversation goes on."""

    community: Community
    # A Discord channel (for a thread, its parent) or a Telegram forum topic.
    # 0 on Telegram outside topics.
    channel_id: int = 0
    # A Discord thread. It follows its channel's settings but is a conversation of its own.
    thread_id: int | None = None
    direct: bool = False


@dataclass(frozen=True)
class Message:
    """A new message. Hand in any that is readable; the core ignores those not meant for it."""

    place: Place
    id: int
    # None for an anonymous sender (Telegram's `sender_chat`): answered, but never stored.
    member_id: int | None
    # Without the bot's own mention. None for a sticker, a picture with no caption and the like.
    text: str | None = field(repr=False)
    # By the platform's clock, with a time zone.
    sent_at: datetime
    # By name; @everyone does not count.
    mentions_bot: bool = False
    # Set only when this replies to one of the bot's own messages: that message's id.
    reply_to: int | None = None
    # From any bot or webhook, this one included.
    from_bot: bool = False
    # Its author gave no consent: it is answered, but neither its text nor its score is stored.
    forwarded: bool = False


@dataclass(frozen=True)
class Edit:
    """Any edited message; the core ignores those it does not know."""

    community: Community
    message_id: int
    # Without the bot's own mention, or a leading "/chat".
    text: str = field(repr=False)


@dataclass(frozen=True)
class Deletion:
    """Any deleted messages, a member's or the bot's."""

    community: Community
    message_ids: tuple[int, ...]


@dataclass(frozen=True)
class Reaction:
    """One Unicode emoji put on, or taken off, any message. Leave out anonymous and custom ones."""

    community: Community
    message_id: int
    member_id: int
    emoji: str
    added: bool = True


@dataclass(frozen=True)
class ButtonPress:
    place: Place
    # The bot's message that holds the button.
    message_id: int
    member_id: int
    # A `Button.action` as the platform returned it. The core validates it.
    action: str
    # The press's own id, where the platform can deliver it twice (Telegram's callback query id).
    # Without it, a repeated "Opt in" could undo a later /optout.
    id: str | None = None


@dataclass(frozen=True)
class Command:
    """A slash command. Hand in only those addressed to this bot, and none from an edit."""

    place: Place
    # The Telegram message's id, or the Discord interaction's.
    id: int
    # None for an anonymous sender.
    member_id: int | None
    # Lower case, without the slash or "@bot". It need not be one that the core knows.
    name: str
    # All that follows the name, or "".
    argument: str = field(repr=False)
    sent_at: datetime
    # Asks the platform whether the sender moderates this very community: Manage Server on Discord;
    # an owner, admin or anonymous admin on Telegram. False when it cannot tell. Called only
    # when it matters, and never in a direct chat.
    is_moderator: Callable[[], Awaitable[bool]]
    # The bot's own message that the command replies to or was invoked on, and its text.
    reply_to: int | None = None
    reply_to_text: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Migration:
    """A Telegram group became a supergroup. Handing it in twice is harmless."""

    old: Community
    new: Community


@dataclass(frozen=True)
class Button:
    label: str
    # At most 64 ASCII characters, starting with "eem:". It is the button's whole state, so a
    # press must still reach the core after a restart.
    action: str


@dataclass(frozen=True)
class Attachment:
    filename: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Outgoing:
    """A message from the bot: plain text, with no markup or link preview, that pings nobody."""

    text: str = field(repr=False)
    buttons: tuple[Button, ...] = ()
    # The rest is set only in answers to commands.
    attachment: Attachment | None = None
    # Show it to the sender alone if the platform can, else in the chat as usual. The core gives
    # nothing confidential to an adapter without `private_answers`, outside a direct chat.
    private: bool = False


@dataclass(frozen=True)
class CommandSpec:
    """A command to register with the platform."""

    name: str
    # At most 100 characters.
    description: str
    # The name of its one free-text argument, if it takes one.
    argument: str | None = None
    argument_required: bool = False
    # A hint for menus only: register it for everyone or not, the core checks each use.
    moderators_only: bool = False
    in_direct_chats: bool = True
    # If set, the command acts on a message of the bot's. Discord's slash commands cannot reply
    # to one, so there it is also offered under this label in a message's context menu.
    message_menu_label: str | None = None


class Adapter(Protocol):
    """What the core needs of a platform."""

    platform: Platform
    # Whether an answer to a command in a group can be shown to its sender alone.
    private_answers: bool

    @property
    def connected(self) -> bool:
        """Whether events can arrive just now. For the health check."""

    async def run(self) -> None:
        """Connect, register `Core.commands`, and hand in events until `stop` is called.

        Outlasts network faults. Raises `PlatformError` for what only the operator can mend.
        """

    async def stop(self) -> None:
        """Make `run` return and release the connection. Safe at any time, and twice."""

    async def send(self, place: Place, message: Outgoing, reply_to: int | None = None) -> int:
        """Send an ordinary message and return its id, or raise `DeliveryError`.

        `reply_to` is a `Message.id` or a `Command.id`; if there is no such message, send anyway.
        Retry only when it is certain that nothing went out. If the chat turns out to have
        migrated, call `Core.on_migration` and send to the new one.
        """

    def typing(self, place: Place) -> AbstractAsyncContextManager[object]:
        """Show that the bot is typing for as long as the block lasts. Never raises."""

    async def delivers_reactions(self, place: Place) -> bool:
        """Whether emoji reactions there reach the bot; if not, replies get 👍 and 👎 buttons.

        Asked for every reply, so cache it. Never raises.
        """


class Core(Protocol):
    """What an adapter calls. Commit, then acknowledge:

    Each call returns as soon as the event is read and durably recorded; replies follow
    in the background through `Adapter.send`. Await the calls in the order that events arrived,
    and acknowledge an event only after its call has returned. Handing one in again is harmless.
    The only exception raised is `NotRecordedError`.
    """

    @property
    def commands(self) -> Sequence[CommandSpec]:
        """The commands to register."""

    def attach(self, adapter: Adapter) -> None:
        """Make `adapter` the way out to its platform. Called by `eem run`, not by the adapter."""

    async def on_message(self, message: Message) -> None: ...

    async def on_edit(self, edit: Edit) -> None: ...

    async def on_deletion(self, deletion: Deletion) -> None: ...

    async def on_reaction(self, reaction: Reaction) -> None: ...

    async def on_migration(self, migration: Migration) -> None: ...

    async def on_command(self, command: Command) -> Outgoing | None:
        """Run a command and return the answer, which the adapter delivers.

        None means that there is nothing to deliver: a repeat, another bot's command, or `/chat`,
        whose reply comes through `Adapter.send` like any other. Discord's adapter then closes
        the interaction with no lasting message.
        """

    async def on_button(self, press: ButtonPress) -> str | Outgoing:
        """Return a note of at most 200 characters, to be shown to the presser alone; or a
        message to take the place of the one that holds the button, which only they can see.
        """
