"""Databases that earlier releases made, which every later one must open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.learning.serving import Follower
from bot.settings import Settings
from bot.storage import open_database
from db import raters, studies, versions
from tests.db.lived_in import BOBS, CY, WEIGHTS
from tests.harness import ANN, BOB, DIRECT, ELSEWHERE, running
from tests.studies.making import export

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("released/*/eem.db"))

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
async def database(release, tmp_path):
    shutil.copy(release / "eem.db", tmp_path)
    settings = Settings(_env_file=None, data_dir=tmp_path, secret_key_file=release / "secret.key")
    async with open_database(settings) as database:
        yield database


def cells(path: Path) -> dict[str, list[dict]]:
    with closing(sqlite3.connect(path)) as file:
        file.row_factory = sqlite3.Row
        names = [
            row[0] for row in file.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        names.remove("alembic_version")
        return {name: list(map(dict, file.execute(f"SELECT * FROM {name}"))) for name in names}


def within(old: dict[str, list[dict]], new: dict[str, list[dict]]) -> bool:
    """A later release may add tables and columns."""
    pairs = (pair for name in old for pair in zip(old[name], new[name], strict=True))
    return all(was.items() <= now.items() for was, now in pairs)


async def test_no_row_or_value_is_lost(release, database, tmp_path):
    before = cells(shutil.copy(release / "eem.db", tmp_path / "untouched.db"))
    assert len(before) > 20 and all(before.values())
    assert within(before, cells(tmp_path / "eem.db"))


async def test_members_find_their_data_choices_and_settings(release, database):
    known = json.loads((release / "known.json").read_text())
    async with running(database) as world:
        world.ids = iter(range(10**10, 10**11))
        for name, member, place in (("ann", ANN, DIRECT), ("bob", BOB, BOBS)):
            answer = await world.command("/mydata", member, place)
            assert within(known[name], json.loads(answer.attachment.content))
        assert "you have opted out" in (await world.command("/privacy", CY)).text
        assert "λ=0.8, context=2, blocked=zebra crossing" in await world.ask("back again")
        assert await world.say("paused here", place=ELSEWHERE) is None
        assert "thanks, purple again" in await world.moderate("/reports")


async def test_the_version_serves_and_the_studies_go_on(release, database):
    token = json.loads((release / "known.json").read_text())["link"].removeprefix("/rate/")
    async with database.transaction() as tx:
        assert await versions.weights(tx, await versions.active(tx)) == WEIGHTS
        assert (await raters.by_link(tx, token)).name == "Yan"
        study = await studies.find(tx, "arms")
        assert (await studies.find(tx, "audit")).scales == ("label",)
    async with running(database) as world:
        await Follower(database, world.inference).catch_up()
        assert world.worker.responder._version == "v1"
        votes = {tuple(row[3:]) for row in (await export(world, study, "Zoë")).rows}
    assert votes == {("w0", 2, 2), ("w1", 2, 2), ("f0", 2, 0), ("f1", 2, 0)}
