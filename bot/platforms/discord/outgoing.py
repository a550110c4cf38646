"""The core's messages as Discord's, in a channel or in answer to an interaction."""

import asyncio
import io
import logging
from collections.abc import Coroutine
from typing import Any

import aiohttp
import discord

from bot.platforms.base import DeliveryError, NotRecordedError, Outgoing
from bot.platforms.discord import markup

log = logging.getLogger(__name__)

REQUEST_ERRORS = (discord.HTTPException, aiohttp.ClientError, OSError)
# Discord drops an interaction that is not answered or deferred within three seconds.
DEFER_AFTER_SECONDS = 1.5
# Error codes for a reply that Discord refuses although the message itself is welcome: no
# permission to read the history, and a reference that is not valid.
REPLY_REFUSED = (160002, 50035)
# The only text that the core cannot supply, since it is shown when the core is out of reach.
NOT_RECORDED = Outgoing("That didn't go through. Please try again in a minute.", private=True)


class Replacement(Outgoing):
    """Takes the place of the message whose button was pressed."""


def describe(error: Exception) -> str:
    """An error, fit for a log. An interaction's URL, which aiohttp may quote, holds a token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}" + (f", {error.text}" if error.code else "")
    return type(error).__name__


async def send(channel: discord.PartialMessageable, message: Outgoing, reply_to: int | None) -> int:
    """The library's own retries carry one nonce, by which Discord drops a repeat."""
    try:
        if reply_to is not None:
            reference = discord.MessageReference(
                message_id=reply_to, channel_id=channel.id, fail_if_not_exists=False
            )
            try:
                return (await channel.send(**_fields(message), reference=reference)).id
            except discord.HTTPException as error:
                if error.code not in REPLY_REFUSED:
                    raise
        return (await channel.send(**_fields(message))).id
    except REQUEST_ERRORS as error:
        raise DeliveryError(f"Discord: {describe(error)}") from None


async def answer(
    interaction: discord.Interaction, work: Coroutine[Any, Any, Outgoing | None]
) -> None:
    """Answer with the result of `work`, which runs to its end whatever Discord does.

    Deferring fixes who sees the answer before the core has said, so it is put off as long as
    possible, and is private.
    """
    task = asyncio.create_task(_or_apology(work))
    await asyncio.wait([task], timeout=DEFER_AFTER_SECONDS)
    try:
        if task.done() and isinstance(message := task.result(), Replacement):
            fields: dict[str, Any] = {"view": None, **_fields(message)}
            await interaction.response.edit_message(**fields)
            return
        if task.done() and (message := task.result()):
            await interaction.response.send_message(**_fields(message), ephemeral=message.private)
            return
        await interaction.response.defer(ephemeral=True, thinking=True)
        if message := await task:
            await interaction.followup.send(**_fields(message), ephemeral=True)
        else:
            await interaction.delete_original_response()
    except REQUEST_ERRORS as error:
        log.warning("The answer to an interaction was not delivered. Discord: %s", describe(error))
        await task


async def _or_apology(work: Coroutine[Any, Any, Outgoing | None]) -> Outgoing | None:
    try:
        return await work
    except NotRecordedError:
        return NOT_RECORDED


def _fields(message: Outgoing) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "content": markup.escape(message.text),
        "allowed_mentions": discord.AllowedMentions.none(),
        "suppress_embeds": True,
    }
    if message.buttons:
        view = fields["view"] = discord.ui.View(timeout=None)
        for button in message.buttons:
            view.add_item(discord.ui.Button(label=button.label, custom_id=button.action))
        # Presses are routed by their id alone, so the library need not keep each view for ever.
        view.stop()
    if file := message.attachment:
        fields["file"] = discord.File(io.BytesIO(file.content), file.filename)
    return fields
