"""`eem study`."""

import sys
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, Option

from bot.cli.common import JsonOption, as_json, configure
from bot.errors import UserError

if TYPE_CHECKING:
    from db.database import Transaction
    from db.studies import Study

T = TypeVar("T")

app = typer.Typer(help="Rating studies.", no_args_is_help=True)

StudyArgument = Annotated[str, Argument(metavar="STUDY", help="Its name or number.")]
ByModel = Annotated[bool, Option("--by-model", help="The rater is a model, not a person.")]
_ARM_HELP = (
    "Give one for each arm. SOURCE is active, base, a version, a size, a folder of adapters, "
    "live, canned, prompted, or a file of replies. A bare λ means the active model. SEARCH is "
    "opening, beam, hamming, word or sentence."
)
_SCALES_HELP = (
    "With commas between them. For one reply: eem (s_c, s_e; the default) and quality "
    "(coherence, naturalness, appropriateness). For a set of replies: diversity "
    "(syntactic_diversity, affective_diversity, appropriate_count)."
)


def _with_study(
    name: str, work: "Callable[[Transaction, Study], Awaitable[T]]", read_only: bool = False
) -> T:
    import asyncio

    from bot.storage import open_database
    from bot.studies import naming

    async def run() -> T:
        async with open_database(configure()) as database, database.transaction(read_only) as tx:
            return await work(tx, await naming.study(tx, name))

    return asyncio.run(run())


@app.command()
def create(
    context: typer.Context,
    name: str,
    messages: Annotated[
        Path | None, Option(help="One message a line, or a table with a column called message.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Sample the messages that members share.")] = False,
    arm: Annotated[
        list[str] | None, Option(metavar="[NAME=]SOURCE[@λ][:SEARCH]", help=_ARM_HELP)
    ] = None,
    scales: Annotated[list[str] | None, Option(metavar="NAMES", help=_SCALES_HELP)] = None,
    set_size: Annotated[int | None, Option(help="Replies in a set. Default: 3.")] = None,
    audit: Annotated[bool, Option("--audit", help="Audit the emotion classifier.")] = False,
    size: Annotated[int, Option(help="Messages to sample.")] = 200,
    raters: Annotated[int, Option(help="Raters for each item.")] = 5,
    chat: Annotated[bool, Option(help="Offer it to members through /rate.")] = True,
    seed: Annotated[int, Option(help="For the sample from a file.")] = 0,
    json: JsonOption = False,
) -> None:
    """Sample messages and collect each arm's replies."""
    import asyncio

    from bot.storage import open_database
    from bot.studies import creation, printout, questions
    from bot.studies.bench import Bench
    from bot.studies.files import File
    from bot.studies.plan import DEFAULT_SET, ArmPlan, Plan
    from db import studies

    settings = configure()
    arms = [ArmPlan.parse(text) for text in arm or ()]
    file = File.read(messages) if messages else None
    chosen = questions.named(scales or ())
    of_sets = any(scale in questions.OFFERED["sets"] for scale in chosen)
    if set_size is not None and not of_sets:
        raise UserError("--set-size needs scales for a set of replies: --scales diversity.")
    kind: studies.Kind = "audit" if audit else "sets" if of_sets else "replies"
    set_size = DEFAULT_SET if set_size is None else set_size
    plan = Plan(name, kind, file, live, arms, size, raters, chat, seed, chosen, set_size)

    def progress(done: int, total: int) -> None:
        if sys.stderr.isatty():
            typer.echo(f"\rReplies: {done} of {total}", err=True, nl=done == total)
        elif done % 40 == 0 or done == total:
            typer.echo(f"Replies: {done} of {total}", err=True)

    async def run() -> str:
        async with (
            open_database(settings) as database,
            Bench(settings, database, context.obj) as bench,
        ):
            study = await creation.create(database, bench, plan, datetime.now(UTC), progress)
            async with database.transaction(read_only=True) as tx:
                made = study, await studies.coverage(tx, study)
        return as_json(printout.summary(*made)) if json else printout.headline(*made)

    typer.echo(asyncio.run(run()))


