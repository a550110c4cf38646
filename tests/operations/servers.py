"""The loopback platforms, with the answers that only the doctor and /status ask for."""

import discord

from tests.platforms import discord_server, telegram_server
from tests.platforms.discord_server import APPLICATION, MEMBER, _json


class Telegram(telegram_server.TelegramServer):
    def __init__(self) -> None:
        super().__init__()
        self.bot = {"can_join_groups": True, "can_read_all_group_messages": False}
        self.hook = {"url": "", "has_custom_certificate": False, "pending_update_count": 3}

    async def _perform(self, method, parameters):
        answers = {"getMe": telegram_server.BOT | self.bot, "getWebhookInfo": self.hook}
        return answers.get(method) or await super()._perform(method, parameters)


class Discord(discord_server.DiscordServer):
    """The bot is in one server, 700, where its role is @everyone."""

    def __init__(self) -> None:
        super().__init__()
        self.application = dict(APPLICATION)
        self.everyone = discord.Permissions.none()
        # Each channel's name, and what it denies.
        self.denied = {"general": discord.Permissions.none()}

    async def _api(self, request):
        role = {"id": "700", "name": "@everyone", "permissions": str(self.everyone.value)}
        guild = {"id": "700", "name": "Friends", "owner_id": MEMBER["id"], "roles": [role]}
        channels = [
            {"id": str(number), "type": 0, "name": name, "position": 0}
            | {"permission_overwrites": [{"id": "700", "type": 0, "allow": 0, "deny": deny.value}]}
            for number, (name, deny) in enumerate(self.denied.items(), 701)
        ]
        answers = {
            "oauth2/applications/@me": self.application,
            "users/@me/guilds": [{"id": "700", "name": "Friends"}],
            "guilds/700": guild,
            "guilds/700/channels": channels,
            "guilds/700/members/900": {"user": discord_server.BOT, "roles": [], "flags": 0},
        }
        answer = answers.get(request.match_info["path"])
        return _json(answer) if answer else await super()._api(request)
