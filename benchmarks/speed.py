"""Times us beside CTranslate2 and transformers: python -m benchmarks.speed [RACE]... [--size S]

The contenders of a race take turns within each round, after one round to warm up.
"""

import multiprocessing
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Annotated

import psutil
import typer

from benchmarks import contenders, interfaces

CHATS = 32


@dataclass(frozen=True)
class Race:
    rounds: int
    # Ratios are to the fastest entrant whose name does not start with "eem".
    entrants: dict[str, Callable[[], contenders.Work]]


def races(size: str) -> dict[str, Race]:
    ours = partial(contenders.our_search, size)
    ctranslate2 = partial(contenders.ctranslate2_search, size)
    alone = {"CTranslate2": partial(ctranslate2, 1, 1)}
    transformers = {"transformers": partial(contenders.transformers_search, size)}
    return {
        "search": Race(3, {"eem": partial(ours, 1, 1), **alone, **transformers}),
        "reply": Race(
            11,
            {
                "eem reply": partial(interfaces.reply_command, size),
                "eem on Telegram": partial(interfaces.telegram, size),
                "eem on Discord": partial(interfaces.discord, size),
                **alone,
            },
        ),
        "chats": Race(
            1,
            {"eem": partial(ours, CHATS, 8)}
            | {f"CTranslate2, batch {n}": partial(ctranslate2, CHATS, n) for n in (8, 32)},
        ),
        "scoring": Race(
            3,
            {"eem": contenders.our_scoring}
            | {
                f"pipeline, batch {n}": partial(contenders.transformers_scoring, n) for n in (8, 32)
            },
        ),
        "training": Race(
            1,
            {
                "eem": partial(contenders.our_training, size),
                "Trainer with PEFT": partial(contenders.peft_training, size),
            },
        ),
        "start": Race(
            3,
            {
                "eem, ready to reply": partial(interfaces.warm_start, size),
                "eem --help": interfaces.help_command,
            },
        ),
    }


def run(name: str, race: Race) -> None:
    context, running = multiprocessing.get_context("spawn"), {}
    try:
        for entrant, build in race.entrants.items():
            ours, theirs = context.Pipe()
            process = context.Process(target=_enter, args=(build, theirs))
            with theirs:
                process.start()
            running[entrant] = process, ours
            ours.recv()
        results = {entrant: [] for entrant in running}
        for number in range(1, race.rounds + 1):
            for entrant, (_, pipe) in running.items():
                pipe.send(number)
                results[entrant].append(pipe.recv())
        memory = {entrant: _peak_gigabytes(p.pid) for entrant, (p, _) in running.items()}
    finally:
        for process, _ in running.values():
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
            process.kill()
    times = {entrant: median(each) for entrant, each in results.items()}
    peer = min((t for entrant, t in times.items() if not entrant.startswith("eem")), default=None)
    for entrant, seconds in times.items():
        ratio = f"{seconds / peer:.2f}×" if peer else ""
        print(
            f"{name:9}{entrant:24}{seconds:7.2f} s {ratio:>7} {memory[entrant]:5.2f} GB", flush=True
        )


def _enter(build: Callable[[], contenders.Work], pipe) -> None:
    os.dup2(2, 1)
    # Closed on a failure too, which ends the race: exiting alone would wait for any worker.
    with pipe:
        work = build()
        work(0)
        pipe.send("ready")
        while True:
            number, started = pipe.recv(), time.perf_counter()
            work(number)
            pipe.send(time.perf_counter() - started)


def _peak_gigabytes(pid: int) -> float:
    """Of the entrant's children, where it has any: they are then the product. Linux only."""
    peaks = []
    for process in psutil.Process(pid).children(recursive=True) or [psutil.Process(pid)]:
        with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
            peaks += [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
    return sum(peaks) * 1024 / 1e9


def main(
    names: Annotated[list[str] | None, typer.Argument()] = None,
    size: str = "standard",
    skip: Annotated[list[str] | None, typer.Option(help="An entrant to leave out.")] = None,
) -> None:
    os.environ["OMP_NUM_THREADS"] = str(contenders.THREADS)
    for name in names or [*races(size), "perplexity"]:
        if name == "perplexity":
            int8, float32 = (contenders.perplexity(size, each) for each in ("int8", "float32"))
            print(f"perplexity: int8 {int8:.2f}, float32 {float32:.2f}, {int8 / float32 - 1:+.1%}")
        else:
            race = races(size)[name]
            entrants = {n: build for n, build in race.entrants.items() if n not in (skip or ())}
            run(name, Race(race.rounds, entrants))


if __name__ == "__main__":
    typer.run(main)
