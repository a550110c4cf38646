"""`eem doctor`, `eem backup`, `eem restore` and `eem key rotate`."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bot.cli.common import JsonOption, as_json, configure
from bot.errors import UserError
from engine.wording import counted


def register(app: typer.Typer) -> None:
    for command in (doctor, backup, restore):
        app.command()(command)
    key_app = typer.Typer(help="The key that protects the database.", no_args_is_help=True)
    key_app.command()(rotate)
    app.add_typer(key_app, name="key")


def doctor(json: JsonOption = False) -> None:
    """Check settings, tokens, permissions, database, key, models, memory and disk."""
    import asyncio

    from bot.operations.doctor import examine

    async def count_problems() -> int:
        problems = 0
        async for check, found in examine():
            problems += found.status == "problem"
            fix = f"\n{'':<18}Fix: {found.fix}" if found.fix else ""
            line = f"{found.status:<8}{check:<10}{found.text}{fix}"
            typer.echo(as_json({"check": check, **asdict(found)}) if json else line)
        return problems

    if problems := asyncio.run(count_problems()):
        raise UserError(f"Problems found: {problems}.")


def backup(
    file: Annotated[Path, Argument(help="The file to write.")],
    force: Annotated[bool, Option("--force", help="Replace an earlier backup.")] = False,
    json: JsonOption = False,
) -> None:
    """Write the database, with its model versions, to one file. The bot may be running."""
    import asyncio

    from bot.operations.backups import back_up

    asyncio.run(back_up(configure(), file := file.expanduser(), force))
    size = file.stat().st_size
    done = f"Backed up to {file} ({size / 1e6:,.1f} MB). It needs your key: keep the two apart."
    typer.echo(as_json({"file": str(file), "bytes": size}) if json else done)


def restore(
    file: Annotated[Path, Argument(help="A backup, or an SQLite database of EEM's.")],
    force: Annotated[bool, Option("--force", help="Even over an unrelated database.")] = False,
    json: JsonOption = False,
) -> None:
    """Replace the database with a backup, less what members have erased since."""
    import asyncio

    from bot.operations import backups

    done = asyncio.run(backups.restore(configure(), file.expanduser(), datetime.now(UTC), force))
    if json:
        typer.echo(as_json(asdict(done)))
        return
    typer.echo(f"Restored {counted(done.turns, 'turn')} and {counted(done.triplets, 'triplet')}.")
    if done.members_erased:
        typer.echo(f"Members left out for a later /forget or /optout: {done.members_erased}.")
    if done.versions_deleted:
        names = ", ".join(done.versions_deleted)
        typer.echo(f"Left out {names}, which held withdrawn data. The next retrain rebuilds.")
    if done.replaced:
        typer.echo(
            f"What was there before is in {done.replaced}. To undo this, restore that file; "
            "otherwise delete it, as /forget cannot reach it."
        )
    else:
        typer.echo("The database was empty, so it knew of no /forget or /optout since the backup.")


def rotate() -> None:
    """Replace the key. The bot may be running."""
    import asyncio

    from bot.operations import rotation

    settings = configure()
    if kept := asyncio.run(rotation.rotate(settings)):
        typer.echo(
            f"The new key is in {settings.secret_key_file}: back it up. The old one, which "
            f"earlier backups need, is in {kept}."
        )
    else:
        typer.echo("The database now has the new key. Remove EEM_PREVIOUS_SECRET_KEY.")
