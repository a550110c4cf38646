from tests.platforms.conftest import discord_server, no_proxy, server

__all__ = ["discord_server", "no_proxy", "server"]
