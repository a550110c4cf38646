"""The core that adapters call: it routes each event to the part that handles it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from time import monotonic

from bot import metrics, texts
from bot.commands import privacy
from bot.commands.router import COMMANDS, Router
from bot.conversation import revisions
from bot.conversation.intake import Intake, is_addressed
from bot.conversation.peers import Peers
from bot.conversation.reactions import Reactions
from bot.conversation.services import Services
from bot.inference.service import Inference
from bot.platforms.base import (
    Adapter,
    ButtonPress,
    Command,
    CommandSpec,
    Deletion,
    Edit,
    Message,
    Migration,
    NotRecordedError,
    Outgoing,
    Reaction,
)
from bot.settings import Settings
from bot.studies import chat as rating
from db import relocation, retention
from db.database import Database
from db.errors import UnavailableError

log = logging.getLogger(__name__)

# Bounds memory. Past it, messages are left with the platform until there is room.
MAX_BACKLOG = 2000


class BotCore:
    """Implements `bot.platforms.base.Core`."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        inference: Inference,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._services = services = Services(settings, database, inference, now)
        self._intake = Intake(services)
        self._edits = revisions.Edits(services)
        self._reactions = Reactions(services)
        self._router = Router(services, self._intake)
        self._closing = False
        self.peers = Peers(database, services.memory, now)

    @property
    def commands(self) -> Sequence[CommandSpec]:
        return [command.spec for command in COMMANDS.values()]

    def attach(self, adapter: Adapter) -> None:
        self._services.outbox.adapters[adapter.platform] = adapter

    async def on_message(self, message: Message) -> None:
        if not is_addressed(message):
            return
        if len(self._services.background) >= MAX_BACKLOG:
            raise NotRecordedError("too many messages are waiting")
        with self._recording():
            await self._intake.receive(message)

    async def on_edit(self, edit: Edit) -> None:
        with self._recording():
            await self._edits.apply(edit)

    async def on_deletion(self, deletion: Deletion) -> None:
        with self._recording():
            await revisions.apply_deletion(self._services, deletion)

    async def on_reaction(self, reaction: Reaction) -> None:
        with self._recording():
            await self._reactions.apply(reaction, "emoji")

    async def on_migration(self, migration: Migration) -> None:
        chat = self._services.identities.chat
        # Also while closing, when a last reply may be what finds the chat moved.
        with self._recording(while_closing=True):
            async with self._services.database.transaction() as tx:
                await relocation.move(tx, chat(migration.old), chat(migration.new))

    async def on_command(self, command: Command) -> Outgoing | None:
        with self._recording():
            return await self._router.run(command)
        return Outgoing(texts.TROUBLE, private=True)

    async def on_button(self, press: ButtonPress) -> str | Outgoing:
        with self._recording():
            if press.action.startswith(rating.PREFIX):
                return await rating.press(self._services, press)
            if emoji := texts.VOTES.get(press.action):
                vote = Reaction(press.place.community, press.message_id, press.member_id, emoji)
                counted = await self._reactions.apply(vote, "button")
                return texts.VOTE_COUNTED if counted else texts.VOTE_NOT_COUNTED
            return await privacy.press(self._services, press) or texts.UNKNOWN_BUTTON
        return texts.TROUBLE

    async def tidy(self) -> None:
        """Delete what has expired, and finish what a crash left unscored."""
        if self._closing:
            return
        services = self._services
        services.memory.sweep(services.now())
        services.background.start(partial(retention.purge, services.database, services.now()))
        services.background.start(self._reactions.score_waiting)

    async def idle(self) -> None:
        """Returns once everything handed in so far has been answered."""
        await self._services.background.idle()

    async def close(self, seconds: float) -> None:
        """Refuse new events, and give the replies in progress that long to go out."""
        self._closing = True
        end = monotonic() + seconds
        for work in (self._services.background, self._services.overdue):
            await work.finish(end - monotonic())

    @contextmanager
    def _recording(self, while_closing: bool = False) -> Iterator[None]:
        if self._closing and not while_closing:
            raise NotRecordedError("the bot is shutting down")
        try:
            yield
        except UnavailableError as error:
            metrics.DATABASE_FAILURES.inc()
            log.error("The database failed: %s", error)
            raise NotRecordedError("the database failed") from None
        except Exception:
            # Dropped, since an event that trips a bug would trip it on every redelivery.
            log.exception("An event could not be handled.")