@app.command("list")
def list_studies(json: JsonOption = False) -> None:
    """List the studies, and how far each has come."""
    import asyncio

    from bot.storage import open_database
    from bot.studies import printout
    from db import studies

    async def run() -> None:
        async with open_database(configure()) as database, database.transaction(True) as tx:
            found = [(s, await studies.coverage(tx, s)) for s in await studies.every(tx)]
        for each in found:
            typer.echo(as_json(printout.summary(*each)) if json else printout.headline(*each))
        if not found:
            typer.echo("No study yet. `eem study create` makes one.", err=True)

    asyncio.run(run())


@app.command()
def report(study: StudyArgument, json: JsonOption = False) -> None:
    """Print scores, paired differences and agreement."""
    from bot.studies import printout
    from bot.studies.report import build

    found = _with_study(study, build, read_only=True)
    typer.echo(as_json(printout.record(found)) if json else "\n".join(printout.lines(found)))


@app.command()
def invite(study: StudyArgument, raters: Annotated[list[str], Argument(help="Names.")]) -> None:
    """Print each rater's personal link to the web form. Their earlier link stops working."""
    from bot.studies import naming

    address = configure().web_address

    async def links(tx: "Transaction", found: "Study") -> list[str]:
        names = {name.casefold(): name for name in raters}.values()
        return [f"{name}\t{await naming.invitation(tx, found, name, address)}" for name in names]

    typer.echo("\n".join(_with_study(study, links)))


@app.command()
def export(
    study: StudyArgument,
    file: Annotated[
        Path | None, Argument(help="A new .csv or .xlsx file. Default: CSV on standard output.")
    ] = None,
    rater: Annotated[str | None, Option(help="Deal the items to this rater.")] = None,
    items: Annotated[int | None, Option(min=1, max=10**6, help="Items. Default: all.")] = None,
    by_model: ByModel = False,
    results: Annotated[bool, Option("--results", help="Every vote, with its arm.")] = False,
) -> None:
    """Write a blind sheet to fill in, or the votes."""
    from bot.studies import sheets

    if file and file.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(f"{file} must end in .csv or .xlsx.")
    if results and (rater or items or by_model):
        raise UserError("--results takes no other option.")
    if by_model and not rater:
        raise UserError("--by-model needs the model's name, as --rater.")

    async def content(tx: "Transaction", found: "Study") -> bytes:
        if results:
            sheet = await sheets.results(tx, found)
        else:
            sheet = await sheets.for_rating(tx, found, datetime.now(UTC), rater, items, by_model)
        return (sheets.as_xlsx if file and file.suffix.lower() == ".xlsx" else sheets.as_csv)(sheet)

    if file and file.exists():
        raise UserError(f"{file} exists, and may hold someone's ratings. Choose another name.")
    written = _with_study(study, content)
    if file is None:
        typer.echo(written.removeprefix(BOM_UTF8), nl=False)
        return
    try:
        file.write_bytes(written)
    except OSError as error:
        raise UserError(f"Cannot write {file} ({error.strerror}).") from None


@app.command("import")
def import_sheets(
    study: StudyArgument,
    files: Annotated[list[Path], Argument(help="Filled-in sheets, as CSV or xlsx.")],
    rater: Annotated[str | None, Option(help="Whose they are, if they do not say.")] = None,
    by_model: ByModel = False,
    json: JsonOption = False,
) -> None:
    """Take the votes from sheets: all, or if a row is bad, none."""
    from dataclasses import asdict

    from bot.studies import importing
    from bot.studies.files import File

    sheets = [File.read(path) for path in files]

    async def take(tx: "Transaction", found: "Study") -> importing.Imported:
        rows = importing.read(found, sheets)
        return await importing.apply(tx, found, rows, datetime.now(UTC), rater, by_model)

    imported = _with_study(study, take)
    typer.echo(as_json(asdict(imported)) if json else str(imported))


@app.command()
def delete(
    study: StudyArgument, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a study with its votes and links."""
    from db import ballots

    if not yes:
        typer.confirm(f"Delete {study} and all its votes?", abort=True, err=True)
    _with_study(study, ballots.remove_study)
