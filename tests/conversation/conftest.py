import logging

import pytest

from tests.harness import ANN, BOB, running


@pytest.fixture
async def world(database, caplog):
    async with running(database) as world:
        yield world
    # The core outlives its own bugs by logging them, which must not let a test pass.
    errors = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert [r for r in errors if not r.msg.startswith(getattr(world, "expected_errors", ()))] == []


@pytest.fixture
async def opted(world):
    """Ann and Bob have opted in."""
    for member in (ANN, BOB):
        await world.command("/optin", member)
    return world
