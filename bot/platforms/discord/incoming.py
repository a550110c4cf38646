"""Discord's objects as the core's events."""

import discord

from bot.platforms.base import Command, Community, Deletion, Edit, Message, Place, Reaction
from bot.platforms.discord import markup


def community(guild_id: int | None, channel_id: int) -> Community:
    return Community("discord", guild_id or channel_id)


def place(guild_id: int | None, channel: discord.abc.Snowflake) -> Place:
    where = community(guild_id, channel.id)
    if isinstance(channel, discord.Thread):
        return Place(where, channel.parent_id, channel.id)
    return Place(where, channel.id, direct=guild_id is None)


def interaction_place(interaction: discord.Interaction) -> Place:
    channel = interaction.channel or discord.Object(interaction.channel_id or 0)
    return place(interaction.guild_id, channel)


def is_readable(source: discord.Message, bot_id: int) -> bool:
    """Without the content intent, a server's messages arrive blank unless they ping the bot.

    So do replies to a command's answer, ping or not.
    """
    if source.is_system():
        return False
    if source.guild is None:
        return True
    pinged = any(user.id == bot_id for user in source.mentions)
    return pinged and bool(source.content or source.attachments or source.stickers)


def message(source: discord.Message, where: Place, bot_id: int) -> Message:
    text = markup.plain(source.content, bot_id)
    bare_mention = bool(source.content) and not (source.attachments or source.stickers)
    target = source.reference.resolved if source.reference else None
    own_target = isinstance(target, discord.Message) and target.author.id == bot_id
    return Message(
        where,
        source.id,
        source.author.id,
        text if text or bare_mention else None,
        source.created_at,
        mentions_bot=markup.mentions(source.content, bot_id),
        reply_to=target.id if target and own_target else None,
        from_bot=source.author.bot or source.webhook_id is not None,
    )


def edit(event: discord.RawMessageUpdateEvent, bot_id: int) -> Edit | Deletion | None:
    # A pin or a link preview is an update too.
    if event.message.edited_at is None or event.message.author.bot:
        return None
    where = community(event.guild_id, event.channel_id)
    if text := markup.plain(event.message.content, bot_id):
        return Edit(where, event.message_id, text)
    # The words, or the mention that made them readable, were taken back: the old ones must go.
    return Deletion(where, (event.message_id,))


def reaction(event: discord.RawReactionActionEvent) -> Reaction | None:
    if event.emoji.is_custom_emoji():
        return None
    return Reaction(
        community(event.guild_id, event.channel_id),
        event.message_id,
        event.user_id,
        event.emoji.name,
        added=event.event_type == "REACTION_ADD",
    )


def command(
    interaction: discord.Interaction,
    bot_id: int,
    name: str,
    argument: str,
    target: discord.Message | None,
) -> Command:
    async def is_moderator() -> bool:
        # Discord sends the member's current permissions with each interaction.
        return interaction.permissions.manage_guild or interaction.permissions.administrator

    own_target = target if target and target.author.id == bot_id else None
    return Command(
        interaction_place(interaction),
        interaction.id,
        interaction.user.id,
        name,
        markup.plain(argument, bot_id) if name == "chat" else argument.strip(),
        interaction.created_at,
        is_moderator,
        reply_to=own_target.id if own_target else None,
        reply_to_text=markup.unescape(own_target.content) if own_target else None,
    )
