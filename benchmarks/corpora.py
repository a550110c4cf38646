"""Peak memory as a corpus grows: python -m benchmarks.corpora FOLDER [TRIPLETS]... [--label N]...

Each figure is from a fresh process. The input is made of the written chats' turns.
"""

import csv
import json
import multiprocessing
import random
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from engine.corpora.shipped import written_triplets
from engine.messages import Reading

TURNS = 12
# A dump is in order of time, so many threads are open at once.
OPEN_THREADS = 1000


class Form(StrEnum):
    conversations = "conversations"
    reddit = "reddit"
    csv = "csv"


def conversations(triplets: int) -> Iterator[list[str]]:
    texts = [t.u1 for t in written_triplets() if t.u1.isascii() and 3 < len(t.u1.split()) < 19]
    chooser = random.Random(0)
    for _ in range(triplets // (TURNS - 2)):
        yield chooser.choices(texts, k=TURNS)


def write_conversations(file: TextIO, chats: Iterator[list[str]]) -> None:
    for number, texts in enumerate(chats):
        turns = [{"speaker": "AB"[at % 2], "text": text} for at, text in enumerate(texts)]
        print(json.dumps({"id": number, "turns": turns}), file=file)


def write_reddit(file: TextIO, chats: Iterator[list[str]]) -> None:
    numbered = enumerate(chats)
    while threads := dict(each for _, each in zip(range(OPEN_THREADS), numbered, strict=False)):
        for at in range(TURNS):
            for thread, texts in threads.items():
                place = {"id": f"{thread}x{at}", "parent_id": f"t1_{thread}x{at - 1}"}
                said = {"link_id": f"t3_{thread}", "author": "AB"[at % 2], "body": texts[at]}
                print(json.dumps(place | said), file=file)


def write_csv(file: TextIO, chats: Iterator[list[str]]) -> None:
    writer = csv.writer(file)
    writer.writerow(("u1", "r1", "u2"))
    writer.writerows(texts[at : at + 3] for texts in chats for at in range(TURNS - 2))


def write_input(path: Path, form: Form, triplets: int) -> int:
    write = {"conversations": write_conversations, "reddit": write_reddit, "csv": write_csv}[form]
    with path.open("w", encoding="utf-8", newline="") as file:
        write(file, conversations(triplets))
    return triplets


def run_import(path: Path, corpus: Path) -> int:
    from engine.corpora.importing import import_corpus

    return sum(fates.total() for fates in import_corpus([path], corpus, replace=True).values())


def make_backbone(folder: Path) -> int:
    from tests.engine import tiny

    tiny.roberta(folder)
    return 0


class NoModel:
    """Leaves only the labelling's own work to be measured."""

    version = "none"

    def read(self, texts: list[str]) -> list[Reading]:
        return [Reading(0.5, False, self.version)] * len(texts)


def load_classifier(backbone: Path | None) -> Any:
    if backbone is None:
        return NoModel()
    from tests.engine.tiny import indifferent_classifier

    return indifferent_classifier(str(backbone))


def run_label(corpus: Path, backbone: Path | None, limit: int) -> int:
    from engine.corpora.labelling import label_corpus

    splits = label_corpus(corpus, lambda: load_classifier(backbone), limit)
    return sum(split.labelled for split in splits)


def measured(work: Callable[..., int], *arguments: Any) -> str:
    triplets, usage = work(*arguments), resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{triplets:>10,} triplets{megabytes:>7,.0f} MiB{time.process_time():>7.0f} s of CPU"


def apart(work: Callable[..., int], *arguments: Any) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, *arguments).result()


def main(
    folder: Annotated[Path, typer.Argument(help="For scratch files: 2 GB at 5 million.")],
    sizes: Annotated[list[int] | None, typer.Argument(help="Default: 100000 5000000.")] = None,
    form: Form = Form.conversations,
    label: Annotated[
        list[int] | None, typer.Option(help="Then label this many rows of each split.")
    ] = None,
    model: Annotated[bool, typer.Option(help="Label with the tests' tiny classifier.")] = True,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / ("input.csv" if form is Form.csv else "input.jsonl")
    backbone = folder / "backbone" if label and model else None
    if backbone:
        apart(make_backbone, backbone)
    for size in sizes or (100_000, 5_000_000):
        apart(write_input, path, form, size)
        print(f"import {form:<14}", apart(run_import, path, folder / "corpus"), flush=True)
        path.unlink()
        for limit in label or ():
            copy = shutil.copytree(folder / "corpus", folder / "labelled", dirs_exist_ok=True)
            print(f"{'label':<21}", apart(run_label, copy, backbone, limit), flush=True)


if __name__ == "__main__":
    typer.run(main)
