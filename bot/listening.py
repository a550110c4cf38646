"""Serves an aiohttp application on a host and port that settings name."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def listening(
    app: web.Application,
    host: str,
    port: int,
    *,
    purpose: str,
    setting: str,
    failure: Callable[[str], Exception],
    stop_seconds: float,
) -> AsyncIterator[int]:
    """Gives the port. `setting` is how the names of the two settings begin."""
    # No access log: an address can be a secret, as a rater's is.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=stop_seconds)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or "no such host"
            raise failure(
                f"Cannot {purpose} on {host}, port {port} ({reason}). "
                f"Change {setting}_PORT or {setting}_HOST."
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
