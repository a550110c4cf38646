"""A core that only keeps what it is handed, for tests of translation and of faults."""

import asyncio
from typing import Any

from bot.platforms.base import (
    Adapter,
    ButtonPress,
    Command,
    CommandSpec,
    NotRecordedError,
    Outgoing,
)


class RecordingCore:
    commands = (
        CommandSpec("help", "What the bot does"),
        CommandSpec("chat", "Say something", "text", argument_required=True),
        CommandSpec("setlambda", "Set λ", "value", moderators_only=True),
        CommandSpec("pause", "Stop answering", moderators_only=True, in_direct_chats=False),
        CommandSpec("why", "Explain a reply", message_menu_label="Explain"),
    )

    def __init__(self) -> None:
        self.events: list[Any] = []
        self.answer: Outgoing | None = None
        # While set, nothing can be recorded, and each attempt is counted.
        self.down = False
        self.refusals = 0
        self.command_seconds = 0.0

    def attach(self, adapter: Adapter) -> None:
        self.adapter = adapter

    async def _record(self, event: object) -> None:
        if self.down:
            self.refusals += 1
            raise NotRecordedError
        self.events.append(event)

    on_message = on_edit = on_deletion = on_reaction = on_migration = _record

    async def on_command(self, command: Command) -> Outgoing | None:
        await asyncio.sleep(self.command_seconds)
        await self._record(command)
        return self.answer

    async def on_button(self, press: ButtonPress) -> str:
        await self._record(press)
        return "Noted."
