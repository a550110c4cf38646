"""`eem`, noting when each of its event loop's longer gaps began, its length and its CPU time."""

import asyncio
import os
import runpy
from pathlib import Path
from time import monotonic, process_time
from typing import TextIO

GAPS = "gaps.txt"
_TICK_SECONDS = 0.005


async def _watch(notes: TextIO) -> None:
    while True:
        began, cpu = monotonic(), process_time()
        await asyncio.sleep(_TICK_SECONDS)
        if (gap := monotonic() - began) > 2 * _TICK_SECONDS:
            print(began, gap, process_time() - cpu, file=notes, flush=True)


if __name__ == "__main__":
    from bot import cli, metrics

    with Path(GAPS).open("w") as notes:
        metrics.watch_the_loop = lambda: _watch(notes)
        if os.environ["EEM_MODEL"] == "scripted":
            runpy.run_module("tests.scripted_eem", run_name="__main__")
        else:
            cli.main()
