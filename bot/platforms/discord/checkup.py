"""Asks Discord how the bot is set up. It changes nothing, and spends no gateway login."""

import re
from collections.abc import AsyncIterator

import discord

from bot.platforms.base import Place
from bot.platforms.checkup import Finding, problem
from bot.platforms.discord import outgoing
from bot.platforms.discord.client import BAD_TOKEN, PERMISSIONS

# Each takes three requests.
_SERVERS = 20
_CHANNELS_NAMED = 5
_PORTAL = "at https://discord.com/developers/applications"


async def check(token: str) -> AsyncIterator[Finding]:
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    try:
        if not re.fullmatch(r"[!-~]+", token):
            raise discord.LoginFailure
        async with discord.Client(intents=discord.Intents(guilds=True)) as client:
            await client.login(token)
            assert client.user and client.application
            for finding in _of_application(client.application, client.user):
                yield finding
            async for finding in _of_servers(client, client.user.id):
                yield finding
    except discord.LoginFailure:
        yield problem(BAD_TOKEN)
    except outgoing.REQUEST_ERRORS as error:
        fix = "Check the connection to discord.com, and try again."
        yield Finding("problem", f"Discord is not available ({outgoing.describe(error)}).", fix)


def _of_application(application: discord.AppInfo, user: discord.ClientUser) -> list[Finding]:
    link = discord.utils.oauth_url(application.id, permissions=PERMISSIONS)
    found = [Finding("ok", f"The token is {user}'s. To add it to a server: {link}")]
    if application.interactions_endpoint_url:
        text = "An Interactions Endpoint URL is set, so commands and buttons never reach the bot."
        found.append(Finding("problem", text, f"Clear it under General Information {_PORTAL}."))
    if application.bot_require_code_grant:
        text = "Requires OAuth2 Code Grant is on, so that link will not work."
        found.append(Finding("problem", text, f"Turn it off under Bot {_PORTAL}."))
    if not application.privacy_policy_url:
        text = "The application links to no privacy policy, which Discord requires."
        found.append(Finding("note", text, f"Enter it under General Information {_PORTAL}."))
    return found


async def _of_servers(client: discord.Client, bot_id: int) -> AsyncIterator[Finding]:
    listed = [guild async for guild in client.fetch_guilds(limit=_SERVERS + 1, with_counts=False)]
    if not listed:
        yield Finding("note", "The bot is in no server yet.", "Open the link above.")
    for each in listed[:_SERVERS]:
        guild = await client.fetch_guild(each.id, with_counts=False)
        channels = [c for c in await guild.fetch_channels() if isinstance(c, discord.TextChannel)]
        yield _of_server(guild, await guild.fetch_member(bot_id), channels)
    if len(listed) > _SERVERS:
        yield Finding("note", f"Only {_SERVERS} servers were checked.", "Use /status in others.")


def _of_server(
    guild: discord.Guild, bot: discord.Member, channels: list[discord.TextChannel]
) -> Finding:
    rights = {channel: channel.permissions_for(bot) for channel in channels}
    usable = sum(own.view_channel and own.send_messages for own in rights.values())
    # repr, since anyone who adds the bot chooses what is printed here.
    text = f"In {guild.name!r} it can answer in {usable} of {len(channels)} text channels."
    # A channel that is hidden from it is most likely meant to be.
    lacking = [
        f"{missing} in {channel.name!r}"
        for channel, own in rights.items()
        if (own.view_channel or not usable) and (missing := _missing(PERMISSIONS, own))
    ]
    if not lacking:
        return Finding("ok", text)
    more = "; and more" if len(lacking) > _CHANNELS_NAMED else ""
    fix = f"Where it should answer, allow its role: {'; '.join(lacking[:_CHANNELS_NAMED])}{more}."
    return Finding("note" if usable else "problem", text, fix)


def _missing(wanted: discord.Permissions, given: discord.Permissions) -> str:
    """By the names in Discord's settings."""
    names = [name for name, needed in wanted & ~given if needed]
    titles = (name.replace("read_messages", "view_channel").replace("_", " ") for name in names)
    return ", ".join(title.title().replace(" In ", " in ") for title in titles)


def obstacles(client: discord.Client, place: Place) -> list[str]:
    channel = client.get_channel(place.channel_id)
    if not isinstance(channel, discord.abc.GuildChannel):
        return ["Discord does not show me this channel. Give my role View Channel here."]
    in_thread = place.thread_id is not None
    wanted = discord.Permissions(
        view_channel=True, send_messages=not in_thread, send_messages_in_threads=in_thread
    )
    missing = _missing(wanted, channel.permissions_for(channel.guild.me))
    return [f"I lack {missing} here. Allow my role that in the channel's settings."] * bool(missing)
