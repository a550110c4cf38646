"""The scripted command line, with Discord's addresses replaced by LOOPBACK_DISCORD_URL."""

import os
import runpy

if __name__ == "__main__":
    if os.environ.get("DISCORD_TOKEN"):
        import yarl
        from discord.gateway import DiscordWebSocket
        from discord.http import Route

        url = os.environ["LOOPBACK_DISCORD_URL"]
        Route.BASE = f"{url}/api"
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(f"{url}/gateway")
    runpy.run_module("tests.scripted_eem", run_name="__main__")
