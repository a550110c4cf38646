"""The core's commands as Discord application commands."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import discord
from discord import app_commands

from bot.platforms.base import CommandSpec

# Takes the interaction, the command's name, its argument and the message it was invoked on.
Handler = Callable[[discord.Interaction, str, str, discord.Message | None], Awaitable[None]]
AppCommand = app_commands.Command[Any, ..., None] | app_commands.ContextMenu


def application_commands(spec: CommandSpec, handle: Handler) -> Iterator[AppCommand]:
    commands: list[AppCommand] = [_slash_command(spec, handle)]
    if spec.message_menu_label:
        commands.append(_message_menu(spec.message_menu_label, spec.name, handle))
    for command in commands:
        command.allowed_contexts = app_commands.AppCommandContext(
            guild=True, dm_channel=spec.in_direct_chats
        )
        # Installed on a member's account, the bot would be called where it cannot post.
        command.allowed_installs = app_commands.AppInstallationType(guild=True)
        if spec.moderators_only:
            command.default_permissions = discord.Permissions(manage_guild=True)
        yield command


def _slash_command(spec: CommandSpec, handle: Handler) -> AppCommand:
    # The library reads a command's options from its callback's signature.
    async def bare(interaction: discord.Interaction) -> None:
        await handle(interaction, spec.name, "", None)

    async def required(interaction: discord.Interaction, argument: str) -> None:
        await handle(interaction, spec.name, argument, None)

    async def optional(interaction: discord.Interaction, argument: str = "") -> None:
        await handle(interaction, spec.name, argument, None)

    callback: Any = bare
    if spec.argument:
        callback = required if spec.argument_required else optional
        app_commands.rename(argument=spec.argument.lower())(callback)
        app_commands.describe(argument=spec.description)(callback)
    return app_commands.Command(name=spec.name, description=spec.description, callback=callback)


def _message_menu(label: str, name: str, handle: Handler) -> AppCommand:
    async def callback(interaction: discord.Interaction, message: discord.Message) -> None:
        await handle(interaction, name, "", message)

    return app_commands.ContextMenu(name=label, callback=callback)
