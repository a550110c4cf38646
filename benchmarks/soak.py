"""The soak at full size: python -m benchmarks.soak sqlite|postgresql [--seed N]

It exits with 1 if anything was lost, doubled, false, late or leaked.
"""

import asyncio
import tempfile
from pathlib import Path
from time import monotonic
from typing import Literal

import typer

from tests.faults.soak import Size, soak


def main(
    database: Literal["sqlite", "postgresql"],
    messages: int = Size.messages,
    members: int = Size.members,
    kills: int = Size.kills,
    seed: int = 0,
) -> None:
    folder, started = Path(tempfile.mkdtemp(prefix="eem-soak-")), monotonic()
    typer.echo(f"The bot's log is {folder / 'eem.log'}", err=True)
    report = asyncio.run(soak(folder, database, Size(messages, members, kills), seed))
    for name, count in (report.found | report.wrong).items():
        print(f"{name:<36}{count:>7,}")
    print("Seconds from SIGTERM to exit:", *report.stop_seconds)
    print("MB at 70, 80, 90 and 100% of the messages:", *report.megabytes)
    print(f"It took {monotonic() - started:.0f} s.")
    raise typer.Exit(any(report.wrong.values()))


if __name__ == "__main__":
    typer.run(main)
