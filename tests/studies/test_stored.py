"""Studies through an upgrade, and through a backup."""

import shutil

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine

from bot.operations.backups import back_up, restore
from bot.storage import open_database
from bot.studies.questions import GROUPS
from db import connection, schema, studies
from tests.db.test_released import RELEASES
from tests.harness import World
from tests.operations.conftest import settings_for
from tests.studies.making import fill, make, read, set_arm, warm_and_flat


async def reports(database) -> dict:
    async with database.transaction(read_only=True) as tx:
        stored = await studies.every(tx)
    return {study.name: await read(World(database), study) for study in stored}


@pytest.mark.parametrize("release", RELEASES[:1], ids=lambda folder: folder.name)
async def test_an_earlier_releases_studies_are_upgraded_in_place(release, database_url, tmp_path):
    def install(target):
        command.upgrade(schema._config(target), release.name)
        source = create_engine(f"sqlite:///{shutil.copy(release / 'eem.db', tmp_path / 'old.db')}")
        with source.connect() as old:
            (layout := MetaData()).reflect(old, only=lambda name, _: name != "alembic_version")
            for table in layout.sorted_tables:
                target.execute(
                    table.insert(), [row._asdict() for row in old.execute(table.select())]
                )
        source.dispose()

    engine = connection.create_engine(database_url)
    async with engine.begin() as empty:
        await empty.run_sync(install)
    await engine.dispose()
    key = (release / "secret.key").read_text().strip()
    async with open_database(settings_for(database_url, secret_key=key)) as database:
        found = await reports(database)
    arms = found["arms"].panels["people"].arms
    means = [{key: each.value for key, each in arm.scales.items()} for arm in arms]
    assert means == [{"s_c": 2, "s_e": 2}, {"s_c": 2, "s_e": 0}]
    assert found["live"].panels["people"].arms[0].scales["s_e"].value == 0.5
    assert found["audit"].panels["models"].audit.accuracy.value == 1


async def test_the_seminars_scales_come_back_from_a_backup(world, database_url, tmp_path):
    single = await make(world, "single", arms=warm_and_flat(1), scales=GROUPS["quality"])
    several = await make(world, "sets", kind="sets", arms=[set_arm("a", {"hi": "ab"})], set_size=2)
    for study in (single, several):
        await fill(world, study, "A", lambda *_: (0, 1, 2))
    before = await reports(world.database)
    await back_up(settings_for(database_url), backup := tmp_path / "backup")
    await restore(target := settings_for(f"sqlite:///{tmp_path / 'copy.db'}"), backup, world.now)
    async with open_database(target) as database:
        assert await reports(database) == before
    assert before["sets"].panels["people"].arms[0].scales["appropriate_count"].value == 2
