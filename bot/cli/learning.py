"""`eem retrain`, `eem models` and `eem data export`."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from bot.cli.common import JsonOption, as_json, configure
from bot.errors import UserError
from engine.wording import counted

if TYPE_CHECKING:
    from db.database import Transaction
    from db.runs import Run
    from db.versions import Version

T = TypeVar("T")


def register(app: typer.Typer, data_app: typer.Typer) -> None:
    models_app = typer.Typer(help="Retrained versions of the model.", no_args_is_help=True)
    models_app.command("list")(list_versions)
    models_app.command()(promote)
    models_app.command()(rollback)
    app.command()(retrain)
    app.add_typer(models_app, name="models")
    data_app.command()(export)


def retrain(context: typer.Context, json: JsonOption = False) -> None:
    """Run the nightly retrain now, and promote its result if it passes the gate."""
    import asyncio

    from bot.learning.job import Retrainer
    from bot.storage import open_database

    settings = configure()

    async def work() -> "Run | None":
        async with open_database(settings) as database:
            return await Retrainer(
                settings, database, context.obj.learner(settings.chosen_model)
            ).run()

    if (run := asyncio.run(work())) is None:
        raise UserError("Another retrain is under way. Its result will be in `eem models list`.")
    if json:
        built = run.outcome in ("promoted", "waiting", "rejected")
        version = f"v{run.id}" if built else None
        typer.echo(as_json({"outcome": run.outcome, "reason": run.reason, "version": version}))
    if run.outcome in ("failed", "interrupted"):
        raise UserError(run.reason)
    if not json:
        typer.echo(f"{run.outcome.capitalize()}. {run.reason}")


def list_versions(
    every: Annotated[bool, typer.Option("--all", help="Deleted versions too.")] = False,
    json: JsonOption = False,
) -> None:
    """Show each version's data, figures and verdict, newest first."""
    from db import runs, versions

    async def read(tx: "Transaction") -> "tuple[list[Version], list[Run]]":
        return await (versions.latest if every else versions.stored)(tx), await runs.latest(tx, 1)

    found, last = _in_transaction(read)
    serving = next((v.name for v in found if v.status == "active"), versions.BASE)
    if json:
        for version in found:
            typer.echo(as_json(_record(version)))
        status = "active" if serving == versions.BASE else "retired"
        typer.echo(as_json({"version": versions.BASE, "status": status}))
        return
    typer.echo(f"Serving: {serving}")
    for run in last:
        typer.echo(f"Last run: {run.started_at:%Y-%m-%d %H:%M} UTC, {run.outcome}. {run.reason}")
    for version in found:
        typer.echo(f"\n{_description(version)}")
    if not found:
        typer.echo("No retrained version yet. `eem run` makes them nightly, `eem retrain` now.")


def promote(
    version: Annotated[str, typer.Argument(help="Such as v12, or base.")],
    force: Annotated[bool, typer.Option("--force", help="Even if it failed the gate.")] = False,
) -> None:
    """Have a version serve. A running bot takes it up within seconds."""
    from db import versions

    name = _in_transaction(lambda tx: versions.promote(tx, version, datetime.now(UTC), force))
    typer.echo(f"Serving: {name}")


def rollback() -> None:
    """Go back to the version that served before."""
    from db import versions

    typer.echo(f"Serving: {_in_transaction(versions.rollback)}")


def export(json: JsonOption = False) -> None:
    """Print the live triplets that may be trained on, scrubbed, always as JSON Lines."""
    import asyncio

    from bot.learning.export import triplet_records
    from bot.storage import open_database

    settings = configure()

    async def work() -> int:
        count = 0
        async with open_database(settings) as database:
            async for record in triplet_records(database, settings.training_platforms):
                typer.echo(as_json(record))
                count += 1
        return count

    exported = counted(asyncio.run(work()), "triplet")
    typer.echo(f"Exported {exported}. /forget cannot reach a copy.", err=True)


def _in_transaction(work: Callable[["Transaction"], Awaitable[T]]) -> T:
    import asyncio

    from bot.storage import open_database

    async def run() -> T:
        async with open_database(configure()) as database, database.transaction() as tx:
            return await work(tx)

    return asyncio.run(run())


def _record(version: "Version") -> dict[str, Any]:
    fields = {
        k: v.isoformat() if isinstance(v, datetime) else v for k, v in asdict(version).items()
    }
    del fields["id"]
    return {"version": version.name, **fields}


def _description(version: "Version") -> str:
    verdict = "passed" if version.passed else "failed"
    stays = not version.withdrawn or version.status == "deleted"
    due = "" if stays else " It holds withdrawn data, and goes at the next run."
    lines = [
        f"{version.name}: {version.status}, {verdict} the gate.{due}",
        f"  built {version.created_at:%Y-%m-%d %H:%M} UTC on base {version.base}",
        "  " + ", ".join(f"{name.replace('_', ' ')} {n:g}" for name, n in version.data.items()),
        f"  {'check':<22}{'value':>9}{'against':>9}{'limit':>9}",
    ]
    lines += [
        f"  {c['name']:<22}{c['value']:>9.3f}{c['against']:>9.3f}{c['limit']:>9.3f}  "
        + ("ok" if c["passed"] else "FAILED")
        for c in version.checks
    ]
    return "\n".join(lines)
